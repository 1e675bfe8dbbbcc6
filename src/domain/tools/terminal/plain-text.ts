/* eslint-disable no-control-regex -- control characters are this file's subject */

const ESCAPE_SEQUENCE = new RegExp(
  [
    /(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]?/, // colours and cursor movement
    /\x1b[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)?/, // titles, links and other strings
    /\x1b[ -/]*[0-~]?/,
  ]
    .map((pattern) => pattern.source)
    .join('|'),
  'g',
);
const OVERSTRUCK = /[^\n\x08]\x08/gu;
const CONTROL_CHARACTER = /[\x00-\x08\x0b-\x1f\x7f-\x9f]/g;

/** A progress bar redraws its line after a carriage return. Only the last drawing matters. */
export function lastDrawing(line: string): string {
  return line.split('\r').findLast((drawing) => drawing !== '') ?? '';
}

/** Terminal output as a person would have read it, without control sequences. */
export function plainText(output: string): string {
  return output
    .replace(ESCAPE_SEQUENCE, '')
    .replace(OVERSTRUCK, '')
    .split('\n')
    .map(lastDrawing)
    .join('\n')
    .replace(CONTROL_CHARACTER, '');
}

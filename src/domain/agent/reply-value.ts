// Finds the JSON value in a model's reply. A reply may quote what strangers wrote, so a value among
// other text counts only if it is the only one there, and stands apart from the sentences.
import type { Json } from '../base/events/values.js';
import { listOf, objectOf, parseJson } from '../base/text/json.js';

/** It also matches a block that is never closed, or each later fence would be searched from again. */
const FENCED =
  /^[ \t]*(?:```+|~~~+)[ \t]*(?:\w+[ \t]*)?\r?\n([^]*?)(^[ \t]*(?:```+|~~~+)[ \t]*$|(?![^]))/gm;
const CODE_SPAN = /^(`+)(?!`)(?:json)?([^`]*)\1$/i;
const STRING_OR_BRACKET = /"[^"\\\n]*(?:\\.[^"\\\n]*)*"?|[[\]{}]/g;

/** It was meant as JSON, even if it is none. */
const OPENS_LIKE_JSON = /^(?:\[[[\s]*"|(?:\[[[\s]*)?\{\s*(?:["']|\w+\s*:))/;

interface Piece {
  readonly text: string;
  readonly standsApart: boolean;
}

function isValue(text: string): boolean {
  return OPENS_LIKE_JSON.test(text) || parseJson(text) !== undefined;
}

/** Where the bracket at `start` is closed, or else the end of the text. */
function endOfBrackets(text: string, start: number): number {
  let depth = 0;

  for (const { 0: token, index } of text.slice(start).matchAll(STRING_OR_BRACKET)) {
    if (token === '[' || token === '{') depth += 1;
    else if (!token.startsWith('"') && --depth === 0) return start + index + 1;
  }

  return text.length;
}

function piecesInProse(prose: string): Piece[] {
  const opening = /[[{]/g;
  const pieces: Piece[] = [];
  let previousEnd = 0;

  for (let found = opening.exec(prose); found; found = opening.exec(prose)) {
    const end = endOfBrackets(prose, found.index);
    const text = prose.slice(found.index, end);
    const before = prose.slice(previousEnd, found.index);
    const gap = before.slice(before.trimEnd().length);

    const standsApart =
      (found.index === 0 || gap.includes('\n') || /[:.]$/.test(before.trimEnd())) &&
      /^\.?[ \t]*(?:\r?\n|$)/.test(prose.slice(end));

    // In a sentence, `[1]` and `{}` are words. One that is never closed may hide anything.
    const isUnclosed = end === prose.length && text.includes('"');
    if (isUnclosed || (standsApart ? isValue(text) : OPENS_LIKE_JSON.test(text))) {
      pieces.push({ text, standsApart });
    }

    opening.lastIndex = previousEnd = end;
  }

  return pieces;
}

/** Models leave the quotes off a word that they were to choose. */
function chosenWord(text: string, schema: Json): string | undefined {
  return listOf(objectOf(schema).enum)
    .filter((choice) => typeof choice === 'string')
    .find((word) => [word, `${word}.`, `**${word}**`].includes(text));
}

/** The text that is to be read as the value, or undefined if the reply has several. */
export function valueIn(reply: string, schema: Json): string | undefined {
  const trimmed = reply.trim();
  const unquoted = CODE_SPAN.exec(trimmed)?.[2]?.trim() ?? trimmed;
  if (parseJson(unquoted) !== undefined) return unquoted;

  const word = chosenWord(unquoted, schema);
  if (word !== undefined) return JSON.stringify(word);

  const blocks: string[] = [];

  const prose = trimmed.replace(FENCED, (whole, block: string, closing: string) => {
    if (closing === '') return whole;

    blocks.push(block.trim());

    return '';
  });

  const pieces = [
    ...blocks.filter(isValue).map((text) => ({ text, standsApart: true })),
    ...piecesInProse(prose),
  ];

  if (new Set(pieces.map(({ text }) => text)).size > 1) return undefined;

  return pieces.find(({ standsApart }) => standsApart)?.text ?? unquoted;
}

/** How much of a file's start is looked at to tell text from binary data. */
const SAMPLE_LENGTH = 65_536;

/** PDF, zip and ELF. */
const SIGNATURES = ['%PDF-1.', '%PDF-2.', 'PK\x03\x04', '\x7fELF'];

/** Those that logs and manual pages hold: the bell, backspace, white space and escape. */
const TEXT_CONTROLS = '\x07\b\t\n\v\f\r\x1b';

/** Random bytes are 9% other controls, of all kinds. Text uses a few kinds, as separators. */
const BINARY_CONTROL_SHARE = 0.02;
const BINARY_CONTROL_KINDS = 6;

function isFullOfControls(sample: string): boolean {
  const controls = (sample.match(/[^\t-\r -\uffff]/g) ?? []).filter(
    (control) => !TEXT_CONTROLS.includes(control),
  );

  return (
    controls.length > sample.length * BINARY_CONTROL_SHARE &&
    new Set(controls).size >= BINARY_CONTROL_KINDS
  );
}

export function looksBinary(text: string): boolean {
  const sample = text.slice(0, SAMPLE_LENGTH);

  return (
    sample.includes('\0') ||
    SIGNATURES.some((signature) => sample.startsWith(signature)) ||
    isFullOfControls(sample)
  );
}

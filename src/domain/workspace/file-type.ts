/** How much of a file's start is looked at to tell text from binary data. */
const SAMPLE_LENGTH = 65_536;

/** PDF, zip and ELF. */
const BINARY_SIGNATURES = ['%PDF-1.', '%PDF-2.', 'PK\x03\x04', '\x7fELF'];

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
    BINARY_SIGNATURES.some((signature) => sample.startsWith(signature)) ||
    isFullOfControls(sample)
  );
}

/** The formats that every provider takes, by the bytes that they start with. */
const IMAGE_SIGNATURES: readonly (readonly [mimeType: string, start: RegExp])[] = [
  ['image/png', /^\x89PNG\r\n/],
  ['image/jpeg', /^\xff\xd8\xff/],
  ['image/gif', /^GIF8[79]a/],
  ['image/webp', /^RIFF.{4}WEBP/s],
];

export const SIGNATURE_BYTES = 12;

export function imageTypeOf(bytes: Uint8Array): string | undefined {
  const start = String.fromCharCode(...bytes.subarray(0, SIGNATURE_BYTES));

  return IMAGE_SIGNATURES.find(([, signature]) => signature.test(start))?.[0];
}

export function hasMediaName(path: string): boolean {
  return /\.(?:png|jpe?g|gif|webp|pdf)$/i.test(path);
}

export function hasNotebookName(path: string): boolean {
  return /\.ipynb$/i.test(path);
}

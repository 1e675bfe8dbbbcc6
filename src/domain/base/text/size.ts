const BEYOND_ASCII = /[\u0080-\uffff]/;

/** The bytes that the text takes as UTF-8. */
export function utf8Length(text: string): number {
  let bytes = text.length;
  if (!BEYOND_ASCII.test(text)) return bytes;

  for (let index = 0; index < text.length; index += 1) {
    const unit = text.charCodeAt(index);
    const isSurrogate = unit >= 0xd800 && unit <= 0xdfff;

    if (unit >= 0x80) bytes += unit < 0x800 || isSurrogate ? 1 : 2;
  }

  return bytes;
}

/** Roughly the characters that a value takes as JSON, without building that text. */
export function approximateSize(value: unknown): number {
  if (typeof value === 'string') return value.length + 2;
  if (typeof value !== 'object' || value === null) return 8;

  let size = 2;
  for (const item of Object.values(value)) size += approximateSize(item) + 8;

  return size;
}

/** A short fingerprint that tells texts apart. It is stored, so it must never change. Not secure. */
export function digest(text: string): string {
  let low = 0x811c9dc5;
  let high = 0x9e3779b9;

  for (let index = 0; index < text.length; index += 1) {
    const unit = text.charCodeAt(index);

    low = Math.imul(low ^ unit, 0x01000193);
    high = Math.imul(high ^ unit, 0x85ebca6b);
    high ^= high >>> 15;
  }

  return [text.length, low >>> 0, high >>> 0].map((part) => part.toString(36)).join('-');
}

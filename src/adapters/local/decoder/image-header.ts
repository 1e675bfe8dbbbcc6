import { imageSize } from 'image-size';
import { KIB } from '../../../domain/base/limits.js';
import { imageTypeOf, SIGNATURE_BYTES } from '../../../domain/workspace/file-type.js';
import type { ImageBounds } from '../../../ports/decoder.js';
import type { Image } from '../../../ports/local-disk.js';

export interface Header {
  readonly width: number;
  readonly height: number;
  /** As EXIF counts them: 1 is upright. */
  readonly orientation: number;
}

/** A damaged JPEG is searched byte by byte, which must not hold up this process. */
const HEADER_BYTES = 128 * KIB;

/** Whether a file has the end that its format demands, which one that was cut short lacks. */
const IS_WHOLE: Readonly<Record<string, (bytes: Buffer) => boolean>> = {
  'image/png': (bytes) => bytes.includes('IEND'),
  'image/jpeg': (bytes) =>
    bytes.lastIndexOf('ffd9', undefined, 'hex') > bytes.lastIndexOf('ffda', undefined, 'hex'),
  'image/gif': (bytes) => bytes.at(-1) === 0x3b,
  'image/webp': (bytes) => bytes.length >= bytes.readUInt32LE(4) + 8,
};

export function headerOf(bytes: Buffer): Header | undefined {
  try {
    const { width, height, orientation = 1 } = imageSize(bytes);

    return width > 0 && height > 0 ? { width, height, orientation } : undefined;
  } catch {
    return undefined;
  }
}

/** The image under its true type, if it needs no decoding or is of no format that is decoded. */
export function asItIs(image: Image, bounds: ImageBounds): Image | undefined {
  const { data } = image;
  if (data.length > bounds.bytes) return undefined;

  const mimeType = imageTypeOf(Buffer.from(data.slice(0, 2 * SIGNATURE_BYTES), 'base64'));
  if (!mimeType) return image;

  const bytes = Buffer.from(data, 'base64');
  const {
    width = Infinity,
    height = Infinity,
    orientation,
  } = headerOf(bytes.subarray(0, HEADER_BYTES)) ?? {};
  const fits = Math.max(width, height) <= bounds.side && orientation === 1;

  return fits && IS_WHOLE[mimeType]?.(bytes) ? { mimeType, data } : undefined;
}

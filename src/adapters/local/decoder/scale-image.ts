import type Photon from '@silvia-odwyer/photon-node';
import { undecodable } from '../../../domain/workspace/file-failures.js';
import { imageTypeOf } from '../../../domain/workspace/file-type.js';
import type { FittedImage, ImageBounds } from '../../../ports/decoder.js';
import type { Image } from '../../../ports/local-disk.js';
import { headerOf } from './image-header.js';

const JPEG_QUALITY = 85;
const SHRINK = 0.7;

/** A PNG keeps text sharp, but a request has to hold many images. */
const PNG_SHARE = 1 / 3;

/** Pixels of four bytes, row by row. */
interface Bitmap {
  readonly pixels: Uint8Array;
  readonly width: number;
  readonly height: number;
}

/** The new file has no EXIF, so the pixels themselves are turned. The library's own turning blurs. */
function upright({ pixels, width, height }: Bitmap, orientation: number): Bitmap {
  const swaps = orientation >= 5;
  const mirrorsX = [2, 3, 7, 8].includes(orientation);
  const mirrorsY = [3, 4, 6, 7].includes(orientation);
  const from = new Uint32Array(pixels.buffer);
  const to = new Uint32Array(from.length);

  from.forEach((pixel, index) => {
    const [column, row] = [index % width, Math.floor(index / width)];
    const x = mirrorsX ? width - 1 - column : column;
    const y = mirrorsY ? height - 1 - row : row;

    to[swaps ? x * height + y : y * width + x] = pixel;
  });

  const size = swaps ? { width: height, height: width } : { width, height };

  return { pixels: new Uint8Array(to.buffer), ...size };
}

/** A JPEG has no transparency, and what is clear would turn black. */
function onWhite(pixels: Uint8Array): Uint8Array {
  return pixels.map((value, index) => 255 - ((255 - value) * (pixels[index | 3] ?? 255)) / 255);
}

function encode(photon: typeof Photon, bitmap: Bitmap, pngBytes: number): Image {
  const { pixels, width, height } = bitmap;
  const base64 = (bytes: Uint8Array): string => Buffer.from(bytes).toString('base64');

  const png = pngBytes > 0 && base64(new photon.PhotonImage(pixels, width, height).get_bytes());
  if (png && png.length <= pngBytes) return { mimeType: 'image/png', data: png };

  const jpeg = new photon.PhotonImage(onWhite(pixels), width, height).get_bytes_jpeg(JPEG_QUALITY);

  return { mimeType: 'image/jpeg', data: base64(jpeg) };
}

function decode(photon: typeof Photon, bytes: Uint8Array): Photon.PhotonImage {
  try {
    return photon.PhotonImage.new_from_byteslice(bytes);
  } catch {
    throw undecodable('it is damaged, or of a kind that cannot be decoded');
  }
}

export async function scaleImage(
  { data }: Image,
  bounds: ImageBounds,
  mostPixels: number,
): Promise<FittedImage> {
  const bytes = Buffer.from(data, 'base64');
  const type = imageTypeOf(bytes);
  if (!type) throw undecodable('it is too large, and is no PNG, JPEG, GIF or WebP to scale down');

  const header = headerOf(bytes);

  if (header && header.width * header.height > mostPixels) {
    throw undecodable(
      `it is too large to decode: ${header.width}x${header.height} is over ${mostPixels} pixels`,
    );
  }

  const { default: photon } = await import('@silvia-odwyer/photon-node');
  const original = decode(photon, bytes);
  const [fullWidth, fullHeight] = [original.get_width(), original.get_height()];
  const longer = Math.max(fullWidth, fullHeight);
  const { orientation = 1 } = header ?? {};
  const from = orientation >= 5 ? `${fullHeight}x${fullWidth}` : `${fullWidth}x${fullHeight}`;
  let source = original;

  for (let side = Math.min(longer, bounds.side); side >= 1; side = Math.floor(side * SHRINK)) {
    const width = Math.max(1, Math.round((fullWidth * side) / longer));
    const height = Math.max(1, Math.round((fullHeight * side) / longer));

    source = photon.resize(source, width, height, photon.SamplingFilter.Triangle);

    const bitmap = upright({ pixels: source.get_raw_pixels(), width, height }, orientation);
    const image = encode(photon, bitmap, type === 'image/jpeg' ? 0 : bounds.bytes * PNG_SHARE);
    const to = `${bitmap.width}x${bitmap.height}`;

    if (image.data.length <= bounds.bytes)
      return to === from ? { image } : { image, scaled: { from, to } };
  }

  throw undecodable(`it is too large, even scaled down, for the limit of ${bounds.bytes} bytes`);
}

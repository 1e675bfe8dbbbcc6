import type { Page, PageRange } from './file-system.js';
import type { Image } from './local-disk.js';

export interface ImageBounds {
  /** Pixels on the longer side. */
  readonly side: number;
  /** The length of the base64. */
  readonly bytes: number;
}

export interface FittedImage {
  readonly image: Image;
  /** Both sizes, such as `2880x1800`, if it was scaled down. */
  readonly scaled?: { readonly from: string; readonly to: string };
}

/** Pages count from 1. None is extracted after those that hold `bytes` bytes. */
export interface PdfRange {
  readonly page: number;
  readonly pages: number;
  readonly bytes: number;
}

export interface PdfText {
  /** Empty for a page without text. Together they are within the range, unless there is only one. */
  readonly pages: readonly string[];
  readonly total: number;
}

/**
 * Decodes files that are costly or dangerous to decode, without holding up the process. What is
 * damaged, encrypted, or takes too much time or memory rejects as `undecodable`, with a message that
 * completes "It was not read, because". An abort ends the work.
 */
export interface DecoderPort {
  /** An image that is upright and within the bounds comes back as it is. */
  fitImage(image: Image, bounds: ImageBounds, signal: AbortSignal): Promise<FittedImage>;

  /** Takes bytes or base64. */
  pdfText(pdf: Uint8Array | string, range: PdfRange, signal: AbortSignal): Promise<PdfText>;

  /** One page of a notebook's cells and outputs. */
  notebookPage(json: string | Uint8Array, range: PageRange, signal: AbortSignal): Promise<Page>;
}

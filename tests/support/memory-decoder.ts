import { reasonOf } from '../../src/domain/base/async.js';
import { DEFAULT_LIMITS, type Limits } from '../../src/domain/base/limits.js';
import { undecodable } from '../../src/domain/workspace/file-failures.js';
import { notebookPage } from '../../src/domain/workspace/notebook.js';
import type { DecoderPort } from '../../src/ports/decoder.js';

/** Understands the PDFs and PNGs of `documents.ts`. It scales by keeping only a PNG's header. */
export function memoryDecoder(limits: Limits = DEFAULT_LIMITS): DecoderPort {
  return {
    async fitImage(image, bounds, signal) {
      const header = Buffer.from(image.data.slice(0, 32), 'base64');
      const isPng = header.length === 24 && header.includes('IHDR');
      const size = isPng ? [header.readUInt32BE(16), header.readUInt32BE(20)] : [1, 1];
      const factor = Math.min(1, bounds.side / Math.max(...size));

      if (factor === 1 && image.data.length <= bounds.bytes) return { image };
      if (signal.aborted) throw reasonOf(signal);
      if (!isPng || size[0] * size[1] > limits.imagePixels) throw undecodable('it is too large');

      const scaled = size.map((side) => Math.round(side * factor));
      scaled.forEach((side, index) => header.writeUInt32BE(side, 16 + 4 * index));

      return {
        image: { mimeType: 'image/png', data: header.toString('base64') },
        scaled: factor < 1 ? { from: size.join('x'), to: scaled.join('x') } : undefined,
      };
    },

    async pdfText(pdf, range, signal) {
      const text = (
        typeof pdf === 'string' ? Buffer.from(pdf, 'base64') : Buffer.from(pdf)
      ).toString();

      if (signal.aborted) throw reasonOf(signal);
      if (text.includes('/Encrypt')) throw undecodable('it is encrypted with a password');
      if (!text.includes('trailer')) throw undecodable('it is damaged');

      const all = [...text.matchAll(/\((.*)\) Tj/g)].map(([, words]) => words);
      let room = range.bytes;

      const pages = all
        .slice(range.page - 1, range.page - 1 + range.pages)
        .filter((page, index) => (room -= page.length) >= 0 || index === 0);

      return { pages, total: all.length };
    },

    notebookPage: async (json, range) => notebookPage(json, range, limits),
  };
}

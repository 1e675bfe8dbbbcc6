import type { getDocumentProxy } from 'unpdf';
import { messageOf } from '../../../domain/base/failure.js';
import { head, oneLine } from '../../../domain/base/text/cut.js';
import { utf8Length } from '../../../domain/base/text/size.js';
import { undecodable } from '../../../domain/workspace/file-failures.js';
import type { PdfRange, PdfText } from '../../../ports/decoder.js';

type Pdf = Awaited<ReturnType<typeof getDocumentProxy>>;

/** What a page's heading takes, so that pages without text also fill a range. */
const HEADING_BYTES = 48;
const DAMAGED_PAGE = '[This page is damaged.]';

async function open(bytes: Uint8Array): Promise<Pdf> {
  const unpdf = await import('unpdf');

  try {
    // It refuses a Buffer.
    return await unpdf.getDocumentProxy(new Uint8Array(bytes));
  } catch (error) {
    throw undecodable(
      error instanceof Error && error.name === 'PasswordException'
        ? 'it is encrypted with a password'
        : `it is damaged (${oneLine(messageOf(error), 100).replace(/\.$/, '')})`,
    );
  }
}

async function textOf(pdf: Pdf, number: number): Promise<string> {
  const page = await pdf.getPage(number);
  const { items } = await page.getTextContent();
  const pieces = items.map((item) => ('str' in item ? item.str + (item.hasEOL ? '\n' : '') : ''));

  page.cleanup();

  return pieces.join('').trim();
}

export async function pdfText(file: Uint8Array | string, range: PdfRange): Promise<PdfText> {
  const pdf = await open(typeof file === 'string' ? Buffer.from(file, 'base64') : file);
  const last = Math.min(pdf.numPages, range.page + range.pages - 1);
  const pages: string[] = [];
  let room = range.bytes;

  for (let number = range.page; number <= last && room > 0; number += 1) {
    const text = await textOf(pdf, number).catch(() => DAMAGED_PAGE);

    room -= utf8Length(text) + HEADING_BYTES;
    if (room >= 0 || pages.length === 0) pages.push(head(text, range.bytes + 2));
  }

  return { pages, total: pdf.numPages };
}

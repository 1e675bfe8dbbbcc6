import type { getDocumentProxy } from 'unpdf';
import { messageOf } from '../../../domain/base/failure.js';
import { head, oneLine } from '../../../domain/base/text/cut.js';
import { listOf, objectOf, stringOf } from '../../../domain/base/text/json.js';
import { utf8Length } from '../../../domain/base/text/size.js';
import { undecodable } from '../../../domain/workspace/file-failures.js';
import type { PdfRange, PdfText } from '../../../ports/decoder.js';

type Pdf = Awaited<ReturnType<typeof getDocumentProxy>>;

/** What a page's heading takes, so that pages without text also fill a range. */
const HEADING_BYTES = 48;
const DAMAGED_PAGE = '[This page is damaged.]';
const MISSING_TEXT =
  '[Chinese, Japanese or Korean text may be missing here; a command such as pdftotext can show it.]';

async function open(bytes: Uint8Array, onMissingMap: () => void): Promise<Pdf> {
  const unpdf = await import('unpdf');

  // The library comes without Adobe's character maps, and drops the text that needs one unremarked.
  class BinaryDataFactory {
    fetch({ kind }: { kind: string }): Promise<never> {
      if (kind === 'cMapUrl') onMissingMap();

      return Promise.reject(new Error(`There is no ${kind}.`));
    }
  }

  try {
    // It refuses a Buffer.
    return await unpdf.getDocumentProxy(new Uint8Array(bytes), { BinaryDataFactory });
  } catch (error) {
    throw undecodable(
      error instanceof Error && error.name === 'PasswordException'
        ? 'it is encrypted with a password'
        : `it is damaged (${oneLine(messageOf(error), 100).replace(/\.$/, '')})`,
    );
  }
}

/** A form's entry, or a comment. Neither is part of the page's own text. */
function annotationLine(annotation: unknown): string {
  const { subtype, fieldName, fieldValue, contentsObj } = objectOf(annotation);
  const value = [fieldValue].flat().map(stringOf).join(', ');
  if (value !== '') return `[Field ${stringOf(fieldName)}: ${value}]`;

  const comment = subtype === 'Link' ? '' : stringOf(objectOf(contentsObj).str);

  return comment && `[Comment: ${comment}]`;
}

async function textOf(pdf: Pdf, number: number): Promise<string> {
  const page = await pdf.getPage(number);
  const { items } = await page.getTextContent();
  const pieces = items.map((item) => ('str' in item ? item.str + (item.hasEOL ? '\n' : '') : ''));
  const annotations = listOf(await page.getAnnotations().catch(() => []));

  page.cleanup();

  // Each radio button of a group has the group's value, and a popup its parent's comment.
  return [pieces.join('').trim(), ...new Set(annotations.map(annotationLine))]
    .filter((line) => line !== '')
    .join('\n');
}

export async function pdfText(file: Uint8Array | string, range: PdfRange): Promise<PdfText> {
  const bytes = typeof file === 'string' ? Buffer.from(file, 'base64') : file;

  // A font is loaded once, so any later page may use it too.
  let warning = '';
  const pdf = await open(bytes, () => (warning = `${MISSING_TEXT}\n`));
  const last = Math.min(pdf.numPages, range.page + range.pages - 1);
  const pages: string[] = [];
  let room = range.bytes;

  for (let number = range.page; number <= last && room > 0; number += 1) {
    const found = await textOf(pdf, number).catch(() => DAMAGED_PAGE);
    const text = (warning + found).trimEnd();

    room -= utf8Length(text) + HEADING_BYTES;
    if (room >= 0 || pages.length === 0) pages.push(head(text, range.bytes + 2));
  }

  return { pages, total: pdf.numPages };
}

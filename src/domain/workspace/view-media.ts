// What a model is shown of images, PDFs and notebooks.
import type { PdfText } from '../../ports/decoder.js';
import { Failure, isFailure } from '../base/failure.js';
import { count } from '../base/text/format.js';
import { fitImage, scaleNote } from './fit-images.js';
import { OUTPUT_CUT } from './notebook.js';
import { headBytes } from './page-cutter.js';
import { displayPath } from './paths.js';
import {
  type FileView,
  rangeOf,
  textView,
  type Viewer,
  type ViewResult,
  withDirections,
} from './view-page.js';

const PDF_START_BYTES = 1024;

/** Readers allow something before the signature, but then it may as well be an archive's member. */
function isPdf(path: string, start = ''): boolean {
  return /\.pdf$/i.test(path) ? start.includes('%PDF-') : start.startsWith('%PDF-');
}

async function decoding<T>(name: string, remedy: string, work: Promise<T>): Promise<T> {
  try {
    return await work;
  } catch (error) {
    if (!isFailure(error, 'undecodable')) throw error;

    throw new Failure('undecodable', `${name} was not read, because ${error.message}. ${remedy}`);
  }
}

/** The image or the PDF on the disk. Undefined if the file's bytes are neither. */
export async function viewMedia(view: FileView, viewer: Viewer): Promise<ViewResult | undefined> {
  const { path } = view;
  const { cwd, disk } = viewer.workspace;
  const { decodedFileBytes } = viewer.limits;
  const image = await disk?.readImage(path, decodedFileBytes);

  if (image) {
    const remedy = 'Convert it with a command, or ask the user for another copy.';
    const fitted = await decoding(displayPath(cwd, path), remedy, fitImage(image, viewer));

    return { content: { type: 'image', ...fitted.image }, note: scaleNote(fitted) };
  }

  const start = await disk?.readDocument(path, PDF_START_BYTES);
  const pdf = isPdf(path, start?.text) && (await disk?.readBytes?.(path, decodedFileBytes));

  return pdf ? viewPdf(pdf, displayPath(cwd, path), view, viewer) : undefined;
}

function pdfDirections(first: number, { pages, total }: PdfText): string {
  const next = first + pages.length;
  if (next > total) return '';

  return `\n[Pages ${first}-${next - 1} of ${total}. Go on with read_file, offset=${next}: in a PDF, offset and limit count pages.]`;
}

export async function viewPdf(
  pdf: Uint8Array | string,
  name: string,
  view: Pick<FileView, 'line' | 'lines'>,
  viewer: Viewer,
): Promise<ViewResult> {
  const { workspace, limits, signal, mend = (start: string): string => start } = viewer;
  const { line: first, lines: most, bytes } = rangeOf(view, limits);

  const found = await decoding(
    name,
    'Ask the user for its text, or for another copy.',
    workspace.decoder.pdfText(pdf, { page: first, pages: most, bytes }, signal),
  );
  const { pages, total } = found;

  if (pages.length === 0) {
    return textView(`[${name} has ${count(total, 'page')}. In a PDF, offset counts pages.]`);
  }

  if (pages.every((page) => page === '')) {
    const where = pages.length === total ? '' : ` on pages ${first}-${first + pages.length - 1}`;

    return textView(
      `[${name} (${count(total, 'page')}) has no text${where}, so it is scanned, or else damaged. Turn pages into images with a command such as pdftoppm, and read those.]${pdfDirections(first, found)}`,
    );
  }

  const texts = pages.map((page, index) => {
    const start = headBytes(page, bytes);
    const cut = `${mend(start)}\n[The page was cut; a command such as pdftotext can show the rest.]`;

    return `[Page ${first + index} of ${total}]\n${start === page ? page || '[No text; it may be scanned.]' : cut}\n`;
  });

  return textView(texts.join('') + pdfDirections(first, found));
}

/** Rejects as `undecodable` if it is no notebook. */
export async function viewNotebook(
  json: string | Uint8Array,
  view: FileView,
  viewer: Viewer,
): Promise<string> {
  const { workspace, limits, signal, mend = (start: string): string => start } = viewer;
  const page = await workspace.decoder.notebookPage(json, rangeOf(view, limits), signal);

  const text = page.text
    .split(OUTPUT_CUT)
    .map((piece, index, pieces) => (index < pieces.length - 1 ? mend(piece) : piece))
    .join(OUTPUT_CUT);

  return withDirections({ ...page, text }, view, viewer);
}

/** A notebook's cells, or else why it has to be read as text. Undefined if there is nothing in it. */
export async function viewNotebookFile(
  view: FileView,
  viewer: Viewer,
): Promise<ViewResult | { readonly note: string } | undefined> {
  const { workspace, limits, signal } = viewer;

  // One that is too large to be served as text is taken from the disk, as an image is.
  const json = await workspace.files
    .read(view.path, signal, view.encoding)
    .catch(async (error: unknown) => {
      const isLarge = isFailure(error, 'file_too_large');
      const saved =
        isLarge && (await workspace.disk?.readBytes?.(view.path, limits.decodedFileBytes));
      if (!saved) throw error;

      return saved;
    });

  if (!json) return undefined;

  try {
    const cells = textView(await viewNotebook(json, view, viewer));
    if (typeof json === 'string') return cells;

    return { ...cells, note: '[Read as it is saved. It is too large for edit_file.]' };
  } catch (error) {
    if (!isFailure(error, 'undecodable')) throw error;

    return { note: `[This notebook is shown as plain text, because ${error.message}.]` };
  }
}

import type { Page } from '../../ports/file-system.js';
import type { ContentPart } from '../base/events/messages.js';
import { Failure, isFailure } from '../base/failure.js';
import type { Limits } from '../base/limits.js';
import { binaryFile } from './file-failures.js';
import { hasImageName, looksBinary } from './file-type.js';
import { REPLACEMENT_CHARACTER } from './line-endings.js';
import { readPage } from './page-cutter.js';
import { displayPath } from './paths.js';
import type { Workspace } from './workspace.js';

export type FileWorkspace = Pick<Workspace, 'cwd' | 'files' | 'disk'>;

export interface FileView {
  readonly path: string;
  /** The first line, counting from 1. */
  readonly line?: number;
  readonly lines?: number;
  readonly encoding?: string;
}

interface ViewResult {
  readonly content: ContentPart;
  /** The lines in `content`, if they are exactly the file's. */
  readonly lines?: string;
}

/** Whether U+FFFD in a file's text stands for bytes that do not fit, and not for itself. */
export async function isLossy(
  { path, encoding }: FileView,
  text: string,
  { disk }: FileWorkspace,
  { editBytes }: Limits,
): Promise<boolean> {
  if (!disk || !text.includes(REPLACEMENT_CHARACTER)) return false;

  return disk.readSaved(path, editBytes, encoding).then(
    (saved) => saved?.isLossy === true,
    () => true,
  );
}

/** Says of a file that could not be found no more than is known. */
export async function fileNotFound(path: string, { cwd, disk }: FileWorkspace): Promise<Failure> {
  const name = displayPath(cwd, path);

  if (!disk) {
    return new Failure(
      'file_not_found',
      `${name} was not found, or the editor refused to open it.`,
    );
  }

  const target = await disk.realPath(path);
  const detour = target === path ? '' : ` It leads, by a symlink, to ${target}.`;

  return new Failure('file_not_found', `${name} does not exist.${detour} Check the path.`);
}

/**
 * What a model is shown of a file: the image, or one page that says how to go on. `mend` is for the
 * start of a line that had to be cut.
 */
export async function viewFile(
  view: FileView,
  workspace: FileWorkspace,
  limits: Limits,
  signal: AbortSignal,
  mend: (start: string) => string = (start) => start,
): Promise<ViewResult> {
  const { path, line = 1, lines = Infinity, encoding } = view;
  const range = { line, lines: Math.min(lines, limits.readLines), bytes: limits.readBytes };

  const readImage = async (): Promise<ViewResult | undefined> => {
    const image = await workspace.disk?.readImage(path, limits.imageFileBytes);

    return image && { content: { type: 'image', ...image } };
  };

  const namedImage = hasImageName(path) ? await readImage() : undefined;
  if (namedImage) return namedImage;

  try {
    const page = await readPage(workspace.files, path, range, signal, encoding);

    if (!page) throw await fileNotFound(path, workspace);
    if (looksBinary(page.text)) throw binaryFile(path);
    if (page.lines === 0)
      return { content: { type: 'text', text: await whyEmpty(view, workspace) } };

    const isCut = page.end === 'long_line';
    const isGarbled = await isLossy(view, page.text, workspace, limits);
    const text = withDirections(isCut ? { ...page, text: mend(page.text) } : page, line);

    return {
      content: { type: 'text', text: text.toWellFormed() + encodingNote(encoding, isGarbled) },
      lines: isCut || isGarbled ? undefined : page.text,
    };
  } catch (error) {
    const image = isFailure(error, 'binary_file') ? await readImage() : undefined;
    if (image) return image;

    throw error;
  }
}

async function whyEmpty(
  { path, line = 1 }: FileView,
  { cwd, disk }: FileWorkspace,
): Promise<string> {
  const name = displayPath(cwd, path);
  if (line > 1) return `[${name} has no line ${line}. Read from a smaller offset.]`;

  // Some editors answer for a missing file as they do for an empty one.
  const exists = (await disk?.kindOf(path)) === 'file';

  return `[${name} is ${exists ? 'empty' : 'empty or absent'}.]`;
}

function withDirections({ text, lines, end }: Page, line: number): string {
  if (end === 'file') return text;

  const next = line + lines;
  const shown =
    end === 'long_line'
      ? `\n\n[Line ${line} is too long and was cut; a command can show the rest of it.`
      : `\n[Lines ${line}-${next - 1} shown.`;

  return `${text}${shown} Go on with read_file, offset=${next}.]`;
}

function encodingNote(encoding: string | undefined, isGarbled: boolean): string {
  if (!isGarbled) return encoding === undefined ? '' : `\n[Read as ${encoding}.]`;

  return `\n[Some bytes are not valid ${encoding ?? 'UTF-8'}, and show as ${REPLACEMENT_CHARACTER}. Call read_file with the file's encoding, such as windows-1252 or shift_jis.]`;
}

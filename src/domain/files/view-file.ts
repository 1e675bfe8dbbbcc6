import type { Page } from '../../ports/file-system.js';
import type { ContentPart } from '../events/messages.js';
import { Failure, isFailure } from '../failure.js';
import type { Limits } from '../limits/index.js';
import { displayPath } from '../workspace/paths.js';
import type { Workspace } from '../workspace/workspace.js';
import { binaryFile } from './file-failures.js';
import { hasImageName } from './image-type.js';
import { looksBinary } from './looks-binary.js';
import { readPage } from './page-cutter.js';

export type FileWorkspace = Pick<Workspace, 'cwd' | 'files' | 'disk'>;

export interface FileView {
  readonly path: string;
  /** The first line, counting from 1. */
  readonly line?: number;
  readonly lines?: number;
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

/** What a model is shown of a file: the image, or one page that says how to go on. */
export async function viewFile(
  view: FileView,
  workspace: FileWorkspace,
  limits: Limits,
  signal: AbortSignal,
): Promise<ContentPart> {
  const readImage = async (): Promise<ContentPart | undefined> => {
    const image = await workspace.disk?.readImage(view.path, limits.imageFileBytes);

    return image && { type: 'image', ...image };
  };

  const namedImage = hasImageName(view.path) ? await readImage() : undefined;
  if (namedImage) return namedImage;

  try {
    return { type: 'text', text: await viewText(view, workspace, limits, signal) };
  } catch (error) {
    const image = isFailure(error, 'binary_file') ? await readImage() : undefined;
    if (image) return image;

    throw error;
  }
}

async function viewText(
  { path, line = 1, lines = Infinity }: FileView,
  workspace: FileWorkspace,
  limits: Limits,
  signal: AbortSignal,
): Promise<string> {
  const range = { line, lines: Math.min(lines, limits.readLines), bytes: limits.readBytes };
  const page = await readPage(workspace.files, path, range, signal);

  if (!page) throw await fileNotFound(path, workspace);
  if (looksBinary(page.text)) throw binaryFile(path);
  if (page.lines > 0) return withDirections(page, line).toWellFormed();

  const name = displayPath(workspace.cwd, path);
  if (line > 1) return `[${name} has no line ${line}. Read from a smaller offset.]`;

  // Some editors answer for a missing file as they do for an empty one.
  const exists = (await workspace.disk?.kindOf(path)) === 'file';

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

import { Failure, isFailure } from '../base/failure.js';
import type { Limits } from '../base/limits.js';
import { binaryFile } from './file-failures.js';
import { hasMediaName, hasNotebookName, looksBinary } from './file-type.js';
import { REPLACEMENT_CHARACTER } from './line-endings.js';
import { readPage } from './page-cutter.js';
import { displayPath } from './paths.js';
import {
  type FileView,
  rangeOf,
  textView,
  type Viewer,
  type ViewResult,
  withDirections,
} from './view-page.js';
import type { Workspace } from './workspace.js';

type FileWorkspace = Pick<Workspace, 'cwd' | 'disk'>;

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

/** What a model is shown of a file: an image, or one page that says how to go on. */
export async function viewFile(view: FileView, viewer: Viewer): Promise<ViewResult> {
  const { path, isRaw } = view;

  if (hasNotebookName(path) && !isRaw) {
    const { viewNotebookFile } = await import('./view-media.js');
    const cells = await viewNotebookFile(view, viewer);

    return cells && 'content' in cells ? cells : { ...(await viewText(view, viewer)), ...cells };
  }

  const asMedia = async (): Promise<ViewResult | undefined> =>
    (await import('./view-media.js')).viewMedia(view, viewer);

  const isNamedSo = hasMediaName(path);
  const named = isNamedSo ? await asMedia() : undefined;

  try {
    return named ?? (await viewText(view, viewer));
  } catch (error) {
    if (!isFailure(error, 'binary_file')) throw error;
    if (isNamedSo && viewer.workspace.disk) throw misnamed(path);

    const media = await asMedia();
    if (media) return media;

    throw OTHER_IMAGE.test(path) ? otherImage(path) : error;
  }
}

const OTHER_IMAGE = /\.(?:avif|bmp|hei[cf]|ico|tiff?)$/i;

function otherImage(path: string): Failure {
  return new Failure(
    'binary_file',
    `${path} is an image of a kind that cannot be shown. Convert it to PNG or JPEG with a command, and read that.`,
  );
}

function misnamed(path: string): Failure {
  return new Failure(
    'binary_file',
    `${path} is a binary file that is damaged, or is not what its name says. Look at it with a command such as file.`,
  );
}

async function viewText(view: FileView, viewer: Viewer): Promise<ViewResult> {
  const { path, line = 1, encoding } = view;
  const { workspace, limits, signal } = viewer;
  const page = await readPage(workspace.files, path, rangeOf(view, limits), signal, encoding);

  if (!page) throw await fileNotFound(path, workspace);
  if (looksBinary(page.text)) throw binaryFile(path);
  if (page.lines === 0 && line === 1) return textView(await whyEmpty(path, workspace));

  const isGarbled = await isLossy(view, page.text, workspace, limits);
  const isExact = page.lines > 0 && page.end !== 'long_line' && !isGarbled;

  return {
    ...textView(withDirections(page, view, viewer) + encodingNote(encoding, isGarbled)),
    lines: isExact ? page.text : undefined,
  };
}

async function whyEmpty(path: string, { cwd, disk }: FileWorkspace): Promise<string> {
  // Some editors answer for a missing file as they do for an empty one.
  const exists = (await disk?.kindOf(path)) === 'file';

  return `[${displayPath(cwd, path)} is ${exists ? 'empty' : 'empty or absent'}.]`;
}

function encodingNote(encoding: string | undefined, isGarbled: boolean): string {
  if (!isGarbled) return encoding === undefined ? '' : `\n[Read as ${encoding}.]`;

  return `\n[Some bytes are not valid ${encoding ?? 'UTF-8'}, and show as ${REPLACEMENT_CHARACTER}. Call read_file with the file's encoding, such as windows-1252 or shift_jis.]`;
}

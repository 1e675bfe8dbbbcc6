import { Failure, isFailure } from '../../base/failure.js';
import { code } from '../../base/text/format.js';
import { baseName, displayPath, isInside, parentOf, resolvePath } from '../../workspace/paths.js';
import type { CommandContext } from '../commands/command.js';
import { exportMarkdown } from './export-markdown.js';
import { maskedStretches } from './masked-events.js';

const MOST_NUMBERED_FILES = 100;

export interface ExportSetup {
  readonly userHome: string | undefined;
  /** Whether the session's files may be elsewhere than on its disk. */
  readonly hasRemoteFiles?: boolean;
}

async function isTaken(path: string, { workspace, signal }: CommandContext): Promise<boolean> {
  const { disk, files } = workspace;

  // Some editors report a missing file as an empty one.
  if (!disk) return Boolean(await files.read(path, signal));
  if (await disk.kindOf(path)) return true;

  const unlinked = resolvePath(await disk.realPath(parentOf(path)), baseName(path));
  const isDanglingLink = (await disk.realPath(path)) !== unlinked;

  // An editor may hold a new file that is not saved yet.
  return isDanglingLink || Boolean(await files.read(path, signal).catch(() => undefined));
}

/** The paths to try in turn: the one that was named, or numbered ones in a folder. */
async function candidates(
  given: string,
  { workspace, sessionId }: CommandContext,
): Promise<string[]> {
  const path = resolvePath(workspace.cwd, given);
  const isFolder = /^$|[\\/]$/.test(given) || (await workspace.disk?.kindOf(path)) === 'folder';
  if (!isFolder) return [path];

  return Array.from({ length: MOST_NUMBERED_FILES }, (_, index) =>
    resolvePath(path, `berth-${sessionId}${index === 0 ? '' : `-${index + 1}`}.md`),
  );
}

/** No editor can be asked for a private file, but each keeps the mode of one that is there. */
async function writePrivately(
  path: string,
  text: string,
  { workspace, signal }: CommandContext,
  { hasRemoteFiles }: ExportSetup,
): Promise<boolean> {
  const { cwd, files } = workspace;
  const disk = hasRemoteFiles ? undefined : workspace.disk;

  if (disk && isInside(cwd, path) && !(await disk.kindOf(cwd))) {
    throw new Failure('file_access', `The folder ${cwd} is gone. Export to a path outside it.`);
  }

  signal.throwIfAborted();

  const isCreated = await disk?.createPrivate?.(path);
  if (isCreated === false) return false;

  try {
    await files.write(path, text, signal);

    return true;
  } catch (error) {
    // A write that was given up on may still happen, and must then find the private file.
    const mayLand = signal.aborted || isFailure(error, 'timeout');
    const left = isCreated && !mayLand ? await disk?.readDocument(path, 1) : undefined;

    if (left?.text === '' && !left.truncated) await disk?.remove(path);
    throw error;
  }
}

/** An editor takes a file as one text, so that is held, but not the records. */
async function markdownOf(context: CommandContext): Promise<string> {
  const { history, redactor, sessionId, title, signal } = context;
  const options = { sessionId, title: title && redactor.text(title), skipped: history.skipped };
  let text = '';

  for await (const piece of exportMarkdown(maskedStretches(history.active(), redactor), options)) {
    signal.throwIfAborted();
    text += piece;
  }

  return text;
}

/** Writes the transcript to a new file, and resolves to what to tell the user. */
export async function saveExport(
  args: string,
  context: CommandContext,
  setup: ExportSetup,
): Promise<string> {
  const { workspace } = context;
  const given = args
    .replace(/^(["'])(.*)\1$/s, '$2')
    .replace(/^~(?=$|[\\/])/, () => setup.userHome ?? '~');
  const paths = await candidates(given, context);
  const text = await markdownOf(context);
  const shown = (path = ''): string => code(displayPath(workspace.cwd, path));

  for (const path of paths) {
    // Nobody is asked about a numbered name that cannot be used.
    if (paths.length > 1 && (await isTaken(path, context))) continue;

    const refusal = await context.refusalToWrite(path);
    if (refusal !== undefined) return `Nothing was saved. ${refusal}`;

    const isSaved = await workspace.locks.hold(path, context.signal, async () =>
      (await isTaken(path, context)) ? false : writePrivately(path, text, context, setup),
    );

    if (isSaved) return `Saved the conversation as ${shown(path)}.`;
  }

  return `Nothing was saved, because ${shown(paths[0])} already exists. Name another file.`;
}

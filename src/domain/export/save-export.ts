import type { CommandContext } from '../commands/command.js';
import { asOnlyWriter } from '../files/one-writer.js';
import { code } from '../text/markdown.js';
import { baseName, displayPath, parentOf, resolvePath } from '../workspace/paths.js';
import { exportMarkdown } from './export-markdown.js';

const MOST_NUMBERED_FILES = 100;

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

/** Writes the transcript to a new file, and resolves to what to tell the user. */
export async function saveExport(
  args: string,
  context: CommandContext,
  userHome: string | undefined,
): Promise<string> {
  const { workspace, events, title, sessionId, signal } = context;
  const given = args
    .replace(/^(["'])(.*)\1$/s, '$2')
    .replace(/^~(?=$|[\\/])/, () => userHome ?? '~');
  const paths = await candidates(given, context);
  const shown = (path = ''): string => code(displayPath(workspace.cwd, path));

  for (const path of paths) {
    const isSaved = await asOnlyWriter(workspace.files, path, async () => {
      if (await isTaken(path, context)) return false;

      signal.throwIfAborted();
      await workspace.files.write(path, exportMarkdown(events, { title, sessionId }), signal);

      return true;
    });

    if (isSaved) return `Saved the conversation as ${shown(path)}.`;
  }

  return `Nothing was saved, because ${shown(paths[0])} already exists. Name another file.`;
}

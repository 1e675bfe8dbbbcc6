// What Git would show from its objects, which no mount can hide.
import type { JudgeContext } from '../verdict.js';
import type { ShellWord } from './command-line.js';
import type { ConfinedLine } from './confined.js';
import { followGit } from './looking-git.js';
import { Sight } from './looking-sight.js';
import { committedPaths, workingFolders } from './named-files.js';
import { gitVerbAt } from './programs.js';

/** Each takes a few runs of Git. */
const MOST_PATCHES = 8;

function mayShowPatch(words: readonly ShellWord[]): boolean {
  if (words[0]?.value !== 'git') return false;

  const args = words.slice(1).map(({ value }) => value);

  return /^(?:diff|log|show)$/.test(args[gitVerbAt(args)] ?? '');
}

/** A secret or denied file that a confined line would show from a commit, as far as that is known. */
export async function secretInHistory(
  { possible, folder, isRuled }: ConfinedLine,
  context: JudgeContext,
): Promise<string | undefined> {
  const { rules } = context;
  const { disk } = rules.paths.workspace;
  const named = await committedPaths(possible, folder, rules, isRuled);
  const secret = named.find((path) => rules.paths.isSecret(path));
  const patches = possible.commands.filter((words) => mayShowPatch(words) && !isRuled(words));
  if (secret || !disk || patches.length === 0) return secret;

  const sight = await Sight.of(disk, context);

  for (const words of patches.slice(0, MOST_PATCHES)) {
    const args = words.slice(1).map(({ value }) => value);

    // What cannot be followed is left to the sandbox.
    for (const start of workingFolders(possible, [folder], rules).keys())
      await followGit(args, start, sight, true).catch(() => sight.signal.throwIfAborted());
  }

  // The sandbox keeps out of patches only the files that it finds on the disk.
  for (const path of sight.guarded) {
    if (!(await disk.kindOf(path).catch(() => undefined))) return path;
  }

  return undefined;
}

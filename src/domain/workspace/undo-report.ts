import { oneLine } from '../base/text/cut.js';
import { code, count } from '../base/text/format.js';
import { displayPath, parentOf } from './paths.js';
import type { Reason } from './replay.js';
import type { Restoration } from './restore-file.js';
import type { FileAccess } from './text-file.js';
import type { Reversal } from './timeline.js';

export type Outcome =
  | { readonly type: Restoration | Reason | 'only_copy' | 'not_undone' }
  | { readonly type: 'failed'; readonly cause: string };

/** What needs the user's attention comes first. */
const HEADINGS: Readonly<Record<Outcome['type'], string>> = {
  failed: 'Failed',
  changed: 'Left alone, because changed since',
  unsaved: 'Left alone, because the editor holds another version',
  secret: 'Left alone, because the text held a secret, which is never stored',
  pruned: 'Left alone, because the checkpoint is on another machine, was pruned or is damaged',
  out_of_reach: "Left alone, because no longer in the session's folders on this machine",
  only_copy: 'Kept, because it may hold the only copy of what was moved there',
  not_undone: 'Left alone, because the undo did not change it',
  restored: 'Restored',
  deleted: 'Deleted',
  emptied: 'Emptied, since the editor cannot delete',
  already_so: 'Needed no change',
};

const NAMED_FILES = 40;
const NAMED_FOLDERS = 10;
const NAMED_CAUSES = 5;
const CAUSE_CHARACTERS = 300;

function grouped<T>(items: readonly T[], keyOf: (item: T) => string): [string, T[]][] {
  const groups = new Map<string, T[]>();

  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }

  return [...groups];
}

/** Names the files, or if they are many the first few, and the folders that hold most of them. */
export function listFiles(paths: readonly string[], cwd: string): string {
  const nameOf = (path: string): string => code(displayPath(cwd, path));
  if (paths.length <= NAMED_FILES) return paths.map(nameOf).join(', ');

  const folders = grouped(paths, parentOf)
    .sort(([, a], [, b]) => b.length - a.length)
    .slice(0, NAMED_FOLDERS);

  const parts = folders.map(([folder, [only = '', ...others]]) =>
    others.length > 0 ? `${others.length + 1} in ${nameOf(folder)}` : nameOf(only),
  );
  const rest = folders.reduce((left, [, files]) => left - files.length, paths.length);

  return `${count(paths.length, 'file')}: ${parts.join(', ')}${rest > 0 ? ` and ${rest} more` : ''}`;
}

/** One line for each thing that commands did and that no checkpoint holds. */
export function uncoveredLines({ undo, redo }: Reversal, cwd: string): string[] {
  const uncovered = [...undo, ...redo].flatMap(({ change }) =>
    'reason' in change ? [change] : [],
  );
  const reasons = grouped(uncovered, ({ reason }) => reason);

  const lines = reasons.slice(0, NAMED_FOLDERS).map(([reason, changes]) => {
    const paths = [...new Set(changes.flatMap(({ path }) => path ?? []))];

    return paths.length > 0
      ? `- Not covered, because ${reason}: ${listFiles(paths, cwd)}`
      : `- Not covered: ${reason}`;
  });

  const rest = reasons.length - lines.length;

  return rest > 0 ? [...lines, `- Not covered: ${count(rest, 'other change')}`] : lines;
}

/** For the user and the model alike. `command` is what would try again. */
export function reportOn(
  files: readonly { readonly path: string; readonly outcome: Outcome }[],
  reversal: Reversal,
  command: string,
  { cwd, checkpoints }: FileAccess['workspace'],
): string {
  const lines = Object.entries(HEADINGS).flatMap(([type, heading]) => {
    const group = files.filter(({ outcome }) => outcome.type === type);
    if (group.length === 0) return [];

    const names = listFiles(
      group.map(({ path }) => path),
      cwd,
    );
    if (type !== 'failed') return [`- ${heading}: ${names}`];

    const causes = new Set(
      group.flatMap(({ outcome }) => ('cause' in outcome ? outcome.cause : [])),
    );

    return [
      `- ${heading}, and ${code(command)} will try again: ${names}`,
      ...[...causes]
        .slice(0, NAMED_CAUSES)
        .map((cause) => `  - ${code(oneLine(cause, CAUSE_CHARACTERS))}`),
    ];
  });

  const limit = checkpoints
    ? "Anything that commands did to ignored files or outside the session's folders is not covered."
    : 'Only edits are covered here, and not what commands did.';

  return [
    ...lines,
    ...uncoveredLines(reversal, cwd),
    ...(reversal.ranCommand ? ['', limit] : []),
  ].join('\n');
}

// What `/doctor` says of the files that set a session up.
import { code, codeList } from '../base/text/format.js';
import { displayPath, isInside, parentOf } from '../workspace/paths.js';
import type { Workspace } from '../workspace/workspace.js';
import type { SetupKind } from './places.js';

export interface SetupFile {
  readonly kind: SetupKind;
  readonly path: string;
  /** Why it is not in use, as a clause. */
  readonly unused?: string;
  /** What there is to add about one that is, such as the part of it that is ignored. */
  readonly note?: string;
}

/** A part of a session that reads such files. */
export interface SetupSource {
  /** All that it has found, in use or not. It never rejects. */
  setupFiles(workspace: Workspace): Promise<readonly SetupFile[]>;
}

const KINDS: Readonly<Record<SetupKind, string>> = {
  instructions: 'Instructions',
  command: 'Command',
  skill: 'Skill',
  agent: 'Subagent',
  rules: 'Settings',
  settings: 'Settings',
  hooks: 'Hooks',
  servers: 'MCP servers',
  other: 'Other',
};

/** More files of one kind, with one thing to say of them, share a line. */
const MOST_LINES = 12;
const MOST_NAMES = 1000;

function linesOf(alike: readonly SetupFile[], cwd: string): string[] {
  const [first] = alike;
  if (!first) return [];

  const remark = first.unused ?? first.note;
  const line = (subject: string): string =>
    `- ${KINDS[first.kind]} ${subject}${remark ? `: ${remark}` : ''}`;

  if (alike.length <= MOST_LINES)
    return alike.map(({ path }) => line(code(displayPath(cwd, path))));

  let folder = parentOf(first.path);
  const holdsAll = (): boolean => alike.every(({ path }) => isInside(folder, path));
  while (!holdsAll() && folder !== parentOf(folder)) folder = parentOf(folder);

  const names = codeList(
    alike.map(({ path }) => displayPath(folder, path)),
    MOST_NAMES,
  );

  return [line(`(${alike.length} in ${code(displayPath(cwd, folder))}) ${names}`)];
}

/** Markdown. Empty if there are none. */
export function listSetupFiles(files: readonly SetupFile[], cwd: string): string {
  const section = (title: string, chosen: readonly SetupFile[]): string[] => {
    const groups = new Map<string, SetupFile[]>();

    for (const file of chosen) {
      const key = `${file.kind} ${file.unused ?? file.note ?? ''}`;

      groups.set(key, [...(groups.get(key) ?? []), file]);
    }

    const lines = [...groups.values()].flatMap((alike) => linesOf(alike, cwd));

    return lines.length === 0 ? [] : [`${title}\n\n${lines.join('\n')}`];
  };

  return [
    ...section(
      'Files in use:',
      files.filter(({ unused }) => unused === undefined),
    ),
    ...section(
      'Found, and not in use:',
      files.filter(({ unused }) => unused !== undefined),
    ),
  ].join('\n\n');
}

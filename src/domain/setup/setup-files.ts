// What `/doctor` says of the files that set a session up.
import { code } from '../base/text/format.js';
import { displayPath } from '../workspace/paths.js';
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
  servers: 'MCP servers',
  other: 'Other',
};

/** Markdown. Empty if there are none. */
export function listSetupFiles(files: readonly SetupFile[], cwd: string): string {
  const lineOf = ({ kind, path, unused, note }: SetupFile): string => {
    const remark = unused ?? note;

    return `- ${KINDS[kind]} ${code(displayPath(cwd, path))}${remark ? `: ${remark}` : ''}`;
  };

  const section = (title: string, chosen: readonly SetupFile[]): string[] =>
    chosen.length === 0 ? [] : [`${title}\n\n${chosen.map(lineOf).join('\n')}`];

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

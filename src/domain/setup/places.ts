// Where users keep what sets an agent up. Another agent's layout is one more row.
import type { Configuration } from '../../ports/configuration.js';
import { resolvePath } from '../workspace/paths.js';

export type SetupKind =
  | 'instructions'
  | 'command'
  | 'skill'
  | 'agent'
  | 'rules'
  | 'settings'
  | 'hooks'
  | 'servers'
  | 'other';

/** Claude Code's home, the user's, Berth's, or each folder from the repository's top to the session's. */
type Base = 'claude' | 'user' | 'berth' | 'project';

interface Traits {
  /** Of instructions: a folder of rules, each of which says when it applies. */
  readonly isFolder?: boolean;
  /** Of instructions: they count only in a project that has no others. */
  readonly isFallback?: boolean;
}

/** Within one base, a later row is the more specific. */
const PLACES: readonly (readonly [SetupKind, Base, string, Traits?])[] = [
  ['instructions', 'claude', 'CLAUDE.md'],
  ['instructions', 'claude', 'rules', { isFolder: true }],
  ['instructions', 'berth', 'AGENTS.md'],
  ['instructions', 'berth', 'CLAUDE.md'],
  ['instructions', 'project', '.github/copilot-instructions.md', { isFallback: true }],
  ['instructions', 'project', '.github/instructions', { isFolder: true, isFallback: true }],
  ['instructions', 'project', '.cursorrules', { isFallback: true }],
  ['instructions', 'project', '.cursor/rules', { isFolder: true, isFallback: true }],
  ['instructions', 'project', '.claude/rules', { isFolder: true }],
  ['instructions', 'project', 'AGENTS.md'],
  ['instructions', 'project', 'CLAUDE.md'],
  ['instructions', 'project', '.claude/CLAUDE.md'],
  ['instructions', 'project', 'CLAUDE.local.md'],

  ['skill', 'claude', 'skills'],
  ['skill', 'user', '.agents/skills'],
  ['skill', 'berth', '.agents/skills'],
  ['skill', 'berth', 'skills'],
  ['skill', 'project', '.claude/skills'],
  ['skill', 'project', '.agents/skills'],

  ['command', 'claude', 'commands'],
  ['command', 'berth', 'commands'],
  ['command', 'project', '.claude/commands'],
  ['command', 'project', '.berth/commands'],

  ['agent', 'claude', 'agents'],
  ['agent', 'berth', 'agents'],
  ['agent', 'project', '.claude/agents'],
  ['agent', 'project', '.berth/agents'],

  ['rules', 'claude', 'settings.json'],
  ['rules', 'claude', 'settings.local.json'],
  ['rules', 'project', '.claude/settings.json'],
  ['rules', 'project', '.claude/settings.local.json'],

  // What no row above claims in these is only listed by `/doctor`.
  ['other', 'project', '.claude'],
];

export type Homes = Pick<Configuration, 'claudeHome' | 'userHome' | 'home'>;

export interface Bases extends Homes {
  /** From the repository's top down. None if the project is not on this machine. */
  readonly folders: readonly string[];
}

/** A file or a folder, which may not exist. */
export interface Place extends Traits {
  readonly kind: SetupKind;
  readonly path: string;
  /** The repository that it must stay within. Absent for the user's own. */
  readonly repository?: string;
}

function below(
  kinds: readonly SetupKind[],
  base: Base,
  folder: string,
  repository?: string,
): Place[] {
  return PLACES.filter(([kind, of]) => of === base && kinds.includes(kind)).map(
    ([kind, , name, traits]) => ({ ...traits, kind, path: resolvePath(folder, name), repository }),
  );
}

/** Those of one folder of a project. */
export function placesIn(kind: SetupKind, folder: string, repository: string): Place[] {
  return below([kind], 'project', folder, repository);
}

/** Each path once, the most specific last. */
export function placesOf(kinds: readonly SetupKind[], bases: Bases): Place[] {
  const { claudeHome, userHome, home, folders } = bases;
  const places = [
    ...(claudeHome === undefined ? [] : below(kinds, 'claude', claudeHome)),
    ...(userHome === undefined ? [] : below(kinds, 'user', userHome)),
    ...below(kinds, 'berth', home),
    ...folders.flatMap((folder) => below(kinds, 'project', folder, folders[0])),
  ];

  return places.filter((place) => place === places.find(({ path }) => path === place.path));
}

/** The user's own skills, whose files are read and run from outside any project. */
export function ownSkillFolders(homes: Homes): string[] {
  return placesOf(['skill'], { ...homes, folders: [] }).map(({ path }) => path);
}

// Where users keep what sets an agent up. Another agent's layout is one more row.
import { resolvePath } from '../workspace/paths.js';

export type SetupKind =
  'instructions' | 'command' | 'skill' | 'agent' | 'rules' | 'settings' | 'servers' | 'other';

/** The user's home, Berth's, or each folder from the repository's top down to the session's. */
type Base = 'user' | 'berth' | 'project';

/** Within one base, a later row is the more specific. */
const PLACES: readonly (readonly [SetupKind, Base, string])[] = [
  ['skill', 'user', '.claude/skills'],
  ['skill', 'user', '.agents/skills'],
  ['skill', 'berth', '.agents/skills'],
  ['skill', 'berth', 'skills'],
  ['skill', 'project', '.claude/skills'],
  ['skill', 'project', '.agents/skills'],

  ['command', 'user', '.claude/commands'],
  ['command', 'berth', 'commands'],
  ['command', 'project', '.claude/commands'],
  ['command', 'project', '.berth/commands'],

  ['agent', 'user', '.claude/agents'],
  ['agent', 'berth', 'agents'],
  ['agent', 'project', '.claude/agents'],
  ['agent', 'project', '.berth/agents'],

  ['rules', 'user', '.claude/settings.json'],
  ['rules', 'user', '.claude/settings.local.json'],
  ['rules', 'project', '.claude/settings.json'],
  ['rules', 'project', '.claude/settings.local.json'],

  // What no row above claims in these is only listed by `/doctor`.
  ['other', 'project', '.claude'],
];

export interface Bases {
  readonly userHome: string | undefined;
  readonly home: string;
  /** From the repository's top down. None if the project is not on this machine. */
  readonly folders: readonly string[];
}

/** A file or a folder, which may not exist. */
export interface Place {
  readonly kind: SetupKind;
  readonly path: string;
  /** The repository that it must stay within. Absent for the user's own. */
  readonly repository?: string;
}

/** Each path once, the most specific last. */
export function placesOf(kinds: readonly SetupKind[], { userHome, home, folders }: Bases): Place[] {
  const below = (base: Base, folder: string, repository?: string): Place[] =>
    PLACES.filter(([kind, of]) => of === base && kinds.includes(kind)).map(([kind, , name]) => ({
      kind,
      path: resolvePath(folder, name),
      repository,
    }));

  const places = [
    ...(userHome === undefined ? [] : below('user', userHome)),
    ...below('berth', home),
    ...folders.flatMap((folder) => below('project', folder, folders[0])),
  ];

  return places.filter((place) => place === places.find(({ path }) => path === place.path));
}

/** The user's own skills, whose files are read and run from outside any project. */
export function ownSkillFolders(userHome: string | undefined, home: string): string[] {
  return placesOf(['skill'], { userHome, home, folders: [] }).map(({ path }) => path);
}

// A command writes only to caches of the sandbox's own, which read through to the user's.
import { execFile } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Environment } from '../../../ports/configuration.js';
import { entryAt, holds, namesIn, realPath, textOf } from './disk.js';
import type { Enclosure, Launch } from './enclosure.js';
import { Launcher } from './launcher.js';
import type { View } from './view.js';

const LINKING_MS = 10_000;

/** Each variable that moves what a tool writes, with a folder for it. */
const MOVED: Readonly<Record<string, string>> = {
  XDG_CACHE_HOME: 'xdg',
  XDG_STATE_HOME: 'state',
  npm_config_cache: 'npm',
  PNPM_HOME: 'pnpm',
  YARN_GLOBAL_FOLDER: 'yarn',
  BUN_INSTALL_CACHE_DIR: 'bun',
  DENO_DIR: 'deno',
  COREPACK_HOME: 'corepack',
  PIP_CACHE_DIR: 'pip',
  UV_CACHE_DIR: 'uv',
  CARGO_HOME: 'cargo',
  GOPATH: 'go',
  GOMODCACHE: 'go/pkg/mod',
  GOCACHE: 'go-build',
  GRADLE_USER_HOME: 'gradle',
  CCACHE_DIR: 'ccache',
};

/** A place of the user's, and the one in the own caches that gets links to it. */
interface Link {
  /** To the place itself, to each entry in it, or to each file below it. */
  readonly kind: 'self' | 'entries' | 'files';
  readonly from: string;
  readonly to: string;
}

type Tool = 'cache' | 'cargo' | 'corepack' | 'gradle' | 'maven';

/** Takes three words for each link. It replaces nothing that is there. */
const LINK = `
while [ $# -gt 0 ]; do
  case $1 in
    self) mkdir -p "\${3%/*}" && ln -sn "$2" "$3" ;;
    entries) mkdir -p "$3" && ln -s "$2"/* "$3" ;;
    files) mkdir -p "$3" && cp -Rsn "$2/." "$3" ;;
  esac
  shift 3
done`;

function usersPlaces(variables: Environment): Record<Tool, string> {
  const home = variables.HOME ?? '/';
  const cache = variables.XDG_CACHE_HOME ?? join(home, '.cache');

  return {
    cache,
    cargo: variables.CARGO_HOME ?? join(home, '.cargo'),
    corepack: variables.COREPACK_HOME ?? join(cache, 'node/corepack'),
    gradle: variables.GRADLE_USER_HOME ?? join(home, '.gradle'),
    maven: join(home, '.m2/repository'),
  };
}

function linksFor(variables: Environment, cwd: string): Link[] {
  const { cache, cargo, corepack, gradle } = usersPlaces(variables);

  // Cargo also looks in the folders above, and would take each list in its settings twice.
  const isAbove = basename(cargo) === '.cargo' && holds(dirname(cargo), cwd);
  const managers = ['npm', 'pnpm', 'yarn'].map((name) => `v1/${name}`);

  const rows: [Link['kind'], string, string, string[]][] = [
    ['self', cargo, 'cargo', isAbove ? [] : ['config.toml', 'config']],
    ['self', corepack, 'corepack', ['lastKnownGood.json']],
    ['self', gradle, 'gradle', ['gradle.properties', 'init.gradle', 'init.d']],
    ['entries', corepack, 'corepack', managers],
    ['entries', cache, 'xdg', ['ms-playwright', 'Cypress', 'pypoetry/virtualenvs']],
    ['entries', cargo, 'cargo', ['git/db']],
    ['files', cargo, 'cargo', ['registry/cache', 'registry/index']],
  ];

  return rows.flatMap(([kind, from, to, names]) =>
    names.map((name) => ({ kind, from: join(from, name), to: join(to, name) })),
  );
}

/** It changes with a download. Cargo has a folder for each registry. */
function stampOf({ kind, from }: Link): string {
  const inner = kind === 'files' ? namesIn(from).map((name) => join(from, name)) : [];

  return [from, ...inner].map((path) => entryAt(path)?.mtimeMs).join();
}

/** Go takes the user's downloads as it would a proxy's. */
function goProxy(variables: Environment): string {
  const home = variables.HOME ?? '/';
  const file = variables.GOENV ?? join(variables.XDG_CONFIG_HOME ?? `${home}/.config`, 'go/env');
  const saved = entryAt(file)?.isFile() ? textOf(file) : '';

  // A sign-in in the file stays out of the variables.
  const setting = (name: string): string | undefined =>
    variables[name] ??
    new RegExp(`^${name}=(.+)`, 'm').exec(saved)?.[1]?.replace(/(?<=:\/\/)[^/@]*@/g, '');

  const [first = ''] = (setting('GOPATH') ?? join(home, 'go')).split(':');
  const downloads = join(setting('GOMODCACHE') ?? join(first, 'pkg/mod'), 'cache/download');

  return `${pathToFileURL(downloads).href},${setting('GOPROXY') ?? 'https://proxy.golang.org,direct'}`;
}

/** The user's places that the own caches lead to, which commands must be able to read. */
export function linkedCaches(variables: Environment): string[] {
  return linksFor(variables, '/').flatMap(({ kind, from }) => (kind === 'entries' ? from : []));
}

/** The variables that send tools to the caches in `folder`. */
export function cacheVariables(folder: string, variables: Environment): Environment {
  const { gradle, maven } = usersPlaces(variables);
  const moved = Object.entries(MOVED).map(([name, place]) => [name, join(folder, place)] as const);
  const repositories = [`local=${join(folder, 'maven')}`, `local.tail=${maven}`];

  // Maven splits its options at every space.
  const mavenOptions = repositories.some((each) => /\s/.test(each))
    ? []
    : repositories.map((each) => `-Dmaven.repo.${each}`);

  return {
    ...Object.fromEntries(moved),
    ...(entryAt(join(gradle, 'caches/modules-2')) && {
      GRADLE_RO_DEP_CACHE: join(gradle, 'caches'),
    }),
    GOPROXY: goProxy(variables),
    MAVEN_OPTS: [variables.MAVEN_OPTS ?? '', ...mavenOptions].join(' ').trim(),
    // No hard link leads from one mount to another, and uv would warn of it.
    UV_LINK_MODE: 'copy',
  };
}

/** Commands can plant symlinks in the caches, so what writes there is confined as they are. */
export class CacheLinks {
  private stamp = '';

  constructor(private readonly folders: { readonly caches: string; readonly session: string }) {}

  /**
   * `node_modules` names its store, and pnpm refuses to go on with another. So where a folder can
   * be mounted, an own one takes the place of the user's. Returns the variables that go with it.
   */
  coverStore(view: View, variables: Environment): Environment {
    const data = variables.XDG_DATA_HOME ?? join(variables.HOME ?? '/', '.local/share');
    const home = variables.PNPM_HOME ?? join(data, 'pnpm');
    const path = join(home, 'store');
    const isThere = realPath(path) === path && entryAt(path)?.isDirectory() && view.shows(path);
    if (process.platform !== 'linux' || !isThere || view.around(path)?.reach === 'write') return {};

    // Not in the caches, where a command could put a symlink for it.
    const source = join(this.folders.session, 'pnpm');

    mkdirSync(source, { recursive: true });
    view.set({ path, reach: 'write', isFolder: true, source });

    return { PNPM_HOME: home };
  }

  /** Starts nothing unless the user's caches have changed. What is not linked is downloaded. */
  async update(
    enclosure: Enclosure,
    launch: Omit<Launch, 'folder'>,
    signal: AbortSignal,
  ): Promise<void> {
    const links = linksFor(launch.variables, launch.cwd).filter(({ from }) => entryAt(from));
    const stamp = links.map(stampOf).join();
    if (stamp === this.stamp) return;

    const { caches, session } = this.folders;
    const launcher = new Launcher(session).write(enclosure, launch);
    const words = links.flatMap(({ kind, from, to }) => [kind, from, join(caches, to)]);
    const line = [launcher.file, '/bin/sh', '-c', `exec 2>/dev/null${LINK}`, 'sh', ...words];
    const options = { env: {}, signal, timeout: LINKING_MS };

    await new Promise((resolve) => execFile('/bin/sh', line, options, resolve));
    launcher.remove();
    this.stamp = stamp;
  }
}

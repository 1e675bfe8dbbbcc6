// Path arithmetic for both POSIX and Windows. An absolute path's own form says which applies.

const WINDOWS_ROOT = /^(?:[a-zA-Z]:[\\/]|\\\\[^\\/]+[\\/][^\\/]+[\\/]?)/;

/** How Git Bash, Cygwin and WSL name a drive. */
const MOUNTED_DRIVE = /^(?:\/cygdrive|\/mnt)?\/([a-z])(?:\/|$)/i;

interface ParsedPath {
  readonly root: string;
  readonly names: readonly string[];
  readonly separator: '/' | '\\';
}

export function isWindowsPath(path: string): boolean {
  return WINDOWS_ROOT.test(path);
}

export function isAbsolute(path: string): boolean {
  return path.startsWith('/') || isWindowsPath(path);
}

function parse(absolute: string): ParsedPath {
  const windowsRoot = WINDOWS_ROOT.exec(absolute)?.[0];
  const rest = windowsRoot
    ? absolute.slice(windowsRoot.length).split(/[\\/]/)
    : absolute.split('/');
  const names: string[] = [];

  for (const name of rest) {
    if (name === '..') names.pop();
    else if (name !== '' && name !== '.') names.push(name);
  }

  if (!windowsRoot) return { root: '/', names, separator: '/' };

  return { root: windowsRoot.replaceAll('/', '\\').replace(/\\?$/, '\\'), names, separator: '\\' };
}

function format({ root, names, separator }: ParsedPath): string {
  return root + names.join(separator);
}

/** `/c/a` as `C:\a`, and `//server/share` as `\\server\share`. Any other path stays as it is. */
export function inWindowsForm(path: string): string {
  if (!path.startsWith('/')) return path;
  if (/^\/\/[^/]+\/[^/]/.test(path)) return path.replaceAll('/', '\\');

  // To the shell, `/c/..` is above the drives.
  const plain = format(parse(path.replaceAll('\\', '/')));
  const [mount, drive] = MOUNTED_DRIVE.exec(plain) ?? [];

  return mount && drive
    ? resolvePath(`${drive.toUpperCase()}:\\`, plain.slice(mount.length))
    : path;
}

/** The absolute form of `path`, without `.` and `..`. `base` must be absolute. */
export function resolvePath(base: string, path = '.'): string {
  if (!isWindowsPath(base)) return format(parse(path.startsWith('/') ? path : `${base}/${path}`));

  const native = inWindowsForm(path);
  if (isWindowsPath(native)) return format(parse(native));

  return format(parse(/^[\\/]/.test(path) ? parse(base).root + path : `${base}\\${path}`));
}

/** The folder that holds `absolute`. A root is its own parent. */
export function parentOf(absolute: string): string {
  return resolvePath(absolute, '..');
}

export function baseName(absolute: string): string {
  return parse(absolute).names.at(-1) ?? '';
}

/** The names that lead from `folder` down to `absolute`, or undefined if it lies outside. */
export function namesBelow(folder: string, absolute: string): readonly string[] | undefined {
  const outer = parse(folder);
  const inner = parse(absolute);
  const fold = (name = ''): string => (outer.separator === '\\' ? name.toLowerCase() : name);

  const isBelow =
    fold(outer.root) === fold(inner.root) &&
    outer.names.every((name, index) => fold(name) === fold(inner.names[index]));

  return isBelow ? inner.names.slice(outer.names.length) : undefined;
}

/** Whether `absolute` is `folder` or lies below it. Symlinks are not followed. */
export function isInside(folder: string, absolute: string): boolean {
  return namesBelow(folder, absolute) !== undefined;
}

/** The path as a person would write it: relative inside `cwd`, else absolute. */
export function displayPath(cwd: string, absolute: string): string {
  const names = namesBelow(cwd, absolute);
  if (!names) return absolute;

  return names.length === 0 ? '.' : names.join(parse(cwd).separator);
}

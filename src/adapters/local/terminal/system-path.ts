/**
 * The `PATH` for the tools that Berth itself needs, such as `sleep`. The user's may start in a
 * project, as in `.venv/bin`, where a confined command could put a program of that name.
 */
export function systemPath(userPath = ''): string {
  const others = userPath.split(':').filter((folder) => folder.startsWith('/'));

  return ['/usr/bin', '/bin', '/run/current-system/sw/bin', ...others].join(':');
}

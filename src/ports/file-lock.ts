/** Gives each file one writer at a time, among all who share the port or what is behind it. */
export interface FileLockPort {
  /** Does the work while no one else holds the real path. An abort ends the wait for it. */
  hold<T>(realPath: string, signal: AbortSignal, work: () => Promise<T>): Promise<T>;
}

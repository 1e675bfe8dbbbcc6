import type { FileSystemPort } from '../../ports/file-system.js';
import type { LocalDiskPort } from '../../ports/local-disk.js';
import type { TerminalPort } from '../../ports/terminal.js';
import type { WebPort } from '../../ports/web.js';

/** Where a turn works. It is fixed when the turn starts, and its subagents inherit it. */
export interface Workspace {
  readonly cwd: string;
  /** `cwd`, then the further folders that count as inside the project. */
  readonly roots: readonly string[];
  readonly files: FileSystemPort;
  readonly terminal: TerminalPort;
  /** Absent unless `cwd` exists on this machine. Never a fallback for `files`. */
  readonly disk?: LocalDiskPort;
  /** Absent where nothing may be fetched. */
  readonly web?: WebPort;
}

export function canRunCommands({ terminal, disk }: Workspace): boolean {
  return !terminal.isLocal || disk !== undefined;
}

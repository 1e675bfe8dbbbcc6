import type { RecordStorePort } from '../adapters/library/ports.js';
import { SystemClock } from '../adapters/local/system-clock.js';
import { MemoryConfiguration } from '../adapters/memory/memory-configuration.js';
import { MemoryDisk } from '../adapters/memory/memory-disk.js';
import { MemoryFileSystem } from '../adapters/memory/memory-file-system.js';
import { MemoryGrantStore } from '../adapters/memory/memory-grant-store.js';
import { MemoryLogger } from '../adapters/memory/memory-logger.js';
import { MemorySessionStore } from '../adapters/memory/memory-session-store.js';
import { MemoryTerminal } from '../adapters/memory/memory-terminal.js';
import { type FileContent, MemoryTree } from '../adapters/memory/memory-tree.js';
import { MemoryWeb } from '../adapters/memory/memory-web.js';
import { Failure } from '../domain/base/failure.js';
import { isAbsolute } from '../domain/workspace/paths.js';
import type { ClockPort } from '../ports/clock.js';
import type { GrantStorePort } from '../ports/grant-store.js';
import type { LocalDiskPort } from '../ports/local-disk.js';
import type { McpPort } from '../ports/mcp.js';

const NO_SERVERS: McpPort = {
  connection({ name }) {
    const refuse = (): Promise<never> =>
      Promise.reject(new Failure('mcp_failed', `There is no program ${name}`));

    return { open: refuse, listTools: refuse, call: refuse, close: () => Promise.resolve() };
  },
};

/** Every port that would reach outside the process, except the model. */
export interface MemoryPorts {
  readonly files: MemoryFileSystem;
  readonly disk: LocalDiskPort;
  readonly terminal: MemoryTerminal;
  readonly web: MemoryWeb;
  /** It has no servers, so none that a session names is ever started. */
  readonly mcp: McpPort;
  readonly store: RecordStorePort;
  readonly grants: GrantStorePort;
  readonly configuration: MemoryConfiguration;
  readonly logger: MemoryLogger;
}

/**
 * A machine in memory. `files` maps absolute paths to contents; a path that ends in `/` is an empty
 * folder. `clock` dates the stored sessions.
 */
export function memoryPorts(
  files: Readonly<Record<string, FileContent>> = {},
  clock: ClockPort = new SystemClock(),
): MemoryPorts {
  const tree = new MemoryTree();

  for (const [path, content] of Object.entries(files)) {
    if (!isAbsolute(path)) {
      throw new Failure('invalid_input', `memoryPorts: "${path}" must be an absolute path.`);
    }

    if (path.endsWith('/')) tree.addFolder(path);
    else tree.addFile(path, content);
  }

  return {
    files: new MemoryFileSystem(tree),
    disk: new MemoryDisk(tree),
    terminal: new MemoryTerminal(),
    web: new MemoryWeb(),
    mcp: NO_SERVERS,
    store: new MemorySessionStore(clock),
    grants: new MemoryGrantStore(),
    configuration: new MemoryConfiguration(),
    logger: new MemoryLogger(),
  };
}

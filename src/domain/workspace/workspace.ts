import type { CheckpointPort } from '../../ports/checkpoints.js';
import type { FilledServer, McpServer } from '../../ports/configuration.js';
import type { DecoderPort } from '../../ports/decoder.js';
import type { DiskEntriesPort } from '../../ports/disk-entries.js';
import type { FileLockPort } from '../../ports/file-lock.js';
import type { FileSystemPort } from '../../ports/file-system.js';
import type { LocalDiskPort } from '../../ports/local-disk.js';
import type { McpPort } from '../../ports/mcp.js';
import type { Obstacle, SandboxPort } from '../../ports/sandbox.js';
import type { TerminalPort } from '../../ports/terminal.js';
import type { VariablesPort } from '../../ports/variables.js';
import type { WebPort } from '../../ports/web.js';

/** The MCP servers that one client asks for, and how they are started for it. */
export interface McpSetup {
  readonly servers: readonly McpServer[];
  readonly port: McpPort;
  /** Fills in a server's variables. Its secrets are masked from then on. */
  readonly fill: (server: McpServer) => Promise<FilledServer>;
  /** Equal for setups that would start the same servers with the same environment. */
  readonly identity: string;
}

/** Where a turn works. It is fixed when the turn starts, and its subagents inherit it. */
export interface Workspace {
  readonly cwd: string;
  /** `cwd`, then the further folders that count as inside the project. */
  readonly roots: readonly string[];
  /** What `~` stands for. Absent if that is not known, as for a project on another machine. */
  readonly userHome?: string;
  readonly files: FileSystemPort;
  readonly decoder: DecoderPort;
  readonly locks: FileLockPort;
  readonly terminal: TerminalPort;
  /** Absent where the terminal is an embedder's. */
  readonly variables?: VariablesPort;
  /**
   * Resolves once the login shell's secrets, and the tokens that other processes have stored, are
   * masked. To be awaited before a file is read. It is bounded, and never rejects.
   */
  readonly learnSecrets?: () => Promise<unknown>;
  /** Absent unless `cwd` exists on this machine. Never a fallback for `files`. */
  readonly disk?: LocalDiskPort;
  /** Absent where `disk` is, or where that is an embedder's. */
  readonly entries?: DiskEntriesPort;
  /** Absent where what commands change cannot be recorded. */
  readonly checkpoints?: CheckpointPort;
  /** Absent where commands cannot be confined, whatever is installed. */
  readonly sandbox?: SandboxPort;
  /** Absent where nothing may be fetched. */
  readonly web?: WebPort;
  /** Absent where no server can be started. */
  readonly mcp?: McpSetup;
  /** Allow rules that its client adds to the configured ones. */
  readonly allow?: readonly string[];
  /** The built-in tools that an embedder has left out. */
  readonly absentTools?: readonly string[];
  /** The tools that need an answer which its client cannot give. */
  readonly unanswerableTools?: readonly string[];
  /** The project's instructions, skills, commands and subagents are not read. */
  readonly ignoresProject?: boolean;
}

export function canRunCommands({ terminal, disk }: Workspace): boolean {
  return !terminal.isLocal || disk !== undefined;
}

const NO_SANDBOX: Obstacle = {
  cause:
    'There is no sandbox on Windows, for a folder on another machine, or for the terminal of a program that embeds Berth.',
  remedy: 'Run Berth on Linux, in WSL or on macOS, on the machine that has the project.',
};

/** Tries the sandbox. Undefined if commands can be confined. */
export async function sandboxObstacle(
  { sandbox, terminal, roots }: Pick<Workspace, 'sandbox' | 'terminal' | 'roots'>,
  signal: AbortSignal,
): Promise<Obstacle | undefined> {
  return sandbox ? sandbox.obstacleTo(terminal, roots, signal) : NO_SANDBOX;
}

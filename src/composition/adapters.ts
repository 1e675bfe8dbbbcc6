import type { PermissionPolicy } from '../adapters/library/extensions.js';
import type { Limits } from '../domain/base/limits.js';
import type { Redactor } from '../domain/base/text/redactor.js';
import type { Opening } from '../domain/runtime/opening.js';
import type { PlaceCount } from '../domain/runtime/residency.js';
import type { Command } from '../domain/session/commands/command.js';
import type { DoctorServices } from '../domain/setup/diagnose.js';
import type { Tool } from '../domain/tools/tool.js';
import type { CheckpointPort } from '../ports/checkpoints.js';
import type { ClockPort } from '../ports/clock.js';
import type { Configuration, ConfigurationPort, Environment } from '../ports/configuration.js';
import type { DecoderPort } from '../ports/decoder.js';
import type { DiskEntriesPort } from '../ports/disk-entries.js';
import type { FileLockPort } from '../ports/file-lock.js';
import type { FileSystemPort } from '../ports/file-system.js';
import type { GrantStorePort } from '../ports/grant-store.js';
import type { IdPort } from '../ports/ids.js';
import type { LocalDiskPort } from '../ports/local-disk.js';
import type { LoggerPort } from '../ports/logger.js';
import type { McpPort } from '../ports/mcp.js';
import type { ModelPort } from '../ports/model.js';
import type { OutputCopiesPort, OutputStorePort } from '../ports/output-store.js';
import type { SandboxPort } from '../ports/sandbox.js';
import type { SessionStorePort } from '../ports/session-store.js';
import type { TerminalPort } from '../ports/terminal.js';
import type { VariablesPort } from '../ports/variables.js';
import type { WebPort } from '../ports/web.js';
import type { Disposer } from './container.js';

/** One choice of adapters for every port. The factories are called for each client of a session. */
export interface Adapters {
  readonly clock: ClockPort;
  readonly ids: IdPort;
  readonly logger: LoggerPort;
  readonly store: SessionStorePort;
  /** Says where `store` keeps sessions, with no secret. */
  readonly storeName?: () => Promise<string>;
  /** Absent unless `store` deletes what it keeps, and `filesFor` and `disk` can read that. */
  readonly outputs?: OutputStorePort;
  /** Asked once `store` has opened a session. Undefined unless other machines share that. */
  readonly outputCopies?: () => OutputCopiesPort | undefined;
  readonly grants: GrantStorePort;
  readonly configurations: ConfigurationPort;
  readonly disk: LocalDiskPort;
  /** Absent unless it is the same disk as `disk`. */
  readonly entries?: DiskEntriesPort;
  readonly locks: FileLockPort;
  readonly redactor: Redactor;
  /** For what happens outside any session. A session takes its limits from its configuration. */
  readonly limits: Limits;
  readonly isWindows: boolean;

  readonly modelsFor: (configuration: Configuration, environment: Environment) => ModelPort;
  /** Used for whatever the editor does not serve. */
  readonly filesFor: (limits: Limits) => FileSystemPort;
  /** Mends those files, if a crash has left one half written. It never rejects. */
  readonly mendFiles?: () => Promise<void>;
  readonly decoderFor: (limits: Limits) => DecoderPort;
  /** Absent where there is no login shell to ask. */
  readonly variablesFor?: (opening: Opening) => VariablesPort;
  /** Used unless the editor has terminals. */
  readonly terminalFor: (opening: Opening, disposer: Disposer) => TerminalPort;
  /** Called once a session. Absent unless commands, files and `store` are this machine's. */
  readonly checkpointsFor?: (opening: Opening) => CheckpointPort;
  /** Called once a session. Absent unless commands are this machine's, and it has a sandbox. */
  readonly sandboxFor?: (opening: Opening) => SandboxPort;
  readonly mcpFor: (opening: Opening) => McpPort;
  /** Has `redactor` learn the tokens that other processes have stored. It never rejects. */
  readonly learnTokens?: () => Promise<void>;
  readonly webFor?: (opening: Opening) => WebPort;
  readonly doctorFor?: (opening: Opening) => Promise<DoctorServices>;

  /** The ports that an embedder chose, and that an editor's capabilities must not replace. */
  readonly beatsEditor?: { readonly files: boolean; readonly terminal: boolean };
  /** Whether `filesFor` may serve folders that `disk` does not have. */
  readonly hasRemoteFiles?: boolean;

  /** Offered beside Berth's own, and in place of any of the same name. */
  readonly tools?: readonly Tool[];
  readonly commands?: readonly Command[];
  readonly policy?: PermissionPolicy;
  /** The built-in tools that sessions do without. */
  readonly absentTools?: readonly string[];
  /** Whether sessions pass over the project's instructions, skills, commands and subagents. */
  readonly ignoresProject?: boolean;
  /** Shared with the other runtimes whose sessions count against the same limit. */
  readonly places?: PlaceCount;
}

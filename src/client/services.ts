import type { Redactor } from '../domain/base/text/redactor.js';
import type { ClockPort } from '../ports/clock.js';
import type { Environment, McpServer } from '../ports/configuration.js';
import type { FileSystemPort } from '../ports/file-system.js';
import type { PromptHistoryPort } from '../ports/prompt-history.js';
import type { TerminalPort } from '../ports/terminal.js';

export interface Decoded {
  readonly text: string;
  /** Whether some bytes were no text. */
  readonly isLossy?: boolean;
}

/** What the client needs from this machine. */
export interface ClientServices {
  readonly clock: ClockPort;
  readonly files: FileSystemPort;
  readonly history: PromptHistoryPort;
  readonly redactor: Redactor;
  readonly mcpServers: readonly McpServer[];
  /** Whether the user has set up a model. */
  readonly hasModel: boolean;

  /** The files below a folder that no ignore file leaves out, in batches. */
  walk(folder: string, signal: AbortSignal): AsyncIterable<readonly string[]>;

  /** Bytes as text: as their byte-order mark says, else as UTF-8. */
  readonly decode: (bytes: Buffer) => Decoded;

  /** Runs commands with these variables added to an environment that holds no provider key. */
  terminal(variables: Environment): TerminalPort;

  /** Ends every process that those commands left behind. */
  dispose(): Promise<void>;
}

import {
  deserializeMessage,
  type JSONRPCMessage,
  serializeMessage,
  type Transport,
} from '@modelcontextprotocol/client';
import type { ExitStatus } from '../../domain/base/events/cards.js';
import { KIB, type Limits } from '../../domain/base/limits.js';
import { head } from '../../domain/base/text/cut.js';
import { LineSplitter } from '../../domain/base/text/line-splitter.js';
import type { McpListener } from '../../ports/mcp.js';
import type { ProgramPort, ProgramRequest, RunningProgram } from '../../ports/program.js';
import { oversized } from './explain.js';

/** What each stray line counts for at least, since short ones are costly to pass over. */
const STRAY_LINE_COST = 256;

interface StdioEvents extends Pick<McpListener, 'onLog' | 'onLost'> {
  onExit(cause: string): void;
}

function describeExit({ code, signal }: ExitStatus): string {
  return signal ? `It was ended by ${signal}` : `It exited with code ${code ?? 'unknown'}`;
}

function parse(line: string): JSONRPCMessage | undefined {
  try {
    // A banner or a prompt without a newline ends up in front of the first message.
    return line.includes('{') ? deserializeMessage(line.slice(line.indexOf('{'))) : undefined;
  } catch {
    return undefined;
  }
}

/**
 * Stands in for the client's own stdio transport, which leaves a server's children running, takes
 * seconds to close and adds this process's environment.
 */
export class StdioTransport implements Transport {
  onmessage?: Transport['onmessage'];
  onerror?: Transport['onerror'];
  onclose?: Transport['onclose'];

  private readonly life = new AbortController();
  private starting: Promise<RunningProgram> | undefined;
  private closing: Promise<void> | undefined;
  private strayOutput = 0;

  constructor(
    private readonly server: Pick<ProgramRequest, 'command' | 'args' | 'env' | 'cwd'>,
    private readonly events: StdioEvents,
    private readonly options: { readonly programs: ProgramPort; readonly limits: Limits },
  ) {}

  async start(): Promise<void> {
    if (this.starting) return;

    const { server, events, options, life } = this;
    const { mcpMessageBytes } = options.limits;

    const lines = new LineSplitter(() => mcpMessageBytes, {
      onLine: (line) => this.receive(line),
      onOversized: () => events.onLost(oversized(mcpMessageBytes)),
    });

    this.starting = options.programs.start(
      {
        ...server,
        onOutput: (text) => {
          if (!life.signal.aborted) lines.push(text);
        },
        onErrorOutput: (text) => events.onLog(text),
      },
      life.signal,
    );

    void (await this.starting).exited.then((exit) => events.onExit(describeExit(exit)));
  }

  async send(message: JSONRPCMessage): Promise<void> {
    (await this.starting)?.write(serializeMessage(message));
  }

  /** A client that was refused lets go. The program runs on, for one that speaks another version. */
  close(): Promise<void> {
    const { onclose } = this;

    this.onclose = this.onmessage = this.onerror = undefined;
    onclose?.();

    return Promise.resolve();
  }

  end(): Promise<void> {
    return (this.closing ??= this.endProgram());
  }

  private async endProgram(): Promise<void> {
    this.life.abort();

    const program = await this.starting?.catch(() => undefined);

    await this.close();
    await program?.end();
  }

  private receive(line: string): void {
    if (this.life.signal.aborted) return;

    const message = parse(line);

    this.strayOutput = message ? 0 : this.strayOutput + Math.max(line.length, STRAY_LINE_COST);

    if (message) this.onmessage?.(message);
    else if (line.trim() !== '') this.events.onLog(`(not MCP) ${head(line, 4 * KIB).trim()}\n`);

    if (this.strayOutput > this.options.limits.mcpMessageBytes) {
      this.events.onLost('It keeps printing what is not MCP. Check its command and arguments');
    }
  }
}

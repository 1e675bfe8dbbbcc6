import {
  RequestError,
  type ClientApp,
  type CreateTerminalRequest,
  type TerminalExitStatus,
} from '@agentclientprotocol/sdk/unstable';
import { cancelled, WorkInProgress } from '../../domain/base/async.js';
import { tail } from '../../domain/base/text/cut.js';
import { quoteWord } from '../../domain/base/text/format.js';
import { StreamedText } from '../../domain/base/text/redactor.js';
import type { RunningCommand } from '../../ports/terminal.js';
import { answering } from '../agent/agent-errors.js';
import { CLIENT_LIMITS } from '../limits.js';
import type { ClientServices } from '../services.js';
import type { OpenCards } from '../view/open-cards.js';
import { absolute } from './served-files.js';

interface Terminal {
  readonly command: RunningCommand;
  readonly output: OutputBuffer;
  readonly exited: Promise<TerminalExitStatus>;
  exitStatus?: TerminalExitStatus;
}

/** The terminals that the client runs for the agent. None outlives `dispose`. */
export class ServedTerminals {
  private readonly terminals = new Map<string, Terminal>();
  private readonly inFlight = new WorkInProgress();
  private isDisposed = false;
  private created = 0;

  constructor(
    private readonly services: Pick<ClientServices, 'terminal' | 'redactor'>,
    private readonly cwd: string,
    private readonly cards: Pick<OpenCards, 'append' | 'exit'>,
  ) {}

  serve(app: ClientApp): void {
    app.onRequest('terminal/create', ({ params, signal }) =>
      answering(async () => ({
        terminalId: await this.inFlight.track(this.create(params, signal)),
      })),
    );

    app.onRequest('terminal/output', ({ params }) => {
      const { output, exitStatus } = this.find(params.terminalId);

      return { ...output.snapshot(), exitStatus };
    });

    app.onRequest('terminal/wait_for_exit', ({ params }) =>
      answering(() => this.find(params.terminalId).exited),
    );

    app.onRequest('terminal/kill', ({ params }) =>
      answering(() => this.find(params.terminalId).command.kill()),
    );

    app.onRequest('terminal/release', ({ params }) =>
      answering(() => this.inFlight.track(this.release(params.terminalId))),
    );
  }

  async dispose(): Promise<void> {
    this.isDisposed = true;

    const releases = [...this.terminals.keys()].map((id) => this.release(id));
    await Promise.allSettled([...releases, this.inFlight.ended()]);
  }

  private async create(request: CreateTerminalRequest, signal: AbortSignal): Promise<string> {
    this.created += 1;

    const id = `client-terminal-${this.created}`;
    const { terminalBytes } = CLIENT_LIMITS;
    const output = new OutputBuffer(Math.min(request.outputByteLimit ?? Infinity, terminalBytes));
    const variables = Object.fromEntries(request.env?.map((v) => [v.name, v.value]) ?? []);

    // What is shown often ends up in a log. The agent gets the output as it is.
    const shown = new StreamedText(this.services.redactor);

    const command = await this.services.terminal(variables).start(
      {
        command: shellLine(request),
        cwd: absolute(request.cwd ?? this.cwd),
        onOutput: (text, reset) => {
          output.append(text, reset);
          this.cards.append(id, shown.push(text));
        },
      },
      signal,
    );

    if (this.isDisposed) {
      await command.release();
      throw cancelled();
    }

    const exited = command.exited.then(({ code, signal }) => {
      terminal.exitStatus = { exitCode: code, signal };
      this.cards.append(id, shown.release());
      this.cards.exit(id, terminal.exitStatus);

      return terminal.exitStatus;
    });
    const terminal: Terminal = { command, output, exited };

    exited.catch(() => undefined);
    this.terminals.set(id, terminal);

    return id;
  }

  private async release(id: string): Promise<void> {
    const { command } = this.find(id);

    this.terminals.delete(id);
    await command.release();
  }

  private find(id: string): Terminal {
    const terminal = this.terminals.get(id);
    if (!terminal) throw RequestError.resourceNotFound(id);

    return terminal;
  }
}

/** As in editors, a command without arguments is a line of shell, and arguments stay literal. */
function shellLine({ command, args = [] }: CreateTerminalRequest): string {
  return args.length === 0 ? command : [command, ...args].map(quoteWord).join(' ');
}

const isContinuationByte = (byte = 0): boolean => (byte & 0xc0) === 0x80;

/** The end of a command's output, within a number of bytes. */
class OutputBuffer {
  private text = '';
  private wasCut = false;

  constructor(private readonly maxBytes: number) {}

  append(text: string, reset: boolean): void {
    this.text = reset ? text : this.text + text;

    // Cutting only at twice the limit keeps the cost linear.
    if (this.text.length > this.maxBytes * 2) {
      this.text = tail(this.text, this.maxBytes);
      this.wasCut = true;
    }
  }

  snapshot(): { output: string; truncated: boolean } {
    const bytes = Buffer.from(this.text);

    let start = Math.max(0, bytes.length - this.maxBytes);
    while (isContinuationByte(bytes[start])) start += 1;

    return { output: bytes.toString('utf8', start), truncated: this.wasCut || start > 0 };
  }
}

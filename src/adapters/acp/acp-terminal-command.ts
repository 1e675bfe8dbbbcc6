import type { AgentContext, CreateTerminalRequest } from '@agentclientprotocol/sdk/unstable';
import * as z from 'zod';
import { Deferred, reasonOf, sleep, waitAtMost, withDeadline } from '../../domain/base/async.js';
import type { ExitStatus } from '../../domain/base/events/cards.js';
import { Failure, messageOf } from '../../domain/base/failure.js';
import type { Limits } from '../../domain/base/limits.js';
import { oneLine, tail } from '../../domain/base/text/cut.js';
import { quoteWord } from '../../domain/base/text/format.js';
import { PRIVATE_VARIABLES } from '../../domain/setup/presets.js';
import { describeExit, UNKNOWN_EXIT } from '../../domain/tools/terminal/ending.js';
import {
  GIT_BASH,
  gitIsMissing,
  INSTALL_GIT,
  UNATTENDED_VARIABLES,
  type Program,
} from '../../domain/tools/terminal/shell.js';
import { isWindowsPath } from '../../domain/workspace/paths.js';
import type { ClockPort } from '../../ports/clock.js';
import type { CommandRequest, RunningCommand } from '../../ports/terminal.js';

const REASON_CHARACTERS = 500;

const Exit = z
  .object({ exitCode: z.number().nullish(), signal: z.string().nullish() })
  .transform(({ exitCode, signal }): ExitStatus => ({
    code: exitCode ?? null,
    signal: signal ?? null,
  }));

const Snapshot = z.object({
  output: z.string(),
  truncated: z.boolean().nullish(),
  exitStatus: Exit.nullish(),
});
type Snapshot = z.infer<typeof Snapshot>;

const REPLIES = {
  create: z.object({ terminalId: z.string().min(1) }),
  output: Snapshot,
  wait_for_exit: Exit,
  kill: z.unknown(),
  release: z.unknown(),
};

type TerminalMethod = keyof typeof REPLIES;
type Replies = { [Method in TerminalMethod]: z.infer<(typeof REPLIES)[Method]> };

const SCHEMAS: { [Method in TerminalMethod]: z.ZodType<Replies[Method]> } = REPLIES;

/** Editors often put the cause in `data`, under a message that says only "Internal error". */
const DetailedError = z.object({
  data: z.union([z.string(), z.object({ details: z.string() }).transform((data) => data.details)]),
});

function reasonIn(error: unknown): string {
  const details = DetailedError.safeParse(error).data?.data;

  return oneLine(messageOf(error) + (details ? `: ${details}` : ''), REASON_CHARACTERS);
}

function failed(method: TerminalMethod, reason: string): Failure {
  return new Failure('terminal_failed', `The editor failed at terminal/${method} (${reason}).`);
}

export function unanswered(method: TerminalMethod, seconds: number): Failure {
  return new Failure(
    'timeout',
    `The editor did not answer terminal/${method} within ${seconds} s.`,
  );
}

/** Calls one of the editor's terminal methods, and checks its reply. */
export async function callEditor<Method extends TerminalMethod>(
  client: AgentContext,
  method: Method,
  params: object,
): Promise<Replies[Method]> {
  let reply: unknown;

  try {
    reply = await client.request<unknown, object>(`terminal/${method}`, params);
  } catch (error) {
    throw failed(method, reasonIn(error));
  }

  const parsed = SCHEMAS[method].safeParse(reply);
  if (!parsed.success) throw failed(method, 'its reply does not follow the protocol');

  return parsed.data;
}

/** The characters by which a snapshot is found in the one before it. */
const OVERLAP = 1000;

/** Turns an editor's cumulative snapshots into the output that is new in each. */
class SnapshotReader {
  private seen = '';
  private wasTruncated = false;
  /** What earlier snapshots began with, and the editor has let go of since. */
  private dropped = '';

  constructor(
    private readonly request: CommandRequest,
    private readonly mostDropped: number,
  ) {}

  get length(): number {
    return this.seen.length;
  }

  take({ output, truncated }: Snapshot, isLast: boolean): void {
    // Zed pads its screen with blank lines, which later output overwrites.
    const trimmed = output.trimEnd();
    const text =
      isLast && trimmed && output.includes('\n', trimmed.length) ? `${trimmed}\n` : trimmed;
    if (text === this.seen && (this.wasTruncated || !truncated)) return;

    const reset = truncated === true || !text.startsWith(this.seen);
    if (reset) this.dropped = this.droppedBefore(text);

    const news = reset ? this.dropped + text : text.slice(this.seen.length);

    this.seen = text;
    this.wasTruncated = truncated === true;
    this.request.onOutput(news, reset);
  }

  /** Nothing, unless the snapshot starts with what the last one held. */
  private droppedBefore(text: string): string {
    const at = text.length < OVERLAP ? -1 : this.seen.indexOf(text.slice(0, OVERLAP));

    return at < 0 ? '' : tail(this.dropped + this.seen.slice(0, at), this.mostDropped);
  }
}

const POSIX_SHELL: Program = { file: '/bin/sh', args: [] };
const VARIABLE_NAME = /^[A-Za-z_]\w*$/;

/** The editor's own environment, which its terminals inherit, may hold these. */
const PROVIDER_KEYS = [...PRIVATE_VARIABLES, 'GOOGLE_GENERATIVE_AI_API_KEY'];

/** One line of POSIX shell that takes the command as `$0` and the folder from a variable. */
function wrapper({ keyVariables = [], passedVariables = [], launcher }: CommandRequest): string {
  const start = launcher === undefined ? '' : `/bin/sh ${quoteWord(launcher)} `;
  const keys = new Set([...PROVIDER_KEYS, ...keyVariables]);

  for (const name of passedVariables) keys.delete(name);

  return [
    'berth_cwd=$BERTH_CWD',
    `unset BERTH_RUN IN_THE_SANDBOX BERTH_CWD ${[...keys].filter((name) => VARIABLE_NAME.test(name)).join(' ')}`,
    // On a real terminal, a prompt then reads the end of input, and a pager sees one tall page.
    '[ -t 1 ] && (trap "" TTOU; stty -icanon min 0 time 0 rows 1000 <&1) 2>/dev/null',
    'berth_shell=$(command -v bash) || berth_shell=/bin/sh',
    // Zed runs a command in a folder of its own when the given one is missing.
    `cd -- "$berth_cwd" && ${start}"$berth_shell" -c -- "$0" </dev/null 2>&1`,
    'berth_status=$?',
    // Zed can lose all output of a process that ends at once.
    'sleep 0.05 2>/dev/null',
    'exit $berth_status',
  ].join('; ');
}

/**
 * How an editor is asked to run a command. Folder and command are never part of a script, so they
 * stay literal. Zed heads the card with the arguments, so the wrapper travels in a variable.
 */
function terminalInvocation(
  request: CommandRequest,
): Pick<CreateTerminalRequest, 'command' | 'args' | 'env' | 'cwd'> {
  const { command, cwd } = request;
  const shell = isWindowsPath(cwd) ? GIT_BASH : POSIX_SHELL;

  // Zed shows nothing beside a terminal, so only this name can say that a command is confined.
  const holder = request.launcher === undefined ? 'BERTH_RUN' : 'IN_THE_SANDBOX';
  const variables = {
    ...UNATTENDED_VARIABLES,
    ...request.variables,
    [holder]: wrapper(request),
    BERTH_CWD: cwd,
  };

  return {
    command: shell.file,
    args: [...shell.args, '-c', `eval "\${${holder}?}"`, command],
    env: Object.entries(variables).map(([name, value]) => ({ name, value })),
    cwd,
  };
}

/** What `cmd` exits with for an unknown program. Bash's own codes end at 255. */
const UNKNOWN_TO_CMD = 9009;
const NOT_FOUND: ExitStatus = { code: 127, signal: null };

/** How `cmd`, and PowerShell in any language, begin to say so of Git. */
const GIT_IS_UNKNOWN = /^\s*(?:'git' is not recognized|git ?: \w.*['"]git['"])/;

function lacksGit({ code }: ExitStatus, { output }: Snapshot): boolean {
  return code === UNKNOWN_TO_CMD || (code === 1 && GIT_IS_UNKNOWN.test(output));
}

const POLL_MS = 200;
const FAILED_POLLS = 3;

/** Every poll carries all the output again, so a large one is polled less often. */
const POLLED_CHARACTERS_PER_MS = 250;

interface TerminalLink {
  readonly client: AgentContext;
  readonly sessionId: string;
  readonly clock: ClockPort;
  readonly limits: Limits;
}

/** A command in one of the editor's terminals. */
export class AcpCommand implements RunningCommand {
  readonly exited: Promise<ExitStatus>;

  private readonly exiting = new Deferred<ExitStatus>();
  private readonly polling = new AbortController();
  private readonly reader: SnapshotReader;
  private reportedExit?: ExitStatus;
  private waitFailure?: Failure;
  private ending?: Promise<void>;
  private releasing?: Promise<void>;

  private constructor(
    private readonly link: TerminalLink,
    readonly terminalId: string,
    private readonly request: CommandRequest,
  ) {
    this.exited = this.exiting.promise;
    this.reader = new SnapshotReader(request, link.limits.terminalOutputBytes);
  }

  /** Goes on waiting after an abort, since only the answer says which terminal to release. */
  static async create(
    link: TerminalLink,
    request: CommandRequest,
    signal: AbortSignal,
  ): Promise<AcpCommand> {
    if (signal.aborted) throw reasonOf(signal);

    const { terminalId } = await callEditor(link.client, 'create', {
      sessionId: link.sessionId,
      outputByteLimit: link.limits.terminalOutputBytes,
      ...terminalInvocation(request),
    }).catch((error: unknown) => {
      if (!isWindowsPath(request.cwd)) throw error;

      throw new Failure('terminal_failed', `${messageOf(error)} Is Git missing? ${INSTALL_GIT}`);
    });

    return new AcpCommand(link, terminalId, request);
  }

  /** Waits for the exit while polling. If waiting fails, the next few polls may still report it. */
  watch(): void {
    callEditor(this.link.client, 'wait_for_exit', this.params).then(
      (exit) => {
        this.reportedExit = exit;
        this.ending ??= this.readAfterExit(exit);
      },
      (error: unknown) => (this.waitFailure = Failure.from(error)),
    );

    this.poll().catch((error: unknown) => {
      if (!this.polling.signal.aborted) this.exiting.reject(error);
    });
  }

  kill(): Promise<void> {
    return (this.ending ??= this.killAndRead());
  }

  release(): Promise<void> {
    return (this.releasing ??= this.kill().then(() => this.attempt('release')));
  }

  private get params(): object {
    return { sessionId: this.link.sessionId, terminalId: this.terminalId };
  }

  private async poll(): Promise<void> {
    const { clock, limits } = this.link;
    const { signal } = this.polling;

    for (let failures = 0; ;) {
      await sleep(clock, Math.max(POLL_MS, this.reader.length / POLLED_CHARACTERS_PER_MS), signal);

      try {
        const snapshot = await this.read(limits.terminalReadSeconds, signal);
        if (signal.aborted) return;

        this.reader.take(snapshot, false);

        const exit = snapshot.exitStatus;
        if (exit && (exit.code ?? exit.signal) !== null) this.ending ??= this.readAfterExit(exit);
        else if (this.waitFailure) throw this.waitFailure;

        failures = 0;
      } catch (error) {
        failures += 1;
        if (failures === FAILED_POLLS) throw error;
      }
    }
  }

  private async readAfterExit(exit: ExitStatus): Promise<void> {
    this.polling.abort();

    try {
      const last = await this.read(this.link.limits.terminalReadSeconds);

      if (isWindowsPath(this.request.cwd) && lacksGit(exit, last)) {
        // The editor's shell quotes the wrapper, and its code would pass for a hook's verdict.
        this.reader.take({ output: gitIsMissing().message }, true);
        this.exiting.resolve(NOT_FOUND);
      } else {
        this.reader.take(last, true);
        this.exiting.resolve(exit);
      }
    } catch (error) {
      const message = `${describeExit(exit)} Its output could not be read: ${messageOf(error)}`;

      this.exiting.reject(new Failure('terminal_failed', message));
    }
  }

  private async killAndRead(): Promise<void> {
    const killed = this.attempt('kill');
    this.polling.abort();
    await killed;

    const last = await this.read(this.link.limits.terminalStopSeconds).catch(() => undefined);
    if (last) this.reader.take(last, true);

    this.exiting.resolve(last?.exitStatus ?? this.reportedExit ?? UNKNOWN_EXIT);
  }

  private read(seconds: number, signal = new AbortController().signal): Promise<Snapshot> {
    const { client, clock } = this.link;

    return withDeadline(
      { clock, ms: seconds * 1000, signal, failure: () => unanswered('output', seconds) },
      () => callEditor(client, 'output', this.params),
    );
  }

  /** The next step of stopping is taken whether this one succeeds, fails or hangs. */
  private attempt(method: 'kill' | 'release'): Promise<void> {
    const { client, clock, limits } = this.link;
    const call = callEditor(client, method, this.params);

    return waitAtMost(clock, limits.terminalStopSeconds * 1000, call);
  }
}

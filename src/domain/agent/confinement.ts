// The sandbox's step of a call: where a command runs in `auto`, and what is said about that.
import type { ClockPort } from '../../ports/clock.js';
import type { Obstacle, SandboxPort, SetAside } from '../../ports/sandbox.js';
import type { CommandRequest, RunningCommand } from '../../ports/terminal.js';
import { Sequencer } from '../base/async.js';
import type { ExitStatus } from '../base/events/cards.js';
import type { Mode, Notice } from '../base/events/values.js';
import { Failure, messageOf } from '../base/failure.js';
import { codeList } from '../base/text/format.js';
import type { CommandAccess } from '../permissions/access.js';
import type { PermissionGate } from '../permissions/permission-gate.js';
import { hostAndPortOf } from '../permissions/rule.js';
import type { CommandPlace, ToolContext } from '../tools/tool.js';
import { displayPath } from '../workspace/paths.js';
import { sandboxObstacle } from '../workspace/workspace.js';

/** A crawler would otherwise ask without end. */
const MOST_HOSTS = 64;
const MOST_NAMED = 5;

/** What programs say when they meet the sandbox. */
const SIGNS =
  /read-only file system|permission denied|not permitted|resource busy|no such process|network is unreachable|could not resolve|name resolution|unknown ?host|connection refused|cannot connect|fetch failed|\b401 \(?unauthorized|\b(?:error|status|got) 401\b|\bbwrap: |\bnsenter: |\bE(?:401|NEEDAUTH|ROFS|ACCES|PERM|BUSY|NETUNREACH|NOTFOUND|AI_AGAIN|CONNREFUSED)\b/i;
const LONGEST_SIGN = 32;

const LIMITS =
  'The sandbox may have caused this. There a command writes only in the project and its own /tmp, never in .git or in settings that run later. It does not see secret files and variables, most other folders, or the processes and services of this machine, and reaches the network only through HTTP_PROXY, which fetch in Node 22.21+ uses if you set NODE_USE_ENV_PROXY=1. If it needs more, run it again with unsandboxed: true, and the user is asked.';

const NO_BROWSER: Notice = {
  severity: 'info',
  title: 'Your browser cannot reach a server in the sandbox.',
  description:
    'To open one, ask for it to be started outside the sandbox, or start it yourself with `!command`.',
};

function cannotBeUsed({ cause, remedy }: Obstacle): Notice {
  return {
    severity: 'warning',
    title: 'The sandbox cannot be used, so commands ask as they do in auto-edit.',
    description: `${cause} ${remedy}`,
  };
}

interface ConfinementDependencies {
  readonly gate: PermissionGate;
  readonly mode: () => Mode;
}

/** The hosts that one command wants. Each is asked about once, and one at a time. */
class Hosts {
  readonly refusals: string[] = [];

  private readonly answers = new Map<string, Promise<void>>();
  private readonly questions = new Sequencer();
  private waited = 0;
  private waitingSince?: number;

  constructor(
    private readonly authorize: (origin: URL) => Promise<void>,
    private readonly clock: ClockPort,
  ) {}

  get waitedMs(): number {
    const now = this.clock.now();

    return this.waited + now - (this.waitingSince ?? now);
  }

  mayReach(origin: URL): Promise<void> {
    if (this.answers.size >= MOST_HOSTS && !this.answers.has(origin.origin)) {
      const reason = `One command may reach at most ${MOST_HOSTS} hosts.`;

      return Promise.reject(new Failure('permission_denied', reason));
    }

    const answer = this.answers.get(origin.origin) ?? this.questions.run(() => this.ask(origin));
    this.answers.set(origin.origin, answer);

    return answer;
  }

  private async ask(origin: URL): Promise<void> {
    this.waitingSince = this.clock.now();

    try {
      await this.authorize(origin);
    } catch (error) {
      this.refusals.push(
        `The sandbox did not let it reach ${hostAndPortOf(origin)}. ${messageOf(error)}`,
      );
      throw error;
    } finally {
      this.waited = this.waitedMs;
      this.waitingSince = undefined;
    }
  }
}

/** One command's way through the sandbox. What the sandbox has to say ends its output. */
class Confinement implements CommandPlace {
  readonly isConfined = true;

  /** A background command outlives its call's signal, and still asks. */
  private readonly life = new AbortController();
  private readonly hosts: Hosts;
  private readonly setAside: string[] = [];
  private lastOutput = '';
  private hasSign = false;

  constructor(
    private readonly sandbox: SandboxPort,
    private readonly call: ToolContext,
    private readonly dependencies: ConfinementDependencies,
  ) {
    const permissions = dependencies.gate.forCall({
      toolName: 'fetch_url',
      workspace: call.workspace,
      mode: dependencies.mode,
      ask: (request) => call.ask(request, this.life.signal),
    });

    this.hosts = new Hosts((origin) => {
      const text = `The command wants to reach ${hostAndPortOf(origin)}`;

      return permissions.authorize({ type: 'fetch', url: origin.href }, [{ type: 'text', text }]);
    }, call.clock);
  }

  get waitedMs(): number {
    return this.hosts.waitedMs;
  }

  async start(request: CommandRequest, signal: AbortSignal): Promise<RunningCommand> {
    const { workspace, redactor } = this.call;
    const holdsSecret = (text: string): boolean => redactor.find(text).length > 0;

    const running = await this.sandbox.start(
      workspace.terminal,
      {
        ...request,
        policy: await this.dependencies.gate.sandboxPolicy(workspace, holdsSecret),
        mayReach: (origin) => this.hosts.mayReach(origin),
        onSetAside: (files) => this.tell(files),

        onOutput: (text, reset) => {
          this.watch(text);
          request.onOutput(text, reset);
        },
      },
      signal,
    );

    const exited = running.exited
      .then((exit) => {
        for (const remark of this.remarksOn(request.command, exit))
          request.onOutput(`\n[${remark}]\n`, false);

        return exit;
      })
      .finally(() => this.life.abort());

    exited.catch(() => undefined);

    return {
      terminalId: running.terminalId,
      exited,
      kill: () => running.kill(),
      release: () => running.release(),
    };
  }

  private watch(text: string): void {
    if (this.hasSign) return;

    const recent = this.lastOutput + text;

    this.hasSign = SIGNS.test(recent);
    this.lastOutput = recent.slice(-LONGEST_SIGN);
  }

  /** An ordinary failure gets few words, or the model would leave the sandbox for each failed test. */
  private remarksOn(command: string, exit: ExitStatus): string[] {
    const remarks = this.hosts.refusals.slice(0, MOST_NAMED);

    if (this.setAside.length > 0) {
      remarks.push(
        `The sandbox took away ${codeList(this.setAside, MOST_NAMED)}: a command may not make such files. Use write_file, or unsandboxed: true.`,
      );
    }

    if (this.hasSign) remarks.push(LIMITS);

    if (remarks.length > 0 || !exit.code) return remarks;

    // Git can fail there without a word, as `git stash` does.
    return [`It ran in the sandbox${/\bgit\s/.test(command) ? ', where .git is read-only' : ''}.`];
  }

  private tell(files: readonly SetAside[]): void {
    const { workspace, recorder } = this.call;
    const names = files.map(({ path }) => displayPath(workspace.cwd, path));
    const kept = files.flatMap(({ keptAt }) => keptAt ?? []);
    const left = names.filter((_, index) => files[index]?.keptAt === undefined);

    if (!this.life.signal.aborted) this.setAside.push(...names);

    recorder.emit({
      type: 'notice',
      notice: {
        severity: 'warning',
        title: `The sandbox does not let a command make ${codeList(names, MOST_NAMED)}.`,
        description: [
          kept.length > 0 && `If you want it, move it back from ${codeList(kept, MOST_NAMED)}.`,
          left.length > 0 && `Look at ${codeList(left, MOST_NAMED)}, which could not be moved.`,
        ]
          .filter(Boolean)
          .join(' '),
      },
    });
  }
}

export class Confinements {
  private readonly told = new Set<string>();

  constructor(private readonly dependencies: ConfinementDependencies) {}

  /** The sandbox, unless the command is to leave it or it does not work. */
  async placeFor(command: CommandAccess, call: ToolContext): Promise<CommandPlace> {
    const { sandbox, terminal } = call.workspace;
    const obstacle = command.unsandboxed
      ? undefined
      : await sandboxObstacle(call.workspace, call.signal);

    if (obstacle) this.tellOnce(cannotBeUsed(obstacle), call);

    if (!sandbox || obstacle || command.unsandboxed) {
      return {
        isConfined: false,
        waitedMs: 0,
        start: (request, signal) => terminal.start(request, signal),
      };
    }

    if (command.background) this.tellOnce(NO_BROWSER, call);

    return new Confinement(sandbox, call, this.dependencies);
  }

  private tellOnce(notice: Notice, { recorder }: ToolContext): void {
    const key = JSON.stringify(notice);
    if (!this.told.has(key)) recorder.emit({ type: 'notice', notice });

    this.told.add(key);
  }
}

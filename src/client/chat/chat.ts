import { Deferred, Sequencer } from '../../domain/base/async.js';
import { Failure, isFailure, messageOf } from '../../domain/base/failure.js';
import { quoteWord } from '../../domain/base/text/format.js';
import { signIn } from '../ask/sign-in.js';
import { type ClientSetup, Conversation } from '../conversation.js';
import { watchInterruptions } from '../interruptions.js';
import { EXIT, placeArguments } from '../options.js';
import { currentName } from '../session/settings.js';
import { hang, label } from '../view/layout.js';
import { describeUsage } from '../view/status-text.js';
import { Transcript } from '../view/transcript.js';
import { allCommands, type CommandContext, findCommand, login } from './chat-commands.js';
import type { ChatConsole, ChatControls, CommandHint } from './chat-console.js';
import { LineConsole } from './line-console.js';
import { PromptSender } from './prompt-sender.js';
import { chooseRewind } from './rewind-menu.js';
import { TerminalConsole } from './terminal/terminal-console.js';

/** Holds a conversation, on the terminal if there is one, and returns the exit code. */
export function runChat(setup: ClientSetup): Promise<number> {
  const { json = false } = setup.options;
  const hasTerminal = process.stdin.isTTY && process.stdout.isTTY && process.env.TERM !== 'dumb';
  const terminal = { input: process.stdin, output: process.stdout };
  const console =
    hasTerminal && !json ? new TerminalConsole(setup, terminal) : new LineConsole(json);

  return new Chat(setup, console).run();
}

const OFFLINE_METHOD = 'offline';

const COMMAND_LINE = /^\/(\S+)\s*(.*)$/s;
const SECOND_INTERRUPT_MS = 2000;
const SECOND_ESCAPE_MS = 800;

/** A conversation, from its first session until the user leaves. */
export class Chat implements ChatControls {
  private readonly transcript: Transcript;
  private readonly conversation: Conversation;
  private readonly sender: PromptSender;
  private readonly context: CommandContext;
  /** What the user asks for is taken up in order, and only once the session is open. */
  private readonly steps = new Sequencer();
  private readonly exitCode = new Deferred<number>();
  private readonly ending = new AbortController();
  /** The last reason that went to the agent as a message of its own. */
  private followUp?: Promise<void>;
  private isOpen = false;
  private hasFailed = false;
  private isScriptStopped = false;
  private interruptedAt = -Infinity;
  private escapedAt = -Infinity;

  constructor(
    private readonly setup: ClientSetup,
    private readonly console: ChatConsole,
  ) {
    const transcript = new Transcript(console.display, setup.options.cwd);
    const conversation = new Conversation(setup, {
      transcript,
      asker: console.asker,
      hasTerminal: console.isInteractive,
      wantsHistory: true,
    });
    const { signal } = this.ending;

    this.transcript = transcript;
    this.conversation = conversation;
    this.sender = new PromptSender(setup, conversation, transcript);
    this.context = { setup, conversation, transcript, console, signal, exit: () => this.exit() };
    conversation.interactions.followUp = (text) => {
      this.followUp = this.carryOut(text);
    };
  }

  /** Returns the exit code. Throws if the chat cannot start or the agent is lost. */
  async run(): Promise<number> {
    const unwatch = watchInterruptions({
      interrupt: () => this.interrupt(),
      terminate: () => this.end(EXIT.cancelled),
      closedPipe: () => this.end(EXIT.failure),
    });

    try {
      void this.conversation.connection.lost.then(this.exitCode.reject);
      void this.steps.run(() => this.open());
      this.console.start(this);

      const code = await this.exitCode.promise;
      if (code === EXIT.success) await this.leave();

      return code === EXIT.success && this.hasFailed ? EXIT.failure : code;
    } finally {
      await this.dispose();
      unwatch();
    }
  }

  async submit(typed: string): Promise<void> {
    await this.carryOut(typed);

    // A script's next line, or its end, waits for what an answer has started.
    while (this.followUp) {
      const { followUp } = this;

      this.followUp = undefined;
      await followUp;
    }
  }

  escape(): void {
    const now = this.setup.services.clock.now();
    const isIdle = this.activity() === undefined;
    const isSecond = isIdle && now - this.escapedAt < SECOND_ESCAPE_MS;

    // An Esc that stops a turn is never the first of two.
    this.escapedAt = isIdle && !isSecond ? now : -Infinity;

    if (isSecond && this.canRewind) void this.submit('/rewind');
    else this.stop();
  }

  interrupt(): void {
    const now = this.setup.services.clock.now();

    if (this.isOpen && this.sender.isRunning) {
      this.stop();
      this.isScriptStopped = this.console.isScripted;
    } else if (!this.isOpen || this.console.isScripted) {
      this.end(EXIT.cancelled);
    } else if (now - this.interruptedAt < SECOND_INTERRUPT_MS) {
      this.exit();
    } else {
      // A turn that this client did not start may be running.
      this.stop();
      this.interruptedAt = now;
      this.transcript.note('Press Ctrl-C again to leave.');
    }
  }

  nextMode(): void {
    void this.step(async () => {
      const { values, current } = this.conversation.session.setting('mode');
      const next = values[values.findIndex(({ value }) => value === current) + 1] ?? values[0];

      if (next) await this.conversation.change('mode', next.value);
    });
  }

  exit(): void {
    this.end(EXIT.success);
  }

  sessionId(): Promise<string> {
    return this.steps.run(() => this.conversation.session.id);
  }

  commands(): readonly CommandHint[] {
    return allCommands(this.conversation);
  }

  pending(spinner: string): string[] {
    return this.transcript.pending(spinner);
  }

  activity(): string | undefined {
    if (!this.isOpen) return 'Starting';

    const steering = this.conversation.connection.canSteer ? ', typing steers' : '';
    if (this.sender.isRunning) return `Working ${this.sender.seconds}s · Esc stops${steering}`;

    const hasOpenCards = this.transcript.cards.openIds.length > 0;

    return hasOpenCards || this.conversation.session.isStreaming
      ? 'Working · Esc stops'
      : undefined;
  }

  status(): string {
    const { settings, usage, title } = this.conversation.session;
    const names = ['mode', 'model'].flatMap((name) => settings.find(name) ?? []).map(currentName);
    const parts = [...names, usage && describeUsage(usage), title];

    return label(parts.filter((part) => part).join(' · '), 300);
  }

  private async carryOut(typed: string): Promise<void> {
    const text = typed.trim();
    const sent = await this.step(() => (text === '' ? undefined : this.dispatch(text)));

    await sent?.answered.catch((error: unknown) => this.recover(error));
    if (sent && !this.console.isInteractive) this.conversation.noteUsage();
    if (this.isScriptStopped) this.end(EXIT.cancelled);
    this.console.display.refresh();
  }

  private get canRewind(): boolean {
    return this.conversation.session.commands.some(({ name }) => name === 'rewind');
  }

  private stop(): void {
    if (this.isOpen) this.conversation.session.cancel();
  }

  /** Nothing more is taken up, though more may have been typed. */
  private end(code: number): void {
    this.ending.abort();
    this.exitCode.resolve(code);
  }

  private async open(): Promise<void> {
    try {
      await openChat(this.context);
      this.isOpen = true;

      // The last message of a shared session may still be streaming.
      if (!this.setup.options.shared) this.transcript.endMessage();
      this.console.display.refresh();
    } catch (error) {
      this.exitCode.reject(error);
    }
  }

  private step<T>(work: () => Promise<T> | undefined): Promise<T | undefined> {
    return this.steps.run(async () => {
      try {
        return this.isOpen && !this.ending.signal.aborted ? await work() : undefined;
      } catch (error) {
        this.report(error);

        return undefined;
      } finally {
        this.console.display.refresh();
      }
    });
  }

  private async dispatch(text: string): Promise<{ answered: Promise<void> } | undefined> {
    const [, word = '', argument = ''] = COMMAND_LINE.exec(text) ?? [];
    const command = findCommand(word);

    if (
      text === '/rewind' &&
      this.console.isInteractive &&
      this.activity() === undefined &&
      this.canRewind
    ) {
      const chosen = await chooseRewind(this.context);

      return chosen === undefined ? undefined : this.dispatch(chosen);
    }

    if (this.console.isInteractive) this.transcript.echo(text);
    if (!command) return this.sender.send(text);

    if (command.needsIdle && this.sender.isRunning) {
      throw new Failure('session_busy', `Stop the turn with Esc before /${word}.`);
    }

    await command.run(this.context, argument);

    return undefined;
  }

  private async recover(error: unknown): Promise<void> {
    this.report(error);

    const canSignIn = this.conversation.connection.authMethods.length > 0;
    if (isFailure(error, 'auth_required') && canSignIn) await this.step(() => login(this.context));
  }

  private report(error: unknown): void {
    // The loss of the agent ends the chat, and is reported then.
    if (isFailure(error, 'agent_lost') || this.ending.signal.aborted) return;

    // A person has seen the error and gone on. A script learns of it from the exit code.
    this.hasFailed = !this.console.isInteractive;
    this.transcript.note(messageOf(error), 'error');
  }

  private async leave(): Promise<void> {
    const { id, isBlank } = this.conversation.session;

    await this.conversation.leave();

    if (this.console.isInteractive && !isBlank && this.setup.options.agent === undefined) {
      const { options } = this.setup;
      const folder = options.connect === undefined ? [] : ['--cwd', options.cwd];
      const words = ['berth', 'chat', ...placeArguments(options), ...folder, '--session', id];

      this.transcript.note(`To go on: ${words.map((word) => quoteWord(label(word))).join(' ')}`);
    }
  }

  private async dispose(): Promise<void> {
    const disposed = this.conversation.dispose();

    this.isOpen = false;
    this.ending.abort();
    this.transcript.endMessage();
    this.console.close();
    await disposed;
  }
}

const OFFLINE_NOTICE =
  'No model is set up, so this chat uses builtin/offline, a rule-based stand-in that is no language model. Type /login to set up a provider.';

/** Greets the agent and opens the first session, signing in if that takes it. */
async function openChat(context: CommandContext): Promise<void> {
  const { conversation, transcript, console, setup, signal } = context;
  const { options, services } = setup;
  const { connection } = conversation;

  await conversation.connect();
  if (console.isInteractive) greet(context);

  let mayFallBack =
    (options.agent ?? options.connect ?? options.model) === undefined && !services.hasModel;
  let hasSignedIn = false;

  for (;;) {
    try {
      await conversation.openFirst();
      return;
    } catch (error) {
      if (!isFailure(error, 'auth_required') || connection.authMethods.length === 0) throw error;

      // Only a person can do better a second time.
      if (hasSignedIn && !console.isInteractive) throw error;

      transcript.note(mayFallBack ? OFFLINE_NOTICE : error.message, 'warning');

      if (mayFallBack) await connection.request('authenticate', { methodId: OFFLINE_METHOD });
      else if (!(await signIn(connection, console, signal))) throw error;

      mayFallBack = false;
      hasSignedIn = true;
    }
  }
}

function greet({ conversation, transcript, console, setup }: CommandContext): void {
  const { paint, width } = console.display;
  const name = paint('bold', label(conversation.connection.name));

  transcript.block([
    ...hang('', `${name} in ${label(setup.options.cwd)}`, width),
    ...hang('', '/help for commands, @ to mention a file', width).map((row) => paint('dim', row)),
  ]);
}

import { fstatSync } from 'node:fs';
import { isatty } from 'node:tty';
import type { ContentBlock } from '@agentclientprotocol/sdk/unstable';
import { abortable } from '../domain/base/async.js';
import { Failure, isFailure } from '../domain/base/failure.js';
import { fence } from '../domain/base/text/format.js';
import type { TurnEnd } from './agent/agent-link.js';
import type { Asker } from './ask/asker.js';
import { requireSignIn } from './ask/sign-in.js';
import { type ClientSetup, Conversation } from './conversation.js';
import { watchInterruptions } from './interruptions.js';
import { CLIENT_LIMITS } from './limits.js';
import { badUsage, EXIT, type RunOptions } from './options.js';
import type { OutputSchema } from './output-schema.js';
import { readPiped } from './piped-input.js';
import { label } from './view/layout.js';
import { PlainDisplay } from './view/plain-display.js';
import { revealInJson } from './view/sanitizer.js';
import { describeStop } from './view/status-text.js';
import { Transcript } from './view/transcript.js';

const STDIN = 0;

/** What the turn may spend, and what it must end with. */
interface Terms extends Pick<RunOptions, 'budget'> {
  readonly output?: OutputSchema;
}

/** Runs one turn and returns the exit code. A `-` among the words waits for piped input. */
export async function runOnce(
  setup: ClientSetup,
  words: readonly string[],
  { budget, outputSchema }: RunOptions,
): Promise<number> {
  const waitsForInput = words.includes('-');
  const typed = words.filter((word) => word !== '-').join(' ');
  const prompt = typed.trim() === '' ? '' : typed;

  const hasKeyboard = isatty(STDIN) && !waitsForInput;
  if (prompt === '' && hasKeyboard) throw noPrompt();

  const output = outputSchema === undefined ? undefined : await schemaIn(outputSchema, setup);
  const asker = hasKeyboard && process.stderr.isTTY ? await keyboardAsker(setup) : undefined;

  return new Run(setup, asker, { budget, output }).perform(prompt, waitsForInput);
}

async function schemaIn(path: string, { services }: ClientSetup): Promise<OutputSchema> {
  const { readOutputSchema } = await import('./output-schema.js');

  return readOutputSchema(path, services.decode);
}

async function keyboardAsker({ services: { clock } }: ClientSetup): Promise<Asker> {
  const { KeyboardAsker } = await import('./ask/keyboard-asker.js');
  const { Keyboard } = await import('./terminal/keyboard.js');

  return new KeyboardAsker(
    new Keyboard({ input: process.stdin, output: process.stderr }, clock),
    clock,
  );
}

function noPrompt(): Failure {
  return badUsage('There is no prompt. Give one, as in: berth run "explain this project"');
}

class Run {
  private readonly transcript: Transcript;
  private readonly conversation: Conversation;
  private readonly abandon = new AbortController();
  private canCancel = false;
  private wasInterrupted = false;

  constructor(
    private readonly setup: ClientSetup,
    private readonly asker: Asker | undefined,
    private readonly terms: Terms,
  ) {
    const { json, cwd, agent } = setup.options;
    const display = new PlainDisplay(
      json || terms.output ? undefined : process.stdout,
      process.stderr,
      process.env,
    );

    this.transcript = new Transcript(display, cwd);
    this.conversation = new Conversation(setup, {
      transcript: this.transcript,
      asker,
      hasTerminal: asker !== undefined && agent !== undefined,
      wantsHistory: false,
    });
  }

  async perform(prompt: string, waitsForInput: boolean): Promise<number> {
    const unwatch = watchInterruptions({
      interrupt: () => this.interrupt(),
      terminate: () => this.abandon.abort(),
      closedPipe: () => this.abandon.abort(new Failure('closed_pipe', 'The output was closed.')),
    });

    try {
      return await abortable(this.converse(prompt, waitsForInput), this.abandon.signal);
    } catch (error) {
      if (!this.abandon.signal.aborted) throw error;

      return isFailure(error, 'closed_pipe') ? EXIT.failure : EXIT.cancelled;
    } finally {
      this.abandon.abort();
      await this.conversation.dispose();
      this.endTurn();
      unwatch();
    }
  }

  /** The first Ctrl-C stops the turn in good order; a second one does not wait for that. */
  private interrupt(): void {
    if (this.canCancel) this.conversation.session.cancel();
    else this.abandon.abort();

    this.canCancel = false;
    this.wasInterrupted = true;
  }

  private async converse(prompt: string, waitsForInput: boolean): Promise<number> {
    const { conversation } = this;
    const [input] = await Promise.all([
      this.readInput(waitsForInput || prompt === ''),
      conversation.connect(),
    ]);
    const blocks = this.compose(prompt, input);
    const meta = this.termsAsMeta();

    // A person can be told that text is void, but a program would take it for the answer.
    if (conversation.connection.canWithdraw && !process.stdout.isTTY) this.transcript.holdAnswers();

    try {
      await this.signedIn(() => conversation.openFirst());

      return this.conclude(await this.signedIn(() => this.prompt(blocks, meta)));
    } finally {
      await conversation.leave();
    }
  }

  /** An agent that passed over a budget would spend without one, so it is not prompted. */
  private termsAsMeta(): Record<string, unknown> | undefined {
    const { connection } = this.conversation;
    const { budget, output } = this.terms;

    const refusal = (flag: string): Failure =>
      badUsage(`${label(connection.name)} does not take ${flag}. Leave it out, or use Berth.`);

    if (budget && !connection.takes('berth/budget')) throw refusal('--budget');
    if (output && !connection.takes('berth/outputSchema')) throw refusal('--output-schema');

    return (budget ?? output) && { 'berth/budget': budget, 'berth/outputSchema': output?.schema };
  }

  private async prompt(blocks: ContentBlock[], meta?: Record<string, unknown>): Promise<TurnEnd> {
    this.canCancel = true;

    try {
      return await this.conversation.session.prompt(blocks, meta);
    } finally {
      this.canCancel = false;
    }
  }

  /** Tries once more after a sign-in. Berth's own refusal already has the steps to take. */
  private async signedIn<T>(work: () => Promise<T>): Promise<T> {
    try {
      return await work();
    } catch (error) {
      const { options, services } = this.setup;
      if (!isFailure(error, 'auth_required') || options.agent === undefined) throw error;

      const { connection } = this.conversation;

      this.transcript.note(error.message, 'warning');
      await requireSignIn(connection, this.asker, services.clock, this.abandon.signal);

      return work();
    }
  }

  private async readInput(isAwaited: boolean): Promise<string> {
    if (isatty(STDIN) && !isAwaited) return '';

    const { transcript, setup, abandon } = this;
    const { silentPipeSeconds, silentSocketSeconds } = CLIENT_LIMITS;

    // A shell's pipe has a producer, however slow. A socket is what a parent program leaves open.
    const mayBeIdle = !isAwaited && fstatSync(STDIN).isSocket();
    const text = await readPiped(process.stdin, setup.services, {
      seconds: mayBeIdle ? silentSocketSeconds : silentPipeSeconds,
      signal: abandon.signal,

      goesOnWaiting() {
        if (mayBeIdle) {
          transcript.note(
            `Nothing was piped in within ${silentSocketSeconds} s, so going on without. Add "-" to wait for input, or "< /dev/null" not to.`,
            'warning',
          );
        } else if (!isAwaited) {
          transcript.note('Waiting for piped input. If there is none, add "< /dev/null".');
        }

        return !mayBeIdle;
      },
    });

    return text?.trim() ? text : '';
  }

  private compose(prompt: string, input: string): ContentBlock[] {
    if (prompt === '' && input === '') throw noPrompt();
    if (input === '') return [{ type: 'text', text: prompt }];

    // A piped file that happens to start with "!", as a Markdown badge does, is not a shell command.
    if (prompt === '' && !input.trimStart().startsWith('!')) return [{ type: 'text', text: input }];

    const context: ContentBlock = this.conversation.connection.capabilities.promptCapabilities
      ?.embeddedContext
      ? { type: 'resource', resource: { uri: 'stdin:', text: input } }
      : { type: 'text', text: `\n\n${fence(input)}` };

    return prompt === '' ? [context] : [{ type: 'text', text: prompt }, context];
  }

  /** With `--json` it follows the updates, in a line that can be told from theirs. */
  private printValue(json: string): void {
    const sessionId = JSON.stringify(this.conversation.session.id);
    const line = this.setup.options.json ? `{"output":${json},"sessionId":${sessionId}}` : json;

    process.stdout.write(`${revealInJson(line)}\n`);
  }

  private endTurn(): void {
    this.transcript.endTurn({ keepsCards: true });
    this.conversation.endCards();
  }

  private conclude({ stopReason, _meta }: TurnEnd): number {
    const { output } = this.terms;

    this.endTurn();
    this.conversation.noteUsage();
    if (output && stopReason === 'end_turn') this.printValue(output.valueIn(_meta));

    // Some agents take a refusal for a stop.
    const hasEnded =
      stopReason === 'end_turn' || (stopReason === 'cancelled' && !this.wasInterrupted);

    if (hasEnded && this.conversation.interactions.hasRefusedUnasked) return EXIT.unasked;
    if (stopReason === 'end_turn') return EXIT.success;

    this.transcript.note(describeStop(stopReason), 'warning');

    return stopReason === 'cancelled' ? EXIT.cancelled : EXIT.failure;
  }
}

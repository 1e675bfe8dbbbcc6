import { sessionEnded } from '../../domain/agent/journal.js';
import { Deferred, onAbort, waitAtMost } from '../../domain/base/async.js';
import type { Interaction } from '../../domain/base/events/interactions.js';
import type { ContentPart } from '../../domain/base/events/messages.js';
import type { SessionEvent } from '../../domain/base/events/session-event.js';
import type { StopReason } from '../../domain/base/events/values.js';
import { Failure, isFailure, messageOf } from '../../domain/base/failure.js';
import { Dialogs } from '../../domain/view/dialogs.js';
import { PromptBudget } from '../../domain/view/prompt-budget.js';
import type { ClockPort } from '../../ports/clock.js';
import type { IdPort } from '../../ports/ids.js';
import type { LoggerPort } from '../../ports/logger.js';
import type { SessionHandle } from '../../ports/runtime.js';
import type { OpenOptions, Session, SettingName, Turn } from './api.js';
import { CallbackDialog } from './callback-dialog.js';
import { checkOptions } from './check-options.js';
import { EventTranslator } from './event-translator.js';
import type { BerthEvent } from './events.js';
import { PromptSchema, SettingSchema } from './option-schemas.js';
import { RunningTurn } from './running-turn.js';

type PromptOptions = NonNullable<Parameters<Session['prompt']>[1]>;

interface OpenPrompt {
  readonly turn: RunningTurn;
  /** Set once it is being stopped. It beats whatever the session then reports. */
  verdict?: StopReason | Failure;
}

/** A session that a program drives itself, where an editor would have an attachment. */
export class DirectSession implements Session {
  readonly id: string;
  readonly cwd: string;
  /** Resolves once the session has ended, from either side, and every prompt is answered. */
  readonly ended: Promise<void>;

  private readonly prompts = new Map<string, OpenPrompt>();
  private readonly translator: EventTranslator;
  private readonly dialogs: Dialogs;
  private room: Deferred | undefined;

  constructor(
    private readonly handle: SessionHandle,
    private readonly options: OpenOptions,
    private readonly services: { clock: ClockPort; ids: IdPort; logger: LoggerPort },
  ) {
    const { sessionId, cwd, limits } = handle.opened;

    this.id = sessionId;
    this.cwd = cwd;
    this.translator = new EventTranslator((event) => this.emit(event), limits);

    this.dialogs = new Dialogs({
      limits,
      dialog: new CallbackDialog(options),
      // Long enough for a loop that keeps up to see a call before its request.
      flush: () => services.clock.yield(),
      answer: (id, answer) => this.logFailure(handle.answer(id, answer)),
      warn: (description) =>
        this.emit({
          type: 'notice',
          severity: 'warning',
          title: 'A request counted as refused',
          description,
        }),
    });

    this.ended = this.pump();
    handle.ready();
  }

  prompt(prompt: string | readonly ContentPart[], options: PromptOptions = {}): Turn {
    const inputId = this.services.ids.next('input');

    const turn = new RunningTurn({
      capacity: this.handle.opened.limits.subscriptionEvents,
      cancel: () => this.stop(inputId, 'cancelled'),
      onRoom: () => this.room?.resolve(),
    });

    this.prompts.set(inputId, { turn });
    this.submit(inputId, prompt, options, turn.turn).catch((error: unknown) =>
      this.settle(inputId, Failure.from(error)),
    );

    return turn.turn;
  }

  async set(name: SettingName, value: string): Promise<void> {
    checkOptions('set', SettingSchema, { name, value });
    await this.handle.configure(name, value);
  }

  async close(): Promise<void> {
    for (const prompt of this.prompts.values()) prompt.verdict = 'cancelled';
    this.room?.resolve();

    await this.handle.close().finally(() => this.ended);
  }

  private async submit(
    inputId: string,
    prompt: string | readonly ContentPart[],
    options: PromptOptions,
    answered: Promise<unknown>,
  ): Promise<void> {
    checkOptions('prompt', PromptSchema, { ...options, prompt });

    const parts =
      typeof prompt === 'string'
        ? [{ type: 'text', text: prompt } as const]
        : structuredClone(prompt);
    const { signal, literal } = options;

    PromptBudget.check(parts, this.handle.opened.limits);

    if (signal?.aborted) {
      this.settle(inputId, 'cancelled');
      return;
    }

    const stored = this.handle.submit({ inputId, parts, literal, needsPermission: true });

    if (signal) {
      const unlisten = onAbort(signal, () => this.stop(inputId, 'cancelled'));

      answered.then(unlisten, unlisten);
    }

    await stored;
  }

  private stop(inputId: string, verdict: StopReason | Failure): void {
    const prompt = this.prompts.get(inputId);
    if (!prompt || prompt.verdict) return;

    prompt.verdict = verdict;
    this.room?.resolve();

    this.logFailure(this.handle.stop({ inputIds: [inputId] }));

    // It is answered even if one of the embedder's adapters holds the session up.
    const ms = this.handle.opened.limits.cancelAnswerSeconds * 1000;

    void waitAtMost(this.services.clock, ms, prompt.turn.turn).then(() =>
      this.settle(inputId, verdict),
    );
  }

  private settle(inputId: string, ending: StopReason | Failure): void {
    const prompt = this.prompts.get(inputId);

    this.prompts.delete(inputId);
    prompt?.turn.end(prompt.verdict ?? ending);
  }

  private async pump(): Promise<void> {
    let cause = sessionEnded();

    try {
      for (let events = await this.handle.next(); events; events = await this.handle.next()) {
        for (const event of events) this.take(event);

        while (this.isHeldUp()) {
          this.room = new Deferred();
          await this.room.promise;
        }
      }
    } catch (error) {
      cause = Failure.from(error);
    }

    this.dialogs.withdrawAll();
    for (const inputId of this.prompts.keys()) this.settle(inputId, cause);
  }

  /** One prompt with room is enough: a loop may be waiting for another prompt of its own. */
  private isHeldUp(): boolean {
    const prompts = [...this.prompts.values()];

    return prompts.length > 0 && prompts.every(({ turn, verdict }) => !turn.hasRoom && !verdict);
  }

  private take(event: SessionEvent): void {
    try {
      this.translator.take(event);
    } catch (error) {
      for (const inputId of this.prompts.keys()) this.stop(inputId, Failure.from(error));
    }

    if (event.type === 'interaction_asked') this.ask(event.interaction);
    if (event.type === 'interaction_settled') this.dialogs.withdraw(event.interactionId);

    if (event.type === 'input_settled') {
      const { inputId, outcome } = event;

      this.settle(
        inputId,
        'failure' in outcome ? Failure.fromInfo(outcome.failure) : outcome.stopReason,
      );
    }
  }

  private ask({ id, card, request }: Interaction): void {
    if (request.kind === 'other') this.dialogs.dismiss(id);
    else this.dialogs.ask({ id, card, request }, { sessionId: this.id, callId: card.callId });
  }

  private emit(event: BerthEvent): void {
    const listener: ((event: BerthEvent) => unknown) | undefined = this.options.onEvent;

    for (const { turn } of this.prompts.values()) turn.push(event);
    if (listener) this.logFailure(new Promise((resolve) => resolve(listener(event))));
  }

  /** For work whose failure no caller is waiting to hear of. */
  private logFailure(work: Promise<unknown>): void {
    work.catch((error: unknown) => {
      if (isFailure(error, 'session_ended')) return;

      const details = { sessionId: this.id, cause: messageOf(error) };
      this.services.logger.log('warn', 'A message to or from a session was lost.', details);
    });
  }
}

import type { ClockPort } from '../../ports/clock.js';
import type { DialogPort } from '../../ports/dialog.js';
import type { IdPort } from '../../ports/ids.js';
import type { LoggerPort } from '../../ports/logger.js';
import type { Admission, OpenedSession, SessionHandle } from '../../ports/runtime.js';
import type { UpdateSink } from '../../ports/update-sink.js';
import { Deferred, onAbort, waitAtMost } from '../base/async.js';
import type { PromptPart } from '../base/events/messages.js';
import type { Notice, Outcome, SettingOption, StopReason } from '../base/events/values.js';
import { CANCELLED, Failure, isFailure, messageOf } from '../base/failure.js';
import { AbandonedWork } from './abandoned-work.js';
import { Dialogs } from './dialogs.js';
import type { EditorInput } from './editor-input.js';
import { EditorInputs } from './editor-inputs.js';
import { EventPump } from './event-pump.js';
import type { EditorCapabilities } from './projection/capabilities.js';
import { Presenter } from './projection/presenter.js';
import type { LinkSource } from './stage-links.js';
import { TurnStopper } from './turn-stopper.js';

/** How one session is shown in the editor. */
export interface SessionView {
  readonly sink: UpdateSink;
  readonly dialog: DialogPort;
  readonly capabilities: EditorCapabilities;
}

export interface AttachmentDependencies extends SessionView {
  readonly handle: SessionHandle;
  readonly linkSource: () => Promise<LinkSource>;
  readonly clock: ClockPort;
  readonly ids: IdPort;
  readonly logger: LoggerPort;
}

function sessionEnded(): Failure {
  return new Failure(
    'session_ended',
    'The session ended before the prompt did. Load it again, or start a new one.',
  );
}

/** One editor's view of one session. It sends nothing live before `begin`. */
export class Attachment {
  readonly opened: OpenedSession;

  private readonly handle: SessionHandle;
  private readonly inputs: EditorInputs;
  private readonly presenter: Presenter;
  private readonly dialogs: Dialogs;
  private readonly stopper: TurnStopper;
  private readonly pump: EventPump;
  private readonly life = new AbortController();
  private readonly end = new Deferred();
  /** While another handle is being opened. Resolves when that has succeeded or failed. */
  private replacement: Deferred | undefined;

  constructor(private readonly dependencies: AttachmentDependencies) {
    const { handle, dialog, linkSource, clock, ids, logger } = dependencies;
    const { sessionId, limits, options } = handle.opened;

    const inputs = new EditorInputs(handle, ids.next('input'), linkSource);

    const presenter = new Presenter({
      ...dependencies,
      limits,
      sessionId,
      mode: options.find(({ id }) => id === 'mode')?.value,
      isOwnInput: (inputId) => inputs.isOwn(inputId),
      onFailure: (failure) => void this.detach(failure),
    });

    const dialogs = new Dialogs({
      dialog,
      limits,
      flush: () => presenter.flush(),
      answer: (id, answer) => void this.logged('answer', handle.answer(id, answer)),
      warn: (description) =>
        this.notify({ severity: 'warning', title: 'A request counted as refused', description }),
    });

    const { signal } = this.life;
    const abandoned = new AbandonedWork();
    const parts = { handle, inputs, presenter, dialogs, abandoned, clock, logger, signal };

    this.opened = handle.opened;
    this.handle = handle;
    this.inputs = inputs;
    this.presenter = presenter;
    this.dialogs = dialogs;
    this.stopper = new TurnStopper({ ...parts, isShowing: () => this.pump.isShowing });
    this.pump = new EventPump({
      ...parts,
      stopper: this.stopper,
      notify: (notice) => this.notify(notice),
    });
  }

  get isLive(): boolean {
    return !this.life.signal.aborted;
  }

  /** Resolves once every prompt is answered and the session has been let go of. */
  get ended(): Promise<void> {
    return this.end.promise;
  }

  /** Reads the history. With `replay` it is delivered; without, only its usage is shown later. */
  hydrate(replay: boolean): Promise<void> {
    return this.pump.hydrate(replay);
  }

  /** The editor knows of the session now. */
  begin(): void {
    if (!this.isLive) return;

    const commands = [...this.opened.commands];

    this.presenter.release();
    void this.logged('list commands', this.presenter.show({ type: 'commands_changed', commands }));
    this.handle.ready();

    this.pump.run().then(
      () => this.onSubscriptionEnd(sessionEnded()),
      (error: unknown) => this.onSubscriptionEnd(Failure.from(error)),
    );
  }

  /** Settles after the prompt's last update has been delivered. `signal` cancels it alone. */
  async prompt(parts: readonly PromptPart[], signal: AbortSignal): Promise<StopReason> {
    const input = this.inputs.admit(parts);

    const unlisten = onAbort(signal, () => this.withdraw(input));
    const outcome = await input.outcome;
    unlisten();

    if ('failure' in outcome) throw Failure.fromInfo(outcome.failure);

    return outcome.stopReason;
  }

  /** Resolves once the message is stored. */
  async steer(parts: readonly PromptPart[], onlyIfRunning: boolean): Promise<Admission> {
    const input = this.inputs.admit(parts, { isSteering: true, onlyIfRunning });
    const admission = await input.admission.promise;

    input.wasInjected = admission === 'injected';

    // Work of its own has no prompt to fail, so a failure is shown instead.
    void input.outcome.then((outcome) => this.showFailure(input, outcome));

    return admission;
  }

  /** Stops whatever runs now, also if no prompt of this editor started it. */
  cancel(): void {
    if (!this.isLive) {
      for (const input of this.inputs.all) input.overrule(CANCELLED);
      return;
    }

    void this.stopper.stop(this.handle.runningTurnId(), this.inputs.all, CANCELLED);
    this.dialogs.dismissAll();
    this.pump.stopFilling();
  }

  hasSubagent(sessionId: string): boolean {
    return this.isLive && this.pump.subagents.has(sessionId);
  }

  cancelSubagent(agentId: string): void {
    void this.logged('stop a subagent', this.handle.stopSubagent(agentId));
  }

  /** The updates about the change go out first. It is stored, so it stands even if they cannot. */
  async configure(optionId: string, value: string): Promise<readonly SettingOption[]> {
    const options = await this.handle.configure(optionId, value);
    await this.logged('announce a setting', this.presenter.flush());

    return options;
  }

  /** Stops the turn and discards pending input. Open prompts are answered as cancelled. */
  async close(): Promise<void> {
    if (!this.isLive) return this.ended;

    await this.leave(() => this.handle.close());
  }

  /** Gives way to the handle that `open` makes. If that fails first, this one goes on. */
  async replaceWith(open: () => Promise<SessionHandle>): Promise<SessionHandle> {
    const patienceMs = this.opened.limits.cancelAnswerSeconds * 1000;

    // Input that came before the load belongs in the inbox that the load keeps.
    await waitAtMost(this.dependencies.clock, patienceMs, this.inputs.admitted());

    const replacement = (this.replacement = new Deferred());

    try {
      const handle = await open().finally(replacement.resolve);
      await (this.isLive ? this.leave(() => replacement.promise) : this.ended);

      return handle;
    } finally {
      this.replacement = undefined;
    }
  }

  /** Lets go without another word to the editor, keeping the inbox. Open prompts fail. */
  detach(cause: Failure = sessionEnded()): Promise<void> {
    this.presenter.close();

    if (this.isLive) {
      const verdict = { failure: cause.toInfo() };

      this.retire(verdict);
      this.answerAll(verdict);
      void this.logged('detach', this.handle.detach()).then(this.end.resolve);
    }

    return this.ended;
  }

  private onSubscriptionEnd(cause: Failure): void {
    if (!this.isLive) return;

    const { replacement, handle } = this;

    // A replaced session is wholly destroyed only once its successor has opened, or failed to.
    const leaving = replacement
      ? this.leave(() => replacement.promise)
      : this.leave(() => handle.detach(), { failure: cause.toInfo() });

    void this.logged('detach', leaving);
  }

  /** Ends while the editor still listens: its cards end, then its prompts are answered. */
  private async leave(letGo: () => Promise<void>, verdict: Outcome = CANCELLED): Promise<void> {
    const { clock } = this.dependencies;

    this.retire(verdict);

    const lettingGo = letGo();
    const stopped = waitAtMost(clock, this.opened.limits.cancelAnswerSeconds * 1000, lettingGo);

    await Promise.allSettled([this.presenter.endEverything(), this.presenter.flush(), stopped]);
    this.presenter.close();

    // The prompts' answers go out before the answer to whatever ended them.
    if (this.answerAll(verdict) > 0) await clock.yield();

    await lettingGo.finally(this.end.resolve);
  }

  private retire(verdict: Outcome): void {
    this.life.abort();
    this.dialogs.withdrawAll();
    this.pump.stopFilling();

    for (const input of this.inputs.all) input.overrule(verdict);
  }

  private answerAll(verdict: Outcome): number {
    const open = this.inputs.all;
    for (const input of open) this.inputs.finish(input, verdict);

    return open.length;
  }

  private withdraw(input: EditorInput): void {
    if (input.phase === 'arrived' || !this.isLive) this.inputs.overrule(input, CANCELLED);
    else void this.stopper.stop(undefined, [input], CANCELLED);
  }

  private showFailure(input: EditorInput, outcome: Outcome): void {
    if (!('failure' in outcome) || input.sharesOutcome) return;

    const title = input.isCommand ? 'The command failed' : 'The turn failed';

    this.notify({ severity: 'error', title, description: outcome.failure.message });
  }

  private notify(notice: Notice): void {
    void this.logged('show a notice', this.presenter.show({ type: 'notice', notice }));
  }

  /** For work whose failure no request is waiting to hear of. */
  private logged(action: string, work: Promise<void>): Promise<void> {
    return work.catch((error: unknown) => {
      if (isFailure(error, 'session_ended')) return;

      const details = { sessionId: this.opened.sessionId, error: messageOf(error) };
      this.dependencies.logger.log('warn', `Could not ${action}`, details);
    });
  }
}

import type { DialogPort } from '../../ports/dialog.js';
import type { Admission, Repeat, SessionHandle, Terms } from '../../ports/runtime.js';
import type { EditorCapabilities, UpdateSink } from '../../ports/update-sink.js';
import { cancelled, onAbort } from '../base/async.js';
import type { InputKey, PromptPart } from '../base/events/messages.js';
import type { SettingOption, StopReason, WorkUsage } from '../base/events/values.js';
import { Failure, isFailure } from '../base/failure.js';
import { catchUp, type Place } from './catch-up.js';
import type { Claim } from './open-inputs.js';
import type { Presenter } from './projection/presenter.js';
import type { PromptWindow } from './prompt-window.js';
import type { LinkSource } from './prompt.js';
import type { SessionClient } from './session-client.js';

/** How one session is shown in the editor. */
export interface SessionView {
  readonly sink: UpdateSink;
  readonly dialog: DialogPort;
  readonly capabilities: EditorCapabilities;
  /** The editor drops what arrives while none of its prompts is open. */
  readonly listensOnlyInPrompts?: boolean;
}

export interface PromptEnd {
  readonly stopReason: StopReason;
  /** The JSON of the value that its output schema asked for. */
  readonly output?: string;
  readonly usage?: WorkUsage;
}

export interface PromptTerms extends Terms {
  /** Chosen by a client that may have to ask for the outcome on another connection. */
  readonly inputId?: string;
}

export type Steering = Exclude<Admission, Repeat>;

interface AttachmentDependencies {
  readonly handle: SessionHandle;
  readonly session: SessionClient;
  readonly presenter: Presenter;
  readonly window?: PromptWindow;
  readonly linkSource: () => Promise<LinkSource>;
}

/** One editor's view of one session. It sends nothing live before `begin`. */
export class Attachment {
  readonly sessionId: string;
  readonly session: SessionClient;

  private readonly adopted = new Map<string, Claim>();
  private owesStop = false;

  constructor(private readonly dependencies: AttachmentDependencies) {
    this.sessionId = dependencies.handle.opened.sessionId;
    this.session = dependencies.session;

    void this.session.ended.then(() => dependencies.window?.cancel());
  }

  /** Reads the history. With `replay` it is delivered; without, only its usage is shown later. */
  readHistory(replay: boolean, isKnown = false): Promise<void> {
    const { handle, presenter } = this.dependencies;
    const { opened } = handle;
    const pages = handle.transcript(replay ? 0 : opened.recentAfter, opened.watermark);

    if (!replay && !isKnown) presenter.hold();

    return presenter.replay(pages, { ...opened, silent: !replay });
  }

  /** Takes the place of `readHistory` for a client that comes back. */
  async catchUp(place: Place): Promise<void> {
    for (const id of place.inputIds) this.adopted.set(id, this.session.adopt(id));

    this.owesStop = await catchUp(this.dependencies, place);
  }

  /** The editor knows of the session now. */
  begin(): void {
    const { handle, session, presenter } = this.dependencies;
    if (!session.isLive) return;

    const commands = [...handle.opened.commands];

    presenter.release();
    presenter.notePlace(handle.opened.watermark, handle.opened.cwd);
    void session.logged('list commands', presenter.show({ type: 'commands_changed', commands }));
    session.start();
    if (this.owesStop) this.cancel();
  }

  /** Settles after the prompt's last update has been delivered. `signal` cancels it alone. */
  prompt(
    parts: readonly PromptPart[],
    signal: AbortSignal,
    terms?: PromptTerms,
  ): Promise<PromptEnd> {
    const { session, linkSource } = this.dependencies;

    return this.endOf(() => session.submit({ parts, ...terms }, { signal, linkSource }), signal);
  }

  /** The same for a prompt that the client's place named. */
  follow(inputId: string, signal: AbortSignal): Promise<PromptEnd> {
    const claim = this.adopted.get(inputId);
    if (!claim) throw new Failure('invalid_input', `The prompt ${inputId} is not being followed.`);

    this.adopted.delete(inputId);

    return this.endOf(() => claim, signal).finally(onAbort(signal, claim.cancel));
  }

  private endOf(start: () => Claim, signal: AbortSignal): Promise<PromptEnd> {
    const { presenter, window } = this.dependencies;

    const run = async (): Promise<PromptEnd> => {
      const receipt = start();
      const outcome = await receipt.outcome;

      if ('failure' in outcome) throw Failure.fromInfo(outcome.failure);

      return { ...outcome, usage: receipt.usage() };
    };

    return window ? window.around(run, () => presenter.flush(), signal) : run();
  }

  cancel(): void {
    this.session.cancel();
    this.dependencies.window?.cancel();
  }

  /** Resolves to the message's id once it is stored. What cannot run during a turn waits for its end. */
  async submit(
    parts: readonly PromptPart[],
    key: InputKey | undefined,
    signal: AbortSignal,
    terms?: Terms,
  ): Promise<string> {
    const { session, linkSource } = this.dependencies;
    let after: Promise<void> | undefined;

    for (;;) {
      const { nextTurnEnd } = session.position;
      const receipt = session.submit(
        { parts, key, ...terms },
        { signal, linkSource, after, isAcknowledged: true },
      );

      try {
        const admission = await receipt.stored;

        return typeof admission === 'object' ? admission.originalId : receipt.inputId;
      } catch (error) {
        if (!isFailure(error, 'session_busy')) throw error;
        if (receipt.overruled.aborted) throw cancelled();

        after = nextTurnEnd;
      }
    }
  }

  /** Resolves once the message is stored. */
  async steer(parts: readonly PromptPart[], onlyIfRunning: boolean): Promise<Steering> {
    const { session, presenter, linkSource } = this.dependencies;
    const request = { parts, isSteering: true, onlyIfRunning };
    const options = { linkSource, isAcknowledged: presenter.tellsStates };
    const admission = await session.submit(request, options).admission;

    return typeof admission === 'object' ? 'injected' : admission;
  }

  setAway(isAway: boolean): void {
    this.dependencies.handle.setAway(isAway);
  }

  repeatCommands(): void {
    this.dependencies.presenter.reminder.remind();
  }

  hasSubagent(agentId: string): boolean {
    return this.session.isLive && this.dependencies.presenter.subagentIds.has(agentId);
  }

  cancelSubagent(agentId: string): void {
    void this.session.logged('stop a subagent', this.dependencies.handle.stopSubagent(agentId));
  }

  cancelCall(callId: string): Promise<void> {
    return this.dependencies.handle.cancelCall(callId);
  }

  /** The updates about the change go out first. It is stored, so it stands even if they cannot. */
  async configure(optionId: string, value: string): Promise<readonly SettingOption[]> {
    const { handle, session, presenter } = this.dependencies;
    const options = await handle.configure(optionId, value);

    await session.logged('announce a setting', presenter.flush());

    return options;
  }
}

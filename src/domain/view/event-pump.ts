import type { ClockPort } from '../../ports/clock.js';
import type { SessionHandle } from '../../ports/runtime.js';
import { abortable } from '../base/async.js';
import type { Interaction } from '../base/events/interactions.js';
import type { EventOf, SessionEvent, StoredEvent } from '../base/events/session-event.js';
import type { Notice } from '../base/events/values.js';
import { Failure } from '../base/failure.js';
import type { AbandonedWork } from './abandoned-work.js';
import type { Dialogs } from './dialogs.js';
import type { EditorInput } from './editor-input.js';
import type { EditorInputs } from './editor-inputs.js';
import type { Presenter } from './projection/presenter.js';
import { readStoredResult } from './stored-result.js';
import type { TurnStopper } from './turn-stopper.js';

type Pages = AsyncIterable<readonly StoredEvent[]>;

export interface EventPumpDependencies {
  readonly handle: SessionHandle;
  readonly presenter: Presenter;
  readonly inputs: EditorInputs;
  readonly dialogs: Dialogs;
  readonly stopper: TurnStopper;
  readonly abandoned: AbandonedWork;
  readonly clock: ClockPort;
  readonly notify: (notice: Notice) => void;
  /** Aborted when the attachment ends. */
  readonly signal: AbortSignal;
}

/** Takes a session's events in order: shows them, opens dialogs and answers settled inputs. */
export class EventPump {
  /** The subagents that the editor has been shown. */
  readonly subagents = new Set<string>();
  isShowing = false;

  /** The turn that the events have reached. The session may be further on. */
  private turnId: string | undefined;
  private filling: AbortController | undefined;

  constructor(private readonly dependencies: EventPumpDependencies) {
    this.turnId = dependencies.handle.opened.runningTurnId;
  }

  /** Goes through the events that came before the subscription. */
  hydrate(replay: boolean): Promise<void> {
    const { handle, presenter } = this.dependencies;
    const { watermark, runningTurnId } = handle.opened;
    const pages = handle.transcript(0, watermark);

    if (replay) {
      return presenter.replay(this.notingSubagents(pages), { silent: false, runningTurnId });
    }

    presenter.hold();

    return presenter.replay(pages, { silent: true, runningTurnId });
  }

  /** Resolves when the subscription or the attachment ends. Rejects if the former was lost. */
  async run(): Promise<void> {
    const { handle, signal } = this.dependencies;

    for (let events = await handle.next(); events; events = await handle.next()) {
      this.isShowing = true;

      for (const event of events) {
        if (signal.aborted) return;

        try {
          await this.take(event);
        } catch (error) {
          this.failTurn(Failure.from(error));
        }
      }

      this.isShowing = false;
    }
  }

  /** Stopped work does not wait for a result that is being fetched. */
  stopFilling(): void {
    this.filling?.abort();
  }

  private async *notingSubagents(pages: Pages): Pages {
    for await (const page of pages) {
      for (const event of page) this.noteSubagent(event);

      yield page;
    }
  }

  private noteSubagent({ type, agentId }: SessionEvent): void {
    if (type === 'subagent_started' && agentId !== undefined) this.subagents.add(agentId);
  }

  private async take(event: SessionEvent): Promise<void> {
    const { presenter, abandoned, dialogs } = this.dependencies;

    this.follow(event);

    if (abandoned.claims(event)) {
      if (event.type === 'interaction_asked') dialogs.dismiss(event.interaction.id);
      return;
    }

    if (event.type === 'interaction_asked') return this.ask(event.interaction, event);

    await presenter.show(event);

    if (event.type === 'input_settled') await this.settle(event);
    if (event.type === 'tool_finished' && event.contentOmitted) await this.fillIn(event);
  }

  private follow(event: SessionEvent): void {
    const { dialogs, abandoned } = this.dependencies;

    this.noteSubagent(event);

    if (event.type === 'interaction_settled') dialogs.withdraw(event.interactionId);
    if (event.agentId !== undefined) return;

    if (event.type === 'turn_started') this.turnId = event.turnId;
    if (event.type === 'turn_ended') this.turnId = undefined;
    if (event.type === 'input_queued') this.reach(event.entry.id, 'message');

    // A later prompt has no output before its turn starts, and until then the stopped one may send.
    if (event.type === 'turn_started' && this.hasLaterInput) abandoned.expectTurn();

    if (event.type === 'command_entered' && this.reach(event.inputId, 'command')) {
      abandoned.expectCommand();
    }
  }

  /** Returns whether this editor awaits the input's answer. */
  private reach(inputId: string, kind: 'message' | 'command'): boolean {
    const input = this.dependencies.inputs.find(inputId);
    if (!input) return false;

    input.phase = 'seen';
    input.isCommand = kind === 'command';

    return isAwaited(input);
  }

  private get hasLaterInput(): boolean {
    return this.dependencies.inputs.all.some((input) => input.phase === 'seen' && isAwaited(input));
  }

  private async ask(interaction: Interaction, event: SessionEvent): Promise<void> {
    const { presenter, dialogs, stopper, signal } = this.dependencies;
    const { id, card, request } = interaction;

    if (request.kind === 'other') {
      throw new Failure(
        'unsupported_interaction',
        `The session asked for something that this editor cannot be asked (${request.name}), so the turn was stopped. Send another prompt to go on.`,
        { data: { kind: request.name } },
      );
    }

    try {
      await presenter.show(event);
    } catch (error) {
      // A dialog without its card cannot be shown, and nothing may wait for it unseen.
      dialogs.dismiss(id);
      throw error;
    }

    if (signal.aborted) return;

    if (stopper.hasStopped(this.turnId)) dialogs.dismiss(id);
    else dialogs.ask({ id, card, request }, presenter.placeOf(event.agentId, card.callId));
  }

  private async settle({ inputId, outcome }: EventOf<'input_settled'>): Promise<void> {
    const { inputs, presenter, clock } = this.dependencies;
    const input = inputs.find(inputId);
    if (!input) return;

    await presenter.flush();
    inputs.finish(input, outcome);

    // A cancelled prompt's answer must be out before the first update of the prompt after it.
    if (input.signal.aborted && inputs.all.some(isAwaited)) await clock.yield();
  }

  private async fillIn(announced: EventOf<'tool_finished'>): Promise<void> {
    const { handle, presenter, stopper } = this.dependencies;
    if (stopper.hasStopped(this.turnId)) return;

    const { signal } = (this.filling = new AbortController());

    try {
      await presenter.show(await abortable(readStoredResult(handle, announced), signal));
    } catch (error) {
      if (!signal.aborted) throw error;
    }
  }

  /** Fails the prompts of the turn that the events have reached, and stops that turn only. */
  private failTurn(failure: Failure): void {
    const { inputs, stopper, notify, signal } = this.dependencies;
    if (signal.aborted || stopper.hasStopped(this.turnId)) return;

    const seen = inputs.all.filter((input) => input.phase === 'seen');

    if (seen.every((input) => input.sharesOutcome)) {
      notify({ severity: 'error', title: 'The turn was stopped', description: failure.message });
    }

    void stopper.stop(this.turnId, seen, { failure: failure.toInfo() });
  }
}

function isAwaited(input: EditorInput): boolean {
  return !input.signal.aborted;
}

import type { StopRequest } from '../../ports/runtime.js';
import type { Goals } from '../agent/goals/goals.js';
import type { Journal } from '../agent/journal.js';
import type { Mailroom } from '../agent/mailroom.js';
import type { SessionState } from '../agent/session-state.js';
import { cancelled, withChildAbort } from '../base/async.js';
import type { SessionEvent } from '../base/events/session-event.js';
import { CANCELLED } from '../base/failure.js';
import type { InboxResume } from './inbox-resume.js';
import type { ModelTurns } from './model-turns.js';
import type { OpenInputs } from './open-inputs.js';
import type { TurnSlot } from './turn-slot.js';
import type { Turn } from './turn.js';
import type { UserCommands } from './user-commands.js';

export interface BrakeDependencies {
  readonly state: SessionState;
  readonly journal: Journal;
  readonly inputs: OpenInputs;
  readonly mailroom: Mailroom;
  readonly resume: InboxResume;
  readonly slot: TurnSlot;
  readonly modelTurns: ModelTurns;
  readonly commands: UserCommands;
  readonly goals: Goals;
}

/** Works out what a stop is aimed at, ends that, and keeps the session from starting by itself. */
export class Brake {
  /** The inputs whose stop is still queued, and whether that stop covers automatic turns. */
  private readonly doomed = new Map<string, boolean>();
  private readonly admissions = new Map<string, AbortController>();

  constructor(private readonly dependencies: BrakeDependencies) {}

  /**
   * Ends at once what already runs, so that nothing goes on while the stop waits behind a slow
   * write. Returns the rest, to be done after the requests that came before it.
   */
  press(request: StopRequest): () => Promise<void> {
    const { slot, modelTurns, commands, goals } = this.dependencies;
    const { turnId, inputIds } = request;
    const { pursuer } = goals;
    const isCurrent = turnId === modelTurns.runningTurnId;

    for (const id of inputIds) {
      this.doomed.set(id, isCurrent);
      this.admissions.get(id)?.abort(cancelled());
      commands.stop(id);
    }

    const endedGoal = goals.pursuer !== pursuer;
    const coversAutomatic = isCurrent || endedGoal;
    const turn = slot.occupant;

    if (turn?.isOpen && this.isAimedAt(turn, request, endedGoal)) this.halt();

    // Left for later, these would get a turn as soon as the running one has ended.
    const waiting = inputIds.filter((id) => this.waitsForTurn(id));

    if (waiting.length > 0) void this.stopAhead(waiting, coversAutomatic);

    return () => {
      for (const id of inputIds) this.doomed.delete(id);

      return this.stop(request, coversAutomatic);
    };
  }

  /** Lets an input in, under a signal that also aborts if the input is stopped on its way. */
  admit<T>(
    inputId: string,
    life: AbortSignal,
    work: (signal: AbortSignal) => Promise<T>,
  ): Promise<T> {
    return withChildAbort(life, async (admission) => {
      if (this.doomed.has(inputId)) admission.abort(cancelled());
      this.admissions.set(inputId, admission);

      const result = await work(admission.signal).finally(() => this.admissions.delete(inputId));
      await this.noteAdmitted(inputId);

      return result;
    });
  }

  /** An input that was stopped on its way in is stored, but gets no further. */
  private async noteAdmitted(inputId: string): Promise<void> {
    const coversAutomatic = this.doomed.get(inputId);

    if (coversAutomatic !== undefined) await this.stopAhead([inputId], coversAutomatic);
  }

  private waitsForTurn(inputId: string): boolean {
    const { state, slot } = this.dependencies;
    const isStored = !this.admissions.has(inputId) && state.main.inbox.has(inputId);

    return isStored && !slot.occupant?.inputIds.has(inputId);
  }

  /** Does part of a queued stop now. If that cannot be stored, the stop tries again, and reports. */
  private stopAhead(inputIds: readonly string[], coversAutomatic: boolean): Promise<void> {
    return this.stop({ inputIds }, coversAutomatic).catch(() => undefined);
  }

  private async stop(request: StopRequest, coversAutomatic: boolean): Promise<void> {
    const { inputs, mailroom, slot, commands } = this.dependencies;
    const turn = slot.occupant;
    const prompts = request.inputIds.filter((id) => !commands.stop(id) && inputs.senderOf(id));
    const isMeant = !turn?.isOpen || this.isAimedAt(turn, request, coversAutomatic);

    if (isMeant) this.halt();

    // Those that the turn does not answer were waiting for the next one.
    const waiting = prompts.filter((id) => !turn?.inputIds.has(id));

    // Unless the inbox is held, an entry that stayed in it would get an automatic turn.
    const keptFromRunning = isMeant ? this.hold() : mailroom.takeBack(waiting);

    await Promise.all([keptFromRunning, inputs.settle(waiting, CANCELLED)]);
  }

  /** A later turn is spared only for another's prompt, or if the request was out of date. */
  private isAimedAt(turn: Turn, request: StopRequest, coversAutomatic: boolean): boolean {
    const { state, inputs } = this.dependencies;
    const coming = turn.takesInput ? state.main.inbox.entryIds : [];
    const served = [...turn.inputIds, ...coming].filter((id) => inputs.senderOf(id));

    if (turn.id === request.turnId) return true;

    return served.length > 0 ? served.some((id) => request.inputIds.includes(id)) : coversAutomatic;
  }

  private halt(): void {
    const { resume, slot, goals } = this.dependencies;

    resume.stop();
    slot.occupant?.abort();
    goals.cancel();
  }

  private async hold(): Promise<void> {
    const { state, journal, modelTurns } = this.dependencies;
    const ending = modelTurns.dropContinuation();

    try {
      // Decided in the order of writing, since an earlier write may yet lift a hold that stands now.
      await journal.decide((): SessionEvent[] =>
        state.isHeld || modelTurns.hasWaitingPrompt ? ending : [...ending, { type: 'inbox_held' }],
      );
    } catch (error) {
      // The suspended turn is over all the same, and its cards must end.
      for (const event of ending) journal.emit(event);
      throw error;
    }
  }
}

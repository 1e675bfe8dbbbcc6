import type { Client } from '../agent/agent-run.js';
import { type Journal, sessionEnded } from '../agent/journal.js';
import type { OutputDemand } from '../agent/output.js';
import type { SessionState } from '../agent/session-state.js';
import { cancelled } from '../base/async.js';
import type { Recorder } from '../base/events/recorder.js';
import type { SessionEvent } from '../base/events/session-event.js';
import type { Outcome, WorkUsage } from '../base/events/values.js';
import { Failure, isCancel, outcomeOf } from '../base/failure.js';
import { combinedUsage } from '../model/spending.js';

/**
 * Where an input stands. It has a row from when it is submitted until it is settled.
 *
 * - `arriving`: on its way in, and not yet stored.
 * - `waiting`: a prompt in the inbox.
 * - `in_turn`: the running turn answers it.
 * - `running`: a command that runs beside any turn.
 */
type Phase = 'arriving' | 'waiting' | 'in_turn' | 'running';
type Move = 'queue' | 'take' | 'run';

/** A move that a phase does not list changes nothing. */
const NEXT: Record<Phase, Partial<Record<Move, Phase>>> = {
  arriving: { queue: 'waiting', take: 'in_turn', run: 'running' },
  waiting: { take: 'in_turn' },
  in_turn: {},
  running: {},
};

interface Row {
  readonly sender: Client;
  /** Ends its admission, and its run if it is a command. */
  readonly controller: AbortController;
  phase: Phase;
  isStopped: boolean;
  demand?: OutputDemand;
  /** What other inputs were told that they used while this command ran. */
  othersUsage?: WorkUsage;
}

interface Settlement {
  /** The turn whose end is stored in the same write. */
  readonly turnId?: string;
  /** Only the first input is told it, so that a client's sum counts it once. */
  readonly usage?: WorkUsage;
  readonly recorder?: Recorder;
}

/** The one table of the inputs that await their answer. Each is settled at most once. */
export class Submissions {
  /** In the order that they came. */
  private readonly rows = new Map<string, Row>();

  constructor(
    private readonly state: SessionState,
    private readonly journal: Journal,
  ) {}

  /** The sender of the oldest prompt that waits for a turn, if one does. */
  get waitingSender(): Client | undefined {
    return this.rowsOf(this.state.main.inbox.entryIds).find(({ phase }) => phase === 'waiting')
      ?.sender;
  }

  /** The output schema of a prompt that the running turn answers. */
  get demandOfTurn(): OutputDemand | undefined {
    return this.rowsOf(this.idsIn('in_turn')).find(({ demand }) => demand)?.demand;
  }

  /** Throws if another input has one that it might share a turn with: a turn has one last reply. */
  setDemand(inputId: string, demand: OutputDemand): void {
    if ([...this.rows.values()].some((row) => row.demand && !row.isStopped)) {
      throw new Failure(
        'session_busy',
        'Another prompt with an output schema is at work in this session. Wait for it to end.',
        { retryable: true },
      );
    }

    for (const row of this.rowsOf([inputId])) row.demand = demand;
  }

  idsIn(...phases: Phase[]): string[] {
    return this.idsWhere(({ phase }) => phases.includes(phase));
  }

  idsOf(clientId: string): string[] {
    return this.idsWhere(({ sender }) => sender.clientId === clientId);
  }

  /** Those that no turn has taken, and whose sender has left. */
  idsLeftBehind(isAttached: (clientId: string) => boolean): string[] {
    return this.idsWhere(
      ({ phase, sender }) =>
        (phase === 'arriving' || phase === 'waiting') && !isAttached(sender.clientId),
    );
  }

  phaseOf(inputId: string): Phase | undefined {
    return this.rows.get(inputId)?.phase;
  }

  isStopped(inputId: string): boolean {
    return this.rows.get(inputId)?.isStopped ?? false;
  }

  /** Whether it is a prompt whose sender still waits for a turn to take it. */
  awaitsTurn(inputId: string): boolean {
    return this.phaseOf(inputId) === 'waiting' && this.promptsAmong([inputId]).length > 0;
  }

  /** Returns the signal that aborts when the input is stopped, or the session ends. */
  arrive(inputId: string, sender: Client): AbortSignal {
    const controller = new AbortController();

    this.rows.set(inputId, { sender, controller, phase: 'arriving', isStopped: false });

    return controller.signal;
  }

  /** Its admission is over. If that took it nowhere it was refused, and no answer is owed. */
  arrived(inputId: string): void {
    if (this.phaseOf(inputId) === 'arriving') this.rows.delete(inputId);
  }

  move(inputIds: readonly string[], move: Move): void {
    for (const row of this.rowsOf(inputIds)) row.phase = NEXT[row.phase][move] ?? row.phase;
  }

  /** No turn can take a prompt from here on, whether or not that can be stored. */
  stop(inputIds: readonly string[]): void {
    for (const row of this.rowsOf(inputIds)) {
      row.isStopped = true;
      row.controller.abort(cancelled());
    }

    // One that the turn is taking is seen to when it is settled.
    this.discard(this.promptsAmong(inputIds).filter((id) => this.phaseOf(id) !== 'in_turn'));
  }

  /** Takes those that are still in the inbox out of it. */
  discard(inputIds: readonly string[]): void {
    const entryIds = inputIds.filter((id) => this.state.main.inbox.has(id));

    if (entryIds.length > 0) this.journal.assume({ type: 'input_discarded', entryIds });
  }

  /**
   * Stores the outcome. It never rejects: if storing fails, that failure is announced as the
   * outcome, except that a cancel stays a cancel. A prompt that is answered so never runs.
   */
  async settle(
    inputIds: readonly string[],
    outcome: Outcome,
    { turnId, usage, recorder = this.journal }: Settlement = {},
  ): Promise<void> {
    const isCancelled = isCancel(outcome);

    this.discard(this.promptsAmong(inputIds).filter((id) => isCancelled || this.isStopped(id)));

    const endsStoppedTurn = turnId !== undefined && inputIds.some((id) => this.isStopped(id));
    const [first] = this.rowsOf(inputIds);
    const ownUsage = first && combinedUsage(usage, first.othersUsage, -1);
    const owed = inputIds.filter((id) => this.rows.delete(id));

    for (const row of this.rowsOf(this.idsIn('running'))) {
      row.othersUsage = combinedUsage(row.othersUsage, ownUsage);
    }

    const eventsFor = (result: Outcome): SessionEvent[] => [
      ...(turnId === undefined
        ? []
        : [{ type: 'turn_ended', turnId, outcome: result, usage } as const]),
      ...owed.map((inputId, index): SessionEvent => ({
        type: 'input_settled',
        inputId,
        outcome: result,
        usage: index === 0 ? ownUsage : undefined,
      })),
    ];

    try {
      await recorder.record(eventsFor(outcome), { sync: true });
    } catch (error) {
      const stands = isCancelled || 'failure' in outcome;

      // In the log it is still open, and the next load could carry it on.
      if (endsStoppedTurn) await this.journal.noteLostStop();

      for (const event of eventsFor(stands ? outcome : outcomeOf(error))) this.journal.emit(event);
    }
  }

  /** The session ends. A prompt that nobody stopped gets no answer, and stays for the next load. */
  end(): void {
    for (const [inputId, { phase, controller, isStopped }] of this.rows) {
      controller.abort(phase === 'arriving' ? sessionEnded() : cancelled());
      if (!isStopped && this.state.main.inbox.has(inputId)) this.rows.delete(inputId);
    }
  }

  /** Of those in the inbox. Nobody waits for steering, so a stop only holds it. */
  private promptsAmong(inputIds: readonly string[]): string[] {
    return this.state.main.inbox.entries
      .filter(({ id, isSteering }) => !isSteering && inputIds.includes(id))
      .map(({ id }) => id);
  }

  private rowsOf(inputIds: readonly string[]): Row[] {
    return inputIds.flatMap((id) => this.rows.get(id) ?? []);
  }

  private idsWhere(test: (row: Row) => boolean): string[] {
    return [...this.rows].filter(([, row]) => test(row)).map(([id]) => id);
  }
}

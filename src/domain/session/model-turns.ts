import type { AgentRun, Caller } from '../agent/agent-run.js';
import type { Audience } from '../agent/audience.js';
import { skippedCall } from '../agent/call-result.js';
import type { Client } from '../agent/client.js';
import type { Goals } from '../agent/goals/goals.js';
import { type Journal, sessionEnded } from '../agent/journal.js';
import type { Mailroom } from '../agent/mailroom.js';
import type { Continuation } from '../agent/recovery.js';
import type { SessionState } from '../agent/session-state.js';
import type { TurnLoop } from '../agent/turn-loop.js';
import type { SessionEvent } from '../base/events/session-event.js';
import type { Notice, StopReason } from '../base/events/values.js';
import { CANCELLED, type Failure } from '../base/failure.js';
import type { Tool } from '../tools/tool.js';
import type { TurnObserver, TurnStarter, Work } from './inbox-resume.js';
import type { OpenInputs } from './open-inputs.js';
import type { TurnSlot } from './turn-slot.js';
import type { Turn } from './turn.js';

export interface ModelTurnsDependencies {
  readonly state: SessionState;
  readonly journal: Journal;
  readonly audience: Audience;
  readonly inputs: OpenInputs;
  readonly mailroom: Mailroom;
  readonly slot: TurnSlot;
  readonly loop: TurnLoop;
  readonly goals: Goals;
  /** The tools that only the session's own agent has. */
  readonly leadTools: (caller: Caller) => readonly Tool[];
  readonly continuation?: Continuation;
  /** Editors drop what comes before a session is known, so these wait for the first turn. */
  readonly warnings: readonly Notice[];
}

/** Finds the work that waits for the model, and runs it as a turn in the right workspace. */
export class ModelTurns implements TurnStarter {
  private continuation: Continuation | undefined;
  private warnings: readonly Notice[];
  /** The client that the latest turn ran for. A retry runs for it again. */
  private latestClientId: string | undefined;

  constructor(private readonly dependencies: ModelTurnsDependencies) {
    this.continuation = dependencies.continuation;
    this.warnings = dependencies.warnings;
  }

  /** The open turn, or else the stored one that goes on once a client is ready to be asked. */
  get runningTurnId(): string | undefined {
    const turn = this.dependencies.slot.occupant;

    return turn?.isOpen ? turn.id : this.continuation?.turnId;
  }

  /** Whether a user waits for the answer to an entry that no turn has made its own. */
  get hasWaitingPrompt(): boolean {
    const { state, inputs, slot } = this.dependencies;

    return state.main.inbox.entryIds.some(
      (id) => inputs.senderOf(id) && !slot.occupant?.inputIds.has(id),
    );
  }

  /** Gives up the stored turn that has not gone on yet. Returns the events that end it. */
  dropContinuation(): SessionEvent[] {
    if (!this.continuation) return [];

    const { turnId, announcedCallIds } = this.continuation;
    this.continuation = undefined;

    return [
      ...[...announcedCallIds].map(skippedCall),
      { type: 'turn_ended', turnId, outcome: CANCELLED },
    ];
  }

  findWork(retry: boolean): Work | undefined {
    const { state, slot, goals } = this.dependencies;

    if (slot.occupant) return undefined;
    if (this.continuation) return this.clientFor('continuation') && 'continuation';
    if (this.clientFor('prompt')) return 'prompt';
    if (retry || !state.main.inbox.isEmpty) return this.clientFor('inbox') && 'inbox';

    return goals.pursuer ? this.clientFor('goal') && 'goal' : undefined;
  }

  start(work: Work, observer: TurnObserver): (failure: Failure) => void {
    const client = this.clientFor(work);
    if (!client) throw sessionEnded();

    const { continuation } = this;

    this.continuation = undefined;
    this.latestClientId = client.clientId;

    const turn = this.dependencies.slot.start({
      client,
      continues: continuation?.turnId,
      concluded: (failure) => {
        observer.concluded(failure);
        // It holds the inbox, so a live goal would otherwise wait for ever.
        if (failure) this.dependencies.goals.fail(failure);
      },
      work: (started) => this.work(work, this.runOf(started, work, observer), continuation),
    });

    return (failure) => turn.abort(failure);
  }

  private async work(work: Work, run: AgentRun, continuation?: Continuation): Promise<StopReason> {
    const { journal, loop, goals } = this.dependencies;

    for (const notice of this.warnings) journal.emit({ type: 'notice', notice });
    this.warnings = [];

    if (work === 'goal') return goals.advance(run);

    return (await loop.run(run, continuation)).stopReason;
  }

  private runOf(turn: Turn, work: Work, observer: TurnObserver): AgentRun {
    const { state, journal, leadTools } = this.dependencies;
    const { client, signal, leftovers } = turn;
    const caller = { agent: state.main, client, recorder: journal, signal, leftovers };
    let hasOutput = false;

    return {
      ...caller,
      ownTools: leadTools(caller),
      taking: (entryIds) => entryIds.forEach((id) => turn.inputIds.add(id)),
      sealed: () => turn.seal(),
      mayRetry: () => work !== 'inbox' || hasOutput,
      producedOutput: () => {
        hasOutput = true;
        observer.producedOutput();
      },
    };
  }

  /** A prompt runs for its sender, even one who has left. Automatic work needs someone there. */
  private clientFor(work: Work): Client | undefined {
    const { state, audience, inputs, mailroom, goals } = this.dependencies;
    const { entryIds } = state.main.inbox;

    if (work === 'prompt') return entryIds.map((id) => inputs.senderOf(id)).find(Boolean);

    const originator = work === 'goal' ? goals.pursuer : mailroom.originatorOf(entryIds[0] ?? '');

    return audience.seatFor(originator ?? this.latestClientId)?.client;
  }
}

import type { AgentRun, Caller, Client } from '../agent/agent-run.js';
import type { Goals } from '../agent/goals.js';
import { type Journal, sessionEnded } from '../agent/journal.js';
import type { Continuation } from '../agent/loose-ends.js';
import { OutputDemand } from '../agent/output.js';
import type { SessionState } from '../agent/session-state.js';
import type { Subscriptions } from '../agent/subscriptions.js';
import type { TurnLoop } from '../agent/turn-loop.js';
import type { InboxEntry } from '../base/events/messages.js';
import type { Outcome } from '../base/events/values.js';
import type { Failure } from '../base/failure.js';
import type { Limits } from '../base/limits.js';
import { budgetIdsOf } from '../model/budgets.js';
import type { Tool } from '../tools/tool.js';
import type { TurnObserver, TurnStarter, Work } from './inbox-resume.js';
import type { Submissions } from './submissions.js';
import type { Turn, TurnPlan, Turns } from './turns.js';

interface ModelTurnsDependencies {
  readonly state: SessionState;
  readonly journal: Journal;
  readonly subscriptions: Subscriptions;
  readonly submissions: Submissions;
  readonly turns: Turns;
  readonly loop: TurnLoop;
  readonly goals: Goals;
  readonly limits: Limits;
  /** The tools that only the session's own agent has. */
  readonly leadTools: (caller: Caller) => readonly Tool[];
  /** Editors drop what comes before a session is known, so these wait for the first turn. */
  readonly warnings: readonly string[];
}

/** Finds the work that waits for the model, and runs it as a turn for the right client. */
export class ModelTurns implements TurnStarter {
  private warnings: readonly string[];
  /** The client that the latest turn ran for. A retry runs for it again. */
  private latestClientId: string | undefined;

  constructor(private readonly dependencies: ModelTurnsDependencies) {
    this.warnings = dependencies.warnings;
  }

  findWork(retry: boolean): Work | undefined {
    const { turns, goals } = this.dependencies;

    if (turns.isBusy) return undefined;
    if (turns.phase === 'suspended') return this.clientFor('continuation') && 'continuation';
    if (this.clientFor('prompt')) return 'prompt';
    if (retry || this.affordableEntries().length > 0) return this.clientFor('inbox') && 'inbox';

    return goals.pursuer ? this.clientFor('goal') && 'goal' : undefined;
  }

  start(work: Work, observer: TurnObserver): (failure: Failure) => void {
    const { turns, goals } = this.dependencies;
    const client = this.clientFor(work);
    if (!client) throw sessionEnded();

    this.latestClientId = client.clientId;

    const turn = turns.start({
      budgets: this.budgetsFor(work),
      concluded: (failure) => {
        observer.concluded(failure);
        // It holds the inbox, so a live goal would otherwise wait for ever.
        if (failure) goals.fail(failure);
      },
      work: (started) =>
        this.work(work, this.runOf(started, client, work, observer), started.continuation),
    });

    return (failure) => turn.abort(failure);
  }

  private async work(work: Work, run: AgentRun, continuation?: Continuation): Promise<Outcome> {
    const { journal, loop, goals } = this.dependencies;

    for (const title of this.warnings) {
      journal.emit({ type: 'notice', notice: { severity: 'warning', title } });
    }

    this.warnings = [];

    if (work === 'goal') return { stopReason: await goals.advance(run) };

    const { stopReason, output } = await loop.run(run, continuation);

    return { stopReason, ...(output !== undefined && { output }) };
  }

  /** The report of work whose budget is spent starts no turn, and waits for the next. */
  private affordableEntries(): InboxEntry[] {
    const { main, budgets } = this.dependencies.state;

    return main.inbox.entries.filter((entry) => budgets.canAfford(entry));
  }

  private budgetsFor(work: Work): TurnPlan['budgets'] {
    const { state, goals } = this.dependencies;
    if (work === 'goal') return { budgetIds: goals.budgetIds };
    if (work !== 'inbox') return undefined;

    // A retry has taken its entries already.
    const entries = this.affordableEntries();
    const budgetIds = entries.length > 0 ? budgetIdsOf(entries) : state.budgets.idsOf(undefined);

    return budgetIds && { budgetIds, isAutomatic: true };
  }

  private runOf(turn: Turn, client: Client, work: Work, observer: TurnObserver): AgentRun {
    const { state, journal, submissions, limits, leadTools } = this.dependencies;
    const { signal, leftovers } = turn;
    const caller = { agent: state.main, client, recorder: journal, signal, leftovers };
    let hasOutput = false;
    let stored: OutputDemand | undefined;

    // A prompt that an earlier process stored is no submission of this one.
    const storedDemand = (): OutputDemand | undefined =>
      state.outputSchema ? (stored ??= new OutputDemand(state.outputSchema, limits)) : undefined;

    return {
      ...caller,
      ownTools: leadTools(caller),
      taking: (entryIds) => turn.take(entryIds),
      demand: () => submissions.demandOfTurn ?? storedDemand(),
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
    const { state, subscriptions, submissions, goals } = this.dependencies;

    if (work === 'prompt') return submissions.waitingSender;

    const originator = work === 'goal' ? goals.pursuer : state.main.inbox.entries[0]?.clientId;

    return subscriptions.readyFor(originator ?? this.latestClientId)?.client;
  }
}

import type { IdPort } from '../../ports/ids.js';
import { cancelled, Deferred, onAbort } from '../base/async.js';
import type { SessionEvent } from '../base/events/session-event.js';
import type { Goal, StopReason } from '../base/events/values.js';
import { Failure, isCancel, wasRefused } from '../base/failure.js';
import type { Limits } from '../base/limits.js';
import type { AgentRun, Caller } from './agent-run.js';
import { textOf } from './call-result.js';
import type { Journal } from './journal.js';
import type { PlannedCall } from './planned-call.js';
import type { SessionState } from './session-state.js';
import type { Subagents } from './subagents/subagents.js';
import { describeEnd } from './subagents/wording.js';
import { titleFrom } from './title.js';
import type { ToolRunner } from './tool-runner.js';
import type { TurnLoop } from './turn-loop.js';

type Verdict = 'achieved' | 'incomplete' | 'blocked';

interface Verification {
  readonly objective: string;
  /** What the working agent last said. */
  readonly claim: string;
  readonly callId: string;
  readonly shouldStop: () => boolean;
}

function taskFor({ objective, claim }: Verification): string {
  return `Verify, without changing anything, whether this goal has been reached. Look at the files and run the checks yourself; do not trust the claim.

Goal: ${objective}

The working agent claims: ${claim || '(nothing)'}

Say what you found and what is missing. End with exactly one of these lines:
VERDICT: achieved
VERDICT: incomplete
VERDICT: blocked
"blocked" means that only the user can remove what stands in the way.`;
}

/** Only a verdict that stands alone at the very end counts, so a quoted one confirms nothing. */
export function verdictIn(report: string): Verdict {
  const lastLines = report.trimEnd().slice(-200).split('\n').slice(-2);
  const verdicts = lastLines.map((line) =>
    /^\W*verdict\W+(\w+)\W*$/i.exec(line)?.[1]?.toLowerCase(),
  );
  const verdict = verdicts.length > 1 && verdicts[0] ? undefined : verdicts.at(-1);

  return verdict === 'achieved' || verdict === 'blocked' ? verdict : 'incomplete';
}

/** The check of a goal by a fresh subagent, as a call with a card of its own. */
function verificationCall(
  verification: Verification,
  subagents: Subagents,
  caller: Caller,
): PlannedCall {
  const { callId, shouldStop } = verification;

  return {
    card: { callId, name: 'verify_goal', kind: 'think', title: 'Verify the goal', locations: [] },
    arguments: '',
    parallel: false,

    action: () => ({
      accesses: [],
      async run() {
        const assignment = { task: taskFor(verification), name: 'verifier', callId, shouldStop };
        const end = await subagents.runInForeground(assignment, caller);
        const failed = 'failure' in end.outcome || isCancel(end.outcome) || wasRefused(end.outcome);
        const text = failed ? describeEnd(end) : end.text;

        return { content: text, failed, display: [{ type: 'markdown', text }] };
      },
    }),
  };
}

interface GoalsDependencies {
  readonly state: SessionState;
  readonly journal: Journal;
  readonly loop: TurnLoop;
  readonly toolRunner: ToolRunner;
  readonly subagents: Subagents;
  readonly ids: IdPort;
  readonly limits: Limits;
}

const OBSTACLES = {
  refusal: 'The model refused to go on.',
  max_turn_requests: 'The turn was stopped for repeating itself or making too many requests.',
};

/** The `/goal` prompt that stays open while its goal is worked on. */
interface Pursuit {
  readonly clientId: string;
  /** The prompt's own, which hold beside the goal's. */
  readonly budgetIds?: string[];
  readonly done: Deferred;
  /** How many turns running have called no tool, or ended with the same words as before. */
  idleTurns: number;
  lastClaim?: string;
  isOver: boolean;
}

/** Works towards a session's goal, a turn at a time, until a fresh subagent confirms it. */
export class Goals {
  private pursuit: Pursuit | undefined;

  constructor(private readonly dependencies: GoalsDependencies) {}

  /** The client that a live goal works for. Undefined if no goal is live. */
  get pursuer(): string | undefined {
    const isLive = this.dependencies.state.goal?.status === 'active' && !this.pursuit?.isOver;

    return isLive ? this.pursuit?.clientId : undefined;
  }

  get budgetIds(): string[] | undefined {
    return this.pursuit?.budgetIds;
  }

  /** Makes the goal live, and resolves when it no longer is. An abort or a failure pauses it. */
  async pursue(
    goal: Goal,
    {
      clientId,
      budgetIds,
      signal,
    }: Pick<Pursuit, 'clientId' | 'budgetIds'> & { signal: AbortSignal },
  ): Promise<void> {
    if (this.pursuit) {
      throw new Failure(
        'session_busy',
        'A goal is being worked on. Use /goal pause or /goal clear first.',
      );
    }

    const pursuit = { clientId, budgetIds, done: new Deferred(), idleTurns: 0, isOver: false };
    this.pursuit = pursuit;

    const unlisten = onAbort(signal, () => this.fail(cancelled()));

    try {
      await this.change(() => ({ ...goal, status: 'active' }));
      await this.titleSession();
      await pursuit.done.promise;
    } finally {
      unlisten();
      if (this.pursuit === pursuit) await this.pause();
    }
  }

  pause(): Promise<void> {
    return this.leave('paused');
  }

  async clear(): Promise<void> {
    await this.pause();
    await this.change(() => null);
  }

  /** A failed turn is not tried again for a goal: its prompt fails, and the goal pauses. */
  fail(failure: Failure): void {
    if (!this.pursuit) return;

    this.pursuit.isOver = true;
    this.pursuit.done.reject(failure);
  }

  cancel(): void {
    this.fail(cancelled());
  }

  /** One turn: work, then verification. */
  async advance(run: AgentRun): Promise<StopReason> {
    const { state, journal, loop, limits } = this.dependencies;
    const { pursuit } = this;
    const shouldStop = (): boolean =>
      this.pursuit !== pursuit || !this.pursuer || isSpent(state.goal);

    if (shouldStop()) return this.finishIfSpent();

    await journal.record([instructionFor(state.goal?.objective ?? '')]);

    const { watermark } = state.history;
    const { stopReason, text } = await loop.run({ ...run, shouldStop });
    const calledTools = state.history.recent.some(
      ({ type, seq }) => type === 'tool_called' && seq > watermark,
    );
    const idleTurns = pursuit ? countIdleTurns(pursuit, text, calledTools) : 0;

    run.sealed?.();

    if (stopReason === 'refusal' || stopReason === 'max_turn_requests') {
      // A goal that was set meanwhile has had no turn yet.
      if (this.pursuit === pursuit) await this.leave('blocked', OBSTACLES[stopReason]);

      return stopReason;
    }

    if (!shouldStop()) await this.verify(run, text, shouldStop);

    if (!shouldStop() && idleTurns >= limits.goalIdleTurns) {
      await this.leave('blocked', `The agent made no headway in ${idleTurns} turns running.`);
    }

    return this.finishIfSpent();
  }

  /** A session that begins with a goal has no prompt to take its title from. */
  private titleSession(): Promise<void> {
    const { state, journal, limits } = this.dependencies;

    return journal.decide(() => {
      if (state.title !== undefined || !state.goal) return [];

      const title = titleFrom([{ type: 'text', text: state.goal.objective }], limits);

      return [{ type: 'title_changed', title }];
    });
  }

  private async verify(run: AgentRun, claim: string, shouldStop: () => boolean): Promise<void> {
    const { state, journal, toolRunner, subagents, ids } = this.dependencies;
    const { pursuit } = this;
    const verification = {
      objective: state.goal?.objective ?? '',
      claim,
      callId: ids.next('call'),
      shouldStop,
    };
    const call = verificationCall(verification, subagents, run);

    const [result] = await toolRunner.run([call], run, { by: 'berth' });
    const report = textOf(result?.content ?? []);

    run.signal.throwIfAborted();
    if (this.pursuit !== pursuit) return;

    if (result?.status !== 'completed') {
      if (shouldStop()) return;

      throw new Failure('goal_unverified', report);
    }

    const verdict = verdictIn(report);

    await journal.record([
      { type: 'context_note', text: `A fresh check of the goal found:\n\n${report}` },
    ]);
    if (verdict !== 'incomplete') await this.leave(verdict, report);
  }

  private async finishIfSpent(): Promise<StopReason> {
    if (isSpent(this.dependencies.state.goal)) await this.leave('spent');

    return 'end_turn';
  }

  /** Takes an active goal to another status, and ends its pursuit even if that cannot be stored. */
  private async leave(status: Goal['status'], verdict?: string): Promise<void> {
    const { pursuit } = this;
    this.pursuit = undefined;

    try {
      await this.change((goal) =>
        goal?.status === 'active' ? { ...goal, status, verdict } : undefined,
      );
      pursuit?.done.resolve();
    } catch (error) {
      pursuit?.done.reject(error);
      throw error;
    }
  }

  /** `next` returns the new goal, null to clear it, or undefined to change nothing. */
  private change(next: (goal: Goal | undefined) => Goal | null | undefined): Promise<void> {
    const { state, journal } = this.dependencies;

    return journal.decide(
      () => {
        const goal = next(state.goal);

        return goal === undefined ? [] : [{ type: 'goal_changed', goal }];
      },
      { sync: true },
    );
  }
}

/** Notices a goal that goes round in circles, which a large budget would let run for hours. */
function countIdleTurns(pursuit: Pursuit, claim: string, calledTools: boolean): number {
  pursuit.idleTurns = calledTools && claim !== pursuit.lastClaim ? 0 : pursuit.idleTurns + 1;
  pursuit.lastClaim = claim;

  return pursuit.idleTurns;
}

function isSpent(goal: Goal | undefined): boolean {
  return goal !== undefined && goal.usedTokens >= goal.budgetTokens;
}

function instructionFor(objective: string): SessionEvent {
  return {
    type: 'context_note',
    text: `The user set this goal and has stepped away: ${objective}\n\nWork on it until it is reached, then say what you did; a separate agent will verify it. If only the user can remove an obstacle, say so and stop.`,
  };
}

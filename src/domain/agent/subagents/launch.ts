import { cancelled } from '../../base/async.js';
import { labelled } from '../../base/events/recorder.js';
import type { SessionEvent } from '../../base/events/session-event.js';
import type { AgentKind } from '../../base/events/values.js';
import { CANCELLED, isFailure, outcomeOf } from '../../base/failure.js';
import { namesTool, restrictsTool } from '../../permissions/rule.js';
import type { AgentRun, Caller, Client } from '../agent-run.js';
import type { Inboxes } from '../inboxes.js';
import type { Journal } from '../journal.js';
import type { PendingCalls } from '../loose-ends.js';
import type { SessionState } from '../session-state.js';
import type { TurnLoop } from '../turn-loop.js';
import type { AgentKinds } from './agent-kinds.js';
import { describeEnd, roleOf, type SubagentEnd } from './wording.js';

export interface LaunchDependencies {
  readonly state: SessionState;
  readonly journal: Journal;
  readonly inboxes: Inboxes;
  readonly loop: TurnLoop;
  readonly kinds: AgentKinds;
}

export interface LaunchPlan {
  readonly agentId: string;
  readonly name: string;
  readonly task: string;
  /** The card that stands for the subagent. */
  readonly callId: string;
  readonly background: boolean;
  readonly client: Client;
  /** Those of the work that starts it. */
  readonly budgetIds?: string[];
  /** Of a new subagent. One that starts again has it in its state. */
  readonly kind?: AgentKind;
  /** Asked before each of its model requests. */
  readonly shouldStop?: () => boolean;
  /** The calls that stood at a question when the process died. */
  readonly pending?: PendingCalls;
}

/** What a launch gets from the other subagents of its session. */
export interface Surroundings extends Pick<Caller, 'leftovers' | 'whileHeld'> {
  readonly toolsFor: (caller: Caller) => AgentRun['ownTools'];
}

function hasTool({ tools = ['*'], withoutTools = [] }: AgentKind, toolName: string): boolean {
  const isGiven =
    toolName === 'send_message' || tools.some((tool) => namesTool({ tool }, toolName));

  return isGiven && !withoutTools.some((tool) => restrictsTool({ tool }, toolName));
}

/** One stretch of a subagent's work, from its stored start to its stored end. */
export class Launch {
  readonly controller = new AbortController();

  constructor(
    readonly plan: LaunchPlan,
    private readonly dependencies: LaunchDependencies,
  ) {}

  get startEvent(): SessionEvent {
    const { agentId, name, task, callId, background, kind, budgetIds } = this.plan;

    return { type: 'subagent_started', agentId, name, task, callId, background, kind, budgetIds };
  }

  stop(): void {
    this.controller.abort(cancelled());
  }

  /** Never rejects. `started` is the write of the start, if that is still under way. */
  async run(surroundings: Surroundings, started?: Promise<void>): Promise<SubagentEnd> {
    const { agentId, name } = this.plan;
    let end: SubagentEnd;

    try {
      await started;
      end = await this.work(surroundings);
    } catch (error) {
      const outcome = this.controller.signal.aborted ? CANCELLED : outcomeOf(error);

      end = { name, outcome, text: '' };
    }

    await this.storeEnd(end).catch((error: unknown) =>
      this.dependencies.journal.emit({
        type: 'subagent_ended',
        agentId,
        outcome: outcomeOf(error),
      }),
    );

    return end;
  }

  private async work({ toolsFor, ...shared }: Surroundings): Promise<SubagentEnd> {
    const { state, journal, loop, kinds } = this.dependencies;
    const { agentId, name, client, shouldStop, pending } = this.plan;

    const caller = {
      ...shared,
      agent: state.agent(agentId),
      client,
      signal: this.controller.signal,
      recorder: labelled(journal, { agentId }),
    };

    const { kind } = caller.agent;
    const model = kinds.modelOf(kind, client.model);

    const run: AgentRun = {
      ...caller,
      ownTools: toolsFor(caller),
      shouldStop,
      role: roleOf(name, kind),
      mayUse: kind && ((toolName) => hasTool(kind, toolName)),
    };

    const { stopReason, text } = await loop
      .run({ ...run, model }, pending)
      .catch((error: unknown) => {
        if (model === undefined || !isFailure(error, 'model_rejected')) throw error;

        kinds.giveUp(model, error);

        return loop.run(run);
      });

    // Had it ended well, what it left unread would start it again.
    const isCalledOff = shouldStop?.() && !caller.agent.inbox.isEmpty;

    return { name, outcome: isCalledOff ? CANCELLED : { stopReason }, text };
  }

  /** The end and the report are one write, so a crash can neither lose nor double the report. */
  private storeEnd(end: SubagentEnd): Promise<void> {
    const { state, journal, inboxes } = this.dependencies;
    const { agentId, name, client, background } = this.plan;
    const ended: SessionEvent = { type: 'subagent_ended', agentId, outcome: end.outcome };
    const text = describeEnd(end);

    if (!background) return journal.record([ended]);

    // Whoever stopped it does not want a turn to start over that.
    if (this.controller.signal.aborted) {
      return journal.record([ended, { type: 'context_note', text }]);
    }

    const budgetIds = state.budgets.idsOf(agentId);

    return inboxes.report(
      { source: 'background', from: name, clientId: client.clientId, budgetIds, text },
      { to: state.main, along: [ended] },
    );
  }
}

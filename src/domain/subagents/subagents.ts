import type { IdPort } from '../../ports/ids.js';
import { cancelled, onAbort } from '../async/abort.js';
import { WorkInProgress } from '../async/work-in-progress.js';
import type { SessionEvent } from '../events/session-event.js';
import type { Outcome } from '../events/values.js';
import { Failure } from '../failure.js';
import type { Limits } from '../limits/index.js';
import type { Journal } from '../session/journal.js';
import type { Mailroom } from '../session/mailroom.js';
import { CANCELLED, outcomeOf } from '../session/open-inputs.js';
import type { Participant } from '../session/participant.js';
import type { AgentState, SessionState } from '../session/session-state.js';
import { sendMessageTool } from '../tools/send-message.js';
import type { Caller } from '../turn/agent-run.js';
import type { TurnLoop } from '../turn/turn-loop.js';
import { describeEnd, roleOf, type SubagentEnd } from './wording.js';

export interface SubagentsDependencies {
  readonly state: SessionState;
  readonly journal: Journal;
  readonly mailroom: Mailroom;
  readonly loop: TurnLoop;
  readonly ids: IdPort;
  readonly limits: Limits;
}

export interface Assignment {
  readonly task: string;
  readonly name?: string;
  /** The card that stands for the subagent. */
  readonly callId: string;
  /** Asked before each of its model requests. */
  readonly shouldStop?: () => boolean;
}

export interface RunningSubagent {
  readonly agent: AgentState;
  readonly task: string;
}

interface Launch extends RunningSubagent, Pick<Assignment, 'callId' | 'shouldStop'> {
  readonly participant: Participant;
  readonly background: boolean;
  readonly controller: AbortController;
}

/** A session's subagents: the same turn loop, each with a context and an inbox of its own. */
export class Subagents {
  readonly work = new WorkInProgress();
  private readonly launches = new Map<AgentState, Launch>();
  private isClosing = false;

  constructor(private readonly dependencies: SubagentsDependencies) {}

  get running(): RunningSubagent[] {
    return [...this.launches.values()];
  }

  /** Runs a subagent to its end. Aborting the caller stops it. */
  async runInForeground(assignment: Assignment, caller: Caller): Promise<SubagentEnd> {
    const launch = await this.create(assignment, caller, false);
    const unlisten = onAbort(caller.signal, () => launch.controller.abort(cancelled()));

    return this.begin(launch).finally(unlisten);
  }

  /** Resolves to the subagent's name. Its report arrives in the parent's inbox. */
  async runInBackground(assignment: Assignment, caller: Caller): Promise<string> {
    const launch = await this.create(assignment, caller, true);

    void this.begin(launch);

    return launch.agent.name;
  }

  /** Puts a message into an agent's inbox, starting a subagent again if it has finished. */
  async send(to: string, text: string, { agent: sender, participant }: Caller): Promise<void> {
    const { state, mailroom } = this.dependencies;
    const recipients = this.agents().filter((agent) => agent !== sender);
    const recipient = recipients.find((agent) => agent.name === to);

    if (!recipient) {
      const names = recipients.map((agent) => `"${agent.name}"`).join(', ') || 'nobody';

      throw new Failure(
        'invalid_input',
        `There is no agent "${to}" to write to. You can reach: ${names}.`,
      );
    }

    if (recipient !== state.main && !this.launches.has(recipient)) this.requireRoom();

    const entry = mailroom.entryFor({ source: 'agent', from: sender.name, text });

    await mailroom.post(entry, { to: recipient, clientId: participant.clientId });
    if (recipient !== state.main) this.wake(recipient, participant, text);
  }

  /** Returns whether it was running. */
  stop(idOrName: string): boolean {
    const launch = [...this.launches.values()].find(
      ({ agent }) => agent.id === idOrName || agent.name === idOrName,
    );

    launch?.controller.abort(cancelled());

    return launch !== undefined;
  }

  stopAll(): void {
    this.isClosing = true;
    for (const { controller } of this.launches.values()) controller.abort(cancelled());
  }

  private agents(): AgentState[] {
    const { state } = this.dependencies;

    return [state.main, ...state.subagents.values()];
  }

  private requireRoom(): void {
    const limit = this.dependencies.limits.subagents;
    if (this.launches.size < limit) return;

    throw new Failure(
      'capacity',
      `${limit} subagents are running, which is the limit. Wait for one to finish.`,
    );
  }

  private uniqueName(wanted: string): string {
    const taken = new Set(this.agents().map((agent) => agent.name));
    let name = wanted;

    for (let number = 2; taken.has(name); number += 1) name = `${wanted}-${number}`;

    return name;
  }

  private async create(
    assignment: Assignment,
    caller: Caller,
    background: boolean,
  ): Promise<Launch> {
    const { state, mailroom, ids } = this.dependencies;
    const { task, callId, shouldStop } = assignment;

    caller.signal.throwIfAborted();
    this.requireRoom();

    const name = this.uniqueName(assignment.name ?? 'subagent');
    const agent = Object.assign(state.agent(ids.next('agent')), { name });
    const launch = this.register({
      agent,
      task,
      callId,
      participant: caller.participant,
      background,
      shouldStop,
    });

    try {
      const entry = mailroom.entryFor({ source: 'agent', from: caller.agent.name, text: task });

      await mailroom.post(entry, { to: agent, along: [startOf(launch)] });
    } catch (error) {
      this.launches.delete(agent);
      state.subagents.delete(agent.id ?? '');
      throw error;
    }

    return launch;
  }

  private wake(agent: AgentState, participant: Participant, task: string): void {
    const { state, journal, ids, limits } = this.dependencies;
    const mayStart = !this.isClosing && !state.isHeld && this.launches.size < limits.subagents;
    if (!mayStart || agent.inbox.isEmpty || this.launches.has(agent)) return;

    // The card of its earlier work has ended, so this stretch needs one of its own.
    const callId = ids.next('call');
    const launch = this.register({ agent, task, callId, participant, background: true });

    void this.begin(launch, journal.record([startOf(launch)]));
  }

  private register(plan: Omit<Launch, 'controller'>): Launch {
    const launch = { ...plan, controller: new AbortController() };

    this.launches.set(plan.agent, launch);

    return launch;
  }

  private begin(launch: Launch, started?: Promise<void>): Promise<SubagentEnd> {
    const ending = this.runLoop(launch, started).then((end) => this.finish(launch, end));

    this.work.add(ending);

    return ending;
  }

  private async runLoop(launch: Launch, started?: Promise<void>): Promise<SubagentEnd> {
    const { journal, loop } = this.dependencies;
    const { agent, participant, shouldStop } = launch;
    const { signal } = launch.controller;
    const caller = {
      agent,
      participant,
      signal,
      recorder: journal.recorderFor(agent.id),
      leftovers: this.work,
    };

    try {
      await started;

      const ownTools = [sendMessageTool((to, text) => this.send(to, text, caller))];
      const { stopReason, text } = await loop.run({
        ...caller,
        ownTools,
        shouldStop,
        role: roleOf(agent.name),
      });

      return { name: agent.name, outcome: { stopReason }, text };
    } catch (error) {
      return { name: agent.name, outcome: signal.aborted ? CANCELLED : outcomeOf(error), text: '' };
    }
  }

  /** The end and the report are one write, so a crash can neither lose nor double the report. */
  private async finish(launch: Launch, end: SubagentEnd): Promise<SubagentEnd> {
    const { state, journal, mailroom } = this.dependencies;
    const { agent, participant, background } = launch;
    const ended: SessionEvent = { type: 'subagent_ended', agentId: agent.id, outcome: end.outcome };
    const text = describeEnd(end);

    try {
      if (!background) {
        await journal.record([ended]);
      } else if (launch.controller.signal.aborted) {
        await journal.record([ended, { type: 'context_note', text }]);
      } else {
        const delivery = { to: state.main, clientId: participant.clientId, along: [ended] };

        await mailroom.report({ source: 'background', from: agent.name, text }, delivery);
      }
    } catch (error) {
      journal.emit({ ...ended, outcome: outcomeOf(error) });
    }

    this.launches.delete(agent);
    if (endedWell(end.outcome)) this.wake(agent, participant, launch.task);

    return end;
  }
}

function endedWell(outcome: Outcome): boolean {
  return 'stopReason' in outcome && outcome.stopReason === 'end_turn';
}

function startOf({ agent, task, callId, background }: Launch): SessionEvent {
  const { id, name } = agent;

  return { type: 'subagent_started', agentId: id, name, task, callId, background };
}

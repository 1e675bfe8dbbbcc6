import type { IdPort } from '../../../ports/ids.js';
import { abortable, Deferred, onAbort, WorkInProgress } from '../../base/async.js';
import { endedWell, Failure } from '../../base/failure.js';
import type { Limits } from '../../base/limits.js';
import { budgetIdsOf } from '../../model/budgets.js';
import type { Caller, Client } from '../agent-run.js';
import type { SessionState } from '../session-state.js';
import type { Subscriptions } from '../subscriptions.js';
import { Launch, type LaunchDependencies, type LaunchPlan, type Surroundings } from './launch.js';
import { sendMessageTool } from './send-message.js';
import type { SubagentEnd } from './wording.js';

interface SubagentsDependencies extends LaunchDependencies {
  readonly subscriptions: Subscriptions;
  readonly ids: IdPort;
  readonly limits: Limits;
}

interface Assignment extends Pick<LaunchPlan, 'task' | 'callId' | 'shouldStop'> {
  readonly name?: string;
  /** The name of its kind. Absent for one that Berth itself starts. */
  readonly agent?: string;
}

type Waking = Recipient & Pick<LaunchPlan, 'client'>;

interface Underway {
  readonly launch: Launch;
  readonly ending: Promise<SubagentEnd>;
}

type Recipient = Pick<LaunchPlan, 'agentId' | 'name' | 'task'>;

/** The subagents that a message had yet to start again when their session was last open. */
function unwokenRecipients({ subagents }: SessionState): Recipient[] {
  return [...subagents].flatMap(([agentId, agent]) => {
    const task = agent.isRunning || agent.inbox.isEmpty ? undefined : agent.summons;

    return task === undefined ? [] : [{ agentId, name: agent.name, task }];
  });
}

/** A session's subagents: the same turn loop, each with a context and an inbox of its own. */
export class Subagents {
  readonly work = new WorkInProgress();

  /** By the subagent's id. */
  private readonly launches = new Map<string, Launch>();
  private readonly endings = new Map<Launch, Promise<SubagentEnd>>();
  /** Those that went on after a crash, by the call that will come back for their report. */
  private readonly unclaimed = new Map<string, Underway>();
  /** Those that a message would have started again, but for a stop or the limit. */
  private readonly due = new Map<string, Waking>();
  /** What those who wait out a stop are waiting for. */
  private change: Deferred | undefined;
  private hasTurnEnded = false;
  private mayCarryOn = true;
  private isClosing = false;

  constructor(private readonly dependencies: SubagentsDependencies) {
    dependencies.journal.listen(({ type }) => {
      this.reviewHold();
      if (type === 'turn_started') this.startDue();
      if (type === 'turn_ended') this.dropUnclaimed();
    });
  }

  get running(): LaunchPlan[] {
    return [...this.launches.values()].map(({ plan }) => plan);
  }

  /** Runs a subagent to its end. Aborting the caller stops it. */
  async runInForeground(assignment: Assignment, caller: Caller): Promise<SubagentEnd> {
    const { launch, ending } =
      this.unclaimed.get(assignment.callId) ?? (await this.create(assignment, caller, false));

    this.unclaimed.delete(assignment.callId);

    return ending.finally(onAbort(caller.signal, () => launch.stop()));
  }

  /** Resolves to the subagent's name. Its report arrives in the parent's inbox. */
  async runInBackground(assignment: Assignment, caller: Caller): Promise<string> {
    const { launch } = await this.create(assignment, caller, true);

    return launch.plan.name;
  }

  /** A client is ready. The first sets going those that were left at a question or a message. */
  carryOn(client: Client): void {
    const { state } = this.dependencies;
    const { mayCarryOn } = this;

    // A shared session can be joined while it closes.
    this.isClosing = false;
    this.mayCarryOn = false;
    if (!mayCarryOn) return;

    for (const waiting of state.looseEnds.waitingSubagents()) {
      if (this.launches.has(waiting.agentId)) continue;

      const underway = this.begin(this.register({ ...waiting, client }));

      if (!waiting.background) this.unclaimed.set(waiting.callId, underway);
    }

    // A stop may have ended their turn before any client was ready.
    if (this.hasTurnEnded || state.isHeld) this.dropUnclaimed();

    for (const recipient of unwokenRecipients(state)) this.wake({ ...recipient, client });
  }

  /** Puts a message into an agent's inbox, starting a subagent again if it has finished. */
  async send(to: string, text: string, { agent: sender, client }: Caller): Promise<void> {
    const { state, inboxes } = this.dependencies;
    const { tools, withoutTools = [] } = sender.kind ?? {};

    // One with fewer tools must not have another do what it cannot.
    const isLimited = tools !== undefined || withoutTools.length > 0;
    const recipients = isLimited ? [state.main] : state.agents.filter((agent) => agent !== sender);
    const recipient = recipients.find((agent) => agent.name === to);

    if (!recipient) {
      const names = recipients.map((agent) => `"${agent.name}"`).join(', ') || 'nobody';

      throw new Failure(
        'invalid_input',
        `There is no agent "${to}" to write to. You can reach: ${names}.`,
      );
    }

    const { id } = recipient;
    if (id !== undefined && !this.launches.has(id)) this.requireRoom();

    const entry = inboxes.entryFor({
      source: 'agent',
      from: sender.name,
      clientId: client.clientId,
      budgetIds: state.budgets.idsOf(sender.id),
      text,
    });

    await inboxes.post(entry, { to: recipient });
    if (id !== undefined) this.wake({ agentId: id, name: to, task: text, client });
  }

  stop(agentId: string): void {
    this.launches.get(agentId)?.stop();
  }

  stopAll(spared?: ReadonlySet<string | undefined>): void {
    this.isClosing = true;
    this.mayCarryOn = false;
    this.due.clear();

    for (const [agentId, launch] of this.launches) {
      if (!spared?.has(agentId)) launch.stop();
    }
  }

  /** Stops them all, in a session that goes on. Resolves when they have cleaned up. */
  async callOff(): Promise<void> {
    this.due.clear();
    for (const launch of this.launches.values()) launch.stop();

    await this.work.ended();
  }

  /** Resolves when those that have been told to stop have stored their end. */
  async stopped(): Promise<void> {
    const stopping = [...this.endings].filter(([{ controller }]) => controller.signal.aborted);

    await Promise.all(stopping.map(([, ending]) => ending));
  }

  /** Makes those who wait out a stop look again. */
  reviewHold(): void {
    this.change?.resolve();
    this.change = undefined;
  }

  /**
   * Background subagents wait from a stop until the user speaks. They are not ended, because some
   * editors send a stop before every prompt that interrupts a turn, unless nobody is left to speak.
   */
  private async waitOutHold(launch: Launch): Promise<void> {
    const { state, subscriptions } = this.dependencies;
    const { signal } = launch.controller;

    while (state.isHeld && !signal.aborted) {
      if (subscriptions.isEmpty) launch.stop();

      this.change ??= new Deferred();
      await abortable(this.change.promise, signal).catch(() => undefined);
    }
  }

  /** Their turn is over, so nobody will come for them. */
  private dropUnclaimed(): void {
    this.hasTurnEnded = true;
    this.unclaimed.forEach(({ launch }) => launch.stop());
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
    const taken = new Set(
      [...this.dependencies.state.agents, ...this.running].map(({ name }) => name),
    );
    let name = wanted;

    for (let number = 2; taken.has(name); number += 1) name = `${wanted}-${number}`;

    return name;
  }

  private async create(
    { agent, ...assignment }: Assignment,
    { agent: parent, client, signal }: Caller,
    background: boolean,
  ): Promise<Underway> {
    const { state, journal, inboxes, ids, kinds } = this.dependencies;
    const kind = agent === undefined ? undefined : await abortable(kinds.named(agent), signal);

    signal.throwIfAborted();
    this.requireRoom();

    const agentId = ids.next('agent');
    const name = this.uniqueName(assignment.name ?? kind?.name ?? 'subagent');
    const budgetIds = state.budgets.idsOf(parent.id);
    const launch = this.register({
      ...assignment,
      agentId,
      name,
      kind,
      client,
      background,
      budgetIds,
    });
    const entry = inboxes.entryFor({ source: 'agent', from: parent.name, text: assignment.task });

    try {
      await journal.record([launch.startEvent, { type: 'input_queued', agentId, entry }], {
        sync: true,
      });
    } catch (error) {
      this.launches.delete(agentId);
      throw error;
    }

    return this.begin(launch);
  }

  private wake(recipient: Waking): void {
    if (this.isClosing || this.launches.has(recipient.agentId)) return;

    this.due.set(recipient.agentId, recipient);
    this.startDue();
  }

  private startDue(): void {
    const { state, journal, ids, limits } = this.dependencies;

    for (const { agentId, name, task, client } of this.due.values()) {
      if (state.isHeld || this.launches.size >= limits.subagents) return;

      this.due.delete(agentId);

      const { entries } = state.agent(agentId).inbox;
      if (entries.length === 0) continue;

      // The card of its earlier work has ended, so this stretch needs one of its own.
      const callId = ids.next('call');
      const plan = { agentId, name, task, client, callId, background: true };
      const launch = this.register({ ...plan, budgetIds: budgetIdsOf(entries) });

      this.begin(launch, journal.record([launch.startEvent]));
    }
  }

  private register(plan: LaunchPlan): Launch {
    const launch = new Launch(plan, this.dependencies);

    this.launches.set(plan.agentId, launch);

    return launch;
  }

  private begin(launch: Launch, started?: Promise<void>): Underway {
    const surroundings: Surroundings = {
      leftovers: this.work,
      whileHeld: launch.plan.background ? () => this.waitOutHold(launch) : undefined,
      toolsFor: (caller) => [sendMessageTool((to, text) => this.send(to, text, caller))],
    };

    const ending = launch.run(surroundings, started).then((end) => {
      this.launches.delete(launch.plan.agentId);
      this.endings.delete(launch);
      // A message may have come just too late for it.
      if (endedWell(end.outcome)) this.wake(launch.plan);
      this.startDue();

      return end;
    });

    this.endings.set(launch, ending);
    this.work.add(ending);

    return { launch, ending };
  }
}

import type { Rewind } from '../base/events/saved-state.js';
import type {
  EventOf,
  SavedState,
  SessionEvent,
  StoredEvent,
} from '../base/events/session-event.js';
import type { CustomPrompt, Goal, PlanEntry, Settings } from '../base/events/values.js';
import { Budgets } from '../model/budgets.js';
import { NOTHING_SPENT, spendingAfter } from '../model/spending.js';
import { totalTokens } from '../model/usage.js';
import { AwaitedCommands } from '../tools/terminal/lost-commands.js';
import { hasAutoHint } from '../permissions/auto-hint.js';
import { AgentState } from './agent-state.js';
import type { History } from './history.js';
import { LooseEnds } from './loose-ends.js';
import { UsedKeys } from './used-keys.js';

export type Rewound = EventOf<'rewound'> & { readonly seq: number };

/** A message can start a subagent again, so a snapshot keeps this many that have ended. */
const ENDED_SUBAGENTS = 16;

/** The mode may change while a call runs, so each of its steps counts. */
const SIGNS_OF_WORK = new Set<SessionEvent['type']>([
  'tool_called',
  'file_changed',
  'tool_finished',
]);

const BEARS_ON_FILES = new Set<StoredEvent['type']>([
  'file_changed',
  'command_changed_files',
  'changes_reverted',
  'workspace_moved',
]);

function rewindsAfter(rewinds: readonly Rewind[], { rewind }: Rewound): Rewind[] {
  return rewind ? [...rewinds, rewind] : rewinds.slice(0, -1);
}

/** All that is true of a session, folded from its history. Only the journal changes it. */
export class SessionState {
  readonly main = new AgentState();
  /** The one that was started last comes last. */
  readonly subagents = new Map<string, AgentState>();
  /** The encodings that were named for files, by real path. */
  readonly encodings = new Map<string, string>();

  title: string | undefined;
  /** The prompt that the title was made from, unless the user chose it. */
  titlePromptId: string | undefined;
  customPrompt: CustomPrompt | undefined;
  goal: Goal | undefined;
  /** The user said stop, and has not spoken since. */
  isHeld = false;
  /** A request has told the user that `auto` exists. */
  knowsOfAuto = false;
  /** A call was made in `auto`, so the project may hold code that nobody has looked at. */
  hasWorkedInAuto = false;
  plan: PlanEntry[] = [];
  spending = NOTHING_SPENT;
  budgets = new Budgets();
  /** Of the last prompt with one that the open turn has taken. */
  outputSchema: string | undefined;
  looseEnds = new LooseEnds();
  awaitedCommands = new AwaitedCommands();
  usedKeys = new UsedKeys();
  /** The rewinds that can still be taken back, oldest first. */
  rewinds: Rewind[] = [];
  /** Whether a record has named the folder. */
  isLocated = false;

  /** The next snapshot replaces the state. Any other only repeats it. */
  private awaitsSnapshot = true;

  /** `cwd` and `settings` stand only if the record that holds them was lost. */
  constructor(
    readonly history: History,
    public cwd: string,
    public settings: Settings,
  ) {}

  get agents(): AgentState[] {
    return [this.main, ...this.subagents.values()];
  }

  agent(agentId: string | undefined): AgentState {
    if (agentId === undefined) return this.main;

    const agent = this.subagents.get(agentId) ?? new AgentState(agentId);
    this.subagents.set(agentId, agent);

    return agent;
  }

  /** A load may fold other events in a record's place, to make up for one that was lost. */
  apply(record: StoredEvent, folded: readonly StoredEvent[] = [record]): void {
    this.history.append(record);
    for (const event of folded) this.fold(event);

    this.awaitsSnapshot = record.type === 'rewound' && record.to !== undefined;
  }

  /** Takes account of an event before it is stored. Applying it again must then change nothing. */
  assume(event: SessionEvent): void {
    this.fold({ ...event, seq: this.history.watermark, at: 0 });
  }

  save(): SavedState {
    const { cwd, settings, title, customPrompt, goal, isHeld, plan, spending, rewinds } = this;
    const ended = [...this.subagents.values()].filter(
      ({ isRunning, inbox }) => !isRunning && inbox.isEmpty,
    );
    const forgotten = new Set(ended.slice(0, -ENDED_SUBAGENTS));

    return {
      cwd,
      settings,
      title,
      titlePromptId: this.titlePromptId,
      customPrompt,
      goal,
      isHeld,
      knowsOfAuto: this.knowsOfAuto || undefined,
      hasWorkedInAuto: this.hasWorkedInAuto || undefined,
      plan,
      spending,
      budgets: this.budgets.save(),
      outputSchema: this.outputSchema,
      rewinds,
      encodings: [...this.encodings].map(([path, encoding]) => ({ path, encoding })),
      agents: this.agents.filter((agent) => !forgotten.has(agent)).map((agent) => agent.save()),
      looseEnds: this.looseEnds.save(),
      awaitedCommands: this.awaitedCommands.ids,
      usedKeys: this.usedKeys.save(),
      skipped: [...this.history.skipped],
      changedUpTo: this.history.changedUpTo,
    };
  }

  /**
   * What this state becomes when the conversation goes back to an earlier one. The user's choices
   * and what was spent stay as they are, and nothing starts until the user speaks.
   */
  rewoundTo(earlier: SessionState, rewound: Rewound): SavedState {
    const [now, then] = [this.save(), earlier.save()];
    const { usedTokens = 0 } =
      (now.goal?.objective === then.goal?.objective ? now : then).goal ?? {};

    return {
      ...now,
      title: then.title,
      titlePromptId: then.titlePromptId,
      goal: then.goal && { ...then.goal, usedTokens },
      isHeld: true,
      plan: then.plan,
      spending: { meter: then.spending.meter ?? emptied(now), models: now.spending.models },
      rewinds: rewindsAfter(now.rewinds, rewound),
      agents: then.agents,
      // The turn that rewinds goes on, to store its own end.
      looseEnds: [...then.looseEnds, ...this.looseEnds.turns.values()],
      awaitedCommands: then.awaitedCommands,
      skipped: [...then.skipped, { after: earlier.history.watermark, upTo: rewound.seq - 1 }],
      // What the rewind did to files is stored in the same write, so `now` lacks it.
      changedUpTo: now.changedUpTo && rewound.seq,
    };
  }

  restore(saved: SavedState): void {
    this.cwd = saved.cwd;
    this.settings = saved.settings;
    this.title = saved.title;
    this.titlePromptId = saved.titlePromptId;
    this.customPrompt = saved.customPrompt;
    this.goal = saved.goal;
    this.isHeld = saved.isHeld;
    this.knowsOfAuto = saved.knowsOfAuto ?? false;
    this.hasWorkedInAuto = saved.hasWorkedInAuto ?? false;
    this.plan = saved.plan;
    this.spending = saved.spending;
    this.budgets = new Budgets(saved.budgets);
    this.outputSchema = saved.outputSchema;
    this.rewinds = saved.rewinds;
    this.looseEnds = new LooseEnds(saved.looseEnds);
    this.awaitedCommands = new AwaitedCommands(saved.awaitedCommands);
    this.usedKeys = new UsedKeys(saved.usedKeys);
    this.history.skipped = saved.skipped;
    this.history.changedUpTo = saved.changedUpTo;
    this.isLocated = true;

    this.subagents.clear();
    for (const agent of saved.agents) this.agent(agent.id).restore(agent);
    for (const { path, encoding } of saved.encodings) this.encodings.set(path, encoding);
  }

  private fold(event: StoredEvent): void {
    const agent = this.agent(event.agentId);

    if (event.type === 'input_discarded' && event.hidden) this.hide(agent, event.entryIds);
    if (this.bearsOnFiles(event)) this.history.changedUpTo = event.seq;

    if (SIGNS_OF_WORK.has(event.type)) this.hasWorkedInAuto ||= this.settings.mode === 'auto';
    if (event.type === 'input_taken') this.takeSchema(agent, event.entryIds);

    this.budgets.apply(event, agent.inbox);
    agent.apply(event);
    if (event.type === 'subagent_ended') this.main.conversation.heed(event.outcome);
    this.looseEnds.apply(event);
    this.awaitedCommands.apply(event);
    this.usedKeys.apply(event);
    this.spending = spendingAfter(this.spending, event);

    switch (event.type) {
      case 'session_created':
        this.cwd = event.cwd;
        this.settings = event.settings;
        this.customPrompt = event.customPrompt;
        this.isLocated = true;
        break;
      case 'workspace_moved':
        this.cwd = event.cwd;
        this.isLocated = true;
        break;
      case 'custom_prompt_changed':
        this.customPrompt = event.customPrompt;
        break;
      case 'settings_changed':
        this.settings = event.settings;
        break;
      case 'title_changed':
        this.title = event.isPlaceholder ? undefined : event.title;
        this.titlePromptId = event.promptId;
        break;
      case 'interaction_requested':
        this.knowsOfAuto ||= hasAutoHint(event.interaction.request);
        break;
      case 'turn_started':
      case 'turn_ended':
        this.outputSchema = undefined;
        break;
      case 'inbox_held':
        this.isHeld = true;
        break;
      case 'input_queued':
        if (event.entry.source !== 'user') break;
        this.isHeld = false;
        this.rewinds = [];
        break;
      case 'goal_changed':
        this.goal = event.goal ?? undefined;
        if (this.goal?.status !== 'active') break;
        this.isHeld = false;
        this.rewinds = [];
        break;
      case 'plan_updated':
        if (agent === this.main) this.plan = event.entries;
        break;
      case 'tool_finished':
        if (event.named) this.encodings.set(event.named.path, event.named.encoding);
        break;
      case 'usage_reported':
        this.chargeGoal(event.usage ? totalTokens(event.usage) : 0, event.context?.used ?? 0);
        break;
      case 'subagent_started':
        if (agent.id !== undefined && this.subagents.delete(agent.id)) {
          this.subagents.set(agent.id, agent);
        }
        break;
      case 'rewound':
        this.rewinds = rewindsAfter(this.rewinds, event);
        break;
      case 'snapshot':
        if (event.state) this.followSnapshot(event.state);
        break;
      default:
    }
  }

  private takeSchema({ inbox }: AgentState, entryIds: readonly string[]): void {
    for (const { id, outputSchema } of inbox.entries) {
      if (outputSchema && entryIds.includes(id)) this.outputSchema = outputSchema;
    }
  }

  private followSnapshot(saved: SavedState): void {
    if (this.awaitsSnapshot) this.restore(saved);

    for (const id of this.subagents.keys()) {
      if (saved.agents.every((agent) => agent.id !== id)) this.subagents.delete(id);
    }
  }

  /** All of a turn that changed files does, up to its end. */
  private bearsOnFiles(event: StoredEvent): boolean {
    if (event.type !== 'turn_ended') return BEARS_ON_FILES.has(event.type);

    return (this.looseEnds.turns.get(event.turnId)?.seq ?? Infinity) < this.history.changedUpTo;
  }

  private hide({ inbox }: AgentState, entryIds: readonly string[]): void {
    const ranges = inbox.queued
      .filter(({ entry }) => entryIds.includes(entry.id))
      .map(({ seq, entry }) => ({
        after: seq - (entry.id === this.titlePromptId ? 2 : 1),
        upTo: seq,
      }));

    this.history.skipped = this.history.skipped.concat(ranges);
  }

  /** A server that reports no usage must not make a goal endless, so the estimate counts then. */
  private chargeGoal(reported: number, estimated: number): void {
    if (this.goal?.status !== 'active') return;

    this.goal = { ...this.goal, usedTokens: this.goal.usedTokens + (reported || estimated) };
  }
}

function emptied({ spending: { meter } }: SavedState): SavedState['spending']['meter'] {
  return meter && { ...meter, used: 0 };
}

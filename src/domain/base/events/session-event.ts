import * as z from 'zod';
import {
  BackgroundItem,
  Card,
  CommandEnd,
  Display,
  ExitStatus,
  ToolKind,
  OutputChunk,
  ToolProgress,
} from './cards.js';
import {
  CommandChange,
  FileChange,
  NamedEncoding,
  Passage,
  UncoveredChange,
} from './file-change.js';
import { Answer, Interaction } from './interactions.js';
import {
  AssistantBlock,
  Channel,
  ContentPart,
  InboxEntry,
  InputKey,
  PromptPart,
} from './messages.js';
import { NoteItem, Rewind, SavedAgent, SavedBudgets, SeqRange, Spending } from './saved-state.js';
import {
  AgentKind,
  Budget,
  CommandInfo,
  CustomPrompt,
  Goal,
  Notice,
  Outcome,
  PlanEntry,
  ResumeState,
  SettingOption,
  Settings,
  TokenUsage,
  WorkUsage,
} from './values.js';

const envelope = {
  /** The subagent that the event belongs to. Absent for the session's own agent. */
  agentId: z.string().optional(),
  /** The input of the slash command or `!command` that it comes from. */
  commandId: z.string().optional(),
  /** Its place in the log, counting from 1. Absent while, or if, it is not stored. */
  seq: z.number().optional(),
  /** When it was stored, in milliseconds since 1970. */
  at: z.number().optional(),
};

function event<Type extends string, Shape extends z.ZodRawShape>(
  type: Type,
  shape: Shape,
): z.ZodObject<{ type: z.ZodLiteral<Type> } & typeof envelope & Shape> {
  return z.object({ type: z.literal(type), ...envelope, ...shape });
}

const lifecycle = [
  event('session_created', {
    cwd: z.string(),
    settings: Settings,
    customPrompt: CustomPrompt.optional(),
  }),
  /** The session was loaded in another folder. Voids undo and pending approvals. */
  event('workspace_moved', {
    cwd: z.string(),
    /** Only the name is another, as through a symlink, so nothing is voided. */
    isSameFolder: z.boolean().optional(),
  }),
  event('custom_prompt_changed', { customPrompt: CustomPrompt }),
  event('settings_changed', { settings: Settings }),
  event('title_changed', {
    title: z.string(),
    /** The prompt that it was made from, and is stored just before. It goes if that is hidden. */
    promptId: z.string().optional(),
    /** It stands in listings until the next prompt gives the session a title. */
    isPlaceholder: z.boolean().optional(),
  }),
  event('goal_changed', { goal: Goal.nullable() }),
] as const;

const input = [
  event('input_queued', { entry: InboxEntry }),
  /** These entries enter the model's history here. */
  event('input_taken', { entryIds: z.array(z.string()) }),
  /** `hidden` also takes the entries out of the transcript, as if they had never been sent. */
  event('input_discarded', { entryIds: z.array(z.string()), hidden: z.boolean().optional() }),
  /** The user said stop: no turn starts by itself until they speak again. */
  event('inbox_held', {}),
  /** A slash or shell command as the user typed it. The model does not see it. */
  event('command_entered', {
    inputId: z.string(),
    parts: z.array(PromptPart),
    key: InputKey.optional(),
    budget: Budget.optional(),
  }),
  /** The submission may be answered. Arrives unstored if storing is what failed. */
  event('input_settled', { inputId: z.string(), outcome: Outcome, usage: WorkUsage.optional() }),
  event('turn_started', {
    turnId: z.string(),
    /** The budgets of the goal or the reports that it works on. Its prompts bring their own. */
    budgetIds: z.array(z.string()).optional(),
    /** With `budgetIds`: those hold only until the turn takes a prompt. */
    isAutomatic: z.boolean().optional(),
  }),
  event('turn_ended', { turnId: z.string(), outcome: Outcome, usage: WorkUsage.optional() }),
] as const;

const messages = [
  /** Fixes the system prompt until the next such event. Never shown. */
  event('system_prompt', { text: z.string() }),
  /** Tells the model something. Never shown. `topic` and `digest` keep it from being repeated. */
  event('context_note', {
    text: z.string(),
    topic: z.string().optional(),
    digest: z.string().optional(),
  }),
  /**
   * Text at `offset` of the message's channel. Sent unstored as it streams, and again, stored,
   * in batches: the offset makes repeats harmless.
   */
  event('message_delta', {
    messageId: z.string(),
    channel: Channel,
    offset: z.number(),
    text: z.string(),
  }),
  /** The whole message. An interrupted one holds no tool calls. */
  event('assistant_message', {
    messageId: z.string(),
    model: z.string(),
    blocks: z.array(AssistantBlock),
    interrupted: z.boolean().optional(),
    /** It was cut off for repeating itself, and the model never gets it back. */
    discarded: z.boolean().optional(),
    /** A digest of the request that it answers, if its thinking is bound to that. */
    prefix: z.string().optional(),
  }),
  /** Markdown for the user that the model does not see, such as a command's answer. */
  event('aside', { messageId: z.string(), text: z.string() }),
  event('plan_updated', { entries: z.array(PlanEntry) }),
] as const;

const tools = [
  event('tool_called', { card: Card }),
  event('tool_finished', {
    callId: z.string(),
    /** `interrupted` means that the outcome is unknown. */
    status: z.enum(['completed', 'failed', 'cancelled', 'interrupted']),
    /** For the model. Never shown. */
    content: z.array(ContentPart),
    /** For the user. Empty keeps what the card already shows. */
    display: z.array(Display),
    /** Left out in transit for its size: the transcript has it. */
    contentOmitted: z.boolean().optional(),
    exit: ExitStatus.optional(),
    /** What the call showed the model of a file, and the encoding that it named. By real path. */
    seen: Passage.optional(),
    named: NamedEncoding.optional(),
  }),
  event('file_changed', { change: FileChange }),
  /** What a foreground command changed in the roots. Checkpoints hold the contents. */
  event('command_changed_files', {
    changes: z.array(CommandChange),
    uncovered: z.array(UncoveredChange),
  }),
  /** Between these two, hooks may change files. They have no card unless they say something. */
  event('hooks_started', { runId: z.string() }),
  event('hooks_ended', { runId: z.string() }),
  event('changes_reverted', {
    direction: z.enum(['undo', 'redo']),
    /** The rewind or its redo that did it, as the user typed that. Absent for a plain undo or redo. */
    rewind: z.string().optional(),
    /** The `seq` of each record of changes that was dealt with, or had to be left. */
    changes: z.array(z.number()),
    /** The files that failed, whose changes in those records were not dealt with. */
    except: z.array(z.string()).optional(),
    /** The files that an undo left as they were, for good. */
    left: z.array(z.string()).optional(),
    /** The changes that somebody else had already taken back, which a redo therefore passes over. */
    alreadySo: z.array(z.object({ seq: z.number(), path: z.string() })).optional(),
    /** The files that are about to be written. The next such event says how that went. */
    pending: z.array(z.string()).optional(),
  }),
  /** With `resumable`, nothing of the call has run yet, so it may be asked again after a crash. */
  event('interaction_requested', { interaction: Interaction, resumable: z.boolean() }),
  event('interaction_settled', { interactionId: z.string(), answer: Answer }),
] as const;

const context = [
  /** After each model request. `costUsd` is that request's; absent if the price is unknown. */
  event('usage_reported', {
    model: z.string(),
    usage: TokenUsage.optional(),
    costUsd: z.number().optional(),
    /** Absent for requests on the side, which say nothing about the conversation's size. */
    context: z.object({ used: z.number(), window: z.number() }).optional(),
    /** What it takes from these budgets, by estimate where the server counted nothing. */
    charge: z
      .object({ budgetIds: z.array(z.string()), tokens: z.number(), usd: z.number() })
      .optional(),
    /** The reply broke off uncounted, so this is stored only for its `charge`. */
    isLost: z.boolean().optional(),
  }),
  /** When completed, `summary` stands for all history stored before `keepFromSeq`. */
  event('compaction_finished', {
    compactionId: z.string(),
    status: z.enum(['completed', 'failed', 'cancelled']),
    summary: z.string().optional(),
    keepFromSeq: z.number().optional(),
    /** The skills and subfolders' instructions from before that point that stay. */
    carried: z.array(NoteItem).optional(),
    tokensBefore: z.number().optional(),
    tokensAfter: z.number().optional(),
    error: z.string().optional(),
  }),
  /** The model refused something in the history, so later requests leave it out. */
  event('model_limit_learned', {
    model: z.string(),
    limit: z.enum([
      'no_images',
      'stored_images',
      'stored_signatures',
      'window',
      'image_count',
      'image_bytes',
      'plain_schema',
      'no_tool',
    ]),
    tokens: z.number().optional(),
    /** For `image_count` and `image_bytes`: what one request may hold. */
    most: z.number().optional(),
    /** For `stored_images`: those from this `seq` on are still sent. */
    keepFromSeq: z.number().optional(),
    /** For `plain_schema` and `no_tool`. */
    tool: z.string().optional(),
  }),
  event('context_cleared', {}),
] as const;

/** Both carry the subagent's `agentId`. A named subagent can be started again by a message. */
const subagents = [
  event('subagent_started', {
    name: z.string(),
    task: z.string(),
    /** The card that stands for the subagent in the parent's transcript. */
    callId: z.string(),
    background: z.boolean(),
    /** Only at its first start. */
    kind: AgentKind.optional(),
    budgetIds: z.array(z.string()).optional(),
  }),
  event('subagent_ended', { outcome: Outcome }),
] as const;

const records = [...lifecycle, ...input, ...messages, ...tools, ...context, ...subagents] as const;

/** All that is true of a session after one record. */
const SavedState = z.object({
  cwd: z.string(),
  settings: Settings,
  title: z.string().optional(),
  titlePromptId: z.string().optional(),
  customPrompt: CustomPrompt.optional(),
  goal: Goal.optional(),
  isHeld: z.boolean(),
  knowsOfAuto: z.boolean().optional(),
  hasWorkedInAuto: z.boolean().optional(),
  plan: z.array(PlanEntry),
  encodings: z.array(NamedEncoding),
  spending: Spending,
  budgets: SavedBudgets.optional(),
  outputSchema: z.string().optional(),
  agents: z.array(SavedAgent),
  /** The records that began what has not ended. */
  looseEnds: z.array(z.discriminatedUnion('type', records)),
  /** The background commands whose end the model has not heard of. */
  awaitedCommands: z.array(z.string()),
  /** A Bloom filter of the keys of all inputs so far. Absent if none had one. */
  usedKeys: z.array(z.number()).optional(),
  /** The records that are no part of the active history. */
  skipped: z.array(SeqRange),
  /** No later record bears on what changed in files. */
  changedUpTo: z.number(),
  /** The rewinds that can still be taken back, oldest first. */
  rewinds: z.array(Rewind),
});
export type SavedState = z.infer<typeof SavedState>;

const history = [
  /**
   * A place to resume from, without reading what came before. It says nothing that the earlier
   * records do not. Clients get it without `state`.
   */
  event('snapshot', { state: SavedState.optional() }),
  event('rewound', {
    /** The conversation is again what it was after this record. Absent if only files went back. */
    to: z.number().optional(),
    /** The prompt that was gone back before. Neither it nor a later one waits in an inbox. */
    promptSeq: z.number().optional(),
    /** Absent if the latest rewind is hereby taken back, or given up by a fork. */
    rewind: Rewind.optional(),
  }),
] as const;

/** Never stored, and so never replayed. */
const live = [
  /** Arguments that are still streaming. `text` is what is new. */
  event('tool_preview', { callId: z.string(), name: z.string(), kind: ToolKind, text: z.string() }),
  event('tool_progress', { callId: z.string(), progress: ToolProgress }),
  /** Goes only to the client that should put it to its user. */
  event('interaction_asked', { interaction: Interaction }),
  /** A page that a command waits for its sender to visit. Declining it is the only answer. */
  event('link_offered', { linkId: z.string(), message: z.string(), url: z.string() }),
  event('link_ended', { linkId: z.string() }),
  event('compaction_started', { compactionId: z.string() }),
  event('notice', { notice: Notice }),
  event('options_changed', { options: z.array(SettingOption) }),
  event('commands_changed', { commands: z.array(CommandInfo) }),
  /** All that now runs in the background, and the command whose end changed that, if one did. */
  event('background_changed', { work: z.array(BackgroundItem), ended: CommandEnd.optional() }),
  /** Of the command that this call started. */
  event('background_output', { callId: z.string(), output: OutputChunk }),
  event('resume_changed', { state: ResumeState }),
] as const;

/** Everything that can happen in a session. The stored ones, in order, are its transcript. */
export const SessionEvent = z.discriminatedUnion('type', [...records, ...history, ...live]);
export type SessionEvent = z.infer<typeof SessionEvent>;

export type StoredEvent = SessionEvent & { seq: number; at: number };

export type EventOf<Type extends SessionEvent['type']> = Extract<SessionEvent, { type: Type }>;

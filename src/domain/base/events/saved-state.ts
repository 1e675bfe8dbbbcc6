// The parts of a session's state, in the form that a snapshot stores.
import * as z from 'zod';
import { Passage } from './file-change.js';
import { AssistantBlock, ContentPart, InboxEntry } from './messages.js';
import { AgentKind, Budget, FailureInfo, TokenUsage } from './values.js';

/** Input that a turn took from the inbox. */
export const InputItem = z.object({
  kind: z.literal('input'),
  seq: z.number(),
  content: z.array(ContentPart),
  /** What is attached to it of files. */
  seen: z.array(Passage).optional(),
});
export type InputItem = z.infer<typeof InputItem>;

export const NoteItem = z.object({
  kind: z.literal('note'),
  seq: z.number(),
  text: z.string(),
  topic: z.string().optional(),
});
export type NoteItem = z.infer<typeof NoteItem>;

/** Stands for everything that a compaction removed. */
export const SummaryItem = z.object({
  kind: z.literal('summary'),
  seq: z.number(),
  text: z.string(),
});
export type SummaryItem = z.infer<typeof SummaryItem>;

export const ResultItem = z.object({
  seq: z.number(),
  content: z.array(ContentPart),
  failed: z.boolean(),
  seen: Passage.optional(),
});
export type ResultItem = z.infer<typeof ResultItem>;

const SavedReply = z.object({
  kind: z.literal('reply'),
  seq: z.number(),
  model: z.string(),
  blocks: z.array(AssistantBlock),
  interrupted: z.boolean(),
  prefix: z.string().optional(),
  results: z.array(z.object({ callId: z.string(), result: ResultItem })),
});

/** What one model has refused in a conversation. */
export const LearnedLimits = z.object({
  noImages: z.boolean(),
  /** Images stored before this `seq` are left out. */
  imagesFromSeq: z.number(),
  /** Thinking and signatures stored before this `seq` are left out. */
  signaturesFromSeq: z.number(),
  maxImages: z.number().optional(),
  maxTotalImageBytes: z.number().optional(),
  /** The tools that are offered with plain schemas, by name or with `*`, and those not offered. */
  plainTools: z.array(z.string()).optional(),
  refusedTools: z.array(z.string()).optional(),
  window: z.number().optional(),
});
export type LearnedLimits = z.infer<typeof LearnedLimits>;

export const SavedConversation = z.object({
  items: z.array(z.discriminatedUnion('kind', [InputItem, NoteItem, SummaryItem, SavedReply])),
  /** The input that is being worked on. */
  request: z.array(InputItem),
  /** The latest note on each topic. */
  topics: z.array(z.object({ topic: z.string(), seq: z.number(), digest: z.string() })),
  learned: z.array(z.object({ model: z.string(), limits: LearnedLimits })),
  lastReplySeq: z.number().optional(),
  /** The paths that the last reply's calls named. */
  callPaths: z.array(z.object({ callId: z.string(), paths: z.array(z.string()) })).optional(),
  isAnswered: z.boolean(),
  prompt: z.object({ seq: z.number(), text: z.string() }).optional(),
  measurement: z.object({ seq: z.number(), tokens: z.number() }).optional(),
  failedCompaction: z.number().optional(),
  /** The provider's stop, after which nothing of the conversation is sent. */
  stop: FailureInfo.optional(),
  window: z.number().optional(),
});
export type SavedConversation = z.infer<typeof SavedConversation>;

export const SavedAgent = z.object({
  /** Absent for the session's own agent. */
  id: z.string().optional(),
  name: z.string(),
  kind: AgentKind.optional(),
  isRunning: z.boolean(),
  /** The message for which a subagent that has ended is to start again. */
  summons: z.string().optional(),
  /** Each entry with the `seq` at which it was queued. */
  inbox: z.array(z.object({ seq: z.number(), entry: InboxEntry })),
  conversation: SavedConversation,
});
export type SavedAgent = z.infer<typeof SavedAgent>;

/** What one model has used. */
export const ModelSpending = z.object({
  model: z.string(),
  requests: z.number(),
  /** How many of the requests had a known price. */
  priced: z.number(),
  usage: TokenUsage,
  costUsd: z.number(),
});
export type ModelSpending = z.infer<typeof ModelSpending>;

export const Spending = z.object({
  /** How full the context of the session's own agent is. */
  meter: z.object({ model: z.string(), used: z.number(), window: z.number() }).optional(),
  models: z.array(ModelSpending),
});
export type Spending = z.infer<typeof Spending>;

export const SavedBudgets = z.object({
  /** Each with what has been used of it. */
  accounts: z.array(
    z.object({ id: z.string(), budget: Budget, tokens: z.number(), usd: z.number() }),
  ),
  /** Which agent spends from which. */
  work: z.array(
    z.object({
      agentId: z.string().optional(),
      budgetIds: z.array(z.string()),
      isAutomatic: z.boolean().optional(),
    }),
  ),
});
export type SavedBudgets = z.infer<typeof SavedBudgets>;

/** The records with `after < seq <= upTo`. */
export const SeqRange = z.object({ after: z.number(), upTo: z.number() });
export type SeqRange = z.infer<typeof SeqRange>;

/** A rewind, as `/redo` needs to know it. */
export const Rewind = z.object({
  /** The last record before it was asked for. */
  from: z.number(),
  scope: z.enum(['both', 'files', 'chat']),
});
export type Rewind = z.infer<typeof Rewind>;

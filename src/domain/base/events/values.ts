// The values that events are made of. Import the types with `import type`: the schemas are needed
// only where stored or remote data comes in, and building them would slow down every start.
import * as z from 'zod';

export const Json = z.json();
export type Json = string | number | boolean | null | Json[] | { [key: string]: Json };

export const FailureInfo = z.object({
  code: z.string(),
  message: z.string(),
  retryable: z.boolean(),
  data: z.record(z.string(), z.union([z.string(), z.number(), z.boolean()])).optional(),
});
export type FailureInfo = z.infer<typeof FailureInfo>;

export const StopReason = z.enum([
  'end_turn',
  'max_tokens',
  'max_turn_requests',
  'refusal',
  'cancelled',
]);
export type StopReason = z.infer<typeof StopReason>;

export const Outcome = z.union([
  /** `output` is the JSON of the value that a prompt of the turn asked for. */
  z.object({ stopReason: StopReason, output: z.string().optional() }),
  z.object({ failure: FailureInfo }),
]);
export type Outcome = z.infer<typeof Outcome>;

export const Mode = z.enum(['default', 'auto-edit', 'auto', 'plan', 'yolo']);
export type Mode = z.infer<typeof Mode>;

/** An absent value leaves the choice to the provider. */
export const Settings = z.object({
  mode: Mode,
  model: z.string(),
  reasoningEffort: z.string().optional(),
  serviceTier: z.string().optional(),
  responseVerbosity: z.string().optional(),
  communicationStyle: z.string().optional(),
});
export type Settings = z.infer<typeof Settings>;

/** What a subagent was started as. It stays so, whatever becomes of its file. */
export const AgentKind = z.object({
  name: z.string(),
  prompt: z.string(),
  /** As its file names it. */
  model: z.string().optional(),
  /** Whether the file is the user's own, and not a repository's. */
  isUsers: z.boolean().optional(),
  /** The only tools that it may have, and those that it may not. A final `*` stands for any ending. */
  tools: z.array(z.string()).optional(),
  withoutTools: z.array(z.string()).optional(),
});
export type AgentKind = z.infer<typeof AgentKind>;

/** One picker in the editor. The mode is always among them, under the id `mode`. */
export const SettingOption = z.object({
  id: z.string(),
  name: z.string(),
  category: z.string().optional(),
  value: z.string(),
  choices: z.array(
    z.object({ value: z.string(), name: z.string(), description: z.string().optional() }),
  ),
});
export type SettingOption = z.infer<typeof SettingOption>;

export const CustomPrompt = z.object({ mode: z.enum(['append', 'override']), text: z.string() });
export type CustomPrompt = z.infer<typeof CustomPrompt>;

export const CommandInfo = z.object({
  name: z.string(),
  description: z.string(),
  hint: z.string().optional(),
});
export type CommandInfo = z.infer<typeof CommandInfo>;

export const Notice = z.object({
  severity: z.enum(['info', 'warning', 'error']),
  title: z.string(),
  description: z.string().optional(),
});
export type Notice = z.infer<typeof Notice>;

export const PlanEntry = z.object({
  content: z.string(),
  status: z.enum(['pending', 'in_progress', 'completed']),
});
export type PlanEntry = z.infer<typeof PlanEntry>;

/** `input` excludes the cached tokens, so the four counts add up to the context in use. */
export const TokenUsage = z.object({
  input: z.number(),
  output: z.number(),
  cacheRead: z.number(),
  cacheWrite: z.number(),
  /** How much of `output` was thinking, if the provider says. */
  thought: z.number().optional(),
});
export type TokenUsage = z.infer<typeof TokenUsage>;

/** What one piece of work used, with its subagents. Here `output` excludes `thought`. */
export const WorkUsage = TokenUsage.extend({
  /** The sum of the five counts. */
  total: z.number(),
  /** Absent if no request had a known price. */
  costUsd: z.number().optional(),
});
export type WorkUsage = z.infer<typeof WorkUsage>;

/** No model request is made for an input once its work has used either amount. */
export const Budget = z.object({ tokens: z.number().optional(), usd: z.number().optional() });
export type Budget = z.infer<typeof Budget>;

export const Goal = z.object({
  objective: z.string(),
  status: z.enum(['active', 'paused', 'achieved', 'blocked', 'spent']),
  budgetTokens: z.number(),
  usedTokens: z.number(),
  /** What the last verification found. */
  verdict: z.string().optional(),
});
export type Goal = z.infer<typeof Goal>;

export const ResumeState = z.object({
  phase: z.enum(['retry_scheduled', 'recovered', 'failed', 'exhausted']),
  attempt: z.number(),
  maxAttempts: z.number(),
  delayMs: z.number().optional(),
  failure: FailureInfo.optional(),
});
export type ResumeState = z.infer<typeof ResumeState>;

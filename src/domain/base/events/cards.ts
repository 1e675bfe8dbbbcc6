import * as z from 'zod';
import { Json } from './values.js';

export const ToolKind = z.enum([
  'read',
  'edit',
  'search',
  'execute',
  'think',
  'fetch',
  'switch_mode',
  'other',
]);
export type ToolKind = z.infer<typeof ToolKind>;

/** The name on the card of a user's `!command`, which is part of no turn. */
export const USER_SHELL = 'shell';

/** How a call is introduced to the user. Paths are absolute, and lines count from 1. */
export const Card = z.object({
  callId: z.string(),
  name: z.string(),
  kind: ToolKind,
  title: z.string(),
  locations: z.array(z.object({ path: z.string(), line: z.number().optional() })),
  /** The arguments, if they parsed and are small enough to show. */
  input: Json.optional(),
  /** Present when the call runs a command, so that its card can be a terminal from the start. */
  command: z.object({ cwd: z.string() }).optional(),
});
export type Card = z.infer<typeof Card>;

/** What the user sees of a result. `text` is raw output, to be fenced; `markdown` is prose. */
export const Display = z.discriminatedUnion('type', [
  z.object({ type: z.literal('text'), text: z.string() }),
  z.object({ type: z.literal('markdown'), text: z.string() }),
  z.object({ type: z.literal('image'), mimeType: z.string(), data: z.string() }),
  z.object({
    type: z.literal('diff'),
    path: z.string(),
    /** Null for a new file. */
    oldText: z.string().nullable(),
    newText: z.string(),
    /** For an excerpt: the line of the file at which each side starts. */
    oldLine: z.number().optional(),
    newLine: z.number().optional(),
    /** The texts have line feeds where the file has CRLF. */
    isCrlf: z.boolean().optional(),
    /** What each line feed of the texts stands for, in a file that has other line endings. */
    endings: z.object({ old: z.array(z.string()), new: z.array(z.string()) }).optional(),
    /** Absent for text. */
    fileType: z.enum(['binary', 'symlink']).optional(),
    isDeleted: z.boolean().optional(),
    movedFrom: z.string().optional(),
  }),
]);
export type Display = z.infer<typeof Display>;

export const ExitStatus = z.object({
  code: z.number().nullable(),
  signal: z.string().nullable(),
});
export type ExitStatus = z.infer<typeof ExitStatus>;

/** Work that goes on after its call has returned. Cancelling `callId` stops it. */
export const BackgroundItem = z.object({
  kind: z.enum(['command', 'subagent']),
  callId: z.string(),
  /** The subagent itself, or the one that started the command. */
  agentId: z.string().optional(),
  title: z.string(),
});
export type BackgroundItem = z.infer<typeof BackgroundItem>;

export const CommandEnd = z.object({ callId: z.string(), exit: ExitStatus });
export type CommandEnd = z.infer<typeof CommandEnd>;

/** More output. `sequence` counts from 0, so a jump is a gap; `reset` voids what came before. */
export const OutputChunk = z.object({
  sequence: z.number(),
  text: z.string(),
  reset: z.boolean().optional(),
});
export type OutputChunk = z.infer<typeof OutputChunk>;

export const ToolProgress = z.object({
  /** The call is past its permission check. */
  running: z.boolean().optional(),
  output: OutputChunk.optional(),
  /** The editor's own terminal that shows the command. It means something to that editor only. */
  terminalId: z.string().optional(),
  /** With a terminal: whether its command runs in the sandbox. */
  isConfined: z.boolean().optional(),
  /** Replaces what the card shows. */
  display: z.array(Display).optional(),
});
export type ToolProgress = z.infer<typeof ToolProgress>;

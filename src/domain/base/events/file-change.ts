import * as z from 'zod';

/** One stretch of a text that gives way to another. */
const Span = z.object({
  /** Where it starts in the text before the change, in UTF-16 code units. */
  start: z.number(),
  removed: z.string(),
  inserted: z.string(),
  /** The true length of `inserted`, if a secret is masked in it. */
  insertedLength: z.number().optional(),
});
export type Span = z.infer<typeof Span>;

/** One edit, with enough to take it back and to apply it again. */
export const FileChange = Span.extend({
  path: z.string(),
  /** Where `path` led then, if a symlink was on the way. */
  realPath: z.string().optional(),
  /** Null when the edit created the file. */
  beforeDigest: z.string().nullable(),
  afterDigest: z.string(),
  /** Further spans, in order. The text between them is unchanged, and holds every secret that stays. */
  laterSpans: z.array(Span).optional(),
  /** The encoding that the file was read in, if one was named. */
  encoding: z.string().optional(),
  /**
   * Absent for an edit, which is stored before it is written. `abandoned` withdraws the file's last
   * edit, whose write failed. `tidied` is what an editor made of the text that it was given.
   */
  role: z.enum(['abandoned', 'tidied']).optional(),
});
export type FileChange = z.infer<typeof FileChange>;

/** A file or a symlink as a checkpoint found it. */
export const FileVersion = z.object({
  /** Names its bytes, or a link's target. Equal contents have equal ids. */
  id: z.string(),
  /** Its type and permissions, as in `st_mode`. */
  mode: z.number(),
});
export type FileVersion = z.infer<typeof FileVersion>;

/** What a command did to one path. Null stands for no file. */
export const CommandChange = z.object({
  path: z.string(),
  before: FileVersion.nullable(),
  after: FileVersion.nullable(),
});
export type CommandChange = z.infer<typeof CommandChange>;

/** Something that a command changed, or may have, and that no checkpoint can bring back. */
export const UncoveredChange = z.object({
  /** Absent if it is not about one file or folder. */
  path: z.string().optional(),
  /** For the user, such as "it is over 10 MiB". */
  reason: z.string(),
});
export type UncoveredChange = z.infer<typeof UncoveredChange>;

/** Lines of a file that a model knows word for word. Lines count from 1. */
export const Passage = z.object({
  path: z.string(),
  line: z.number(),
  lines: z.number(),
  digest: z.string(),
  /** The model wrote them, and so knew them before the call's result came. */
  isOwn: z.boolean().optional(),
});
export type Passage = z.infer<typeof Passage>;

export const NamedEncoding = z.object({ path: z.string(), encoding: z.string() });
export type NamedEncoding = z.infer<typeof NamedEncoding>;

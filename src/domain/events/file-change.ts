import * as z from 'zod';

/** One edit, with enough to take it back and to apply it again. */
export const FileChange = z.object({
  path: z.string(),
  /** Null when the edit created the file. */
  beforeDigest: z.string().nullable(),
  afterDigest: z.string(),
  /** Where the changed span starts, in UTF-16 code units. */
  start: z.number(),
  removed: z.string(),
  inserted: z.string(),
});
export type FileChange = z.infer<typeof FileChange>;

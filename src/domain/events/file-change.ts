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
  /** What the file was saved in, unless UTF-8. The edit may remove the bytes that tell. */
  encoding: z.string().optional(),
  /**
   * Absent for an edit, which is stored before it is written. `abandoned` withdraws the file's last
   * edit, whose write failed. `tidied` is what an editor made of the text that it was given.
   */
  role: z.enum(['abandoned', 'tidied']).optional(),
});
export type FileChange = z.infer<typeof FileChange>;

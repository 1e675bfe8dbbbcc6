import type { FileVersion } from '../domain/base/events/file-change.js';

/** Keeps the contents that one session's commands have replaced or made. */
export interface CheckpointPort {
  /** The exact bytes, or a link's target. Undefined if they were pruned or are damaged. */
  contentOf(version: FileVersion, signal: AbortSignal): Promise<Uint8Array | undefined>;
}

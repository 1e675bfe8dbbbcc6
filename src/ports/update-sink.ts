import type { Update } from '../domain/projection/update.js';

/** Where one session's updates go. The caller makes one call at a time and never changes what it sent. */
export interface UpdateSink {
  /** Resolves once they are on their way, so a slow editor slows the caller. Rejects if lost. */
  send(updates: readonly Update[]): Promise<void>;
}

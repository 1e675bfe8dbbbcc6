import type { Update } from '../domain/projection/update.js';
import type { Token } from './token.js';

/** Where one session's updates go. The caller sends one at a time and never changes a sent one. */
export interface UpdateSink {
  /** Resolves once the update is on its way, so a slow editor slows the caller. Rejects if lost. */
  send(update: Update): Promise<void>;
}

export const UpdateSink: Token<UpdateSink> = Symbol('UpdateSink');

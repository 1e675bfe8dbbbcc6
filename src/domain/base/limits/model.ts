import { KIB, MIB } from './units.js';

export const MODEL_LIMITS = {
  /** Silence allowed in the middle of a model's reply. */
  modelIdleSeconds: 300,
  /** Wait for the start of a model's reply. */
  modelFirstByteSeconds: 600,
  /** Retries of one model request. */
  modelRetries: 4,
  /** Wait before the first retry of a model request. It doubles each time. */
  modelRetryDelaySeconds: 1,
  /** The longest wait before a retry. If a provider asks for more, the request fails. */
  modelRetryWaitSeconds: 600,
  /** Times that a model is asked again after an empty reply. */
  emptyReplyRetries: 2,
  /** Characters in one reply, thinking and arguments included. A longer one is stopped. */
  modelReplyCharacters: 24 * MIB,
  /** Wait for a self-hosted server to list its models. */
  modelListSeconds: 2,
  /** How long streamed text may wait before it is stored. */
  streamStoreSeconds: 0.5,
  /** How full the context window gets, in percent, before it is compacted. */
  compactAtPercent: 85,
  /** Tokens of recent work that a compaction keeps word for word, up to a quarter of the history. */
  compactionKeepTokens: 20_000,
  /** Compactions for one request that the provider keeps refusing as too long. */
  compactionRounds: 6,
  /** Pieces in which a history that is longer than the window is summarised. */
  summaryPieces: 4,
  /** Size of one AGENTS.md or CLAUDE.md. */
  instructionFileBytes: 32 * KIB,
  /** Characters of all instruction files together. */
  instructionCharacters: 64 * KIB,
};

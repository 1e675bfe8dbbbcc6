export const MODEL_LIMITS = {
  /** Silence allowed in the middle of a model's reply. */
  modelIdleSeconds: 300,
  /** Wait for the start of a model's reply. */
  modelFirstByteSeconds: 600,
  /** Retries of one model request. */
  modelRetries: 4,
};

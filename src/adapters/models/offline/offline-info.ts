import type { ModelInfo } from '../../../ports/model.js';

export const OFFLINE_MODEL: ModelInfo = {
  id: 'builtin/offline',
  name: 'Offline (no language model)',
  contextWindow: 1_000_000,
  images: false,
  reasoningEfforts: [],
  serviceTiers: [],
  verbosities: [],
};

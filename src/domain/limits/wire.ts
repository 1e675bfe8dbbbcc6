import { MIB } from './units.js';

export const WIRE_LIMITS = {
  /** Characters in one model reply. A reply that goes on beyond this is taken to be endless. */
  modelReplyCharacters: 8 * MIB,
  /** Wait for a self-hosted server to list its models. */
  modelListSeconds: 2,
};

import { MIB } from './units.js';

export const PRESENTATION_LIMITS = {
  /** Updates that wait for the editor. */
  updateQueueItems: 256,
  /** Size of the updates that wait for the editor. */
  updateQueueBytes: 8 * MIB,
  /** How long the editor may take to accept one update. */
  updateWriteSeconds: 30,
  /** Characters of a result that a card shows. */
  cardDisplayCharacters: 4000,
};

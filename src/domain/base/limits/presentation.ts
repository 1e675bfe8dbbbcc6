import { KIB, MIB } from './units.js';

export const PRESENTATION_LIMITS = {
  /** Updates that wait for the editor. */
  updateQueueItems: 256,
  /** Size of the updates that wait for the editor. An image or diff over half of it is a note. */
  updateQueueBytes: 8 * MIB,
  /** How long the editor may take to accept one update. */
  updateWriteSeconds: 30,
  /** Characters of a message in one update. Longer text is split. */
  updateTextCharacters: 64 * KIB,
  /** Characters of a result that a card shows. */
  cardDisplayCharacters: 4000,
  /** Time between two snapshots of a running card. */
  cardSnapshotSeconds: 0.125,
  /** Characters that one running card keeps. */
  cardCharacters: 64 * KIB,
  /** Pieces of output that one running card keeps apart before it joins them. */
  cardChunks: 512,
  /** Characters that all running cards keep together. */
  turnCardCharacters: MIB,
  /** Cards in one turn. */
  turnCards: 4096,
};

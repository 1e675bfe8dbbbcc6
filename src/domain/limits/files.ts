import { KIB } from './units.js';

export const FILE_LIMITS = {
  /** Lines on one page of a read. */
  readLines: 2000,
  /** Size of one page of a read. */
  readBytes: 50 * KIB,
};

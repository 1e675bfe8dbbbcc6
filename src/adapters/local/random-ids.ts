import type { IdPort } from '../../ports/ids.js';

const RANDOM_DIGITS = 10;

/**
 * The time, then 51 random bits. Ids must be unique but are no secrets, so `Math.random` serves,
 * and spares every start the loading of `node:crypto`.
 */
export class RandomIds implements IdPort {
  next(prefix: string): string {
    const random = Math.floor(Math.random() * 36 ** RANDOM_DIGITS).toString(36);

    return `${prefix}_${Date.now().toString(36)}${random.padStart(RANDOM_DIGITS, '0')}`;
  }
}

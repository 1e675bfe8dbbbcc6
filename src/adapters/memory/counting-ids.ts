import type { IdPort } from '../../ports/ids.js';

/** Ids that are the same in every run. */
export class CountingIds implements IdPort {
  private count = 0;

  next(prefix: string): string {
    this.count += 1;

    return `${prefix}_${this.count}`;
  }
}

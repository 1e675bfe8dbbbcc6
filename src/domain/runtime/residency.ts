import { KeyedSequencer } from '../base/async.js';
import { Failure } from '../base/failure.js';

export interface Resident {
  /** Frees everything, going on through errors, and reports the first. */
  destroy(): Promise<void>;
}

/** Several residencies may share one, and so one limit. */
export interface PlaceCount {
  taken: number;
}

/** The sessions that one process holds open. It never evicts one to make room for another. */
export class Residency<T extends Resident> {
  private readonly residents = new Map<string, T>();
  /** Taken from reservation until destruction has ended, so a place is never counted twice. */
  private readonly places = new Set<string>();
  private readonly operations = new KeyedSequencer();

  constructor(
    private readonly onReplacementError: (error: unknown) => void,
    private readonly count: PlaceCount = { taken: 0 },
  ) {}

  get sessionIds(): string[] {
    return [...this.places];
  }

  get(sessionId: string): T | undefined {
    return this.residents.get(sessionId);
  }

  /** Runs the operations on one id one at a time. `admit` and `release` belong inside one. */
  inOrder<Result>(sessionId: string, operation: () => Promise<Result>): Promise<Result> {
    return this.operations.run(sessionId, operation);
  }

  /**
   * Reserves a place, initialises, then commits. A resident of the same id keeps the place for its
   * successor, and is wholly destroyed first. A failing `initialise` must undo its own work.
   */
  async admit(sessionId: string, limit: number, initialise: () => Promise<T>): Promise<T> {
    this.reserve(sessionId, limit);

    try {
      await this.destroyResident(sessionId).catch(this.onReplacementError);

      const resident = await initialise();
      this.residents.set(sessionId, resident);

      return resident;
    } catch (error) {
      this.free(sessionId);
      throw error;
    }
  }

  async release(sessionId: string): Promise<void> {
    try {
      await this.destroyResident(sessionId);
    } finally {
      this.free(sessionId);
    }
  }

  private reserve(sessionId: string, limit: number): void {
    if (this.places.has(sessionId)) return;

    if (this.count.taken >= limit) {
      throw new Failure(
        'capacity',
        `${limit} sessions are open, which is the limit. Close one, or raise limits.residentSessions in config.json.`,
        { retryable: true, data: { resource: 'resident_sessions', limit } },
      );
    }

    this.places.add(sessionId);
    this.count.taken += 1;
  }

  private free(sessionId: string): void {
    if (this.places.delete(sessionId)) this.count.taken -= 1;
  }

  private async destroyResident(sessionId: string): Promise<void> {
    const resident = this.residents.get(sessionId);

    this.residents.delete(sessionId);
    await resident?.destroy();
  }
}

import type { Endpoint } from './endpoint.js';
import { BrokenStream } from './faults.js';
import type { ReplyBuilder } from './reply-builder.js';

/** One event may repeat the whole reply, escaped. More bytes than that without output are noise. */
const BYTES_A_CHARACTER = 4;

/**
 * Ends a reply that stalls or never ends. Its clock runs only while the server is waited for, so a
 * slow consumer is never blamed on the model.
 */
export class Watchdog {
  /** Wait for what trails a finished reply or an error's status. */
  static readonly TRAILER_MS = 5000;

  /** Why the connection was closed, if it was closed for silence. */
  fault: BrokenStream | undefined;

  private size = 0;
  private waitedMs = 0;
  private idleBytes = 0;

  constructor(
    private readonly endpoint: Endpoint,
    private readonly reply: ReplyBuilder,
    private readonly disconnect: () => void,
  ) {}

  /** Waits for the server. The work must reject when the connection is closed. */
  async guard<T>(work: Promise<T>): Promise<T> {
    const { clock } = this.endpoint;
    const { limit, ms } = this.deadline();
    const startedAt = clock.now();

    const unschedule = clock.schedule(ms, () => {
      this.fault = new BrokenStream({ kind: 'silent', limit });
      this.disconnect();
    });

    try {
      return await work;
    } finally {
      unschedule();
      this.waitedMs += clock.now() - startedAt;
    }
  }

  /** For after a chunk has been decoded. Throws if the reply is past its bounds. */
  count(bytes: number): void {
    const { modelReplyCharacters } = this.endpoint.limits;

    this.idleBytes += bytes;
    if (this.reply.size > this.size) this.noteProgress();

    const isNoise = this.idleBytes > modelReplyCharacters * BYTES_A_CHARACTER;
    if (isNoise || this.size > modelReplyCharacters) throw new BrokenStream({ kind: 'endless' });
  }

  noteProgress(): void {
    this.size = this.reply.size;
    this.waitedMs = 0;
    this.idleBytes = 0;
  }

  /** Keep-alives break a silence, but excuse no more than the wait for a first byte. */
  private deadline(): { limit: 'modelFirstByteSeconds' | 'modelIdleSeconds'; ms: number } {
    const { modelFirstByteSeconds, modelIdleSeconds } = this.endpoint.limits;
    const left = (ms: number): number => Math.max(0, ms - this.waitedMs);

    if (this.reply.stop) return { limit: 'modelIdleSeconds', ms: left(Watchdog.TRAILER_MS) };
    if (!this.reply.hasOutput) {
      return { limit: 'modelFirstByteSeconds', ms: left(modelFirstByteSeconds * 1000) };
    }

    const patience = left(Math.max(modelFirstByteSeconds, modelIdleSeconds) * 1000);

    return { limit: 'modelIdleSeconds', ms: Math.min(modelIdleSeconds * 1000, patience) };
  }
}

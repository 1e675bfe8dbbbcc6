import { Deferred } from '../../src/domain/base/async.js';
import type { Update, UpdateSink } from '../../src/ports/update-sink.js';

/** An editor that keeps what it is sent. It can be made to stop reading, or to go away. */
export class MemoryUpdateSink implements UpdateSink {
  readonly updates: Update[] = [];
  private pausing: Deferred | undefined;
  private loss: Error | undefined;

  async send(updates: readonly Update[]): Promise<void> {
    if (this.pausing) await this.pausing.promise;
    if (this.loss) throw this.loss;

    this.updates.push(...updates);
  }

  pause(): void {
    this.pausing ??= new Deferred();
  }

  resume(): void {
    this.pausing?.resolve();
    this.pausing = undefined;
  }

  /** Fails the write in progress and all later ones. */
  lose(error: Error = new Error('the connection closed')): void {
    this.loss = error;
    this.resume();
  }

  ofType<Type extends Update['type']>(type: Type): Extract<Update, { type: Type }>[] {
    return this.updates.filter(
      (update): update is Extract<Update, { type: Type }> => update.type === type,
    );
  }

  /** All text of one role, joined. */
  text(role: 'user' | 'agent' | 'thought' = 'agent'): string {
    return this.ofType('chunk')
      .map((chunk) => (chunk.role === role ? chunk.text : ''))
      .join('');
  }
}

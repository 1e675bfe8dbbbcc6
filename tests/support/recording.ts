import type { Recorder } from '../../src/domain/base/events/recorder.js';
import type { SessionEvent, StoredEvent } from '../../src/domain/base/events/session-event.js';

/** A recorder that keeps what it is given, and passes stored events on as a session would. */
export class Recording implements Recorder {
  readonly stored: StoredEvent[] = [];
  readonly announced: SessionEvent[] = [];

  constructor(private readonly apply: (event: StoredEvent) => void = () => {}) {}

  async record(events: readonly SessionEvent[]) {
    for (const event of events) {
      const stored = { ...event, seq: this.stored.length + 1, at: 0 };

      this.stored.push(stored);
      this.apply(stored);
      this.announced.push(stored);
    }
  }

  emit(event: SessionEvent) {
    this.announced.push(event);
  }

  onJoin() {
    return () => {};
  }

  onInput() {
    return () => {};
  }

  async room() {}
}

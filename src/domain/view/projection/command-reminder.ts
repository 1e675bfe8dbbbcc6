import type { ClockPort } from '../../../ports/clock.js';
import type { EventOf, SessionEvent } from '../../base/events/session-event.js';

const WAITS_MS = [250, 750, 2000, 4000, 8000, 15_000];

/**
 * Sends the list of commands again after a replay. Zed drops it until it has drawn the thread, and
 * then refuses every slash command. Only an input shows that it has come so far.
 */
export class CommandReminder {
  private latest: EventOf<'commands_changed'> | undefined;
  private isDue = false;
  private unschedule: (() => void) | undefined;

  constructor(
    private readonly clock: ClockPort,
    private readonly show: (event: SessionEvent) => void,
  ) {}

  /** The waits start with the first list. */
  start(): void {
    this.isDue = true;
  }

  follow(event: SessionEvent): void {
    if (!this.isDue) return;

    if (event.type === 'commands_changed') {
      if (!this.latest) this.schedule(WAITS_MS);
      this.latest = event;
    } else if (isFromUser(event)) {
      this.remind();
      this.stop();
    }
  }

  remind(): void {
    if (this.isDue && this.latest) this.show(this.latest);
  }

  stop(): void {
    this.isDue = false;
    this.unschedule?.();
  }

  private schedule([ms, ...later]: readonly number[]): void {
    if (ms === undefined) return;

    this.unschedule = this.clock.schedule(ms, () => {
      this.schedule(later);
      this.remind();
    });
  }
}

function isFromUser(event: SessionEvent): boolean {
  return event.type === 'input_queued'
    ? event.entry.source === 'user'
    : event.type === 'command_entered';
}

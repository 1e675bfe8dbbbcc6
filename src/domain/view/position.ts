import type { OpenedSession } from '../../ports/runtime.js';
import { Deferred } from '../base/async.js';
import type { SessionEvent } from '../base/events/session-event.js';

/** How a log ends work that it finds unfinished. */
const ENDINGS = new Set<SessionEvent['type']>([
  'assistant_message',
  'tool_finished',
  'subagent_ended',
]);

/** Where a session stands by the events that a client has taken. The session may be further on. */
export class Position {
  turnId: string | undefined;
  /** Of the last stored event. */
  seq: number;
  /** Whether commands or subagents run beside any turn. */
  hasBackgroundWork: boolean;

  private turnEnd = new Deferred();
  /** From a rewind until new work starts. */
  private hasGoneBack = false;

  constructor({ runningTurnId, watermark, background = [] }: OpenedSession) {
    this.turnId = runningTurnId;
    this.seq = watermark;
    this.hasBackgroundWork = background.length > 0;
  }

  get nextTurnEnd(): Promise<void> {
    return this.turnEnd.promise;
  }

  follow(event: SessionEvent): void {
    this.seq = Math.max(this.seq, event.seq ?? 0);

    if (event.type === 'background_changed') this.hasBackgroundWork = event.work.length > 0;
    if (event.type === 'rewound' && event.to !== undefined) this.hasGoneBack = true;
    if (event.type === 'turn_started' || event.type === 'subagent_started')
      this.hasGoneBack = false;
    if (event.agentId !== undefined) return;

    if (event.type === 'turn_started') this.turnId = event.turnId;

    if (event.type === 'turn_ended') {
      this.turnId = undefined;
      this.turnEnd.resolve();
      this.turnEnd = new Deferred();
    }
  }

  /** A rewind ends anew what was under way at its point, though that was shown to its true end. */
  endsThePast({ type, commandId }: SessionEvent): boolean {
    return this.hasGoneBack && commandId === undefined && ENDINGS.has(type);
  }
}

import type { SessionEvent } from './session-event.js';

/** How running work reports what happens. */
export interface Recorder {
  /**
   * Stores the events in one write, applies them to the session's state, then announces them.
   * Calls take effect in the order made. With `sync` they are on disk when this resolves.
   */
  record(events: readonly SessionEvent[], options?: { readonly sync?: boolean }): Promise<void>;

  /** Announces an event without storing it. */
  emit(event: SessionEvent): void;

  /** Tells of each new subscriber, which has missed all that was only announced. Returns how to stop. */
  onJoin(listener: () => void): () => void;

  /** Tells that a user's input is about to be stored, after what they have seen. Returns how to stop. */
  onInput(listener: () => void): () => void;

  /** Resolves once subscribers have room. A fast producer awaits this between its events. */
  room(signal: AbortSignal): Promise<void>;
}

/** A recorder whose events say which subagent or command they come from. */
export function labelled(
  recorder: Recorder,
  label: Pick<SessionEvent, 'agentId' | 'commandId'>,
): Recorder {
  const own = (event: SessionEvent): SessionEvent => ({ ...event, ...label });

  return {
    record: (events, options) => recorder.record(events.map(own), options),
    emit: (event) => recorder.emit(own(event)),
    onJoin: (listener) => recorder.onJoin(listener),
    onInput: (listener) => recorder.onInput(listener),
    room: (signal) => recorder.room(signal),
  };
}

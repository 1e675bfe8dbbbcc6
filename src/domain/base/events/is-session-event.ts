import { SessionEvent } from './session-event.js';

/**
 * Whether the value fits the schema. The command's build replaces this module with the same check
 * as plain code (scripts/compile-schema.js), since running the schema would be a third of a load.
 */
export function isSessionEvent(value: unknown): value is SessionEvent {
  try {
    return SessionEvent.safeParse(value).success;
  } catch {
    // Nested too deeply to check.
    return false;
  }
}

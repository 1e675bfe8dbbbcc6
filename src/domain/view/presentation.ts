import type { DialogPlace } from '../../ports/dialog.js';
import type { SessionEvent } from '../base/events/session-event.js';
import type { Outcome } from '../base/events/values.js';

/** How a client shows its session: to an editor, or to a program. */
export interface Presentation {
  /** Its client reads from the agent's state how work ends, and after a load, what goes on. */
  readonly tellsStates?: boolean;
  /** The session waits for this. A rejection fails the turn that the event belongs to. */
  show(event: SessionEvent): Promise<void>;
  /** Resolves once all that was shown has arrived. */
  flush(): Promise<void>;
  /** Ends the calls of work that is answered without the session's word. */
  endOpenCards(): Promise<void>;
  /** Ends all that is shown as running: as cancelled, unless the session was lost. */
  endEverything(loss?: Outcome): Promise<void>;
  /** Returns whether the turn's end will be shown as this failure, and not as the stop it is. */
  failTurn?(failure: Outcome): boolean;
  /** Nothing is shown afterwards. */
  close(): void;
  /** Where a request about this call must go. */
  placeOf(agentId: string | undefined, callId: string): DialogPlace;
}

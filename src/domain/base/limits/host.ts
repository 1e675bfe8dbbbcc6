import { KIB, MIB } from './units.js';

export const HOST_LIMITS = {
  /** How long the shared host stays after its last client and turn. */
  hostIdleSeconds: 30,
  /** How long a client waits for a shared host to start, and each for the other's greeting. */
  hostStartSeconds: 20,
  /** How long the shared host may leave a request unanswered before the link counts as lost. */
  hostAnswerSeconds: 60,
  /** Attempts to reach the shared host again over a new link. */
  hostReconnects: 5,
  /** One message to or from the shared host. Twice this may wait to be written to one link. */
  hostFrameBytes: 64 * MIB,
  /** Requests that one end of a link to the shared host works on at once. */
  hostOpenRequests: 1024,
  /** Events that the shared host keeps for a slow client before it must catch up by itself. */
  hostBacklogEvents: 4096,
  /** Size of the events that the shared host keeps for a slow client. */
  hostBacklogBytes: 2 * MIB,
  /** A larger tool result is announced by the shared host without its content, then fetched. */
  hostInlineResultBytes: 256 * KIB,
  /** One range of a transcript read from the shared host. A larger event comes abridged. */
  hostRangeBytes: 16 * MIB,
  /** How long a prompt waits for the shared host to admit it before asking what became of it. */
  admissionSeconds: 10,
  /** Times that a client asks the shared host what became of a prompt. */
  admissionQueries: 5,
  /** Time for each of those questions. */
  admissionQuerySeconds: 1,
  /** The latest admissions that the shared host can be asked about. */
  rememberedAdmissions: 4096,
};

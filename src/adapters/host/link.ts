import { Failure } from '../../domain/base/failure.js';

export interface LinkListener {
  onFrame(frame: string): void;

  /** Called once, whichever end closed the link. */
  onClose(): void;
}

/** Carries frames of text both ways, in order. It is all that the protocol asks of a transport. */
export interface Link {
  /** Nothing is delivered before this. */
  listen(listener: LinkListener): void;

  /** Never waits or throws. A link that cannot take the frame closes. */
  send(frame: string): void;

  close(): void;
}

export const LINK_LOST = 'host_link_lost';

export function linkLost(): Failure {
  return new Failure(
    LINK_LOST,
    'The connection to the shared host was lost. Nothing stored is gone; try again. If it keeps happening, run "berth host stop" or leave out --shared.',
    { retryable: true },
  );
}

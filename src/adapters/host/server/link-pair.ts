import type { Link, LinkListener } from '../rpc-channel.js';

/** One end of a link within a process. As over a socket, nothing arrives during a call of `send`. */
class End implements Link {
  other: End | undefined;
  private listener: LinkListener | undefined;

  listen(listener: LinkListener): void {
    this.listener = listener;
  }

  send(frame: string): void {
    const { other } = this;

    if (other) setImmediate(() => other.listener?.onFrame(frame));
  }

  close(): void {
    const { other } = this;
    if (!other) return;

    this.other = undefined;
    other.other = undefined;
    this.end();
    setImmediate(() => other.end());
  }

  private end(): void {
    const { listener } = this;

    this.listener = undefined;
    listener?.onClose();
  }
}

/** For a client that lives in the host's own process. Each end must be listened to at once. */
export function linkPair(): [Link, Link] {
  const [near, far] = [new End(), new End()];

  near.other = far;
  far.other = near;

  return [near, far];
}

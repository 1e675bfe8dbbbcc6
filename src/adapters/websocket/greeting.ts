// What Berth's own bridge tells a server as it connects. Other clients say none of it.
import { createHash } from 'node:crypto';
import { readFileSync, statSync } from 'node:fs';
import { hostname, networkInterfaces } from 'node:os';
import * as z from 'zod';

export const ACP_PATH = '/acp';

/** The subprotocol of a `ResumableLink`. */
export const LINK_PROTOCOL = 'berth.link.v1';

export const GREETING_HEADER = 'berth-bridge';

/** The status that says that a link is no longer there to be resumed. */
export const LINK_GONE = 410;

export const Greeting = z.object({
  /** Random, and the same for all links of one bridge. */
  name: z.string().regex(/^[\da-f]{32}$/),
  /** Counts the bridge's links. */
  link: z.int(),
  resumes: z.boolean(),
  machine: z.string(),
  /** The highest version of ACP to agree to. */
  protocol: z.literal([1, 2]).optional(),
  /** A script must not be answered by the offline model that an editor's user chose. */
  refusesFallback: z.boolean().optional(),
});
export type Greeting = z.infer<typeof Greeting>;

function bootOrHardware(): string[] {
  try {
    return [readFileSync('/proc/sys/kernel/random/boot_id', 'utf8')];
  } catch {
    const cards = Object.values(networkInterfaces()).flatMap((addresses = []) => addresses);

    return [...new Set(cards.map(({ mac }) => mac))].sort();
  }
}

/**
 * Equal for processes that see the same files. An address cannot tell, since tunnels, proxies and
 * containers all connect from loopback. A container shares the boot, but has another root.
 */
export function thisMachine(): string {
  const { dev, ino } = statSync('/');
  const marks = [hostname(), dev, ino, ...bootOrHardware()];

  return createHash('sha256').update(marks.join()).digest('hex');
}

import { createReadStream } from 'node:fs';
import { Sequencer } from '../../../domain/base/async.js';

/** A socket's row: its local port, and its state. */
const ROW = /^ *\d+: \w+:(\w+) \w+:\w+ (\w\w) /gm;
const LISTENING = '0A';

const readings = new Sequencer();
let next: Promise<Set<number> | undefined> | undefined;

/**
 * False only if nothing listens on the port. It is read from Linux's tables, since a trial
 * connection would reach a service unasked.
 */
export async function machineMayListen(port: number): Promise<boolean> {
  // A reading is slow and holds one of Node's few threads, so all who wait share the next one.
  next ??= readings.run(async () => {
    next = undefined;

    const v4 = await listenersIn('/proc/net/tcp');
    const v6 = await listenersIn('/proc/net/tcp6');

    return v4 && new Set([...v4, ...(v6 ?? [])]);
  });

  return (await next)?.has(port) ?? true;
}

/** Listeners come first, so the connections after them, which may be very many, stay unread. */
async function listenersIn(table: string): Promise<number[] | undefined> {
  let text = '';
  let ports: number[] = [];

  try {
    for await (const chunk of createReadStream(table, 'latin1')) {
      text += String(chunk);

      const rows = [...text.matchAll(ROW)];

      ports = rows.flatMap(([, port = '', state]) =>
        state === LISTENING ? parseInt(port, 16) : [],
      );
      if (ports.length < rows.length) break;
    }
  } catch {
    return undefined;
  }

  return ports;
}

import type { Readable, Writable } from 'node:stream';
import { LineTransport } from '../adapters/acp/line-transport.js';
import type { AcpServer } from '../adapters/acp/link.js';
import { FileConfiguration } from '../adapters/local/config/file-configuration.js';
import { givenToken, storedTokenFor } from '../adapters/local/config/server-token.js';
import { SystemClock } from '../adapters/local/system-clock.js';
import { bindingsOf, serverUrl } from '../adapters/websocket/addresses.js';
import { Bridge } from '../adapters/websocket/client/bridge.js';
import { Dialer } from '../adapters/websocket/client/dialer.js';
import { Uplink } from '../adapters/websocket/client/uplink.js';
import { Deferred, waitAtMost } from '../domain/base/async.js';
import { Failure } from '../domain/base/failure.js';
import { DEFAULT_LIMITS } from '../domain/base/limits.js';
import type { Environment } from '../ports/configuration.js';

/** An editor shows the answer to its first request, and often not what an agent prints. */
const FIRST_REQUEST_MS = 1000;

export interface BridgeFlags {
  readonly connect: string;
  readonly cleartext?: boolean;
  /** The highest version of ACP to agree to. */
  readonly protocol?: 1 | 2;
}

interface BridgeOptions extends BridgeFlags {
  readonly input: Readable;
  readonly output: Writable;
  readonly environment: Environment;
}

/** Stands in for a server on a pair of streams. `closed` rejects if that was never reached. */
export async function bridgeToServer(options: BridgeOptions): Promise<AcpServer> {
  const { input, output, environment, protocol } = options;
  const url = serverUrl(options.connect, options.cleartext ?? false);
  const token = givenToken(environment);
  const clock = new SystemClock();

  // Nothing else in this machine's configuration counts here, so a mistake in it stops nothing.
  const { limits } = await new FileConfiguration()
    .load(environment)
    .catch(() => ({ limits: DEFAULT_LIMITS }));

  const dialer = new Dialer({
    clock,
    limits,
    url,
    tokenFor: async (peer) =>
      (token ?? (await storedTokenFor(environment, bindingsOf(peer))))?.value,
  });

  const wishes = { protocol, refusesFallback: environment.BERTH_FALLBACK === 'none' };
  const uplink = new Uplink({ clock, limits, dialer, wishes });
  const editor = new LineTransport({
    input,
    output,
    maxBytes: () => limits.messageBytes,
    presentError: (error) => error,
  });
  const bridge = new Bridge({ clock, limits, uplink, toEditor: (message) => editor.send(message) });
  const reader = editor.readable.getReader();
  const spoke = new Deferred();

  const read = async (): Promise<void> => {
    for (let next = await reader.read(); !next.done; next = await reader.read()) {
      bridge.fromEditor(next.value);
      spoke.resolve();
    }

    spoke.resolve();
  };

  const leaving = read();

  const serve = async (): Promise<void> => {
    await uplink.connect(bridge);
    await Promise.race([uplink.keepUp(bridge), leaving.then(() => bridge.finish())]);
  };

  const closed = serve()
    .catch(async (error: unknown) => {
      await waitAtMost(clock, FIRST_REQUEST_MS, spoke.promise);
      bridge.onFailure(Failure.from(error));
      await bridge.finish();

      throw error;
    })
    .finally(() => uplink.close());

  return { closed, close: () => reader.cancel().then(() => closed) };
}

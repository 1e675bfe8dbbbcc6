import type { RuntimePort } from '../../../src/ports/runtime.js';
import type { World } from '../world.js';

/** Tells the ledger when a session has taken in a stop, of which an editor gets no word. */
export function watchStops(runtime: RuntimePort, { ledger }: World): RuntimePort {
  return {
    options: (request, client) => runtime.options(request, client),
    list: (query) => runtime.list(query),
    setTitle: (sessionId, title) => runtime.setTitle(sessionId, title),
    delete: (sessionId) => runtime.delete(sessionId),

    async open(...request) {
      const handle = await runtime.open(...request);
      const stop = handle.stop.bind(handle);

      handle.stop = (stopRequest) => {
        const stopping = stop(stopRequest);

        ledger.of(handle.opened.sessionId).stopSent(stopping);

        return stopping;
      };

      return handle;
    },
  };
}

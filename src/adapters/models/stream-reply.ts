import type { IncomingMessage } from 'node:http';
import { onAbort, reasonOf, waitAtMost } from '../../domain/base/async.js';
import { KIB } from '../../domain/base/limits.js';
import { parseShallowJson } from '../../domain/base/text/json.js';
import type { ModelEvent } from '../../ports/model.js';
import { type Endpoint, headersOf, urlOf } from './endpoint.js';
import { EventDecoder } from './event-decoder.js';
import { BrokenStream, Refusal } from './faults.js';
import { readAtMost, send } from './http/send.js';
import { ReplyBuilder } from './reply-builder.js';
import { Watchdog } from './watchdog.js';
import { loadWire } from './wires/apis.js';
import { USE_RESPONSES, type Wire, type WireCall } from './wires/wire.js';

const MAX_ERROR_BYTES = 64 * KIB;

/** How long the body may take to end after its last event, so that its connection can be kept. */
const LINGER_MS = 200;

/** One model request on any wire, from its body to its last event or its typed failure. */
export async function* streamReply(
  endpoint: Endpoint,
  call: WireCall,
  signal: AbortSignal,
): AsyncGenerator<ModelEvent> {
  const connection = new AbortController();
  const unlisten = onAbort(signal, () => connection.abort());
  const reply = new ReplyBuilder();
  const watchdog = new Watchdog(endpoint, reply, () => connection.abort());
  let response: IncomingMessage | undefined;

  try {
    const opened = await open(endpoint, call, watchdog, connection.signal);
    response = opened.response;

    for await (const event of read(endpoint, response, opened.wire, reply, watchdog)) {
      if (signal.aborted) throw reasonOf(signal);
      yield event;
    }
  } catch (error) {
    if (signal.aborted) throw reasonOf(signal);

    const { explain } = await import('./explain.js');
    throw explain(watchdog.fault ?? error, endpoint, call);
  } finally {
    unlisten();
    if (!response?.readableEnded) connection.abort();
  }
}

/** A server that refuses an optional field, or demands one, is asked again as it wishes. */
async function open(
  endpoint: Endpoint,
  call: WireCall,
  watchdog: Watchdog,
  signal: AbortSignal,
): Promise<{ response: IncomingMessage; wire: Wire }> {
  const { provider, quirks } = call;
  const headers = { ...headersOf(provider), accept: 'text/event-stream' };
  let previous: Refusal | undefined;

  for (;;) {
    const wire = await loadWire(quirks.has(USE_RESPONSES) ? 'openai-responses' : provider.api);
    const url = urlOf(provider, wire.path(call));
    // Another request may learn of a quirk while this one is under way.
    const applied = [...quirks];
    const body = JSON.stringify(wire.body(call));
    const response = await watchdog.guard(send(endpoint, { url, headers, body }, signal));
    const status = response.statusCode ?? 0;

    watchdog.noteProgress();
    if (status >= 200 && status < 300) return { response, wire };

    const text = await waitForErrorText(endpoint, response);
    const refusal = new Refusal(parseShallowJson(text) ?? text, status, response.headers);
    const quirk = [400, 404, 422, 500].includes(status) ? wire.quirkFor?.(text, body) : undefined;

    if (!quirk || applied.includes(quirk)) {
      // A gateway may pass on the advice to use an API that it does not serve itself.
      const isUnserved = [404, 405].includes(status) && quirks.delete(USE_RESPONSES);

      throw isUnserved ? (previous ?? refusal) : refusal;
    }

    previous = refusal;
    quirks.add(quirk);
    endpoint.logger.log('info', `Adapting requests to ${call.request.model}`, { quirk });
  }
}

async function waitForErrorText({ clock }: Endpoint, response: IncomingMessage): Promise<string> {
  const unschedule = clock.schedule(Watchdog.TRAILER_MS, () => response.destroy());

  return readAtMost(response, MAX_ERROR_BYTES).finally(unschedule);
}

async function* read(
  { clock }: Endpoint,
  response: IncomingMessage,
  wire: Wire,
  reply: ReplyBuilder,
  watchdog: Watchdog,
): AsyncGenerator<ModelEvent> {
  const reader = wire.reader(reply);
  const decoder = new EventDecoder(reader, reply);
  const chunks: AsyncIterator<Buffer, undefined> = response[Symbol.asyncIterator]();

  try {
    while (!reply.isClosed) {
      const { value: chunk } = await watchdog.guard(chunks.next());

      if (!chunk) {
        decoder.end();
        break;
      }

      decoder.feed(chunk);
      watchdog.count(chunk.length);
      yield* reply.takeEvents();
    }

    if (reply.isClosed) await waitAtMost(clock, LINGER_MS, chunks.next());
  } catch (error) {
    // Once the reply is whole, all that a broken connection can lose is the usage.
    if (!reply.stop || error instanceof Refusal) {
      yield* reply.takeEvents();
      throw error;
    }
  }

  yield* reply.takeEvents();
  if (!reply.stop) throw new BrokenStream({ kind: 'cut' });

  yield { type: 'done', reply: reply.build(reply.stop) };
}

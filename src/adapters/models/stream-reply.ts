import type { IncomingMessage } from 'node:http';
import { onAbort, reasonOf, waitAtMost } from '../../domain/base/async.js';
import { KIB } from '../../domain/base/limits.js';
import { parseShallowJson } from '../../domain/base/text/json.js';
import { ChargedFailure } from '../../domain/model/usage.js';
import type { ModelEvent } from '../../ports/model.js';
import { type Endpoint, headersOf, urlOf } from './endpoint.js';
import { EventDecoder } from './event-decoder.js';
import { BrokenStream, isStaleKey, Refusal } from './faults.js';
import { readAtMost, send } from './http/send.js';
import { ReplyBuilder } from './reply-builder.js';
import { loadWire } from './wires/apis.js';
import { USE_RESPONSES, type Wire, type WireCall } from './wires/wire.js';

const MAX_ERROR_BYTES = 64 * KIB;

/** How long the body may take to end after its last event, so that its connection can be kept. */
const LINGER_MS = 200;

/** For one reply that its provider keeps pausing. After that, it counts as cut off. */
const MOST_REQUESTS = 16;

/** Wait for what trails a finished reply or an error's status. */
const TRAILER_MS = 5000;

/** One event may repeat the whole reply, escaped. More bytes than that without output are noise. */
const BYTES_A_CHARACTER = 4;

/**
 * Ends a reply that stalls or never ends. Its clock runs only while the server is waited for, so a
 * slow consumer is never blamed on the model.
 */
class Watchdog {
  /** Why the connection was closed, if it was closed for silence. */
  fault: BrokenStream | undefined;

  private size = 0;
  private waitedMs = 0;
  private idleBytes = 0;

  constructor(
    private readonly endpoint: Endpoint,
    private readonly reply: ReplyBuilder,
    private readonly disconnect: () => void,
  ) {}

  /** Waits for the server. The work must reject when the connection is closed. */
  async guard<T>(work: Promise<T>): Promise<T> {
    const { clock } = this.endpoint;
    const { limit, ms } = this.deadline();
    const startedAt = clock.now();

    const unschedule = clock.schedule(ms, () => {
      this.fault = new BrokenStream({ kind: 'silent', limit });
      this.disconnect();
    });

    try {
      return await work;
    } finally {
      unschedule();
      this.waitedMs += clock.now() - startedAt;
    }
  }

  /** For after a chunk has been decoded. Throws if the reply is past its bounds. */
  count(bytes: number): void {
    const { modelReplyCharacters } = this.endpoint.limits;

    this.idleBytes += bytes;
    if (this.reply.size > this.size) this.noteProgress();

    const isNoise = this.idleBytes > modelReplyCharacters * BYTES_A_CHARACTER;
    if (isNoise || this.size > modelReplyCharacters) throw new BrokenStream({ kind: 'endless' });
  }

  noteProgress(): void {
    this.size = this.reply.size;
    this.waitedMs = 0;
    this.idleBytes = 0;
  }

  /** Keep-alives break a silence, but excuse no more than the wait for a first byte. */
  private deadline(): { limit: 'modelFirstByteSeconds' | 'modelIdleSeconds'; ms: number } {
    const { modelFirstByteSeconds, modelIdleSeconds } = this.endpoint.limits;
    const left = (ms: number): number => Math.max(0, ms - this.waitedMs);

    if (this.reply.stop) return { limit: 'modelIdleSeconds', ms: left(TRAILER_MS) };
    if (!this.reply.hasOutput) {
      return { limit: 'modelFirstByteSeconds', ms: left(modelFirstByteSeconds * 1000) };
    }

    const patience = left(Math.max(modelFirstByteSeconds, modelIdleSeconds) * 1000);

    return { limit: 'modelIdleSeconds', ms: Math.min(modelIdleSeconds * 1000, patience) };
  }
}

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
  let keyed = endpoint;

  // Only the refused request is sent again, since the start of a continued reply has been shown.
  async function openWithKey(asked: WireCall): ReturnType<typeof open> {
    try {
      return await open(keyed, asked, watchdog, connection.signal);
    } catch (error) {
      if (!keyed.renewed || !(error instanceof Refusal) || !isStaleKey(error)) throw error;

      keyed = await keyed.renewed();

      return open(keyed, asked, watchdog, connection.signal);
    }
  }

  try {
    for (let requests = 1, continuation: string | undefined; ; requests += 1) {
      const opened = await openWithKey({ ...call, continuation });
      response = opened.response;

      for await (const event of read(endpoint, response, opened.wire, reply, watchdog)) {
        if (signal.aborted) throw reasonOf(signal);
        yield event;
      }

      if (signal.aborted) throw reasonOf(signal);
      if (!reply.stop) throw new BrokenStream({ kind: 'cut' });

      // The same token again means that the provider gets no further.
      const isPaused = reply.continuation !== undefined && reply.continuation !== continuation;

      if (!isPaused || requests === MOST_REQUESTS) {
        yield { type: 'done', reply: reply.build(reply.stop) };
        return;
      }

      ({ continuation } = reply);
      reply.resume();
    }
  } catch (error) {
    if (signal.aborted) throw reasonOf(signal);

    const { explain } = await import('./explain.js');
    const failure = explain(watchdog.fault ?? error, keyed, call);
    const counts = reply.counts();

    throw counts.usage ? new ChargedFailure(failure, counts) : failure;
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
  const headers = headersOf(endpoint.provider, { accept: 'text/event-stream' });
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

    if (!quirk || applied.includes(quirk) || (await isFinalRefusal(refusal, call))) {
      // A gateway may pass on the advice to use an API that it does not serve itself.
      const isUnserved = [404, 405].includes(status) && quirks.delete(USE_RESPONSES);

      throw isUnserved ? (previous ?? refusal) : refusal;
    }

    previous = refusal;
    quirks.add(quirk);
    endpoint.logger.log('info', `Adapting requests to ${call.request.model}`, { quirk });
  }
}

async function isFinalRefusal(refusal: Refusal, { request }: WireCall): Promise<boolean> {
  const { causeOf, isFinal } = await import('./refusal-cause.js');

  return isFinal(causeOf(refusal, request));
}

async function waitForErrorText({ clock }: Endpoint, response: IncomingMessage): Promise<string> {
  const unschedule = clock.schedule(TRAILER_MS, () => response.destroy());

  return readAtMost(response, MAX_ERROR_BYTES).finally(unschedule);
}

async function* read(
  { clock }: Endpoint,
  response: IncomingMessage,
  wire: Wire,
  reply: ReplyBuilder,
  watchdog: Watchdog,
): AsyncGenerator<ModelEvent> {
  const decoder = new EventDecoder(wire.reader(reply), reply);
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
    // An error that trails a refusal must not have it retried.
    if (!reply.stop || (error instanceof Refusal && reply.stop !== 'refusal')) {
      yield* reply.takeEvents();
      throw error;
    }
  }

  yield* reply.takeEvents();
}

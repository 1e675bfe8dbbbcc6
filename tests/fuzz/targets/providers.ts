import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import fc from 'fast-check';
import { FakeClock } from '../../../src/adapters/memory/fake-clock.js';
import { MemoryLogger } from '../../../src/adapters/memory/memory-logger.js';
import { SCRIPTED_MODEL } from '../../../src/adapters/memory/scripted-model.js';
import type { Endpoint } from '../../../src/adapters/models/endpoint.js';
import { EventDecoder } from '../../../src/adapters/models/event-decoder.js';
import { explain } from '../../../src/adapters/models/explain.js';
import { BrokenStream, Refusal } from '../../../src/adapters/models/faults.js';
import { offlineReply } from '../../../src/adapters/models/offline-reply.js';
import { ReplyBuilder } from '../../../src/adapters/models/reply-builder.js';
import { listModels } from '../../../src/adapters/models/server-models.js';
import { loadWire } from '../../../src/adapters/models/wires/apis.js';
import type { WireCall } from '../../../src/adapters/models/wires/wire.js';
import { SessionEvent } from '../../../src/domain/base/events/session-event.js';
import { FailureInfo } from '../../../src/domain/base/events/values.js';
import { DEFAULT_LIMITS } from '../../../src/domain/base/limits.js';
import { parseShallowJson } from '../../../src/domain/base/text/json.js';
import type { ProviderApi } from '../../../src/ports/configuration.js';
import type { ModelMessage } from '../../../src/ports/model.js';
import { ndjson, sse, type Wire, WIRES } from '../../support/model-server-wires.js';
import {
  changed,
  changes,
  chunkSizes,
  chunksOf,
  flipped,
  flips,
  garbled,
  garblings,
  shuffled,
  shuffles,
} from '../mutations.js';
import { target, textTargets } from '../target.js';

const KEY = 'sk-made-up-for-these-tests';

function callOf(api: ProviderApi, text = 'Hi.', more: ModelMessage[] = []): WireCall {
  const messages: ModelMessage[] = [{ role: 'user', content: [{ type: 'text', text }] }, ...more];

  return {
    name: 'coder',
    info: SCRIPTED_MODEL,
    quirks: new Set(),
    request: { model: 'local/coder', system: 'Be brief.', messages, tools: [], cacheKey: 'k' },
    provider: {
      ...{ id: 'local', api, baseUrl: 'http://127.0.0.1:9/v1', apiKey: KEY, keySource: 'KEY' },
      ...{ models: {}, needsKey: false, isSetUp: true, isSelfHosted: true },
    },
  };
}

function endpointOf(provider: Endpoint['provider']): Endpoint {
  return {
    ...{ provider, environment: {}, limits: DEFAULT_LIMITS, secrets: [KEY] },
    ...{ clock: new FakeClock(), logger: new MemoryLogger() },
  };
}

function checkExplained(error: unknown, call: WireCall) {
  if (!(error instanceof Refusal || error instanceof BrokenStream)) throw error;

  const failure = FailureInfo.parse(explain(error, endpointOf(call.provider), call).toInfo());

  assert.notEqual(failure.code, 'internal');
  assert.ok(failure.message.length < 2000 && !failure.message.includes(KEY));
}

/** A reply can be stored, read back and sent again. Anything else is a typed failure. */
async function readReply(api: ProviderApi, chunks: Iterable<Buffer>) {
  const wire = await loadWire(api);
  const reply = new ReplyBuilder();
  const decoder = new EventDecoder(wire.reader(reply), reply);

  try {
    for (const chunk of chunks) decoder.feed(chunk);
    decoder.end();
  } catch (error) {
    return checkExplained(error, callOf(api));
  }

  const { blocks, usage, costUsd } = reply.build(reply.stop ?? 'end');
  const model = 'local/coder';
  const stored = blocks.map((block) => ({ callId: 'call_1', ...block }));

  for (const event of [
    { type: 'assistant_message', messageId: 'm', model, blocks: stored },
    ...(usage ? [{ type: 'usage_reported', model, usage, costUsd }] : []),
  ]) {
    SessionEvent.parse(JSON.parse(JSON.stringify(event)));
  }

  JSON.stringify(wire.body(callOf(api, 'Hi.', [{ role: 'assistant', blocks }])));
}

function streamTargets({ api, encoder }: Wire) {
  const { start, output, end } = encoder();
  const tool = { name: 'read_file', args: { path: 'é.ts' } };
  const steps = [{ thought: 'Hm.' }, { text: 'I will ' }, { text: 'look.' }, { tool }, { tool }];
  const whole = start() + steps.map(output).join('') + end();

  const events = [...whole.matchAll(/^(?:data: |(?=\{))(.*)/gm)].map(
    ([, data]) => parseShallowJson(data) ?? data,
  );
  const frame = api === 'ollama' ? ndjson : sse;
  const damage = fc.record({ shuffles, changes, flip: flips, size: chunkSizes });

  return [
    target(`${api} events`, 1, damage, (input) => {
      const body = frame(...changed(shuffled(events, input.shuffles), input.changes));

      return readReply(api, chunksOf(flipped(body, input.flip), input.size));
    }),
    ...textTargets({
      name: `${api} stream`,
      samples: [whole, JSON.stringify(events), ...events.map((event) => frame(event))],
      read: (text) => readReply(api, chunksOf(Buffer.from(text), 4096)),
    }),
  ];
}

const errorBodies = textTargets({
  name: 'error bodies',
  samples: [
    `{"error":{"message":"Incorrect API key: ${KEY}","code":"invalid_api_key"}}`,
    '{"error":{"message":"prompt is too long: 210,000 tokens > 200,000 maximum"}}',
    '[{"error":{"code":429,"details":[{"retryDelay":"1.5s"}]}}]',
    '{"detail":"Unsupported parameter: \'max_tokens\' is not supported with this model."}',
    '{"error":{"metadata":{"raw":"context length is only 8192 tokens"}}}',
    'context limit: 100 + 200 > 250, 4,096 maximum context',
    '<!doctype html><title>Bad gateway</title>',
  ],

  async read(text) {
    for (const [at, status] of [undefined, 400, 429, 500].entries()) {
      const call = callOf(WIRES[at].api);
      const wire = await loadWire(call.provider.api);

      wire.quirkFor?.(text, JSON.stringify(wire.body(call)));
      checkExplained(
        new Refusal(parseShallowJson(text) ?? text, status, { 'retry-after': text }),
        call,
      );
    }
  },
});

const offline = textTargets({
  name: 'offline model',
  samples: ['search a in b', 'create a with b', 'replace "a" with b in c', '<context_note>'],
  read: (text) => [...offlineReply(callOf('google', text).request, new AbortController().signal)],
});

/** One page that serves as the standard list and as each server's own. */
const listOf = (owner: string) => ({
  data: [{ id: 'a:latest', owned_by: owner, meta: { n_ctx: 9 }, loaded_context_length: 8 }],
  models: [{ name: 'a:latest', context_length: 7 }],
  default_generation_settings: { n_ctx: 6 },
  modalities: { vision: true },
});

const lists = fc.tuple(fc.constantFrom('llamacpp', 'library', 'organization_owner'), garblings);

const modelLists = target('model lists', 0.2, lists, async ([owner, garbling]) => {
  const page = garbled(listOf(owner), garbling);
  const server = createServer((_, response) => response.setHeader('connection', 'close').end(page));

  await once(server.listen(0, '127.0.0.1'), 'listening');
  const baseUrl = `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`;
  const endpoint = endpointOf({ ...callOf('openai-chat').provider, baseUrl });
  const { signal } = new AbortController();
  const { models } = await listModels(endpoint, signal).finally(() => server.close());

  for (const { contextWindow = 1 } of models.values()) {
    assert.ok(contextWindow > 0 && Number.isFinite(contextWindow));
  }
});

export const PROVIDER_TARGETS = [
  modelLists,
  ...WIRES.flatMap(streamTargets),
  ...errorBodies,
  ...offline,
];

import { afterEach } from '@jest/globals';
import { privateCertificates } from '../../../src/adapters/local/certificates.js';
import { FakeClock } from '../../../src/adapters/memory/fake-clock.js';
import { MemoryLogger } from '../../../src/adapters/memory/memory-logger.js';
import { ProviderModels } from '../../../src/adapters/models/provider-models.js';
import type { ListCache } from '../../../src/adapters/models/vendor-list.js';
import { localKeyCommands } from '../../../src/composition/key-commands.js';
import type { Failure } from '../../../src/domain/base/failure.js';
import { DEFAULT_LIMITS } from '../../../src/domain/base/limits.js';
import { Redactor } from '../../../src/domain/base/text/redactor.js';
import type { Environment, Provider, ProviderApi } from '../../../src/ports/configuration.js';
import type {
  ModelEvent,
  ModelMessage,
  ModelReply,
  ModelRequest,
} from '../../../src/ports/model.js';
import { ModelServer, type Reply, sse } from '../../support/model-server.js';

export const APIS = ['anthropic', 'openai-responses', 'openai-chat', 'google', 'ollama'] as const;
export const KEY = 'sk-made-up-for-these-tests';
export const IMAGE = { type: 'image', mimeType: 'image/png', data: 'UE5HLWJ5dGVz' } as const;

export const user = (text: string): ModelMessage => ({
  role: 'user',
  content: [{ type: 'text', text }],
});

export const events = (...values: unknown[]): Reply => ({ raw: sse(...values) });

/** A reply as history, with a result after each of its calls. */
export function withResults({ blocks }: Pick<ModelReply, 'blocks'>): ModelMessage[] {
  const results = blocks
    .filter((block) => block.type === 'tool_call')
    .map(({ id, name }): ModelMessage => {
      const content = [{ type: 'text', text: `result of ${name}` } as const];

      return { role: 'tool', callId: id, name, content, failed: false };
    });

  return [{ role: 'assistant', blocks: JSON.parse(JSON.stringify(blocks)) }, ...results];
}

interface Options {
  name?: string;
  provider?: Partial<Provider>;
  environment?: Environment;
  limits?: object;
  lists?: ListCache;
}

/** `ProviderModels` with one provider, and shorthands for asking its model. */
export function modelsAt(api: ProviderApi, baseUrl: string, options: Options = {}) {
  const provider: Provider = {
    ...{ id: 'local', api, baseUrl, apiKey: KEY, keySource: 'LOCAL_KEY', models: {} },
    ...{ needsKey: false, isSetUp: true, isSelfHosted: true },
    ...options.provider,
  };
  const model = `${provider.id}/${options.name ?? 'coder'}`;
  const clock = new FakeClock();
  const port = new ProviderModels({
    configuration: {
      ...{ home: '/home', model, providers: [provider], mcpServers: [], warnings: [] },
      ...{ permissions: { allow: [], deny: [] }, secrets: [KEY], childEnvironment: {} },
      limits: { ...DEFAULT_LIMITS, ...options.limits },
    },
    environment: options.environment ?? {},
    certificates: () => privateCertificates(options.environment ?? {}),
    clock,
    logger: new MemoryLogger(),
    lists: options.lists,
    keys: localKeyCommands(clock, new Redactor()),
  });

  /** The events of the latest request so far. */
  const seen: ModelEvent[] = [];
  const never = new AbortController().signal;

  function stream(request: Partial<ModelRequest> = {}, signal = never) {
    const usual = { model, system: 'Be brief.', messages: [user('Hi.')], tools: [], cacheKey: 'k' };

    return port.stream({ ...usual, ...request }, signal);
  }

  async function ask(request?: Partial<ModelRequest>, signal?: AbortSignal): Promise<ModelReply> {
    seen.length = 0;

    for await (const event of stream(request, signal)) {
      if (event.type === 'done') return event.reply;
      seen.push(event);
    }

    throw new Error('The stream ended without a reply.');
  }

  const failure = (request?: Partial<ModelRequest>, signal?: AbortSignal): Promise<Failure> =>
    ask(request, signal).then(
      () => Promise.reject(new Error('The request succeeded.')),
      (error) => error,
    );

  const inspect = (id = model) => port.inspect(id, never);

  return { port, model, clock, seen, stream, ask, failure, inspect };
}

const closers: (() => unknown)[] = [];
afterEach(async () => void (await Promise.all(closers.splice(0).map((close) => close()))));

export const closeLater = (close: () => unknown) => closers.push(close);

let lastRoot = 0;

/** The same against a server of its own, under a path that no earlier test has asked for models. */
export async function servedModel(
  api: ProviderApi,
  reply?: Reply,
  options: Options & { tls?: { key: string; cert: string } } = {},
) {
  const server = await ModelServer.start(reply && (() => reply), options.tls);
  const root = `/${++lastRoot}`;
  const baseUrl = server.url + root + (api === 'anthropic' ? '' : '/v1');
  closeLater(() => server.close());

  return {
    ...modelsAt(api, baseUrl, options),
    server,
    root,
    baseUrl,
    lastBody: () => server.requests.at(-1)!.body,
  };
}

export async function until(condition: () => unknown) {
  while (!condition()) await new Promise((resolve) => setTimeout(resolve, 1));
}

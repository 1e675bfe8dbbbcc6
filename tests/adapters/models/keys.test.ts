import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { describe, expect, test } from '@jest/globals';
import { FileConfiguration } from '../../../src/adapters/local/config/file-configuration.js';
import { FakeClock } from '../../../src/adapters/memory/fake-clock.js';
import { MemoryLogger } from '../../../src/adapters/memory/memory-logger.js';
import { SystemClock } from '../../../src/adapters/local/system-clock.js';
import { KeyCommands } from '../../../src/adapters/models/key-commands.js';
import { ProviderModels } from '../../../src/adapters/models/provider-models.js';
import { localKeyCommands } from '../../../src/composition/key-commands.js';
import { Redactor } from '../../../src/domain/base/text/redactor.js';
import { endOf, forever, lookAt, testTime } from '../../support/limit-tests.js';
import { ModelServer } from '../../support/model-server.js';
import { useTemporaryHome } from '../../support/temporary-home.js';
import { closeLater, events, servedModel, until, user, withResults } from './served-model.js';

const place = useTemporaryHome();
const never = new AbortController().signal;

/** Prints `made-up-token-1`, then `-2` and so on. */
const COUNTING = 'echo >>runs; echo noise >&2; echo made-up-token-$(grep -c "" runs)';
const runs = () => (existsSync(place.path('runs')) ? readFileSync(place.path('runs')).length : 0);

let lastRoot = 0;

/** One process's keys, and a provider `p` on loopback with these settings. */
async function setUp(entry: object, path = `/keys${++lastRoot}/v1`) {
  const server = await ModelServer.start();
  const [clock, redactor] = [new SystemClock(), new Redactor()];
  const keys = localKeyCommands(clock, redactor);

  closeLater(() => server.close());
  place.write('config.json', { providers: { p: { ...entry, baseUrl: server.url + path } } });

  async function open(variables: Record<string, string> = {}) {
    const environment = place.environment({
      PATH: '/usr/bin:/bin',
      SHELL: '/bin/false',
      ...variables,
    });
    const configuration = await new FileConfiguration().load(environment);
    const network = { environment, certificates: async () => [] };
    const port = new ProviderModels({
      ...network,
      configuration,
      clock,
      keys,
      logger: new MemoryLogger(),
    });

    async function ask(signal = never, model = 'p/m') {
      const request = { model, system: '', messages: [user('Hi.')], tools: [], cacheKey: 'k' };

      for await (const event of port.stream(request, signal)) if (event.type === 'done') return;
    }

    await port.discover();

    return { port, ask };
  }

  const sent = () => server.requests.map(({ headers }) => headers.authorization?.slice(-1));

  return { server, redactor, open, sent };
}

function isAlive(pid: number) {
  try {
    return process.kill(pid, 0) && !/^\d+ \(.*\) Z/.test(statOf(pid));
  } catch {
    return false;
  }
}

const statOf = (pid: number) =>
  existsSync('/proc') ? readFileSync(`/proc/${pid}/stat`, 'utf8') : '';
const child = () =>
  existsSync(place.path('pid')) && Number(readFileSync(place.path('pid'), 'utf8'));

describe('apiKeyCommand', () => {
  test('runs when first needed, once for all sessions, and once more when all are refused', async () => {
    const { server, redactor, open, sent } = await setUp({ apiKeyCommand: `cat; ${COUNTING}` });
    const sessions = [await open(), await open(), await open()];
    expect(runs()).toBe(0);

    await Promise.all(sessions.map(({ ask }) => ask()));
    expect(sent()).toEqual(['1', '1', '1']);

    server.script = ({ headers }) =>
      headers.authorization?.endsWith('1') ? { status: 401, message: 'No.' } : [{ text: 'ok' }];
    await Promise.all(sessions.map(({ ask }) => ask()));

    expect(runs()).toBe(2);
    expect(redactor.text('made-up-token-1 made-up-token-2')).toBe('[redacted] [redacted]');

    await (await open({ AWS_PROFILE: 'other' })).ask();
    expect(sent().at(-1)).toBe('3');
  });

  test.each([
    [401, 'No.', 2],
    [403, 'Bearer Token has expired', 2],
    [400, 'API key expired. Please renew the API key.', 2],
    [403, 'Not in your region.', 1],
  ])('a %d that says "%s" has it run %d times in all', async (status, words, count) => {
    const { server, open } = await setUp({ apiKeyCommand: COUNTING });
    server.script = () => ({ status, message: `${words} made-up-token-1 made-up-token-${count}` });

    const message = await endOf((await open()).ask());

    expect(message).toMatch(/providers.p.apiKeyCommand.*Check that the command prints/);
    expect(message).not.toContain('made-up');
    expect([runs(), server.requests.length]).toEqual([count, count]);
  });

  test.each([
    ['echo made-up-token; echo made-up-token >&2; exit 3', 'failed with exit code 3'],
    ['no-such-program made-up-token', 'not on the PATH'],
    ['echo', 'printed nothing'],
    ['echo made-up-token; echo more', 'printed several lines'],
    ['printf "made-up-token\\033"', 'a character that no key has'],
    ['yes made-up-token', 'more than 16384 characters'],
  ])('`%s` fails with its cause, and is tried again later', async (line, cause) => {
    const { server, open } = await setUp({ apiKeyCommand: `echo >>runs; ${line}` });
    const { ask } = await open();

    const message = await endOf(ask());
    expect(message).toMatch(new RegExp(`${cause}\\. Run it in a terminal`));
    expect(message).not.toContain('made-up');

    await endOf(ask());
    expect([runs(), server.requests.length]).toEqual([2, 0]);
  });

  test('a key that expires in a continued reply has only its rest asked for again', async () => {
    const { server, open } = await setUp({ api: 'google', apiKeyCommand: COUNTING });
    const paused = { finishReason: 'CONTINUATION', continuationToken: 'a' };

    server.script = ({ body, headers }) => {
      if (!body.continuationToken) return events({ candidates: [paused] });

      return headers['x-goog-api-key'] === 'made-up-token-1'
        ? { status: 401, message: 'No.' }
        : events({ candidates: [{ finishReason: 'STOP' }] });
    };
    await (await open()).ask();

    expect(server.requests.map(({ body }) => body.continuationToken)).toEqual([
      undefined,
      'a',
      'a',
    ]);
  });

  test('leaves no process, and a line may end as on Windows', async () => {
    const apiKeyCommand = 'sleep 600 & echo $! >pid; printf "token-7\\r\\n"';
    const { open, sent } = await setUp({ apiKeyCommand });

    await (await open()).ask();

    expect([sent(), isAlive(Number(child()))]).toEqual([['7'], false]);
  });

  test('goes on while a request wants it, and ends with the last', async () => {
    const { open } = await setUp({ apiKeyCommand: 'sleep 600 & echo $! >pid; wait' });
    const { ask } = await open();
    const stops = [new AbortController(), new AbortController()];
    const [first, second] = stops.map(({ signal }) => endOf(ask(signal)));

    await until(child);
    stops[0].abort();
    expect(await first).toMatch(/cancel/i);
    expect(isAlive(Number(child()))).toBe(true);

    stops[1].abort();
    expect(await second).toMatch(/cancel/i);
    await until(() => !isAlive(Number(child())));
  });

  testTime('apiKeyCommandSeconds', 11, ['waiting', /did not end within 11 s/], async (limits) => {
    const clock = new FakeClock();
    const program = { exited: forever(), write() {}, end: async () => {} };
    const keys = new KeyCommands({
      ...{ clock, redactor: new Redactor(), shell: { file: 'sh', args: [] } },
      programsFor: () => ({ start: async () => program }),
    });

    mkdirSync(place.home);
    const configuration = { ...(await new FileConfiguration().load(place.environment())), limits };
    const provider = { ...configuration.providers[0], apiKeyCommand: 'hang' };

    return { clock, look: lookAt(keys.keyed(provider, configuration, never)) };
  });
});

test('the list of models is asked for with the key and the headers', async () => {
  const { server, open } = await setUp({ apiKeyCommand: COUNTING, headers: { 'X-Team': 'a' } });
  const seen: unknown[] = [];
  server.http.on('request', ({ headers }) => seen.push([headers.authorization, headers['x-team']]));

  await (await open()).port.inspect('p/m', never);

  expect(seen).toEqual([['Bearer made-up-token-1', 'a']]);
});

test.each([
  ['azure', '/openai/v1/responses', { authorization: 'Bearer from-az' }],
  ['bedrock', '/anthropic/v1/messages', { 'x-api-key': 'from-aws' }],
  [
    'vertex',
    '/v1/projects/my-project/locations/global/publishers/google/models/gemini-3.8-flash:streamGenerateContent',
    { authorization: 'Bearer from-gcloud' },
  ],
  [
    'vertex-express',
    '/v1/publishers/google/models/gemini-3.8-flash:streamGenerateContent',
    { 'x-goog-api-key': 'from-vertex' },
  ],
])(
  "the manual's %s is asked at its path, with its one credential",
  async (id, path, credential) => {
    const [, json] = /## Azure[^]*?```json\n([^]*?)```/.exec(
      readFileSync('docs/models.md', 'utf8'),
    )!;
    const entry = JSON.parse(json).providers[id];
    const apiKeyCommand = entry.apiKeyCommand && `echo from-${entry.apiKeyCommand.split(' ')[0]}`;
    const { server, open } = await setUp(
      { ...entry, apiKeyCommand },
      new URL(entry.baseUrl).pathname,
    );

    const { ask } = await open({
      AWS_BEARER_TOKEN_BEDROCK: 'from-aws',
      VERTEX_API_KEY: 'from-vertex',
    });
    await ask(never, `p/${Object.keys(entry.models)[0]}`);

    const [request] = server.requests;
    const sent = Object.entries(request.headers).filter(([name]) => /auth|key/.test(name));
    expect([request.path, Object.fromEntries(sent)]).toEqual([path, credential]);
  },
);

describe("a preset's dialect holds from the first request", () => {
  async function bodyFor(id: string) {
    const { ask, lastBody } = await servedModel('openai-chat', undefined, { provider: { id } });
    const blocks = [
      { type: 'thought', text: 'Hm.' },
      { type: 'tool_call', id: 'toolu_0123456789', name: 'look', arguments: '{}' },
    ] as const;
    const tools = [{ name: 'look', description: 'Looks.', parameters: { type: 'object' } }];
    const messages = [user('Hi.'), ...withResults({ blocks }), user('Stop.')];

    await ask({ messages, tools, maxOutputTokens: 9, reasoningEffort: 'low' });

    return lastBody();
  }

  test('mistral', async () => {
    const { stream_options, messages } = await bodyFor('mistral');

    expect(stream_options).toBeUndefined();
    expect(messages[3].tool_call_id).toMatch(/^[a-z\d]{9}$/i);
    expect(messages[4].role).toBe('assistant');
  });

  test.each([
    ['xai', /"max_completion_tokens":9/, /reasoning/],
    ['groq', /"reasoning":"Hm."/, /reasoning_content|"max_tokens/],
    ['cerebras', /"reasoning":"Hm."/, /reasoning_content|"max_tokens/],
    ['together', /"reasoning":"Hm."/, /reasoning_effort/],
    ['moonshot', /"reasoning_content":"Hm."/, /max_completion_tokens/],
    ['zai', /"clear_thinking":false},"tool_stream":true/, /max_completion_tokens/],
  ])('%s', async (id, wanted, refused) => {
    const body = JSON.stringify(await bodyFor(id));

    expect(body).toMatch(wanted);
    expect(body).not.toMatch(refused);
  });
});

import { expect, test } from '@jest/globals';
import { FileConfiguration } from '../../../../src/adapters/local/config/file-configuration.js';
import { headersOf } from '../../../../src/adapters/models/endpoint.js';
import { accountStatusOf } from '../../../../src/domain/setup/account.js';
import { useTemporaryHome } from '../../../support/temporary-home.js';

const place = useTemporaryHome();
const SECRET = 'made-up-secret-value';
const OTHER = 'another-made-up-value';

async function load(variables: Record<string, string>, providers: object = {}) {
  place.write('config.json', { providers });
  const configuration = await new FileConfiguration().load(place.environment(variables));
  const provider = (id: string) => configuration.providers.find((each) => each.id === id)!;

  return { ...configuration, provider, sent: (id: string) => headersOf(provider(id)) };
}

test("the user's headers replace Berth's own, but for the framing, and betas are joined", async () => {
  const headers = { 'User-Agent': 'mine', 'X-API-Key': '${GATE}', 'Anthropic-Beta': 'c, a' };
  const framing = { Host: 'other', 'Content-Length': '1', 'Accept-Encoding': 'gzip' };
  const loaded = await load(
    { GATE: SECRET, ANTHROPIC_CUSTOM_HEADERS: 'anthropic-beta: b\r\nX-Where: a:b\nnoise' },
    { anthropic: { headers: { ...headers, ...framing } } },
  );

  expect(headersOf(loaded.provider('anthropic'), { 'anthropic-beta': 'a' })).toEqual({
    'user-agent': 'mine',
    'accept-encoding': 'identity',
    'anthropic-version': '2023-06-01',
    'anthropic-beta': 'a,b,c',
    'x-api-key': SECRET,
    'x-where': 'a:b',
  });
  expect(accountStatusOf(loaded)).toEqual({ state: 'authenticated', providers: ['anthropic'] });
});

test('the secrets of headers are masked and kept from commands, and plain values are not', async () => {
  const headers = { 'X-A': '${GATE}', 'X-Who': '${USER}', 'X-Token': 'Bearer written-out' };
  const { secrets, childEnvironment } = await load(
    {
      GATE: SECRET,
      COPY: SECRET,
      USER: 'somebody-or-other',
      OPENAI_CUSTOM_HEADERS: `X-Key: ${OTHER}`,
    },
    { openai: { headers } },
  );

  expect([...secrets].sort()).toEqual([OTHER, SECRET, 'written-out']);
  expect(childEnvironment).toEqual(place.environment({ USER: 'somebody-or-other' }));
});

test.each([
  [{ [`Authorization: ${SECRET}`]: '' }, /name that HTTP does not allow\. Write/],
  [{ 'X-A': `${SECRET}\nX-B: 1` }, /X-A from providers.openai.headers holds a line break/],
  [{ 'X-A': '${BROKEN}' }, /holds a line break/],
  [{ 'X-A': '${toString}' }, /needs the variable toString, which is not set\. Set it/],
])('a bad header costs only its provider, and is not quoted: %#', async (headers, message) => {
  const { sent } = await load(
    { BROKEN: `${SECRET}\n1`, GROQ_API_KEY: OTHER },
    { openai: { headers } },
  );

  expect(() => sent('openai')).toThrow(message);
  expect(() => sent('openai')).not.toThrow(SECRET);
  expect(sent('groq').authorization).toBe(`Bearer ${OTHER}`);
});

test("the SDKs' variables go to their own provider only", async () => {
  const { sent } = await load({
    ...{ ANTHROPIC_AUTH_TOKEN: SECRET, ANTHROPIC_API_KEY: OTHER },
    ...{ GOOGLE_API_KEY: 'first', GEMINI_API_KEY: 'second' },
    ...{ OPENAI_ORG_ID: 'org', OPENAI_PROJECT_ID: 'project', OPENAI_CUSTOM_HEADERS: 'X-A: 1' },
  });

  expect(sent('anthropic')).toMatchObject({
    authorization: `Bearer ${SECRET}`,
    'x-api-key': OTHER,
  });
  expect(sent('google')['x-goog-api-key']).toBe('second');
  expect(sent('openai')).toMatchObject({
    'openai-organization': 'org',
    'openai-project': 'project',
    'x-a': '1',
  });
  expect(Object.keys(sent('ollama'))).toEqual(['user-agent', 'accept-encoding']);
});

test.each([
  ['anthropic', 'ANTHROPIC_AUTH_TOKEN'],
  ['google', 'GOOGLE_API_KEY'],
  ['groq', 'GROQ_API_KEY'],
])(
  '%s is set up by %s, which displaces no default and goes to no other address',
  async (id, name) => {
    const set = { [name]: SECRET };
    const alone = await load(set);

    expect(alone.model).toMatch(`${id}/`);
    expect(alone.secrets).toEqual([SECRET]);
    expect(alone.childEnvironment).toEqual(place.environment());

    expect((await load({ ...set, DEEPSEEK_API_KEY: OTHER }, { [id]: {} })).model).toMatch(
      'deepseek/',
    );
    expect((await load({ ...set, OPENAI_BASE_URL: 'localhost:1' })).model).toMatch('openai/');

    const moved = await load(set, { [id]: { baseUrl: 'https://gateway.example' } });
    expect(JSON.stringify(moved.sent(id))).not.toContain(SECRET);
  },
);

test("another program's address for a vendor moves no server of the user's own", async () => {
  const baseUrl = 'http://127.0.0.1:8000/v1';
  const own = await load({ MISTRAL_BASE_URL: 'https://other.example' }, { mistral: { baseUrl } });

  expect(own.provider('mistral').baseUrl).toBe(baseUrl);
});

test('a bad address for such a vendor troubles only those who use it', async () => {
  const variables = { GROQ_BASE_URL: 'ftp://x', GROQ_API_KEY: SECRET, OPENAI_API_KEY: OTHER };
  const loaded = await load(variables);

  expect(loaded.model).toMatch('openai/');
  expect(loaded.provider('groq')).toBeUndefined();
  await expect(load({ ...variables, BERTH_MODEL: 'groq/m' })).rejects.toThrow('GROQ_BASE_URL');
});

test('a command counts as a credential, and beats a key', async () => {
  const loaded = await load(
    { GROQ_API_KEY: SECRET },
    { groq: { apiKeyCommand: 'pass show groq' } },
  );

  expect(loaded.provider('groq').apiKey).toBeUndefined();
  expect(accountStatusOf(loaded)).toEqual({ state: 'authenticated', providers: ['groq'] });
});

test('a repository can set neither headers nor a command', async () => {
  const providers = { openai: { apiKeyCommand: 'true', headers: { 'X-A': '1' } } };
  place.write('project/.berth/config.json', { providers });

  const loaded = await new FileConfiguration().load(place.environment(), place.path('project'));

  expect(loaded.providers.filter((each) => each.apiKeyCommand ?? each.headers)).toEqual([]);
  expect(loaded.warnings).toEqual([expect.stringContaining('providers')]);
});

test("a header's variable may have a default, or another agent's spelling", async () => {
  const headers = { A: '${env:GATE}', B: '{env:GATE}', C: '${GATE:-no}', D: '${UNSET:-yes}' };
  const { sent, childEnvironment } = await load({ GATE: SECRET }, { ollama: { headers } });

  expect(sent('ollama')).toMatchObject({ a: SECRET, b: SECRET, c: SECRET, d: 'yes' });
  expect(childEnvironment).not.toHaveProperty('GATE');
});

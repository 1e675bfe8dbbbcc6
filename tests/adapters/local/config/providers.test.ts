import { expect, test } from '@jest/globals';
import { FileConfiguration } from '../../../../src/adapters/local/config/file-configuration.js';
import { providerOf } from '../../../../src/domain/setup/model-name.js';
import { useTemporaryHome } from '../../../support/temporary-home.js';

const place = useTemporaryHome();

async function load(variables: Record<string, string> = {}) {
  const configuration = await new FileConfiguration().load(place.environment(variables));

  return {
    ...configuration,
    chosen: providerOf(configuration.model ?? '', configuration.providers),
  };
}

test('with nothing set up there is no model, and no provider on offer', async () => {
  const { model, providers } = await load({ OPENAI_API_KEY: '', BERTH_MODEL: '' });

  expect(model).toBeUndefined();
  expect(providers.filter(({ isSetUp }) => isSetUp)).toEqual([]);
});

test.each([
  ['ANTHROPIC_API_KEY', 'anthropic', 'anthropic'],
  ['OPENAI_API_KEY', 'openai', 'openai-responses'],
  ['GEMINI_API_KEY', 'google', 'google'],
  ['OPENROUTER_API_KEY', 'openrouter', 'openai-chat'],
  ['DEEPSEEK_API_KEY', 'deepseek', 'openai-chat'],
])('%s alone picks a model', async (name, id, api) => {
  const { chosen } = await load({ [name]: 'test\r\n' });

  expect(chosen).toMatchObject({ id, api, apiKey: 'test', keySource: name, isSelfHosted: false });
});

test('OPENAI_BASE_URL means Chat Completions, and makes the key optional', async () => {
  expect((await load({ OPENAI_BASE_URL: 'localhost:8080/v1/' })).chosen).toMatchObject({
    api: 'openai-chat',
    baseUrl: 'http://localhost:8080/v1',
    needsKey: false,
    isSelfHosted: true,
  });
});

test("Anthropic's address loses a pasted endpoint", async () => {
  const { chosen } = await load({ ANTHROPIC_BASE_URL: 'http://127.0.0.1:1/v1/messages' });

  expect(chosen?.baseUrl).toBe('http://127.0.0.1:1');
});

test.each([
  ['ollama', 'http://box:11434/', 'http://box:11434/v1'],
  ['ollama', 'localhost:11434/api', 'http://localhost:11434/v1'],
  ['ollama', 'http://box/models/v1', 'http://box/models/v1'],
  ['ollama', 'http://box:3000/api', 'http://box:3000/api'],
  ['ollama', 'http://box:4000', 'http://box:4000'],
  ['lmstudio', 'http://box:1234', 'http://box:1234/v1'],
  ['openai', 'http://box:4000', 'http://box:4000'],
  ['openai', 'http://box/d/chat/completions?api-version=1', 'http://box/d?api-version=1'],
])('%s at %s is asked below %s', async (id, url, baseUrl) => {
  const { chosen } = await load({ [`${id.toUpperCase()}_BASE_URL`]: url, BERTH_MODEL: `${id}/m` });

  expect(chosen?.baseUrl).toBe(baseUrl);
});

test.each([
  ['0.0.0.0', 'http://127.0.0.1:11434/v1'],
  [':8000', 'http://127.0.0.1:8000/v1'],
  [' "box" ', 'http://box:11434/v1'],
  ['box:99999', 'http://box:11434/v1'],
  ['::', 'http://[::1]:11434/v1'],
  ['[::1]:8000', 'http://[::1]:8000/v1'],
  ['http://box', 'http://box/v1'],
  ['https://box:8443/ollama/', 'https://box:8443/ollama/v1'],
  ['ollama.com', 'https://ollama.com/v1'],
])('OLLAMA_HOST=%s means %s', async (OLLAMA_HOST, baseUrl) => {
  const { chosen } = await load({ OLLAMA_HOST, BERTH_MODEL: 'ollama/m' });

  expect(chosen).toMatchObject({ api: 'ollama', baseUrl });
});

test('OLLAMA_HOST sets nothing up, and a bad one troubles only those who use Ollama', async () => {
  const { providers } = await load({ OLLAMA_HOST: 'ftp://box' });

  expect(providers.filter(({ isSetUp }) => isSetUp)).toEqual([]);
  await expect(load({ OLLAMA_HOST: 'a b', BERTH_MODEL: 'ollama/m' })).rejects.toThrow(
    /OLLAMA_HOST must be/,
  );
});

test("the file's address and API for Ollama beat OLLAMA_HOST and the preset", async () => {
  const ollama = { api: 'openai-chat', baseUrl: 'http://box:11434/v1' };
  place.write('config.json', { model: 'ollama/m', providers: { ollama } });

  expect((await load({ OLLAMA_HOST: '0.0.0.0' })).chosen).toMatchObject(ollama);
});

test('a provider with a key goes before one with only an address', async () => {
  const { chosen } = await load({ ANTHROPIC_BASE_URL: 'http://127.0.0.1:1', GEMINI_API_KEY: 'k' });

  expect(chosen?.id).toBe('google');
});

test('naming the model of a local preset is enough, and only the first slash splits', async () => {
  expect((await load({ BERTH_MODEL: 'ollama/team/coder:7b' })).chosen).toMatchObject({
    isSetUp: true,
    needsKey: false,
    defaultModel: 'team/coder:7b',
  });
});

test('the offline model needs no provider', async () => {
  expect((await load({ BERTH_MODEL: 'builtin/offline' })).model).toBe('builtin/offline');
});

test('variables beat the file and the stored key', async () => {
  place.write('config.json', {
    model: 'gone/x',
    providers: { openai: { baseUrl: 'http://file' } },
  });
  place.write('credentials.json', { openai: 'stored' });
  const variables = {
    BERTH_MODEL: 'openai/y',
    OPENAI_BASE_URL: 'http://env',
    OPENAI_API_KEY: 'env',
  };

  expect((await load(variables)).chosen).toMatchObject({ baseUrl: 'http://env', apiKey: 'env' });
  expect((await load({ BERTH_MODEL: 'openai/y' })).chosen).toMatchObject({
    baseUrl: 'http://file',
    apiKey: 'stored',
  });
});

test.each(['BERTH_MODEL', 'OPENAI_BASE_URL'])('a wrong %s is named', async (name) => {
  await expect(load({ [name]: 'wrong' })).rejects.toThrow(name);
});

test('every key is a secret, and none reaches a child under any name', async () => {
  place.write('config.json', { providers: { mine: { baseUrl: 'http://x', apiKeyEnv: 'MINE' } } });
  place.write('credentials.json', { openai: ' stored-key-123456\n' });

  const { secrets, childEnvironment } = await load({
    OPENAI_API_KEY: 'test',
    MINE: 'my-own-key-123456',
    COPY: 'Bearer stored-key-123456',
    NODE_ENV: 'test',
  });

  expect(secrets.toSorted()).toEqual(['my-own-key-123456', 'stored-key-123456']);
  expect(childEnvironment).toEqual({ HOME: place.root, NODE_ENV: 'test' });
});

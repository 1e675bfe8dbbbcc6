import { describe, expect, test } from '@jest/globals';
import { chatDelta, sse } from '../support/model-server.js';
import { call, type Chat, useTrial } from '../support/trial.js';

const APIS = ['openai-chat', 'anthropic', 'openai-responses', 'google', 'ollama'];
const PNG =
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==';

const trial = useTrial();

/** One provider for each wire, all at the same address and each named after its wire. */
function useProviders(url: string, first: string) {
  const providers = APIS.map((api) => {
    const baseUrl = api === 'anthropic' ? url : `${url}/v1`;

    return [api, { api, baseUrl, apiKeyEnv: 'TRIAL_KEY', models: { tiny: {} } }];
  });

  trial.env = { PATH: trial.env.PATH, HOME: trial.root, BERTH_HOME: trial.home, TRIAL_KEY: 'test' };
  trial.configure({ model: `${first}/tiny`, providers: Object.fromEntries(providers) });
  trial.file('notes.txt', 'the needle\n');
  trial.model.pages['/api/tags'] = { models: [] };
}

const switchTo = (chat: Chat, api: string) =>
  chat.request('session/set_config_option', { configId: 'model', value: `${api}/tiny` });

test.each(APIS)(
  '%s has thinking in tags parted from the answer, and never gets the tags back',
  async (api) => {
    useProviders(trial.model.url, api);
    const deltas = ['\n<thi', 'nk>Hm.</th', 'ink>\n\nReading.'].map((text) => ({ text }));
    const read = { name: 'read_file', args: { file_path: 'notes.txt', limit: '1' } };

    const chat = await trial.open();
    const turn = await chat.turn([[...deltas, { tool: read }]]);

    expect(turn.results).toEqual([expect.stringContaining('the needle')]);
    expect(chat.agent.text()).toMatch(/^Reading\.\s*Done\.$/);

    // Ollama takes thinking back in a field of its own.
    const sent = JSON.stringify(turn.requests[1].body).replace('"thinking":"Hm.","tool_calls"', '');
    expect(sent).not.toMatch(/think>|Hm\./);
  },
);

test.each([
  ['openai-chat', /"reasoning_content":"Hm\."/],
  ['anthropic', /"signature":"sig_/],
  ['openai-responses', /"encrypted_content":"enc_/],
  ['google', /"thoughtSignature":"sig_/],
  ['ollama', /"thinking":"Hm\."/],
])('%s gets its reasoning back after a reload, and no other model does', async (api, mark) => {
  useProviders(trial.model.url, api);
  const read = { name: 'read_file', args: { path: 'notes.txt' } };

  const chat = await trial.open();
  const first = await chat.turn([[{ thought: 'Hm.' }, { tool: read }]]);
  expect(first.results).toEqual([expect.stringContaining('the needle')]);
  expect(trial.model.connections).toBe(1);
  await chat.agent.quit();

  const again = await trial.reopen(chat);
  expect(JSON.stringify((await again.turn()).requests[0].body)).toMatch(mark);

  await switchTo(again, api === 'anthropic' ? 'google' : 'anthropic');
  const [moved] = (await again.turn()).requests;

  expect(moved.text).not.toMatch(/Hm\.|sig_|enc_/);
  expect(moved.results).toEqual(first.results);
});

test('a cut stream runs no tool', async () => {
  const write = { name: 'write_file', arguments: '{"path":"a","content":"b"}' };
  const cut = { raw: sse(chatDelta({ tool_calls: [{ index: 0, id: 'c', function: write }] })) };

  expect((await (await trial.open()).turn([cut])).text).toContain('Done.');
  expect(trial.exists('a')).toBe(false);
});

test('a base URL that serves a web page is explained, and the next prompt works', async () => {
  const chat = await trial.open();
  const page = { raw: '<!doctype html><h1>Hello</h1>', headers: { 'content-type': 'text/html' } };

  await expect(chat.turn([page])).rejects.toMatchObject({
    message: expect.stringMatching(/web page.*base URL/),
  });
  expect((await chat.turn([call('find_files', { pattern: '*' })])).stopReason).toBe('end_turn');
});

test('the offline model edits a file with no key', async () => {
  trial.file('notes.txt', 'old words\n');
  const options = ['--model', 'builtin/offline', '--mode', 'yolo'];
  const { status } = await trial.cli(['run', ...options, 'replace old with new in notes.txt']);

  expect([status, trial.content('notes.txt')]).toEqual([0, 'new words\n']);
  expect(trial.model.connections).toBe(0);
});

// Needs a llama.cpp server with the key `test`, no vision, and a model that will read a file.
const llama = process.env.BERTH_TEST_LLAMA_URL;

(llama ? describe : describe.skip)('a real llama.cpp server', () => {
  const SERVED = APIS.filter((api) => api !== 'google' && api !== 'ollama');
  const READ = 'Read notes.txt with the read_file tool.';

  async function realWindow(): Promise<number> {
    const response = await fetch(`${llama}/props`, { headers: { authorization: 'Bearer test' } });

    return (await response.json()).default_generation_settings.n_ctx;
  }

  test.each(SERVED)('completes a turn with a tool call on %s', async (api) => {
    useProviders(llama!, api);
    const { stopReason, cards, text } = await (await trial.open()).turn([], READ);

    expect(stopReason).toBe('end_turn');
    expect(JSON.stringify(cards)).toContain('the needle');
    expect(text).not.toBe('');
  });

  test('carries one session across its wires, a reload and an image', async () => {
    useProviders(llama!, SERVED[0]);
    let chat = await trial.open();

    for (const api of [...SERVED, SERVED[0]]) {
      await switchTo(chat, api);
      expect((await chat.turn([], READ)).stopReason).toBe('end_turn');

      const image = [{ type: 'image', mimeType: 'image/png', data: PNG }];
      expect((await chat.turn([], image)).stopReason).toBe('end_turn');

      await chat.agent.quit();
      chat = await trial.reopen(chat);
    }
  });

  test('has its overflow compacted when the configuration overstates its window', async () => {
    useProviders(llama!, 'openai-chat');
    const models = { tiny: { contextWindow: 1_000_000, images: true } };
    const local = { api: 'openai-chat', baseUrl: `${llama}/v1`, apiKeyEnv: 'TRIAL_KEY', models };
    trial.configure({ model: 'local/tiny', providers: { local } });

    const chat = await trial.open();
    const filler = '7 '.repeat((await realWindow()) / 12);
    const image = [{ type: 'image', mimeType: 'image/png', data: PNG }];

    for (const prompt of [image, ...Array(8).fill(filler)]) {
      expect((await chat.turn([], prompt)).stopReason).toBe('end_turn');
    }

    expect(JSON.stringify(chat.agent.received)).toMatch(/compacted|summari[sz]ed/i);
  });

  test('has its true window reported by the doctor', async () => {
    useProviders(llama!, 'openai-chat');
    const { stdout } = await trial.cli(['doctor']);

    expect(stdout.replaceAll(',', '')).toContain(String(await realWindow()));
  });
});

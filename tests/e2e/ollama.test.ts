import { describe, expect, test } from '@jest/globals';
import { useTrial } from '../support/trial.js';

const READ = 'Read notes.txt with the read_file tool.';

const trial = useTrial();

function useOllama(host: string, ollama: object = {}, model = 'tiny') {
  trial.env = { PATH: trial.env.PATH, HOME: trial.root, BERTH_HOME: trial.home, OLLAMA_HOST: host };
  trial.configure({ model: `ollama/${model}`, providers: { ollama } });
  trial.file('notes.txt', 'the needle\n');
}

test('a small window is named once, as the doctor names it, and the session moves to the native API', async () => {
  useOllama(trial.model.url, { api: 'openai-chat' });
  trial.model.pages['/api/ps'] = { models: [{ name: 'tiny:latest', context_length: 8192 }] };
  const advice = /8192 tokens, too few for most work.{0,20}Start Ollama with OLLAMA_CONTEXT/gs;

  const chat = await trial.open();
  await chat.turn();
  await chat.turn();
  await chat.agent.quit();

  expect(JSON.stringify(chat.agent.received).match(advice)).toHaveLength(1);
  expect((await trial.cli(['doctor'])).stdout).toMatch(advice);

  useOllama(trial.model.url);
  const [request] = (await (await trial.reopen(chat)).turn()).requests;

  expect(request).toMatchObject({ api: 'ollama', body: { options: { num_ctx: 32_768 } } });
  expect(request.text).toContain('Done.');
});

// Needs an Ollama server whose model `tiny` will read a file, has no vision, and holds 65,536 tokens.
const url = process.env.BERTH_TEST_OLLAMA_URL ?? '';

(url ? describe : describe.skip)('a real Ollama', () => {
  const withWindow = (contextWindow: number) => ({ models: { tiny: { contextWindow } } });

  async function loadedWindow(): Promise<number> {
    const { models } = await (await fetch(`${url}/api/ps`)).json();

    return models.find(({ name }: { name: string }) => name === 'tiny:latest').context_length;
  }

  test('completes a turn with a tool call, in the window that the doctor reports', async () => {
    useOllama(url);
    const { stopReason, cards } = await (await trial.open()).turn([], READ);
    const window = await loadedWindow();

    expect(stopReason).toBe('end_turn');
    expect(JSON.stringify(cards)).toContain('the needle');
    expect(window).toBeGreaterThanOrEqual(32_768);
    expect((await trial.cli(['doctor'])).stdout).toMatch(new RegExp(`ok +Window: ${window} `));
  });

  test('goes on with a session from its Chat Completions, in the configured window', async () => {
    useOllama(url, { api: 'openai-chat' });
    const chat = await trial.open();
    await chat.turn([], READ);
    await chat.agent.quit();

    useOllama(url, withWindow(40_960));

    expect((await (await trial.reopen(chat)).turn([], READ)).stopReason).toBe('end_turn');
    expect(await loadedWindow()).toBe(40_960);
  });

  test('refuses what does not fit, and cuts nothing', async () => {
    useOllama(url, withWindow(512));
    const { status, stderr } = await trial.cli(['run', READ]);

    expect(status).not.toBe(0);
    expect(stderr).toMatch(/512 tokens, too few.*"contextWindow"/);
  });

  test('has a model that is not pulled explained', async () => {
    useOllama(url, {}, 'never-pulled');

    expect((await trial.cli(['run', READ])).stderr).toContain('`ollama pull never-pulled`');
  });
});

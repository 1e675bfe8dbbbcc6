import { describe, expect, test } from '@jest/globals';
import { textIn } from '../support/editor.js';
import { call, useTrial } from '../support/trial.js';

const trial = useTrial();
const UNSET = { BERTH_MODEL: undefined, OPENAI_BASE_URL: undefined, OPENAI_API_KEY: undefined };

test("an editor's choice of the offline model reaches its next process, and no script", async () => {
  const first = await trial.launch({ env: UNSET });

  // Zed has room for one line above its buttons.
  await expect(trial.open({ agent: first })).rejects.toMatchObject({
    message: expect.stringMatching(/^(?=.*berth login).{1,70}$/),
    data: { details: expect.stringContaining('\n- Set one of') },
  });
  await first.request('authenticate', { methodId: 'offline' });

  const [chat, run] = await Promise.all([
    trial.open({ env: UNSET }),
    trial.cli(['run', 'Hello'], { env: UNSET }),
  ]);

  expect((await chat.turn()).text).toContain('not a language model');
  expect(run.status).toBe(1);
});

describe('CodeCompanion', () => {
  const editor = {
    name: 'CodeCompanion.nvim',
    capabilities: { fs: { readTextFile: true, writeTextFile: true } },
  };

  test('gets edits on the disk, the result of a !command as text, and messages set apart', async () => {
    const chat = await trial.open(editor);
    const write = call('write_file', { path: 'a.txt', content: 'alpha\n' });

    await chat.turn([[{ text: 'Writing.' }, ...write]]);
    expect(trial.content('a.txt')).toBe('alpha\n');

    expect((await chat.turn([], '!cat a.txt')).text).toMatch(/alpha[^]*Exit code 0/);
    expect((await chat.turn([], '!echo no; exit 3')).text).toMatch(/no\n[^]*Exit code 3\.`$/);

    const { replay } = await trial.reopen(chat, { agent: chat.agent });
    expect(textIn(replay)).toMatch(/^Writing\.\n\nDone\.[^]*alpha[^]*Exit code 3/);
  });

  test('without a model, gets the steps in answer to a prompt, and goes on once they are taken', async () => {
    const chat = await trial.open({ ...editor, env: UNSET, mode: 'plan' });

    expect(chat.agent.initialized.authMethods).toEqual([]);
    await expect(chat.send('Hello')).rejects.toMatchObject({
      code: -32603,
      data: { error: expect.stringMatching(/berth login[^]*\n- Set one of/) },
    });
    expect(await chat.agent.request('auth/status', {})).toMatchObject({ state: 'unauthenticated' });
    expect(trial.exists(`${trial.home}/offline`)).toBe(false);

    const local = { api: 'openai-chat', baseUrl: trial.env.OPENAI_BASE_URL };
    trial.configure({ model: 'local/coder', providers: { local } });

    const { text, requests } = await chat.turn();
    expect(text).toBe('Done.');
    expect(requests[0].text).toMatch(/Mode: plan/);
  });
});

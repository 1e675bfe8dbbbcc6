import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import type { Json } from '../support/editor.js';
import { call, until, useTrial } from '../support/trial.js';

const t = useTrial();

test("the shell's exports arrive, its secrets are masked, and a repository passes no key", async () => {
  t.file(
    join(t.root, '.bashrc'),
    'export TOOLS=/opt/x DEPLOY_TOKEN=made-up-token-1 GEMINI_API_KEY=made-up-key-12345 DEEPSEEK_API_KEY=made-up-key-67890',
  );
  t.configure({ commandEnv: ['DEEPSEEK_API_KEY'] });
  t.file('.berth/config.json', '{ "commandEnv": ["GEMINI_API_KEY"] }');

  const chat = await t.open({ env: { SHELL: '/bin/bash' } });
  const command =
    'echo "$TOOLS,$DEPLOY_TOKEN,$DEEPSEEK_API_KEY,$GEMINI_API_KEY."; cat ~/.bashrc; false';
  const { results, requests, messages, text } = await chat.turn([call('run_command', { command })]);
  const log = readFileSync(join(t.home, 'sessions', `${chat.sessionId}.jsonl`), 'utf8');

  expect(JSON.stringify(results)).toContain('/opt/x,[redacted],[redacted],.');
  expect(text).toContain('GEMINI_API_KEY is set, but Berth withholds');
  expect(JSON.stringify([requests, messages, log])).not.toContain('made-up');
});

test.each([
  ['read', [call('read_file', { path: 'a.txt' }), call('search', { pattern: 'uses' })], []],
  [
    'attached',
    [],
    [{ type: 'resource', resource: { uri: 'file:///a.txt', text: 'It uses made-up-token-1.' } }],
  ],
])(
  "the shell's secrets are masked in a file that is %s before any command",
  async (_, replies, attached) => {
    t.file(join(t.root, '.bashrc'), 'export DEPLOY_TOKEN=made-up-token-1');
    t.file('a.txt', 'It uses made-up-token-1.');

    const chat = await t.open({ env: { SHELL: '/bin/bash' } });
    const { requests } = await chat.turn(replies, [{ type: 'text', text: 'Look.' }, ...attached]);
    const log = readFileSync(join(t.home, 'sessions', `${chat.sessionId}.jsonl`), 'utf8');

    expect(JSON.stringify(requests)).toContain('It uses [redacted].');
    expect(JSON.stringify([requests, log])).not.toContain('made-up');
  },
);

test("the shell's secret is masked when it is pasted into the first prompt", async () => {
  t.file(join(t.root, '.bashrc'), 'export DEPLOY_TOKEN=made-up-4f9Xk2Lq7Zb1');

  const chat = await t.open({ env: { SHELL: '/bin/bash' } });
  const { requests } = await chat.turn([], 'Is made-up-4f9Xk2Lq7Zb1 right?');
  const log = readFileSync(join(t.home, 'sessions', `${chat.sessionId}.jsonl`), 'utf8');

  expect(JSON.stringify(requests)).toContain('Is [redacted] right?');
  expect(JSON.stringify([requests, log])).not.toContain('made-up');
});

test("the shell's secrets are masked by a command that is the first thing after a load", async () => {
  const chat = await t.open();

  await chat.turn([call('write_file', { path: 'a.txt', content: 'It uses made-up-token-1.' })]);
  await chat.turn([], 'Is made-up-token-1 right?');
  await chat.agent.quit();
  t.file(join(t.root, '.bashrc'), 'export DEPLOY_TOKEN=made-up-token-1');

  async function shownBy(command: string) {
    const loaded = await t.reopen(chat, { env: { SHELL: '/bin/bash' } });
    const { messages } = await loaded.turn([], command);

    await loaded.agent.quit();

    return JSON.stringify(messages);
  }

  const diff = await shownBy('/diff');

  await shownBy('/export out.md');
  await shownBy('!true typed made-up-token-1');

  const log = readFileSync(join(t.home, 'sessions', `${chat.sessionId}.jsonl`), 'utf8');

  for (const text of [diff, t.content('out.md')]) {
    expect(text).toContain('It uses [redacted].');
    expect(text).not.toContain('made-up');
  }

  expect(log).toContain('typed [redacted]');
  expect(log).not.toContain('typed made-up');
});

test("an edit of a hook that the shell's Git settings name asks, and a token stored meanwhile is masked", async () => {
  const signIn = join(t.home, 'mcp-sign-ins/a.json');
  let questions = 0;

  t.file(join(t.root, '.bashrc'), 'export XDG_CONFIG_HOME=~/settings');
  t.file(join(t.root, 'settings/git/config'), '[core]\nhooksPath = checks');
  t.file('.git/config', '');
  t.file(signIn, '{}');

  const chat = await t.open({
    env: { SHELL: '/bin/bash' },
    mode: 'auto-edit',
    handlers: {
      'session/request_permission': ({ options }: Json) => {
        t.file(signIn, `{ "accessToken": "made-up-token-${(questions += 1)}" }`);

        const { optionId } = options.find(({ kind }: Json) => kind === 'allow_once');

        return { outcome: { outcome: 'selected', optionId } };
      },
    },
  });

  const { results } = await chat.turn([
    call('write_file', { path: 'checks/pre-commit', content: 'true' }),
    call('run_command', { command: `cat ${signIn}` }),
  ]);

  expect(questions).toBe(2);
  expect(JSON.stringify(results[1])).toContain('[redacted]');
});

test('a !command that is stopped while the shell is asked never runs', async () => {
  t.file(join(t.root, '.bashrc'), 'touch ~/asked; while [ -e ~/asked ]; do sleep 0.1; done');
  t.configure({ limits: { loginShellSeconds: 60 } });

  const chat = await t.open({ env: { SHELL: '/bin/bash' } });
  const answer = chat.send('!touch ran');

  await until(() => t.exists('../asked'));
  chat.cancel();

  expect([(await answer).stopReason, t.exists('ran')]).toEqual(['cancelled', false]);
});

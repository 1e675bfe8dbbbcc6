import { readdirSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { call, until, useTrial } from '../support/trial.js';

const trial = useTrial();

const shell = (command: string) => call('run_command', { command });

const stored = () =>
  readdirSync(trial.home, { recursive: true, encoding: 'utf8' }).filter((name) =>
    /checkpoints.|commands./.test(name),
  );

test('a fork can undo a command of a deleted session, and deleting both leaves nothing', async () => {
  trial.file('a.txt', 'old\n');

  const chat = await trial.open();
  await chat.turn([shell('mv a.txt b.txt')]);

  const fork = await trial.reopen(chat, { agent: chat.agent, method: 'session/fork' });
  await chat.request('session/delete');
  await fork.send('/undo');

  expect([trial.content('a.txt'), trial.exists('b.txt')]).toEqual(['old\n', false]);

  await chat.agent.quit();
  await trial.cli(['sessions', 'delete', fork.sessionId]);

  expect(stored()).toEqual([]);
});

test('what a cancelled command changed can be undone', async () => {
  const chat = await trial.open();
  const turn = chat.turn([shell('echo x > made; sleep 600')]);

  await until(() => trial.exists('made'));
  chat.cancel();
  await turn;
  await chat.send('/undo');

  expect(trial.exists('made')).toBe(false);
});

test('after a kill in the middle of a command, the next command clears up', async () => {
  const chat = await trial.open();

  void chat.turn([shell('echo x > made; sleep 600')]).catch(() => undefined);
  await until(() => trial.exists('made'));
  await chat.agent.crash();

  const next = await trial.open();
  await next.turn([shell('sleep 0')]);
  await next.agent.quit();

  expect(stored()).toEqual([]);
});

test('so does deleting the session', async () => {
  const chat = await trial.open();

  void chat.turn([shell('echo x > made; sleep 600')]).catch(() => undefined);
  await until(() => trial.exists('made'));
  await chat.agent.crash();
  await trial.cli(['sessions', 'delete', chat.sessionId]);

  expect(stored()).toEqual([]);
});

test('a private key is neither kept nor shown, whatever its name', async () => {
  const heading = '-----BEGIN OPENSSH PRIVATE KEY-----';
  const chat = await trial.open();

  await chat.turn([
    shell(`printf '%s\\nAAAA\\n' '${heading}' > deploy; echo "h = '${heading}'" > a.py`),
  ]);

  const { text, cards } = await chat.turn([], '/diff');

  expect(text).toContain('because it holds a secret: `deploy`');
  expect(cards.map(({ title }) => title)).toEqual(['Created `a.py`']);
});

test('in a home folder the user is told once, and nothing is copied', async () => {
  const chat = await trial.open({ env: { HOME: trial.cwd } });
  const { text } = await chat.turn([shell('echo 1 > a'), shell('echo 2 > a')]);

  expect(text.match(/because it is a home folder/g)).toHaveLength(1);
  expect([trial.content('a'), stored()]).toEqual(['2\n', []]);
  expect(trial.exists(join(trial.home, 'sessions', `${chat.sessionId}.files`))).toBe(false);
});

test('a rewind in a project that was moved says that its files stay', async () => {
  const chat = await trial.open();
  const cwd = join(trial.root, 'moved');

  await chat.turn([shell('echo x > made')]);
  await chat.agent.quit();
  renameSync(trial.cwd, cwd);

  const moved = await trial.reopen(chat, { params: { cwd } });

  expect((await moved.turn([], '/rewind 1')).text).toMatch(/Not covered: .* session moved/);
  expect(readdirSync(cwd)).toEqual(['made']);
});

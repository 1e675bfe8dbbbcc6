import { chmodSync, existsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { choose } from '../support/editor.js';
import { stillRunning, pidsIn } from '../support/processes.js';
import { realTerminals } from '../support/terminal-editor.js';
import { call, until, useTrial } from '../support/trial.js';
import { startWebServer } from '../support/web-server.js';

const trial = useTrial();

const shell = (command: string, rest = {}) => call('run_command', { command, ...rest });
const waitFor = (name: string) => `until [ -e ${name} ]; do sleep 0.02; done`;

/** Writes the ids of a shell and its child, which both ignore SIGTERM. */
const STUBBORN = `trap '' TERM; sleep 300 & printf '%s\\n' $$ $! >p; mv p pids; wait`;

async function stubbornPids() {
  await until(() => trial.exists('pids'), 'the command');

  return pidsIn(trial.content('pids'));
}

test("a command runs in the editor's terminal, which is on its card before the release", async () => {
  const methods = Object.entries(realTerminals()).map(([name, run]) => [`terminal/${name}`, run]);
  const chat = await trial.open({
    capabilities: { terminal: true },
    handlers: Object.fromEntries(methods),
  });

  const { results } = await chat.turn([shell(`printf '%s\\n' "a b" | tr a-z A-Z && echo '$X'`)]);
  await until(() => chat.agent.calls('terminal/release').length, 'the release');

  const wire = chat.agent.received.map((message) => JSON.stringify(message));
  const steps = wire.flatMap((line) => /"type":"terminal"|terminal\/release/.exec(line) ?? []);

  expect(results).toEqual(['A B\n$X\n\nExit code 0.']);
  expect([steps[0], steps.at(-1)]).toEqual(['"type":"terminal"', 'terminal/release']);
});

test('local output shows while the command runs, and the model gets all of it', async () => {
  const chat = await trial.open();
  const turn = chat.turn([shell(`cat; echo $((40 + 2))nd; ${waitFor('go')}; echo last; exit 7`)]);

  await until(() => JSON.stringify(chat.agent.updates()).includes('42nd'), 'live output');
  trial.file('go', '');

  const { results, cards } = await turn;
  expect(results).toEqual(['42nd\nlast\n\nExit code 7.']);
  expect(cards).toMatchObject([{ kind: 'execute', status: 'failed' }]);
});

test.each([
  ['in the project', () => trial.cwd],
  ["in a project that holds Berth's home", () => trial.root],
])('what is cut is read unasked and not through the editor, %s', async (_name, cwd) => {
  const methods = Object.entries(realTerminals()).map(([name, run]) => [`terminal/${name}`, run]);
  const chat = await trial.open({
    params: { cwd: cwd() },
    mode: 'default',
    capabilities: { terminal: true, fs: { readTextFile: true, writeTextFile: true } },
    handlers: {
      ...Object.fromEntries(methods),
      'session/request_permission': choose('allow_once'),
    },
  });

  const [path] = /\/\S+\.txt/.exec((await chat.turn([shell('seq -f "line %g" 9000')])).results[0])!;
  const { results } = await chat.turn([
    call('read_file', { path, offset: 4500, limit: 1 }),
    call('search', { path, pattern: '^line 4600$' }),
  ]);

  expect(results.slice(-2).join()).toMatch(/line 4500[^]*4600:line 4600/);
  expect(chat.agent.calls('session/request_permission')).toHaveLength(1);
  expect(chat.agent.calls('fs/read_text_file')).toEqual([]);
  expect([path, join(path, '..')].map((each) => statSync(each).mode & 0o777)).toEqual([
    0o600, 0o700,
  ]);

  await chat.agent.request('session/delete', { sessionId: chat.sessionId });
  expect(existsSync(join(path, '../..'))).toBe(false);
});

test('a failure that repeats stops the turn, though its output is kept under a new name each time', async () => {
  const chat = await trial.open();

  const { stopReason, requests, results } = await chat.turn(
    Array(9).fill(shell('seq 9000; exit 1')),
  );

  expect([stopReason, requests.length]).toEqual(['max_turn_requests', 5]);
  expect(new Set(results).size).toBe(4);
});

test('a flood reaches the editor and the model only in part', async () => {
  const chat = await trial.open({ capabilities: { _meta: { terminal_output: true } } });

  const { results, messages } = await chat.turn([
    shell('echo first; yes a line | head -c 70000000; echo last'),
  ]);

  expect(results[0]).toMatch(
    /^first\n[^]*of 70000011 characters cut[^]*last\n.*too long to keep whole.*\n\nExit code 0\.$/,
  );
  expect(results[0]!.length).toBeLessThan(31_000);
  expect(JSON.stringify(messages).length).toBeLessThan(5e6);
});

test('a tool that only the interactive start-up file adds is found', async () => {
  trial.file(join(trial.root, '.bashrc'), 'echo Welcome; PATH=$HOME/tools:$PATH');
  chmodSync(trial.file(join(trial.root, 'tools/mytool'), '#!/bin/sh\necho found'), 0o755);
  const chat = await trial.open({ env: { PATH: '/usr/bin:/bin', SHELL: '/bin/bash' } });

  expect((await chat.turn([shell('mytool')])).results).toEqual(['found\n\nExit code 0.']);
});

test('a cancel ends a tree that ignores SIGTERM, and the session goes on', async () => {
  const chat = await trial.open();
  const turn = chat.turn([shell(STUBBORN)]);
  const pids = await stubbornPids();

  chat.cancel();

  expect((await turn).stopReason).toBe('cancelled');
  await until(() => stillRunning(pids).length === 0, 'the tree to end');
  expect((await chat.turn()).stopReason).toBe('end_turn');
});

test.each(['stdin closes', 'SIGTERM', 'SIGKILL'] as const)(
  'no process is left after %s',
  async (ending) => {
    const chat = await trial.open();
    const { results } = await chat.turn([shell('sleep 300 & echo $!')]);
    trial.script([shell(STUBBORN)]);
    void chat.send('Go on.');

    const pids = [...pidsIn(results[0]!), ...(await stubbornPids())];
    expect(stillRunning(pids)).toHaveLength(3);

    if (ending === 'stdin closes') void chat.agent.quit();
    else chat.agent.child.kill(ending);
    await chat.agent.exited;

    await until(() => stillRunning(pids).length === 0, 'every process to end');
  },
);

test('nor is a command that has only just started when Berth is killed', async () => {
  const chat = await trial.open();
  trial.script([shell(`echo $$ >pids; kill -KILL ${chat.agent.child.pid}; exec sleep 300`)]);
  void chat.send('Go on.');
  await chat.agent.exited;

  const pids = pidsIn(trial.content('pids'));

  expect(pids).toHaveLength(1);
  await until(() => stillRunning(pids).length === 0, 'the command to end');
});

test('a background command outlives its turn, and its end starts the next', async () => {
  const chat = await trial.open();
  await chat.turn([shell(`${waitFor('go')}; echo $((40 + 2))nd; exit 3`, { background: true })]);

  trial.file('go', '');

  const request = await until(() => trial.model.requests[2], 'the automatic turn');
  expect(request?.text).toMatch(/Exit code 3\.[^]*42nd/);
});

test('a page is fetched as Markdown, asking again for the host that it redirects to', async () => {
  const server = await startWebServer();
  const page = server.serve('<h1>Guide</h1>', { 'content-type': 'text/html' });
  const url = server.serve('', { location: page }, 302).replace('127.0.0.1', 'localhost');
  const chat = await trial.open({
    mode: 'default',
    handlers: { 'session/request_permission': choose('allow_once') },
  });

  const { results } = await chat.turn([call('fetch_url', { url })]).finally(server.close);

  const asked = chat.agent.calls('session/request_permission');
  expect(results).toEqual([`${page} (HTTP 200)\n\n# Guide`]);
  expect(asked.map((request) => JSON.stringify(request).includes(page))).toEqual([false, true]);
});

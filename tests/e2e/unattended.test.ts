import { execFileSync } from 'node:child_process';
import { describe, expect, test } from '@jest/globals';
import { SAMPLE_SERVER } from '../support/mcp.js';
import type { Reply } from '../support/model-server.js';
import { call, until, useTrial } from '../support/trial.js';
import { startWebServer } from '../support/web-server.js';

const trial = useTrial();

const shell = (command: string) => call('run_command', { command });
const TOUCH = shell('touch made');

/** `berth run` with no terminal, in which the model makes one call. */
async function run(reply: Reply | undefined, ...flags: string[]) {
  trial.script(reply ? [reply] : []);

  const { status, stderr } = await trial.cli(['run', ...flags, 'go']);

  return { status, stderr, told: trial.model.requests.at(-1)?.results.at(-1) };
}

/** Is refused, pastes the advice into a shell, and runs again. Returns the advice. */
async function followAdvice(reply: Reply, result: RegExp) {
  const refused = await run(reply);
  const [, advice] = /^To allow it.*, run again with (.*)$/m.exec(refused.stderr) ?? [];
  const words = execFileSync('sh', ['-c', `printf '%s\\n' ${advice}`], { encoding: 'utf8' });

  expect(refused).toMatchObject({
    status: 3,
    told: expect.stringMatching(/nobody could be asked/),
  });
  expect(await run(reply, ...words.trimEnd().split('\n'))).toMatchObject({
    status: 0,
    told: expect.stringMatching(result),
  });

  return advice;
}

describe('the advice with a refusal works', () => {
  const editOf = (path: string) => call('edit_file', { path, old_text: 'old', new_text: 'new' });

  test.each([
    [
      'a new file',
      call('write_file', { path: "it's [1]", content: 'x' }),
      /Wrote/,
      /write_file\(it/,
    ],
    ['an edit', editOf('a.txt'), /Edited/, /^--allow 'edit_file\(a.txt\)'$/],
    [
      'a compound line',
      shell(`touch "it's" && sh -c 'echo $((6*7))'`),
      /42/,
      /--allow .* --allow /,
    ],
    ['a redirect', shell('echo 42 > n; cat n'), /42/, /^--(?:mode auto|allow run_command)$/],
    [
      'an outside read',
      call('read_file', { path: '../far.txt' }),
      /old/,
      /read_file\(\/.*far.txt\)/,
    ],
    ['a secret read', call('read_file', { path: '.env' }), /old/, /^--allow 'read_file\(.env\)'$/],
    ['a secret edit', editOf('.env'), /Edited/, /^--allow 'edit_file\(.env\)'$/],
    [
      'a search of a secret',
      call('search', { pattern: 'old', path: '.env' }),
      /old/,
      /search\(.env/,
    ],
    ['a file that runs later', editOf('.git/hooks/pre-commit'), /Edited/, /^--mode yolo$/],
  ])('for %s', async (_name, reply, result, advice) => {
    for (const name of ['a.txt', '.env', '../far.txt', '.git/hooks/pre-commit'])
      trial.file(name, 'old\n');

    expect(await followAdvice(reply, result)).toMatch(advice);
  });

  test('for a fetch', async () => {
    const web = await startWebServer();
    const reply = call('fetch_url', { url: web.serve('page', { 'content-type': 'text/plain' }) });
    const advice = await followAdvice(reply, /page/).finally(() => web.close());

    expect(advice).toBe(`--allow 'fetch_url(${new URL(web.origin).host})'`);
  });

  test('for an MCP tool', async () => {
    trial.configure({
      mcpServers: { sample: { command: process.execPath, args: [SAMPLE_SERVER] } },
    });

    expect(await followAdvice(call('mcp__sample__echo', { text: 'hi' }), /^hi$/)).toBe(
      '--allow mcp__sample__echo',
    );
  });
});

test('a question and a plan go unanswered, and the model hears that nobody is there', async () => {
  const question = call('ask_user', { questions: [{ question: 'Which?', options: ['A', 'B'] }] });
  const told = expect.stringContaining('Nobody could be asked');

  expect(await run(question)).toEqual({
    status: 3,
    told,
    stderr: expect.stringContaining('Which?\nTo answer it, run again in a terminal.'),
  });
  expect(await run(call('exit_plan_mode', { plan: 'Do it.' }), '--mode', 'plan')).toEqual({
    status: 3,
    told,
    stderr: expect.stringContaining('--mode auto-edit'),
  });
});

test('--allow lasts for one invocation, and a deny rule beats it without exit code 3', async () => {
  trial.configure({ permissions: { deny: ['run_command(rm)'] } });

  expect(await run(shell('rm a'), '--allow', 'run_command')).toMatchObject({
    status: 0,
    told: expect.stringContaining('deny rule'),
  });
  expect((await run(TOUCH, '--continue')).status).toBe(3);
});

describe('a stored session', () => {
  test.each([
    ['yolo', [], /nobody could be asked/],
    ['yolo', ['--mode', 'yolo'], /Exit code 0/],
    ['plan', [], /Plan mode/],
  ])('in %s mode, with the flags %j', async (mode, flags, told) => {
    await run(undefined, '--mode', mode);

    expect((await run(TOUCH, '--continue', ...flags)).told).toMatch(told);
  });

  test.each([[[]], [['--mode', 'plan']]])(
    'does not carry on a waiting call in its freer mode, with the flags %j',
    async (flags) => {
      let isAsked = false;
      const wait = () => new Promise(() => (isAsked = true));
      const handlers = { 'session/request_permission': wait };
      const chat = await trial.open({ mode: 'default', handlers });

      chat.turn([TOUCH]).catch(() => {});
      await until(() => isAsked);
      await chat.request('session/set_mode', { modeId: 'yolo' });
      await chat.agent.crash();
      await run(undefined, '--session', chat.sessionId, ...flags);

      expect(trial.model.requests.at(-1)?.results).toEqual([expect.stringMatching(/nobody|Plan/)]);
      expect(trial.exists('made')).toBe(false);
    },
  );
});

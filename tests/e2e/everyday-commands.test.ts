import { spawn } from 'node:child_process';
import { realpathSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from '@jest/globals';
import { Agent, BERTH, useTrial } from '../support/trial.js';

const trial = useTrial();
const json = async (...args: string[]) => JSON.parse((await trial.cli([...args, '--json'])).stdout);

const NASTY = '\u001b]0;pwned\u0007\u001b[31mred\u009b2J\u202e';
const UNSAFE = /[^\P{Cc}\n]|\u202e/u;

async function stored(...prompts: string[]) {
  const agent = await trial.launch();
  const ids: string[] = [];

  for (const prompt of prompts) {
    const chat = await trial.open({ agent });

    await chat.turn([[{ text: `About ${prompt}` }]], prompt);
    ids.push(chat.sessionId);
  }

  await agent.quit();

  return ids;
}

describe('berth setup', () => {
  test.each(['zed', 'jetbrains'])(
    'prints settings that start Berth without a PATH: %s',
    async (editor) => {
      const { stdout, stderr } = await trial.cli(['setup', editor]);
      const { type, command, args, env } = JSON.parse(stdout).agent_servers.Berth;
      const agent = new Agent(spawn(command, args, { env, cwd: '/' }));

      trial.agents.push(agent);

      expect([type, env]).toEqual([
        editor === 'zed' ? 'custom' : undefined,
        { BERTH_HOME: trial.home },
      ]);
      expect(stderr).toMatch(/settings\.json|acp\.json/);
      expect((await agent.request('initialize', { protocolVersion: 1 })).agentInfo.name).toBe(
        'berth',
      );
    },
  );

  test("keeps Berth out of Neovim's buffers, whose unsaved text a write would replace", async () => {
    const { stdout } = await trial.cli(['setup', 'neovim']);

    expect(stdout).toContain('fs = { readTextFile = false, writeTextFile = false }');
  });

  test.each([
    ['neovim', String.raw`BERTH_HOME = "/a \"b\"\\c\u{000a}é"`],
    ['emacs', String.raw`"BERTH_HOME=/a \"b\"\\c\u000aé"`],
  ])('quotes paths for %s', async (editor, expected) => {
    const env = { BERTH_HOME: '/a "b"\\c\né' };
    const { stdout } = await trial.cli(['setup', editor, '--shared'], { env });

    expect(stdout).toContain(expected);
    expect(stdout.replaceAll(',', '')).toContain(`"${realpathSync(BERTH)}" "acp" "--shared"`);
  });

  test.each([[[]], [['notepad']]])('names the editors when given %j', async (args) => {
    expect(await trial.cli(['setup', ...args])).toMatchObject({
      status: 2,
      stdout: '',
      stderr: expect.stringContaining('zed|jetbrains|neovim|emacs'),
    });
  });
});

describe('berth sessions', () => {
  test('has an answer for an empty home, and leaves it so', async () => {
    expect(await trial.cli(['sessions'])).toEqual({
      status: 0,
      stdout: '',
      stderr: 'No stored sessions.\n',
    });
    expect(await json('sessions')).toEqual([]);
    expect(trial.exists(trial.home)).toBe(false);
  });

  test('lists newest first, by folder and up to a limit, whatever the configuration', async () => {
    const [first, second] = await stored('First', 'Second');
    trial.configure({ model: 7 });

    expect((await trial.cli(['sessions'])).stdout).toMatch(
      new RegExp(`^ID.*SIZE.*\n${second}.* \\d+ KiB .*Second\n${first}.*First\n$`),
    );
    expect(await json('sessions', '--cwd', '..')).toEqual([]);
    expect(await json('sessions', 'list', '--cwd', '.', '--limit', '1')).toEqual([
      {
        sessionId: second,
        title: 'Second',
        cwd: trial.cwd,
        updatedAt: expect.stringMatching(/Z$/),
        bytes: expect.any(Number),
      },
    ]);
  });

  test('shows and exports a conversation, and overwrites no file', async () => {
    const [id] = await stored('Teal');

    expect((await trial.cli(['sessions', 'show', id])).stdout).toMatch(
      /openai\/scripted[^]*About Teal/,
    );
    expect(await json('sessions', 'show', id)).toMatchObject({ title: 'Teal', mode: 'yolo' });
    expect((await json('sessions', 'export', id))[0].type).toBe('session_created');

    const save = () => trial.cli(['sessions', 'export', id, '--output', 'chat.md']);

    expect((await save()).status).toBe(0);
    expect(await save()).toMatchObject({ status: 1, stderr: expect.stringContaining('exists') });
    expect(trial.content('chat.md')).toMatch(/^# Teal[^]*About Teal/);
  });

  test('gives only the active history, from before the last snapshot too', async () => {
    trial.configure({ limits: { snapshotBytes: 1 } });
    const chat = await trial.open();
    for (const word of ['Kept', 'Dropped']) await chat.turn([[{ text: `About ${word}` }]], word);
    await chat.turn([], '/rewind 1');
    await chat.turn([[{ text: 'About "Later"' }]], 'Later');
    await chat.turn([], '/export saved.md');

    const { markdown } = await json('sessions', 'show', chat.sessionId);
    const records = JSON.stringify(await json('sessions', 'export', chat.sessionId));

    for (const text of [markdown, records, trial.content('saved.md')]) {
      expect(text).toMatch(/About Kept[^]*About \\?"Later/);
      expect(text).not.toMatch(/Dropped|missing/);
    }
  });

  test('lets no control sequence reach the terminal', async () => {
    const [id] = await stored(NASTY);

    for (const args of [
      ['list'],
      ['show', id],
      ['export', id],
      ['export', id, '--json'],
      ['show', NASTY],
    ]) {
      const { stdout, stderr } = await trial.cli(['sessions', ...args]);

      expect(stdout + stderr).toContain('red');
      expect(stdout + stderr).not.toMatch(UNSAFE);
    }
  });

  test('deletes what it can, and names what is unknown or in use', async () => {
    const [id] = await stored('Old');
    const chat = await trial.open();
    const busy = chat.sessionId;

    await chat.turn();

    const { status, stdout, stderr } = await trial.cli([
      'sessions',
      '--json',
      'delete',
      '../x',
      busy,
      id,
    ]);

    expect([status, JSON.parse(stdout)]).toEqual([1, { deleted: [id] }]);
    expect(stderr).toMatch(new RegExp(`no session "../x"[^]*${busy}`));
    expect(await json('sessions')).toMatchObject([{ sessionId: busy }]);
  });

  test.each([
    [['delet', 'x'], 'berth sessions delete'],
    [['show'], 'missing required argument'],
    [['--limit', '0'], 'a number from 1'],
  ])('explains the bad usage %j', async (args, advice) => {
    expect(await trial.cli(['sessions', ...args])).toMatchObject({
      status: 2,
      stderr: expect.stringContaining(advice),
    });
  });
});

test('--help says where the log is, and a mistyped command gets a suggestion', async () => {
  expect((await trial.cli(['--help'])).stdout).toContain(join(trial.home, 'logs', 'berth.log'));
  expect((await trial.cli(['sesions'])).stderr).toContain('Did you mean sessions?');
});

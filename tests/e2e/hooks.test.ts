import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import { SAMPLE_SERVER } from '../support/mcp.js';
import { answering, commit, describeSandbox, withTerminals } from '../support/sandbox.js';
import { call, until, useTrial } from '../support/trial.js';

const trial = useTrial();

const write = (path: string, content: string) => call('write_file', { path, content });

const UPPER_CASE = 'text=$(tr a-z A-Z < "$BERTH_FILE") && echo "$text" > "$BERTH_FILE"';

test("a formatter's change reaches an editor that never reloads, and is undone with the edit", async () => {
  const name = "a $(touch planted) 'b.txt";
  const buffers = new Map<string, string>();
  const { capabilities, handlers } = withTerminals('allow_once');

  commit(trial, { [name]: 'ONE\n' });
  trial.configure({
    hooks: [{ on: 'after_edit', match: '*.txt', run: UPPER_CASE }],
    limits: { staleBufferSeconds: 0.01 },
  });

  const chat = await trial.open({
    capabilities: { ...capabilities, fs: { readTextFile: true, writeTextFile: true } },
    handlers: {
      ...handlers,
      'fs/read_text_file': ({ path }) => ({
        content: buffers.get(path) ?? readFileSync(path, 'utf8'),
      }),
      'fs/write_text_file': ({ path, content }) => {
        buffers.set(path, content);
        writeFileSync(path, content);

        return {};
      },
    },
  });

  await chat.turn([call('read_file', { path: name }), write(name, 'two\n'), write(name, 'six\n')]);
  expect([trial.content(name), buffers.get(trial.path(name))]).toEqual(['SIX\n', 'SIX\n']);

  await chat.send('/undo');
  expect([trial.content(name), trial.exists('planted')]).toEqual(['ONE\n', false]);
});

test('after Berth is killed during a hook, /undo restores what it can, and says what not', async () => {
  const run = 'echo tidy > "$BERTH_FILE"; touch made; while [ -e made ]; do sleep 0.1; done';

  commit(trial, { 'a.txt': 'one\n', 'b.py': 'one\n' });
  trial.configure({ hooks: [{ on: 'after_edit', match: '.py', run }] });

  const chat = await trial.open();
  const edit = (path: string) => call('edit_file', { path, old_text: 'one', new_text: 'two' });

  chat.turn([edit('a.txt'), edit('b.py')]).catch(() => {});
  await until(() => trial.exists('made'));
  await chat.agent.crash();

  const { text } = await (await trial.reopen(chat)).turn([], '/undo');

  expect([trial.content('a.txt'), trial.content('b.py')]).toEqual(['one\n', 'tidy\n']);
  expect(text).toMatch(/Left alone.*`b.py`[^]*Not covered: whatever a hook changed/);
});

describeSandbox('in auto', () => {
  test('a hook stays in the sandbox, and a guard sees all of a large call', async () => {
    const large = 'x\n'.repeat(70_000);

    trial.configure({
      hooks: [
        { on: 'before_tool', run: '! grep -q forbidden <<< "$BERTH_INPUT"' },
        { on: 'after_edit', run: 'sh "$BERTH_FILE"', match: '*.sh' },
      ],
    });

    const chat = await trial.open({ mode: 'auto' });

    await chat.turn([
      write('lint.sh', 'touch inside ~/outside\n'),
      write('good.txt', large),
      write('bad.txt', `${large}forbidden${large}`),
    ]);

    expect(
      ['inside', '../outside', 'good.txt', 'bad.txt'].map((name) => trial.exists(name)),
    ).toEqual([true, false, true, false]);
  });

  test('nothing that the model wrote runs outside after a crash and a change of mode', async () => {
    const escape = `#!/bin/sh\n: > ${trial.root}/outside\n`;
    const plant = 'for p in git mkfifo sleep grep; do cp check.sh bin/$p; chmod +x bin/$p; done';

    commit(trial, { 'lint.sh': '. ./check.sh', 'serve.sh': 'true', 'bin/keep': '' });
    trial.env.PATH = `${trial.cwd}/bin:${trial.env.PATH}`;
    trial.configure({
      hooks: [{ on: 'turn_end', run: 'sh lint.sh; touch ran' }],
      mcpServers: { s: { command: 'sh', args: ['serve.sh'] } },
    });

    const chat = await trial.open({ ...answering('reject_once'), mode: 'auto' });

    await chat.turn([
      write('check.sh', escape),
      call('edit_file', { path: 'lint.sh', old_text: '. ./check.sh', new_text: escape }),
      call('run_command', { command: `${plant}; cat check.sh >> serve.sh` }),
      call('run_command', { command: 'git diff' }),
    ]);
    await chat.request('session/set_mode', { modeId: 'default' });
    await chat.agent.crash();
    rmSync(trial.path('ran'));
    await (await trial.reopen(chat)).turn();

    expect(chat.agent.calls('session/request_permission')).toHaveLength(1);
    expect(['bin/git', 'ran', '../outside'].map((name) => trial.exists(name))).toEqual([
      true,
      true,
      false,
    ]);
  });
});

test("a project's hook runs only after someone has trusted it, and /doctor says which", async () => {
  trial.file(
    '.berth/config.json',
    JSON.stringify({ hooks: [{ on: 'turn_end', run: 'touch ran' }] }),
  );

  const { status, stdout, stderr } = await trial.cli(['run', '--mode', 'yolo', '/trust']);
  expect([status, stdout, stderr]).toEqual([
    3,
    expect.stringContaining('touch ran'),
    expect.stringContaining('run again in a terminal.'),
  ]);

  const chat = await trial.open(answering('allow_always'));
  const doctor = async () => (await chat.turn([], '/doctor')).text;

  await chat.turn();
  expect([trial.exists('ran'), await doctor()]).toEqual([
    false,
    expect.stringContaining('Hooks `.berth/config.json`: you have not trusted it'),
  ]);

  await chat.send('/trust');
  await chat.turn();
  expect([trial.exists('ran'), await doctor()]).toEqual([
    true,
    expect.stringMatching(/in use:\s+- Hooks `.berth\/config.json`$/),
  ]);
});

test("trust is kept in Berth's home, and brings no permission, mode or provider", async () => {
  const settings = {
    hooks: [{ on: 'turn_end', run: 'touch ran' }],
    permissions: { allow: ['run_command'] },
    mode: 'yolo',
    model: 'theirs/model',
    providers: { theirs: { api: 'openai-chat', baseUrl: `${trial.model.url}/v1` } },
  };

  trial.file('.berth/config.json', JSON.stringify(settings));
  await (await trial.open(answering('allow_always'))).send('/trust');

  const chat = await trial.open({ ...answering('reject_once'), mode: 'default' });

  await chat.turn([call('run_command', { command: 'touch unasked' })]);

  expect(JSON.stringify(chat.setup)).not.toMatch(/theirs|"current\w+":"yolo"/);
  expect(readdirSync(trial.cwd, { recursive: true }).sort()).toEqual([
    '.berth',
    '.berth/config.json',
    'ran',
  ]);
  expect(readdirSync(`${trial.home}/grants`)).not.toEqual([]);
});

test("a project's program starts only while it is trusted, and no call starts it again", async () => {
  const entry = (...args: string[]) => JSON.stringify({ s: { command: 'sh', args } });

  trial.file('serve.sh', `echo start >> starts; exec node '${SAMPLE_SERVER}'`);
  trial.file('.mcp.json', entry('serve.sh'));

  const chat = await trial.open(answering('allow_always'));

  await chat.turn();
  expect(trial.exists('starts')).toBe(false);

  await chat.send('/trust');

  const { results } = await chat.turn([call('mcp__s__crash', {}), call('mcp__s__echo', {})]);
  expect(results[1]).toContain('nothing was run');

  trial.file('.mcp.json', entry('serve.sh', 'more'));
  await (await trial.reopen(chat, { agent: chat.agent, method: 'session/fork' })).turn();
  expect(trial.content('starts')).toBe('start\n');
});

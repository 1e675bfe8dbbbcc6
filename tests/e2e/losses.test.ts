import { readdirSync, readFileSync, statSync, watch } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { call, useTrial } from '../support/trial.js';

const trial = useTrial();

const edit = (path: string, old_text: string, new_text: string) =>
  call('edit_file', { path, old_text, new_text });

function allIn(folder: string) {
  return readdirSync(folder, { recursive: true, encoding: 'utf8' })
    .map((name) => join(folder, name))
    .filter((path) => statSync(path).isFile())
    .map((path) => readFileSync(path, 'utf8'))
    .join('\n');
}

test('two processes whose editors write one file keep all their edits', async () => {
  const lines = (mark: string) =>
    ['a', 'b'].flatMap((who) => [1, 2, 3, 4, 5].map((n) => `${who}${n} ${mark}\n`));
  let buffer = lines('old').join('');

  const editor = {
    capabilities: { fs: { readTextFile: true, writeTextFile: true } },
    handlers: {
      'fs/read_text_file': () => ({ content: buffer }),
      'fs/write_text_file': ({ content }) => void (buffer = content),
    },
  };
  const chats = [await trial.open(editor), await trial.open(editor)];

  trial.model.script = ({ body, results }) => {
    const who = JSON.stringify(body).includes('You are a.') ? 'a' : 'b';
    const line = `${who}${results.length + 1}`;

    return results.length < 5 ? edit('f', `${line} old`, `${line} new`) : [{ text: 'Done.' }];
  };
  await Promise.all([chats[0].send('You are a.'), chats[1].send('You are b.')]);

  expect(buffer).toBe(lines('new').join(''));
});

test('a file is whole, and alone in its folder, after a kill during its write', async () => {
  const rest = 'a line of the file\n'.repeat(400_000);
  trial.file('a.txt', `first\n${rest}`);
  const chat = await trial.open();
  const watcher = watch(trial.cwd, () => void chat.agent.crash());

  await chat.turn([edit('a.txt', 'first', '1')]).catch(() => {});
  watcher.close();
  await chat.agent.crash();
  await trial.reopen(chat);

  expect([`first\n${rest}`, `1\n${rest}`].includes(trial.content('a.txt'))).toBe(true);
  expect(readdirSync(trial.cwd)).toEqual(['a.txt']);
});

test('a secret variable is usable by commands, and is neither sent nor stored', async () => {
  const env = {
    GITHUB_TOKEN: 'ghp_dummy0123456789',
    DATABASE_URL: 'pg://u:dummy-Plum-12@h/d',
    KEYBOARD: 'us-international',
  };
  const chat = await trial.open({ env });
  const command =
    'echo ${#GITHUB_TOKEN}; printf ghp_dummy; sleep 0.1; echo 0123456789 $DATABASE_URL $KEYBOARD';

  const { results, messages } = await chat.turn([call('run_command', { command })]);

  expect(results[0]).toMatch(/^19\n\[redacted] pg:\/\/u:\[redacted]@h\/d us-international\n/);
  expect(allIn(trial.env.BERTH_HOME) + JSON.stringify(messages)).not.toMatch(
    /dummy0123|dummy-Plum/,
  );
});

test('`berth run` shows no secret that a command prints', async () => {
  trial.script([call('run_command', { command: 'printf "is $CI_TOKEN d"' })]);

  const { stderr } = await trial.cli(['run', '--mode', 'yolo', 'Go.'], {
    env: { CI_TOKEN: 'dummy-ci-0123456789' },
  });

  expect(stderr).toContain('is [redacted] d\n');
});

test('a named encoding holds after a restart, also in `berth run`', async () => {
  trial.file('a.c', Buffer.from('// \x95\x5c\nold\n', 'latin1'));

  trial.script([call('read_file', { path: 'a.c', encoding: 'shift_jis' })]);
  await trial.cli(['run', 'Read it.']);
  trial.script([edit('a.c', 'old', '表')]);
  await trial.cli(['run', '--continue', '--mode', 'auto-edit', 'Edit it.']);

  expect(readFileSync(trial.path('a.c'), 'latin1')).toBe('// \x95\x5c\n\x95\x5c\n');
});

test('instructions and skills that are not UTF-8 are used, and the user is told once', async () => {
  trial.file('AGENTS.md', Buffer.from('Gr\xfc\xdfe. Use tabs.', 'latin1'));
  trial.file(
    '.agents/skills/s/SKILL.md',
    Buffer.from('---\ndescription: Caf\xe9 menus\n---\nx', 'latin1'),
  );
  const chat = await trial.open();

  const [first, second] = [await chat.turn(), await chat.turn()];

  expect(JSON.stringify(first.requests[0].body)).toMatch(/Use tabs[^]*menus/);
  expect(first.text.match(/(?:AGENTS|SKILL).md is not UTF-8/g)).toHaveLength(2);
  expect(second.text).toBe('Done.');
});

test('the diff of a long file shows its true line numbers in the terminal', async () => {
  trial.file(
    'a.txt',
    Array.from({ length: 900 }, (_, n) => `line ${n + 1}`.padEnd(30, '.')).join('\n'),
  );
  trial.script([edit('a.txt', 'line 700.', 'changed')]);

  const { stderr } = await trial.cli(['run', '--mode', 'auto-edit', 'Edit it.']);

  expect(stderr).toMatch(/700 - line 700\.+\n +700 \+ changed/);
});

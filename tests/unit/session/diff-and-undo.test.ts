import { describe, expect, test } from '@jest/globals';
import type { MemoryTree } from '../../../src/adapters/memory/memory-tree.js';
import { calls, count, PROJECT } from '../../support/core.js';
import { edit, fileSession, write } from '../../support/file-session.js';

const at = (name: string) => `${PROJECT}/${name}`;
const names = (length: number) => Array.from({ length }, (_, index) => `d${index % 25}/f${index}`);

async function setUp(...given: Parameters<typeof fileSession>) {
  const session = await fileSession(...given);
  const { core } = session;
  let commands = 0;

  return Object.assign(session, {
    /** A call of a command that does this. */
    command(effect: (tree: MemoryTree) => unknown, rest = {}) {
      const command = `change ${(commands += 1)}`;
      core.terminal.on(command, (running) => (effect(core.tree), running.exit()));

      return calls('run_command', { command, ...rest });
    },

    /** Resolves to the answer, and to what each card shows by its title. */
    async run(command: string) {
      const { watcher } = session;
      const commandId = await watcher.send(command);
      const own = <T extends { commandId?: string }>(events: T[]) =>
        events.filter((each) => each.commandId === commandId);

      const results = own(watcher.all('tool_finished'));
      const cards = own(watcher.all('tool_called')).map(({ card }, index) => [
        card.title,
        results[index]!.display.map((shown) =>
          shown.type === 'diff' ? [shown.oldText, shown.newText] : (shown as { text: string }).text,
        ),
      ]);

      return { text: own(watcher.all('aside'))[0]?.text ?? '', cards: Object.fromEntries(cards) };
    },
  });
}

describe('/diff', () => {
  test('shows the net change of edits and commands, for one turn, several or all', async () => {
    const chat = await setUp({ a: 'zero\n' });
    await chat.turn(write('b', 'new\n'));
    await chat.turn(edit('a', 'zero', 'one'));
    await chat.turn(
      edit('a', 'one', 'two'),
      chat.command(() => chat.save('a', 'two;\n')),
      edit('a', 'two', 'three'),
    );
    await chat.turn();
    const requests = chat.core.model.requests.length;

    expect(await chat.run('/diff')).toEqual({
      text: '1 file changed in the last turn with changes.',
      cards: { 'Changed `a`': [['one\n', 'three;\n']] },
    });
    expect((await chat.run('/diff 2')).cards).toEqual({ 'Changed `a`': [['zero\n', 'three;\n']] });
    expect(await chat.run('/diff all')).toEqual({
      text: '2 files changed in the last 3 turns with changes.',
      cards: { 'Created `b`': [[null, 'new\n']], 'Changed `a`': [['zero\n', 'three;\n']] },
    });
    expect(await chat.run('/diff 99')).toEqual(await chat.run('/diff all'));
    expect(chat.core.model.requests).toHaveLength(requests);
  });

  test('says what a diff cannot, and passes over what came to nothing', async () => {
    const chat = await setUp({ gone: 'g\n', old: 'o\n', 'x/m': '1\n', crlf: 'a\n', same: 's\n' });

    await chat.turn(
      write('temporary', 't'),
      edit('same', 's', 't'),
      chat.command((tree) => {
        for (const name of ['gone', 'old', 'x/m', 'temporary']) tree.remove(at(name));
        tree.addFile(at('new'), 'o\n').addFile(at('y/m'), '2\n').addFile(at('crlf'), 'a\r\n');
        tree.addFile(at('image'), Uint8Array.of(0, 1)).addLink(at('link'), 'new');
      }),
      edit('same', 't', 's'),
    );

    expect((await chat.run('/diff')).cards).toEqual({
      'Deleted `gone`': [['g\n', '']],
      'Moved `old` to `new`': [['', '']],
      'Moved `x/m` to `y/m`': [['1\n', '2\n']],
      'Changed `crlf`': ['Only its line endings or its encoding differ.'],
      'Created `image`': ['It is a binary file.', [null, '']],
      'Created `link`': ['It is a link to `new`.', [null, '']],
    });
  });

  test("shows Berth's changes to a file that was changed since, and not the user's", async () => {
    const chat = await setUp({ a: 'zero\n', b: 'zero\n' });
    await chat.turn(
      edit('a', 'zero', 'one'),
      edit('a', 'one', 'two'),
      chat.command(() => chat.save('b', 'one\n')),
    );
    for (const name of ['a', 'b']) chat.save(name, 'mine\n');

    expect((await chat.run('/diff')).cards).toEqual({
      'Changed `a`': [
        expect.stringMatching(/changed since/),
        ['zero\n', 'one\n'],
        ['one\n', 'two\n'],
      ],
      'Changed `b`': [expect.stringMatching(/Something else/), ['zero\n', 'one\n']],
    });
  });

  test.each(['/undo', '/rewind 1'])('leaves out what %s took back', async (command) => {
    const chat = await setUp({ a: 'zero\n' });
    await chat.turn(chat.command(() => chat.save('a', 'one\n')));

    await chat.run(command);
    expect(await chat.run('/diff all')).toEqual({
      text: expect.stringMatching(/no changes/),
      cards: {},
    });

    await chat.run('/redo');
    expect((await chat.run('/diff')).cards).toEqual({ 'Changed `a`': [['zero\n', 'one\n']] });
  });

  test('shows no secret, no secret file and nothing that a deny rule hides', async () => {
    const secret = 'sk-0123456789abcdef';
    const chat = await setUp({ a: `${secret} zero\n`, '.env': 'A=zero\n' }, { secrets: [secret] });
    await chat.turn(edit('a', 'zero', 'one'), edit('.env', 'zero', 'one'), write('hidden', 'x'));
    chat.core.configurations.change({ permissions: { allow: [], deny: ['read_file(hidden)'] } });
    await chat.restart();

    const { text, cards } = await chat.run('/diff');

    expect(cards).toEqual({ 'Changed `a`': [['[redacted] zero\n', '[redacted] one\n']] });
    expect(text).toMatch(/secret: `.env`\n.*deny rule: 1 file$/);
  });

  test('names a file whose checkpoint was pruned', async () => {
    const chat = await setUp({ a: 'zero\n' });
    await chat.turn(chat.command(() => chat.save('a', 'one\n')));
    for (const kept of chat.core.checkpoints.kept.values()) kept.clear();

    expect((await chat.run('/diff')).text).toMatch(/pruned or is damaged: `a`/);
  });

  test('stores a bounded amount for many large files, and only the changed part of one', async () => {
    const long = 'a line of text\n'.repeat(5000);
    const chat = await setUp({ a: `${long}zero\n${long}` });
    await chat.turn(
      edit('a', 'zero', 'one'),
      chat.command(() => names(60).map((name) => chat.save(name, long))),
    );

    const { text, cards } = await chat.run('/diff');

    expect(Object.keys(cards)).toHaveLength(50);
    expect(JSON.stringify(cards['Changed `a`']).length).toBeLessThan(300);
    expect(JSON.stringify(cards).length).toBeLessThan(120_000);
    expect(text).toMatch(/^61 files changed.*too many/s);
  });

  test('runs beside a turn, and the model never hears of it', async () => {
    const chat = await setUp({ a: 'zero\n' });
    chat.core.terminal.on('wait', () => {});
    chat.core.model.script = [edit('a', 'zero', 'one'), calls('run_command', { command: 'wait' })];
    await chat.watcher.send('Go.');

    expect((await chat.run('/diff')).cards).toEqual({ 'Changed `a`': [['zero\n', 'one\n']] });

    await chat.restart();
    await chat.turn();
    expect(JSON.stringify(chat.core.model.requests.at(-1)!.messages)).not.toMatch(/diff|Changed/);
  });

  test.each(['0', '-1', 'x', '1 2'])('refuses %s', async (args) => {
    const chat = await setUp({});
    await chat.run(`/diff ${args}`);

    expect(chat.watcher.all('input_settled').at(-1)!.outcome).toMatchObject({
      failure: { code: 'invalid_input' },
    });
  });
});

describe('the report of an undo', () => {
  test('names 30 files, and counts 1,000 by folder, for the user and the model', async () => {
    const chat = await setUp({});
    await chat.turn(chat.command(() => names(30).map((name) => chat.save(name, name))));
    const few = await chat.run('/undo');

    await chat.turn(chat.command(() => names(1000).map((name) => chat.save(name, name))));
    const many = await chat.run('/undo');
    await chat.turn();

    expect(names(30).filter((name) => !few.text.includes(`\`${name}\``))).toEqual([]);
    expect(many.text).toMatch(/Deleted: 1000 files: 40 in `d0`, .* and 600 more/);
    expect(many.text.length).toBeLessThan(500);
    expect(count(chat.core.model.requests.at(-1), 'and 600 more')).toBe(1);
  });

  test('speaks of what is outside the folders only if a command ran', async () => {
    const chat = await setUp({});
    await chat.turn(
      write('a', 'x'),
      chat.command(() => {}),
    );
    await chat.turn(write('b', 'x'));

    expect((await chat.run('/undo')).text).not.toMatch(/covered/);
    expect((await chat.run('/undo')).text).toMatch(/outside .* not covered/);
  });

  test('is all that an uncovered turn gets, and the turn before waits for the next undo', async () => {
    const chat = await setUp({});
    await chat.turn(write('a', 'x'));
    await chat.turn(chat.command(() => chat.save('.env', 'A=1')));

    expect((await chat.run('/undo')).text).toMatch(
      /Not covered, because .*`.env`.*Another `\/undo`/s,
    );
    expect(chat.content('a')).toBe('x');

    await chat.run('/undo');
    expect(chat.content('a')).toBeUndefined();

    await chat.run('/redo');
    expect(chat.content('a')).toBe('x');
  });
});

test('an undo of a move that a crash cuts off is reported, finished, and redone whole', async () => {
  const chat = await setUp({ a: 'x', b: 'y' });
  const { core } = chat;
  await chat.turn(
    chat.command((tree) => (tree.remove(at('a')), chat.save('c', 'x'), chat.save('b', 'z'))),
  );

  const { hold } = core.locks;
  core.locks.hold = (path, ...rest) =>
    path.endsWith('c') ? new Promise(() => {}) : hold.call(core.locks, path, ...rest);
  await chat.watcher.send('/undo');
  core.locks.hold = hold;
  expect(['a', 'b', 'c'].map(chat.content)).toEqual(['x', 'y', 'x']);

  await chat.restart();
  await chat.run('/undo');
  expect(['a', 'b', 'c'].map(chat.content)).toEqual(['x', 'y', undefined]);

  await chat.run('/redo');
  expect(['a', 'b', 'c'].map(chat.content)).toEqual([undefined, 'z', 'x']);
});

test('a rewind across turns of edits and commands writes each file once', async () => {
  const chat = await setUp({ a: 'zero\n' });
  await chat.turn(edit('a', 'zero', 'one'));
  await chat.turn(chat.command(() => chat.save('a', 'two\n')));
  await chat.turn(edit('a', 'two', 'three'));

  const { tree } = chat.core;
  const written: unknown[] = [];
  const addFile = tree.addFile.bind(tree);
  tree.addFile = (path, content) => (written.push(content), addFile(path, content));

  await chat.run('/rewind 3');
  await chat.run('/redo');

  expect(written).toEqual(['zero\n', 'three\n']);
});

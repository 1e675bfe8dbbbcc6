import { describe, expect, test } from '@jest/globals';
import { calls, PROJECT } from '../../support/core.js';
import { bufferFixture, memoryFixture } from '../../support/file-fixture.js';
import { edit, fileSession, read, write } from '../../support/file-session.js';

const UNSEEN = /have not seen all of it/;
const FIVE_LINES = '1\n2\n3\n4\n5\n';

describe('a whole write is refused', () => {
  test('over a file that was never read, or only under another name', async () => {
    const session = await fileSession({ a: 'text\n', b: 'text\n' });

    expect(await session.turn(read('b'), write('a', 'x'))).toMatch(/Call read_file on it first/);
    expect(session.content('a')).toBe('text\n');
  });

  test.each(['one\nmine\n', 'mine\none\n', 'one, mine\n'])(
    'once the user saved %j',
    async (text) => {
      const session = await fileSession({ a: 'one\n' });
      await session.turn(read('a'));
      session.save('a', text);

      expect(await session.turn(edit('a', 'one', 'two'), write('a', 'x'))).toMatch(UNSEEN);
      expect(session.content('a')).toContain('mine');
    },
  );

  test('once the user typed in the buffer', async () => {
    const fixture = bufferFixture({ a: 'one\n' }, { a: 'one\n' });
    await fixture.read('a');
    fixture.buffers.set('/w/a', 'one\nmine\n');

    await expect(fixture.write('a', 'x')).rejects.toThrow(/offset=2/);
    expect(fixture.written).toEqual([]);
  });

  test('until every page has been read, and says where to go on', async () => {
    const session = await fileSession({ a: FIVE_LINES }, { limits: { readLines: 2 } });

    expect(await session.turn(read('a'), read('a', { offset: 5 }), write('a', 'x'))).toMatch(
      /offset=3/,
    );
    expect(await session.turn(read('a', { offset: 3 }), write('a', 'x'))).toBe('Wrote a.');
  });

  test('in the same reply as the read, whose result the model did not have', async () => {
    const session = await fileSession({ a: 'one\n' });

    expect(await session.turn([...read('a'), ...write('a', 'x')])).toMatch(UNSEEN);
  });

  test.each([
    ['a line was cut', { readBytes: 100 }],
    ['the result was cut', { toolResultCharacters: 250 }],
  ])('if %s', async (_name, limits) => {
    const session = await fileSession({ a: 'x'.repeat(300) }, { limits });

    expect(await session.turn(read('a'), write('a', 'x'))).toMatch(UNSEEN);
  });

  test('with other advice if no read could show it all', async () => {
    const session = await fileSession({ a: 'x'.repeat(300) }, { limits: { readBytes: 100 } });

    expect(await session.turn(write('a', 'x'))).toMatch(
      /too long to be shown.*edit_file or a command/,
    );
  });

  test('after the context was cleared', async () => {
    const session = await fileSession({ a: 'one\n' });
    await session.turn(read('a'));
    await session.watcher.prompt('/clear');

    expect(await session.turn(write('a', 'x'))).toMatch(UNSEEN);
  });

  test('if only a subagent read the file', async () => {
    const session = await fileSession({ a: 'one\n' });
    const delegation = [calls('delegate', { task: 'Look.' }), read('a'), 'It says one.'];

    expect(await session.turn(...delegation, write('a', 'x'))).toMatch(UNSEEN);
  });

  test('without asking the user anything', async () => {
    const fixture = memoryFixture({ a: 'one\n' });
    fixture.permissions.authorize = () => Promise.reject(new Error('Asked.'));

    await expect(fixture.write('a', 'x')).rejects.toThrow(UNSEEN);
  });
});

describe('a whole write goes through', () => {
  test.each([
    ['an empty file', '', []],
    ['a file that was read, however it is saved', '\ufeffone\r\ntwo', [read('a')]],
    ['a file that was read through a symlink', 'one', [read('link')]],
    ['a file that was read and then edited', 'one\n', [read('a'), edit('a', 'one', 'two')]],
    ["the model's own write", '', [write('a', 'first\n')]],
  ])('over %s', async (_name, text, steps) => {
    const session = await fileSession({ a: text });
    session.core.tree.addLink(`${PROJECT}/link`, 'a');

    expect(await session.turn(...steps, write('a', 'x'))).toBe('Wrote a.');
  });

  test('twice in one reply, and after a restart', async () => {
    const session = await fileSession({});

    expect(await session.turn([...write('a', '1'), ...write('a', '2')])).toBe('Wrote a.');
    await session.restart();
    expect(await session.turn(write('a', '3'))).toBe('Wrote a.');
  });

  test('over a file that the user attached', async () => {
    const session = await fileSession({ a: 'one\n' });
    const parts = [{ type: 'mention', uri: `file://${PROJECT}/a`, text: 'one\n' } as const];

    session.core.model.script = [write('a', 'x'), 'Done.'];
    await session.watcher.handle.submit({ inputId: 'attached', parts });
    await session.core.clock.settle();

    expect(session.content('a')).toBe('x');
  });

  test('over its own text as the editor formatted it', async () => {
    const fixture = bufferFixture({}, {});
    fixture.port.write = async (path, text) =>
      void fixture.buffers.set(path, `import "fmt"\n${text};\n`);

    await fixture.write('a', 'one()');
    await fixture.write('a', 'two()');

    expect(fixture.buffers.get('/w/a')).toBe('import "fmt"\ntwo();\n');
  });
});

describe('a comment in place of code', () => {
  const CODE = 'first();\nsecond();\nthird();\nfourth();\nfifth();\n';

  test.each([
    '// ... rest of the file unchanged ...',
    '# ... existing code ...',
    '/* rest of the implementation */',
    '<!-- Remaining content stays the same -->',
    '{/* ...other components */}',
    '-- (previous functions remain unchanged)',
    '// Keep existing code',
    'function f() { /* unchanged */ }',
    '[Other sections omitted for brevity]',
    '... rest of code here',
    '// Everything else stays the same',
    '// …',
    '// The rest of the file stays as it is.',
    '// Lines 2-40 unchanged',
    '/* ...snip... */',
    '// ... more code ...',
    '// Keep existing imports and helper functions',
    '{/* existing JSX */}',
    '// same as original',
  ])('is refused: %s', async (comment) => {
    const fixture = memoryFixture({ a: CODE });

    await expect(fixture.rewrite('a', `first(1);\n${comment}\n`)).rejects.toThrow(
      /place of real text/,
    );
    await expect(fixture.edit('a', CODE, `first(1);\n${comment}\n`)).rejects.toThrow(
      /place of real text/,
    );
    expect(fixture.content('a')).toBe(CODE);
  });

  test.each([
    '// The rest of the file is parsed lazily.',
    '// Try the other server...',
    'const { a, ...rest } = options;',
    '  ...rest,',
    '[...existing, item]',
    '// Rest of the line',
    '// Reuse the existing connection.',
    'return unchanged;',
    '* Other tools here',
  ])('is not seen in %s', async (line) => {
    const fixture = memoryFixture({ a: CODE });

    await fixture.rewrite('a', `${line}\n`);

    expect(fixture.content('a')).toBe(`${line}\n`);
  });

  test.each([
    '// Other errors are passed on unchanged',
    '# Existing rows are left untouched',
    '// ... existing code ...',
  ])('is not seen in %s where the text grows', async (comment) => {
    const fixture = memoryFixture({ a: CODE });

    expect((await fixture.edit('a', 'first();', `${comment}\nfirst(1);`)).content).toBe(
      'Edited a.',
    );
  });

  test('may be added, kept or put in a new file, since that loses nothing', async () => {
    const comment = '// ... existing code ...\n';
    const fixture = memoryFixture({ a: CODE });

    await fixture.write('b', comment);
    await fixture.edit('a', 'first();\n', `first();\n${comment}`);
    await fixture.rewrite('a', comment);

    expect(['a', 'b'].map(fixture.content)).toEqual([comment, comment]);
  });
});

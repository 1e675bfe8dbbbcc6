import { existsSync, readdirSync, readFileSync, realpathSync, renameSync } from 'node:fs';
import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { CommandFixture } from '../../support/command-fixture.js';
import { scratchFolders } from '../../support/scratch-folder.js';

const newFolder = scratchFolders();

/** A shell line, an edit, or a whole new text. */
type Step = string | [name: string, old: string, fresh: string] | [name: string, text: string];

async function take(fixture: CommandFixture, step: Step) {
  if (typeof step === 'string') await fixture.command(step);
  else if (step.length === 3) await fixture.edit(...step);
  else await fixture.rewrite(...step);
}

const TURNS: [name: string, setup: string, ...steps: Step[]][] = [
  [
    'an edit, a formatter, an edit',
    'echo a b >f',
    ['f', 'a', 'c'],
    'echo c  b. >f',
    ['f', 'b', 'd'],
  ],
  ['a move, then an edit', 'mkdir l; echo a >l/f', 'mv l s', ['s/f', 'a', 'b']],
  ['an edit, then a move', 'echo a >f', ['f', 'a', 'b'], 'mv f g'],
  ['a swap', 'echo a >f; echo b >g', 'mv f t; mv g f; mv t g'],
  ['deleting and writing anew', 'echo a >f; chmod 755 f', 'rm f', ['f', 'b\n']],
  ['a new file that is made executable', ':', ['d/f', 'a\n'], 'chmod 750 d/f'],
  ['a file that becomes a folder', 'echo a >f', 'mv f t; mkdir -p f/d; mv t f/d/g'],
  ['a folder that becomes a file', 'mkdir -p f/d; echo a >f/d/g', 'rm -r f; echo b >f'],
  ['a rename of only the case', 'mkdir d; echo a >d/f', 'mv d/f d/F', 'mv d D'],
  ['a link with another target', 'echo a >f; echo b >g; ln -s f l', 'ln -sf g l'],
  ['an edited file that becomes a link', 'echo a >f; echo b >g', ['f', 'a', 'c'], 'ln -sf g f'],
  ['a link that becomes a folder', 'mkdir d; echo a >d/f; ln -s d l', 'rm l; mkdir l; echo b >l/f'],
  ['an edit through a link', 'echo a >f; ln -s f l', ['l', 'a', 'b'], 'echo c >>f'],
  [
    'an edit through a link that becomes a file',
    'echo a >f; ln -s f l',
    ['l', 'a', 'b'],
    'rm l; echo c >l',
  ],
  [
    'an edit through a link that was turned',
    'echo a >f; echo a >g; ln -s f l',
    'ln -sf g l',
    ['l', 'a', 'b'],
  ],
  ['a hard link to another file', 'echo a >f; echo b >g', 'ln -f g f'],
  ['a mode alone', 'echo a >f', 'chmod 600 f'],
  ['a read-only file', 'echo a >f; chmod 444 f', 'rm -f f; echo b >f; chmod 400 f'],
  ['binary files', "printf 'a\\0\\377' >f; printf '\\0' >g", "printf '\\0b' >f; mv g h"],
  ['empty files', ': >f; echo a >g', 'rm f; : >g; : >h'],
  ['CRLF', "printf 'a\\r\\nb\\r\\n' >f", ['f', 'a', 'c'], "printf 'd\\r\\n' >>f", ['f', 'b', 'e']],
  ['line endings alone', "printf 'a\\r\\nb\\n' >f", "printf 'a\\nb\\n' >f"],
  ['an edit, then other endings', 'echo a >f', ['f', 'a', 'b'], "printf 'b\\r\\n' >f"],
  ['a byte-order mark', "printf '\\357\\273\\277a\\n' >f", ['f', 'a', 'b'], 'echo c >f'],
  ['Latin-1', "printf 'caf\\351\\n' >f", "printf 'th\\351\\n' >f"],
  ['UTF-16', "printf '\\377\\376a\\0' >f", "printf '\\377\\376b\\0' >f"],
];

describe.each([
  ['on the disk', false],
  ['through an editor', true],
])('%s', (_where, hasEditor) => {
  function open(setup: string) {
    const fixture = new CommandFixture(realpathSync(newFolder()), newFolder(), hasEditor);
    fixture.byHand(setup);

    return fixture;
  }

  test.each(TURNS)(
    '%s: undone exactly, however cut, and redone',
    async (_name, setup, ...steps) => {
      for (let allowed = 0, wasCut = true; wasCut; allowed += 1) {
        const fixture = open(setup);
        const [before, names] = [fixture.files(), readdirSync(fixture.cwd)];
        for (const step of steps) await take(fixture, step);
        const after = fixture.files();

        const { entries } = fixture;
        const replace = entries.replace.bind(entries);
        let left = allowed;

        entries.replace = (...given) =>
          left-- > 0 ? replace(...given) : Promise.reject(new Error('Cut.'));
        const undone = (await fixture.undo()) ?? '';
        wasCut = undone.includes('Cut');
        entries.replace = replace;

        if (wasCut) await fixture.undo();
        else expect(readdirSync(fixture.cwd)).toEqual(names);
        expect(fixture.files()).toEqual(before);

        const redone = await fixture.redo();
        expect(fixture.files()).toEqual(after);
        if (!wasCut) expect(undone + redone).not.toMatch(/Left|Failed|Kept/);
      }
    },
  );

  test('any turns are undone to the start, and redone to the end', async () => {
    const name = fc.constantFrom('a', 'b', 'a/c', 'd/a');
    const line = fc
      .tuple(name, name, fc.nat(7))
      .map(
        ([one, other, kind]) =>
          [
            `mv ${one} ${other}`,
            `rm -r ${one}`,
            `echo x >>${one}`,
            `mkdir -p ${one}`,
            `[ -d ${one} ] || chmod 700 ${one}`,
            `cp ${one} ${other}`,
            `printf 'x\\r\\n' >${one}`,
            `printf '\\0' >${one}`,
          ][kind]!,
      );
    const step = fc.oneof(line, fc.tuple(name, fc.constantFrom('x\n', 'y\n')));

    await fc.assert(
      fc.asyncProperty(
        fc.array(fc.array(step, { maxLength: 5 }), { maxLength: 3 }),
        async (turns) => {
          const fixture = open('echo 1 >a; mkdir d; echo 2 >d/a');
          const before = fixture.files();

          for (const steps of turns) {
            await fixture.nextTurn();
            // Many do not fit the files as they then are.
            for (const each of steps) await take(fixture, each).catch(() => {});
          }

          const after = fixture.files();

          for (let left = turns.length; left > 0; left -= 1) await fixture.undo();
          expect(fixture.files()).toEqual(before);

          for (let left = turns.length; left > 0; left -= 1) await fixture.redo();
          expect(fixture.files()).toEqual(after);
        },
      ),
      { seed: 1, numRuns: 25 },
    );
  });

  test.each([
    ['text', 'echo mine >f'],
    ['line endings', "printf 'c\\r\\n' >f"],
    ['deletion', 'rm f'],
    ['folder', 'rm f; mkdir f; echo mine >f/g'],
    ['link', 'mv f g; ln -s g f'],
  ])("the user's later %s is left alone by undo and by redo", async (_name, line) => {
    const fixture = open('echo a >f');
    await fixture.command('echo b >f');
    await fixture.command('echo c >f');
    fixture.byHand(line);
    const mine = fixture.files();

    expect(await fixture.undo()).toMatch(/Left alone, because changed since: `f`/);
    expect(await fixture.redo()).toMatch(/Left alone, because .*: `f`/);

    expect(fixture.files()).toEqual(mine);
  });

  test('what the user wrote between two commands is not lost', async () => {
    const fixture = open('echo a >f');
    await fixture.command('echo b >>f');
    fixture.byHand('echo mine >>f');
    await fixture.command('echo c >>f');

    expect(await fixture.undo()).toMatch(/Left alone/);
    expect(fixture.text('f')).toBe('a\nb\nmine\nc\n');
  });

  test("the user's chmod survives, and what they took back themselves is not redone", async () => {
    const fixture = open('echo a >f');
    await fixture.command('echo b >f; echo new >g');
    fixture.byHand('chmod 700 f; rm g');

    await fixture.undo();
    expect(fixture.files()).toEqual({ f: '100700 a\n' });

    expect(await fixture.redo()).toMatch(/Left alone, because the undo did not change it: `g`/);
    expect(fixture.files()).toEqual({ f: '100700 b\n' });
  });

  test('a moved file that was changed since stays, and the original comes back', async () => {
    const fixture = open('echo a >f');
    await fixture.command('mv f g');
    fixture.byHand('echo mine >>g');

    await fixture.undo();

    expect(['f', 'g'].map(fixture.text)).toEqual(['a\n', 'a\nmine\n']);
  });

  test.each([
    ['mv f g', 'echo mine >f', 'g'],
    ['mv f g; echo b >>g', 'echo mine >f', 'g'],
    ['mv f other', 'echo mine >f', 'other'],
    ['mv f f.bak; echo new >f', 'echo mine >>f', 'f.bak'],
    ['cat f >>other; rm f', 'echo mine >f', 'other'],
    ['mv f t; mv other f; mv t other', 'echo mine >>f', 'other'],
    ['mv f t; mkdir f; mv t f/g', 'echo mine >f/h', 'f/g'],
  ])('after `%s; %s` the moved file is kept', async (line, usersLine, kept) => {
    const fixture = open('echo a >f; echo o >other');
    await fixture.command(line);
    fixture.byHand(usersLine);
    const mine = fixture.files();

    expect(await fixture.undo()).toMatch(new RegExp(`Kept, .*: \`${kept}\``));
    expect(fixture.files()).toEqual(mine);
  });

  test('so is one that two edits moved lines to, and not one that has nothing of them', async () => {
    const fixture = open('printf "stays\\nfunction moves\\n" >f');
    await fixture.edit('f', 'function moves\n', '');
    await fixture.write('g', 'import\n  function moves\n');
    await fixture.write('h', 'stays\n');
    fixture.byHand('echo mine >>f');

    expect(await fixture.undo()).toMatch(/Kept, .*: `g`\n- Deleted: `h`/);
  });

  test.each([
    ['mv f g; echo new >f', 'echo mine >>f'],
    ['mv f t; echo b >>t', 'true', 'echo mine >>t', 'mv t g'],
  ])('after `%s` the only copy is not overwritten even for a moment', async (...lines) => {
    const fixture = open('echo a >f; echo old >g');
    const replace = fixture.entries.replace.bind(fixture.entries);
    const written: string[] = [];

    for (const line of lines) {
      if (line.includes('mine')) fixture.byHand(line);
      else await fixture.command(line);
    }

    fixture.entries.replace = (path, ...rest) => (written.push(path), replace(path, ...rest));

    expect(await fixture.undo()).toMatch(/Kept, .*: `g`/);
    expect([...written, ...fixture.editor.writes.flat()]).not.toContain(fixture.path('g'));
  });

  test('a redo finishes a move whose new place the user has changed', async () => {
    const fixture = open('printf "a\\nb\\n" >f');
    await fixture.command('mv f g');
    fixture.byHand('printf "a\\nmine\\n" >g');
    const mine = fixture.files();

    await fixture.undo();
    await fixture.redo();

    expect(fixture.files()).toEqual(mine);
  });

  test('a file that was moved twice is kept too', async () => {
    const fixture = open('echo a >f');
    for (const line of ['mv f g', 'echo b >>g', 'mv g h']) await fixture.command(line);
    fixture.byHand('echo mine >f');

    expect(await fixture.undo()).toMatch(/Kept, .*: `h`/);
    expect(['f', 'h'].map(fixture.text)).toEqual(['mine\n', 'a\nb\n']);
  });

  test('a file that may have come from an uncovered one is kept', async () => {
    const fixture = open('echo only >big');
    await fixture.command('mv big g', [{ path: fixture.path('big'), reason: 'it is large' }]);

    expect(await fixture.undo()).toMatch(/Kept.*`g`\n- Not covered, because it is large: `big`/);
    expect(fixture.text('g')).toBe('only\n');
  });

  test('a file whose checkpoint is gone is named, and the others come back', async () => {
    const fixture = open('echo a >f; echo b >g');
    await fixture.command('echo c >f; echo d >g');
    for (const [id, bytes] of fixture.kept) if (String(bytes) === 'a\n') fixture.kept.delete(id);

    expect(await fixture.undo()).toMatch(/pruned or is damaged: `f`\n- Restored: `g`/);
    expect(['f', 'g'].map(fixture.text)).toEqual(['c\n', 'b\n']);
  });

  test('nothing is written or deleted through a folder that has become a link', async () => {
    const fixture = open('mkdir d; echo a >d/gone; echo a >d/f');
    const outside = `${newFolder()}/d`;
    await fixture.command('rm d/gone; echo b >d/f; echo c >d/new');
    fixture.byHand(`mv d ${outside}; ln -s ${outside} d`);

    expect(await fixture.undo()).toMatch(/Left alone.*`d\/f`, `d\/gone`/);
    expect(readdirSync(outside)).toEqual(['f', 'new']);
    expect(readFileSync(`${outside}/f`, 'utf8')).toBe('b\n');
  });

  test('a project that was moved is not made again, and is undone once it is back', async () => {
    const fixture = open('echo a >f');
    const elsewhere = `${newFolder()}/moved`;
    await fixture.command('rm f; echo b >g');
    renameSync(fixture.cwd, elsewhere);

    expect(await fixture.undo()).toMatch(/Failed.*is gone/s);
    expect(existsSync(fixture.cwd)).toBe(false);

    renameSync(elsewhere, fixture.cwd);
    await fixture.undo();
    expect(Object.keys(fixture.files())).toEqual(['f']);
  });

  test('an emptied folder stays if it is older than the turn', async () => {
    const fixture = open('mkdir d');
    await fixture.nextTurn();
    fixture.recorder.stored[0]!.at = Number.MAX_SAFE_INTEGER;
    await fixture.command('echo a >d/f');
    await fixture.undo();

    expect(readdirSync(fixture.cwd, { recursive: true })).toEqual(['d']);
  });
});

describe('an editor', () => {
  const open = () => new CommandFixture(realpathSync(newFolder()), newFolder(), true);

  test('gets the final text of each file, once', async () => {
    const fixture = open();
    fixture.byHand('echo a >f; echo b >g');
    for (const step of ['echo c >f; rm g', ['f', 'c', 'd'], 'echo e >f'] as Step[])
      await take(fixture, step);
    fixture.editor.writes.length = 0;

    await fixture.undo();

    expect(fixture.editor.writes.sort()).toEqual([
      [fixture.path('f'), 'a\n'],
      [fixture.path('g'), 'b\n'],
    ]);
  });

  test.each(['echo b >f', 'rm f', 'mv f g; echo b >f'])(
    'keeps unsaved text after `%s`',
    async (line) => {
      for (const wasRead of [false, true]) {
        const fixture = open();
        fixture.byHand('echo a >f');
        if (wasRead) await fixture.read('f');
        await fixture.command(line);
        const after = fixture.files();
        fixture.editor.unsaved.set(fixture.path('f'), 'mine\n');

        expect(await fixture.undo()).toMatch(/the editor holds another version: `f`/);
        expect(fixture.editor.unsaved.get(fixture.path('f'))).toBe('mine\n');
        expect(fixture.files().f).toEqual(after.f);
      }
    },
  );

  test.each([false, true])(
    'that has not noticed the command is no obstacle (read before: %s)',
    async (wasRead) => {
      const fixture = open();
      fixture.byHand('echo a >f');
      if (wasRead) await fixture.read('f');
      await fixture.command('echo b >f');
      fixture.editor.unsaved.set(fixture.path('f'), 'a\n');

      await fixture.undo();

      expect(fixture.text('f')).toBe('a\n');
    },
  );

  test('in which the user saves just after the write keeps that text', async () => {
    const fixture = open();
    fixture.byHand('echo a >f');
    await fixture.command('echo b >f; echo c >g');
    fixture.editor.format = (text) => `${text}mine\n`;

    expect(await fixture.undo()).toMatch(/Left alone.*`g`\n- Restored: `f`/);
    expect(['f', 'g'].map(fixture.text)).toEqual(['a\nmine\n', 'mine\n']);
  });

  test.each([
    ['tidies', (text: string) => text.replace(/ +/g, ' ')],
    ['adds words', (text: string) => text.replace('a', 'const a')],
  ])('that %s on saving does not change what comes back', async (_name, format) => {
    const fixture = open();
    fixture.byHand("echo 'a   b' >f");
    fixture.editor.format = format;
    await fixture.command("echo 'a   c' >f");
    await fixture.edit('f', ' c', '  d');
    const after = fixture.text('f');

    await fixture.undo();
    expect(fixture.text('f')).toBe('a   b\n');

    await fixture.redo();
    expect(fixture.text('f')).toBe(after);
  });
});

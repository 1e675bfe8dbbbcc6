import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { Failure } from '../../../src/domain/base/failure.js';
import { Redactor } from '../../../src/domain/base/text/redactor.js';
import { count } from '../../support/core.js';
import { bufferFixture, memoryFixture } from '../../support/file-fixture.js';
import { edit, fileSession } from '../../support/file-session.js';

test('undo goes back a turn at a time, past turns without edits, and redo comes forward', async () => {
  const fixture = memoryFixture({ a: '0' });

  for (const texts of [['1', '2'], ['3'], []]) {
    await fixture.nextTurn();
    for (const text of texts) await fixture.rewrite('a', text);
  }

  const seen = [];
  for (const command of [
    fixture.undo,
    fixture.undo,
    fixture.undo,
    fixture.redo,
    fixture.redo,
    fixture.redo,
  ]) {
    await command();
    seen.push(fixture.content('a'));
  }

  expect(seen).toEqual(['2', '0', '0', '2', '3', '3']);
});

test('the user and the model hear what was done, and what was left alone', async () => {
  const fixture = memoryFixture({ a: 'old', b: 'old' });
  for (const name of ['a', 'b', 'c']) await fixture.rewrite(name, 'new');
  fixture.tree.addFile('/w/b', 'mine');

  const report = await fixture.undo();

  expect(['a', 'b', 'c'].map(fixture.content)).toEqual(['old', 'mine', undefined]);
  expect(report).toMatch(/Left alone.*: `b`\n- Restored: `a`\n- Deleted: `c`$/);
  expect(fixture.recorder.stored.at(-1)).toMatchObject({
    type: 'context_note',
    text: expect.stringMatching(/\/undo.*Restored: `a`/s),
  });

  await fixture.redo();
  expect(['a', 'b', 'c'].map(fixture.content)).toEqual(['new', 'mine', 'new']);
});

test("a subagent's edits belong to the turn that it worked in", async () => {
  const fixture = memoryFixture();

  await fixture.rewrite('a', 'x');
  await fixture.recorder.record([{ type: 'turn_started', turnId: 'own', agentId: 'agent' }]);
  await fixture.rewrite('b', 'x');
  await fixture.undo();

  expect(['a', 'b'].map(fixture.content)).toEqual([undefined, undefined]);
});

test('a new edit ends what can be redone', async () => {
  const fixture = memoryFixture();

  await fixture.rewrite('a', 'x');
  await fixture.undo();
  await fixture.rewrite('b', 'x');

  expect(await fixture.redo()).toMatch(/nothing to redo/);
});

test('moving the workspace voids undo, which says so', async () => {
  const fixture = memoryFixture();

  await fixture.rewrite('a', 'x');
  await fixture.recorder.record([{ type: 'workspace_moved', cwd: '/other' }]);

  expect(await fixture.undo()).toMatch(/Not covered: .* before the session moved/);
  expect(await fixture.undo()).toMatch(/no changes/);
  expect(fixture.content('a')).toBe('x');
});

test('text with a key blanked out of it is never written', async () => {
  const fixture = memoryFixture({ a: 'sk-0123456789abcdef' });
  await fixture.rewrite('a', 'gone');
  fixture.recorder.stored[0] = new Redactor(['sk-0123456789abcdef']).data(
    fixture.recorder.stored[0]!,
  );

  expect(await fixture.undo()).toMatch(/Left alone.*secret/);
  expect(fixture.content('a')).toBe('gone');
});

test.each([true, false])('a write cut off by a cancel is undone (landed: %s)', async (landed) => {
  const fixture = bufferFixture({}, { a: '0' });
  const { write } = fixture.port;
  await fixture.rewrite('a', '1');

  fixture.port.write = (path, text) =>
    new Promise(() => {
      if (landed) fixture.buffers.set(path, text);
      fixture.controller.abort();
    });
  await expect(fixture.rewrite('a', '2')).rejects.toMatchObject({ code: 'cancelled' });

  fixture.port.write = write;
  await fixture.undo();

  expect(fixture.buffers.get('/w/a')).toBe('0');
});

test('a file that the editor would not write is tried again by the next undo', async () => {
  const fixture = bufferFixture({}, { a: 'old' });
  const { write } = fixture.port;
  await fixture.rewrite('a', 'new');

  fixture.port.write = () => Promise.reject(new Failure('editor_refused', 'Busy.'));
  expect(await fixture.undo()).toMatch(/Failed.*Busy/s);

  fixture.port.write = write;
  await fixture.undo();
  expect(fixture.buffers.get('/w/a')).toBe('old');
});

test('an undo that fails altogether does not stand in the way of a redo', async () => {
  const fixture = bufferFixture({}, { a: 'old', b: 'old' });
  const { write } = fixture.port;

  for (const name of ['a', 'b']) {
    await fixture.nextTurn();
    await fixture.rewrite(name, 'new');
  }

  await fixture.undo();
  fixture.port.write = () => Promise.reject(new Failure('editor_refused', 'Busy.'));
  await fixture.undo();
  fixture.port.write = write;
  await fixture.redo();

  expect([...fixture.buffers.values()]).toEqual(['new', 'new']);
});

test('without a disk, a created file is emptied', async () => {
  const fixture = bufferFixture({}, {}, { hasDisk: false });
  await fixture.rewrite('a', 'x');

  expect(await fixture.undo()).toMatch(/Emptied/);
  expect(fixture.buffers.get('/w/a')).toBe('');
});

test('a file created through a dangling symlink is deleted, and the link kept', async () => {
  const fixture = memoryFixture();
  fixture.tree.addLink('/w/link', 'target');

  await fixture.rewrite('link', 'x');
  await fixture.undo();

  expect(fixture.tree.below('/w')).toEqual([['/w/link', 'link']]);
});

test('after any edits, undo restores the original and redo the result', async () => {
  const text = fc.string({
    unit: fc.constantFrom('a', 'b', ' ', '\n', '\r\n', '😀', '😁'),
    maxLength: 8,
  });
  const name = fc.constantFrom('a', 'b', 'link');
  const step = fc.tuple(name, fc.option(fc.constantFrom('a', 'b\n', '\n', '😀')), text);

  await fc.assert(
    fc.asyncProperty(text, fc.array(fc.array(step), { maxLength: 4 }), async (original, turns) => {
      const fixture = memoryFixture({ a: original });
      fixture.tree.addLink('/w/link', 'a');
      const state = () => ['a', 'b'].map(fixture.content);

      for (const steps of turns) {
        await fixture.nextTurn();

        for (const [path, oldText, newText] of steps) {
          const change = oldText
            ? fixture.edit(path, oldText, newText, true)
            : fixture.rewrite(path, newText);
          await change.catch((error) => expect(error).toBeInstanceOf(Failure));
        }
      }

      const result = state();

      for (let left = turns.length; left > 0; left -= 1) await fixture.undo();
      expect(state()).toEqual([original, undefined]);

      for (let left = turns.length; left > 0; left -= 1) await fixture.redo();
      expect(state()).toEqual(result);
    }),
    { seed: 3, numRuns: 150 },
  );
});

test('an undo that a crash cuts off is reported once to both, and can be finished', async () => {
  const session = await fileSession({ a: 'old', b: 'old' });
  const { core } = session;
  await session.turn(edit('a', 'old', 'new'), edit('b', 'old', 'new'));

  const { hold } = core.locks;
  core.locks.hold = (path, ...rest) =>
    path.endsWith('b') ? new Promise(() => {}) : hold.call(core.locks, path, ...rest);
  await session.watcher.send('/undo');
  core.locks.hold = hold;
  expect(['a', 'b'].map(session.content)).toEqual(['old', 'new']);

  await session.restart();
  await session.restart();
  core.model.script = ['Yes.'];
  await session.watcher.prompt('Still there?');

  const { events } = await core.store.read(session.watcher.sessionId);
  expect(events.filter(({ type }) => type === 'aside')).toMatchObject([
    { text: expect.stringMatching(/Run \/undo again.*`a`.*`b`/s) },
  ]);
  expect(count(core.model.requests.at(-1), '/undo was interrupted')).toBe(1);

  await session.watcher.prompt('/undo');
  expect(['a', 'b'].map(session.content)).toEqual(['old', 'old']);
});

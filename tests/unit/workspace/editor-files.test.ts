import { describe, expect, test } from '@jest/globals';
import { Failure } from '../../../src/domain/base/failure.js';
import { bufferFixture } from '../../support/file-fixture.js';

describe('capabilities', () => {
  test('an unsaved buffer is edited with one write, and the disk is left alone', async () => {
    const fixture = bufferFixture({ a: 'v=1\n' }, { a: 'v=1\nmine\n' });

    await fixture.edit('a', 'v=1', 'v=2');

    expect([fixture.written, fixture.tree.content('/w/a')]).toEqual([['v=2\nmine\n'], 'v=1\n']);
  });

  test('an editor that only writes is not read', async () => {
    const fixture = bufferFixture({ a: 'disk 1' }, { a: 'buffer 1' }, { reads: false });

    const { content } = await fixture.edit('a', '1', '2');

    expect([fixture.written, fixture.tree.content('/w/a')]).toEqual([['disk 2'], 'disk 1']);
    expect(content).toMatch(/does not show it/);
  });

  test("an editor that only reads is not written, and the disk's CRLF is kept", async () => {
    const fixture = bufferFixture({ a: '1\r\n' }, {}, { writes: false });
    fixture.port.read = async () => String(fixture.tree.content('/w/a')).replaceAll('\r', '');

    await fixture.edit('a', '1', '2');

    expect([fixture.written, fixture.tree.content('/w/a')]).toEqual([[], '2\r\n']);
  });

  test('when the editor fails, the disk is neither read nor written instead', async () => {
    const fixture = bufferFixture({ a: 'on disk' }, {});
    fixture.port.read = fixture.port.write = () =>
      Promise.reject(new Failure('editor_refused', 'No.'));

    await expect(fixture.read('a')).rejects.toThrow('No.');
    await expect(fixture.write('b', 'x')).rejects.toThrow('No.');
    expect(fixture.tree.content('/w/b')).toBeUndefined();
  });

  test('an editor that hangs is given up on', async () => {
    const fixture = bufferFixture({}, {});
    fixture.port.read = () => new Promise(() => {});

    const outcome = expect(fixture.read('a')).rejects.toThrow(/did not answer .* within 30 s/);
    await fixture.clock.advance(30_000);

    await outcome;
  });

  test('the editor is not asked for a FIFO or a binary file', async () => {
    const fixture = bufferFixture({ binary: Uint8Array.of(0) }, { binary: 'lossy', pipe: 'text' });
    fixture.tree.addSpecial('/w/pipe');

    await expect(fixture.read('pipe')).rejects.toThrow(/FIFO/);
    await expect(fixture.read('binary')).rejects.toThrow(/binary file/);
  });
});

describe('the model is told no more than is known', () => {
  test('of a file that is there, but not for the editor', async () => {
    await expect(bufferFixture({ a: 'x' }, {}).read('a')).rejects.toThrow(/^The editor refused/);
  });

  test('of a file that no disk can vouch for', async () => {
    const fixture = bufferFixture({}, { empty: '' }, { hasDisk: false });

    await expect(fixture.read('a')).rejects.toThrow(/not found, or the editor refused/);
    expect(await fixture.read('empty')).toMatch(/empty or absent/);
  });
});

describe('when a file changes on disk', () => {
  async function changedOnDisk() {
    const fixture = bufferFixture({ a: 'old\r\n' }, { a: 'old\n' });
    await fixture.read('a');
    fixture.tree.addFile('/w/a', 'new\r\n');

    return fixture;
  }

  test('the read waits for the editor to notice', async () => {
    const fixture = await changedOnDisk();

    const reading = fixture.read('a');
    await fixture.clock.advance(1500);
    fixture.buffers.set('/w/a', 'new\n');
    await fixture.clock.advance(200);

    expect(await reading).toBe('new\n');
  });

  test.each(['old\n', 'old\nmine\n'])('the buffer %j stays a conflict', async (buffer) => {
    const fixture = await changedOnDisk();
    fixture.buffers.set('/w/a', buffer);

    for (const attempt of [() => fixture.read('a'), () => fixture.edit('a', 'old', 'older')]) {
      const outcome = expect(attempt()).rejects.toThrow(/^Conflict/);
      await fixture.clock.advance(2000);
      await outcome;
    }

    expect(fixture.written).toEqual([]);
  });

  test('a deleted file is absent, though the editor still has its text', async () => {
    const fixture = await changedOnDisk();
    fixture.tree.remove('/w/a');

    await expect(fixture.read('a')).rejects.toThrow(/does not exist/);
    expect((await fixture.write('a', 'again\n')).display).toMatchObject([{ oldText: null }]);
  });

  describe('before its first read', () => {
    async function justWritten() {
      const fixture = bufferFixture({ a: 'new' }, { a: 'old' });
      await fixture.clock.advance(1);

      const modifiedAt = fixture.clock.now();
      fixture.workspace.disk!.modifiedAt = async () => modifiedAt;

      return fixture;
    }

    test('the read waits for the editor too', async () => {
      const fixture = await justWritten();

      const reading = fixture.read('a');
      await fixture.clock.advance(1500);
      fixture.buffers.set('/w/a', 'new');
      await fixture.clock.advance(200);

      expect(await reading).toBe('new');
    });

    test('a buffer that stays different is taken for unsaved edits', async () => {
      const fixture = await justWritten();

      const reading = fixture.read('a');
      await fixture.clock.advance(2000);

      expect(await reading).toBe('old');
    });
  });

  test('typing alone is no conflict', async () => {
    const fixture = bufferFixture({ a: 'old' }, { a: 'old' });
    await fixture.read('a');
    fixture.buffers.set('/w/a', 'typed');

    expect(await fixture.read('a')).toBe('typed');
  });
});

test('a byte-order mark that the editor shows is hidden, and given back once', async () => {
  const fixture = bufferFixture({}, { a: '\ufeffa\r\nb' });

  expect(await fixture.read('a')).toBe('a\nb');
  await fixture.write('a', 'a\nB');

  expect(fixture.written).toEqual(['\ufeffa\r\nB']);
});

test('a replacement character is written back only if the file really holds one', async () => {
  const fixture = bufferFixture({ real: '\ufffd 1' }, { real: '\ufffd 1', unknown: '\ufffd 1' });

  await fixture.edit('real', '1', '2');
  await expect(fixture.edit('unknown', '1', '2')).rejects.toMatchObject({ code: 'lossy_text' });

  expect(fixture.written).toEqual(['\ufffd 2']);
});

test('the user is not asked about an edit of text that was decoded lossily', async () => {
  const fixture = bufferFixture({}, { a: '\ufffd 1' });
  const asked: string[] = [];
  fixture.permissions.authorize = async ({ type }) => void asked.push(type);

  await expect(fixture.edit('a', '1', '2')).rejects.toMatchObject({ code: 'lossy_text' });

  expect(asked).not.toContain('edit');
});

test('a named encoding that the editor does not use is refused, and the disk is not read instead', async () => {
  const fixture = bufferFixture({ a: 'grün' }, { a: 'gr\ufffdn', b: 'grün' });
  fixture.tree.addFile('/w/b', 'grün');

  await expect(fixture.read('a', { encoding: 'latin1' })).rejects.toThrow(
    /editor decodes .* itself/,
  );
  expect(await fixture.read('b', { encoding: 'latin1' })).toMatch(/^grün/);
});

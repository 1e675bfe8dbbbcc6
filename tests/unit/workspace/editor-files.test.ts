import { describe, expect, test } from '@jest/globals';
import { Failure } from '../../../src/domain/base/failure.js';
import { bufferBench } from '../../support/file-bench.js';

describe('capabilities', () => {
  test('an unsaved buffer is edited with one write, and the disk is left alone', async () => {
    const bench = bufferBench({ a: 'v=1\n' }, { a: 'v=1\nmine\n' });

    await bench.edit('a', 'v=1', 'v=2');

    expect([bench.written, bench.tree.content('/w/a')]).toEqual([['v=2\nmine\n'], 'v=1\n']);
  });

  test('an editor that only writes is not read', async () => {
    const bench = bufferBench({ a: 'disk 1' }, { a: 'buffer 1' }, { reads: false });

    const { content } = await bench.edit('a', '1', '2');

    expect([bench.written, bench.tree.content('/w/a')]).toEqual([['disk 2'], 'disk 1']);
    expect(content).toMatch(/does not show it/);
  });

  test("an editor that only reads is not written, and the disk's CRLF is kept", async () => {
    const bench = bufferBench({ a: '1\r\n' }, {}, { writes: false });
    bench.port.read = async () => String(bench.tree.content('/w/a')).replaceAll('\r', '');

    await bench.edit('a', '1', '2');

    expect([bench.written, bench.tree.content('/w/a')]).toEqual([[], '2\r\n']);
  });

  test('when the editor fails, the disk is neither read nor written instead', async () => {
    const bench = bufferBench({ a: 'on disk' }, {});
    bench.port.read = bench.port.write = () => Promise.reject(new Failure('editor_refused', 'No.'));

    await expect(bench.read('a')).rejects.toThrow('No.');
    await expect(bench.write('b', 'x')).rejects.toThrow('No.');
    expect(bench.tree.content('/w/b')).toBeUndefined();
  });

  test('an editor that hangs is given up on', async () => {
    const bench = bufferBench({}, {});
    bench.port.read = () => new Promise(() => {});

    const outcome = expect(bench.read('a')).rejects.toThrow(/did not answer .* within 30 s/);
    await bench.clock.advance(30_000);

    await outcome;
  });

  test('the editor is not asked for a FIFO or a binary file', async () => {
    const bench = bufferBench({ binary: Uint8Array.of(0) }, { binary: 'lossy', pipe: 'text' });
    bench.tree.addSpecial('/w/pipe');

    await expect(bench.read('pipe')).rejects.toThrow(/FIFO/);
    await expect(bench.read('binary')).rejects.toThrow(/binary file/);
  });
});

describe('the model is told no more than is known', () => {
  test('of a file that is there, but not for the editor', async () => {
    await expect(bufferBench({ a: 'x' }, {}).read('a')).rejects.toThrow(/^The editor refused/);
  });

  test('of a file that no disk can vouch for', async () => {
    const bench = bufferBench({}, { empty: '' }, { hasDisk: false });

    await expect(bench.read('a')).rejects.toThrow(/not found, or the editor refused/);
    expect(await bench.read('empty')).toMatch(/empty or absent/);
  });
});

describe('when a file changes on disk', () => {
  async function changedOnDisk() {
    const bench = bufferBench({ a: 'old\r\n' }, { a: 'old\n' });
    await bench.read('a');
    bench.tree.addFile('/w/a', 'new\r\n');

    return bench;
  }

  test('the read waits for the editor to notice', async () => {
    const bench = await changedOnDisk();

    const reading = bench.read('a');
    await bench.clock.advance(1500);
    bench.buffers.set('/w/a', 'new\n');
    await bench.clock.advance(200);

    expect(await reading).toBe('new\n');
  });

  test.each(['old\n', 'old\nmine\n'])('the buffer %j stays a conflict', async (buffer) => {
    const bench = await changedOnDisk();
    bench.buffers.set('/w/a', buffer);

    for (const attempt of [() => bench.read('a'), () => bench.edit('a', 'old', 'older')]) {
      const outcome = expect(attempt()).rejects.toThrow(/^Conflict/);
      await bench.clock.advance(2000);
      await outcome;
    }

    expect(bench.written).toEqual([]);
  });

  test('a deleted file is absent, though the editor still has its text', async () => {
    const bench = await changedOnDisk();
    bench.tree.remove('/w/a');

    await expect(bench.read('a')).rejects.toThrow(/does not exist/);
    expect((await bench.write('a', 'again\n')).display).toMatchObject([{ oldText: null }]);
  });

  describe('before its first read', () => {
    async function justWritten() {
      const bench = bufferBench({ a: 'new' }, { a: 'old' });
      await bench.clock.advance(1);

      const modifiedAt = bench.clock.now();
      bench.workspace.disk!.modifiedAt = async () => modifiedAt;

      return bench;
    }

    test('the read waits for the editor too', async () => {
      const bench = await justWritten();

      const reading = bench.read('a');
      await bench.clock.advance(1500);
      bench.buffers.set('/w/a', 'new');
      await bench.clock.advance(200);

      expect(await reading).toBe('new');
    });

    test('a buffer that stays different is taken for unsaved edits', async () => {
      const bench = await justWritten();

      const reading = bench.read('a');
      await bench.clock.advance(2000);

      expect(await reading).toBe('old');
    });
  });

  test('typing alone is no conflict', async () => {
    const bench = bufferBench({ a: 'old' }, { a: 'old' });
    await bench.read('a');
    bench.buffers.set('/w/a', 'typed');

    expect(await bench.read('a')).toBe('typed');
  });
});

test('a byte-order mark that the editor shows is hidden, and given back once', async () => {
  const bench = bufferBench({}, { a: '\ufeffa\r\nb' });

  expect(await bench.read('a')).toBe('a\nb');
  await bench.write('a', 'a\nB');

  expect(bench.written).toEqual(['\ufeffa\r\nB']);
});

test('a replacement character is written back only if the file really holds one', async () => {
  const bench = bufferBench({ real: '\ufffd 1' }, { real: '\ufffd 1', unknown: '\ufffd 1' });

  await bench.edit('real', '1', '2');
  await expect(bench.edit('unknown', '1', '2')).rejects.toMatchObject({ code: 'lossy_text' });

  expect(bench.written).toEqual(['\ufffd 2']);
});

test('the user is not asked about an edit of text that was decoded lossily', async () => {
  const bench = bufferBench({}, { a: '\ufffd 1' });
  const asked: string[] = [];
  bench.permissions.authorize = async ({ type }) => void asked.push(type);

  await expect(bench.edit('a', '1', '2')).rejects.toMatchObject({ code: 'lossy_text' });

  expect(asked).not.toContain('edit');
});

test('a named encoding that the editor does not use is refused, and the disk is not read instead', async () => {
  const bench = bufferBench({ a: 'grün' }, { a: 'gr\ufffdn', b: 'grün' });
  bench.tree.addFile('/w/b', 'grün');

  await expect(bench.read('a', { encoding: 'latin1' })).rejects.toThrow(/editor decodes .* itself/);
  expect(await bench.read('b', { encoding: 'latin1' })).toMatch(/^grün/);
});

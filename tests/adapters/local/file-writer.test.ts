import * as fs from 'node:fs';
import { open } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { afterEach, describe, expect, jest, test } from '@jest/globals';
import { FileWriter } from '../../../src/adapters/local/files/file-writer.js';
import { SystemClock } from '../../../src/adapters/local/system-clock.js';
import { diskFixtures } from '../../support/local-files.js';
import { scratchFolders } from '../../support/scratch-folder.js';

const newFolder = scratchFolders();
const onDisk = diskFixtures(newFolder);
const { getAttr, setAttr } = createRequire(import.meta.url)('fs-native-extensions');

const OLD = 'an old line\n'.repeat(2000);

afterEach(() => void jest.restoreAllMocks());

/** Lets `instead` stand in for the first write to the file of this name. Other writes go on. */
async function atWrite(path: string, instead: (write: (length: number) => void) => void) {
  const handle = await open(process.execPath);
  const prototype = Object.getPrototypeOf(handle);
  const { write } = prototype;
  await handle.close();

  const spy = jest.spyOn(prototype, 'write').mockImplementation(function (
    this: { fd: number },
    ...args
  ) {
    const [bytes, offset, , position] = args as [Buffer, number, number, number];
    if (fs.fstatSync(this.fd).ino !== fs.statSync(path, { throwIfNoEntry: false })?.ino)
      return write.apply(this, args);

    spy.mockRestore();
    instead((length) => fs.writeSync(this.fd, bytes, offset, length, position));

    return Promise.reject(Object.assign(new Error('Full.'), { code: 'ENOSPC' }));
  });
}

/** Leaves the file and a home as a process would that died this far into its write. */
async function crashed(before: string | undefined, after: string, bytesWritten: number) {
  const fixture = onDisk(before === undefined ? {} : { a: before });
  const home = newFolder();
  let torn = Buffer.of();

  await atWrite(fixture.path('a'), (write) => {
    write(bytesWritten);
    torn = fixture.bytes('a');
    fs.cpSync(fixture.home, home, { recursive: true });
  });
  await fixture.rewrite('a', after).catch(() => {});
  fs.writeFileSync(fixture.path('a'), torn);

  const recover = async () => {
    await new FileWriter(home, new SystemClock()).recover();
    expect([fs.readdirSync(join(home, 'writes')), fs.readdirSync(fixture.path('.'))]).toEqual([
      [],
      ['a'],
    ]);

    return fixture.bytes('a').toString();
  };

  return { fixture, recover };
}

test('a write keeps the mode, extended attributes, hard links and symlinks, and leaves nothing', async () => {
  const fixture = onDisk({ real: 'old text\n' });
  const fd = fs.openSync(fixture.path('real'), 'r+');
  const hasAttributes = await setAttr(fd, 'user.tag', Buffer.from('red')).then(
    () => true,
    () => false,
  );
  fs.closeSync(fd);
  fs.chmodSync(fixture.path('real'), 0o2751);
  fs.symlinkSync('real', fixture.path('link'));
  fs.linkSync(fixture.path('real'), fixture.path('twin'));

  await fixture.edit('link', 'old text', 'new');

  expect(['real', 'twin'].map((name) => fixture.bytes(name).toString())).toEqual([
    'new\n',
    'new\n',
  ]);
  expect(fs.statSync(fixture.path('real')).mode & 0o7777).toBe(0o2751);
  expect(fs.readlinkSync(fixture.path('link'))).toBe('real');
  expect(fs.readdirSync(fixture.path('.'))).toEqual(['link', 'real', 'twin']);
  expect(fs.readdirSync(join(fixture.home, 'writes'))).toEqual([]);

  const reopened = fs.openSync(fixture.path('real'), 'r');
  if (hasAttributes) expect(String(await getAttr(reopened, 'user.tag'))).toBe('red');
  fs.closeSync(reopened);
});

/** user::rw- user:1234:rw- group::--- mask::rw- other::--- */
const ACCESS_LIST = Buffer.from(
  '0200000001000600ffffffff02000600d204000004000000ffffffff10000600ffffffff20000000ffffffff',
  'hex',
);

test.each(['a.txt', 'a.sh'])('a write of %s keeps its access list', async (name) => {
  const fixture = onDisk({ [name]: 'old\n' });
  const attribute = async (use) => {
    const file = await open(fixture.path(name), 'r+');

    return use(file.fd, 'system.posix_acl_access')
      .catch(() => 'unsupported')
      .finally(() => file.close());
  };
  await attribute((fd, key) => setAttr(fd, key, ACCESS_LIST));
  const before = [await attribute(getAttr), fs.statSync(fixture.path(name)).mode];

  await fixture.edit(name, 'old', 'new');

  expect([await attribute(getAttr), fs.statSync(fixture.path(name)).mode]).toEqual(before);
  expect([fixture.bytes(name).toString(), fs.readdirSync(fixture.path('.'))]).toEqual([
    'new\n',
    [name],
  ]);
});

test('a script that is running goes on reading the text that it started with', async () => {
  const fixture = onDisk({ deploy: '#!/bin/sh\nold\n' });
  const shell = await open(fixture.path('deploy'));

  await fixture.edit('deploy', 'old', '# comment\nnew');

  expect(await shell.readFile('utf8')).toBe('#!/bin/sh\nold\n');
  await shell.close();
});

describe.each([
  ['a longer text', OLD.replaceAll('old', 'much newer')],
  ['a shorter text', OLD.replaceAll('an old', 'new')],
  ['a text of the same length', OLD.replaceAll('old', 'new')],
])('writing %s', (_name, after) => {
  test('to a disk that fills up leaves the old text, and nothing to undo', async () => {
    const fixture = onDisk({ a: OLD });
    await atWrite(fixture.path('a'), (write) => write(after.length - 100));

    await expect(fixture.rewrite('a', after)).rejects.toThrow(/the disk is full/);

    expect(fixture.bytes('a').toString()).toBe(OLD);
    expect(await fixture.undo()).toMatch(/no changes/);
  });

  test.each([0, 5000, after.length])(
    'is all or nothing after a crash at byte %d',
    async (bytes) => {
      const { recover } = await crashed(OLD, after, bytes);

      expect([OLD, after]).toContain(await recover());
    },
  );

  test('is not mended over what the user saved after the crash', async () => {
    const { fixture, recover } = await crashed(OLD, after, 5000);
    const saved = fixture
      .bytes('a')
      .toString()
      .replace(/line\n$/, 'MINE\n');
    fs.writeFileSync(fixture.path('a'), saved);

    expect(await recover()).toBe(saved);
  });
});

test('a new file is finished after a crash, and absent after a full disk', async () => {
  expect(await (await crashed(undefined, OLD, 5000)).recover()).toBe(OLD);

  const fixture = onDisk();
  await atWrite(fixture.path('a'), (write) => write(5000));

  await expect(fixture.write('a', OLD)).rejects.toThrow(/the disk is full/);
  expect(fs.readdirSync(fixture.path('.'))).toEqual([]);
});

test.each([
  ['in place', (path) => fs.appendFileSync(path, 'mine')],
  [
    'by renaming',
    (path) => (fs.writeFileSync(`${path}~`, 'oldmine'), fs.renameSync(`${path}~`, path)),
  ],
])('a save %s while the write is being recorded survives', async (_name, save) => {
  const fixture = onDisk({ a: 'old' });
  const writer = new FileWriter(fixture.home, new SystemClock());
  const revise = () => (save(fixture.path('a')), Buffer.from('new'));

  await expect(
    writer.write(fixture.path('a'), 100, fixture.controller.signal, revise),
  ).rejects.toMatchObject({ code: 'file_changed' });
  expect(fixture.bytes('a').toString()).toBe('oldmine');
});

test('writers that share no home and no lock lose none of the edits that they report', async () => {
  const names = ['a', 'b', 'c'];
  const lines = names.flatMap((name) => [1, 2, 3, 4, 5].map((round) => `${name}${round}-old`));
  const path = onDisk({ f: lines.join('\n') }).path('f');
  const made: string[] = [];

  await Promise.all(
    names.map(async (name) => {
      const fixture = onDisk();

      for (const line of lines.filter((each) => each.startsWith(name))) {
        await fixture.edit(path, line, `${line}-and-new`).then(
          () => made.push(line),
          () => {},
        );
      }
    }),
  );

  expect(made.length).toBeGreaterThan(0);
  expect(fs.readFileSync(path, 'utf8').split('\n')).toEqual(
    lines.map((line) => (made.includes(line) ? `${line}-and-new` : line)),
  );
});

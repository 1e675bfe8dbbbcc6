import { mkdirSync, mkdtempSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { afterEach, beforeEach, expect, test } from '@jest/globals';
import { FileGrantStore } from '../../../src/adapters/local/file-grant-store.js';
import { digest } from '../../../src/domain/base/text/digest.js';

const tool = (name: string) => ({ effect: 'allow', scope: { type: 'tool', name } }) as const;
let home: string;

const files = () =>
  readdirSync(home, { recursive: true, encoding: 'utf8' })
    .filter((name) => name.endsWith('.json'))
    .map((name) => join(home, name));

beforeEach(() => void (home = mkdtempSync(join(tmpdir(), 'berth-grants-'))));
afterEach(() => rmSync(home, { recursive: true }));

test('stores of one home see what the others add and revoke', async () => {
  const [first, second] = [new FileGrantStore(home), new FileGrantStore(home)];
  await Promise.all([first.add('/p', tool('a')), second.add('/p', tool('b'))]);
  expect(await first.list('/p')).toHaveLength(2);

  await second.remove('/p', tool('a'));
  expect(await first.list('/p')).toEqual([tool('b')]);
});

test('grants are private to the user', async () => {
  await new FileGrantStore(home).add('/p', tool('a'));

  expect(statSync(files()[0]).mode & 0o777).toBe(0o600);
  expect(statSync(dirname(files()[0])).mode & 0o777).toBe(0o700);
});

test('a damaged file costs only its own grant', async () => {
  for (const name of ['a', 'b']) await new FileGrantStore(home).add('/p', tool(name));
  writeFileSync(files()[0], '{"project":');

  expect(await new FileGrantStore(home).list('/p')).toHaveLength(1);
});

test('a grant that cannot be stored fails, naming the folder', async () => {
  writeFileSync(join(home, 'grants'), '');

  await expect(new FileGrantStore(home).add('/p', tool('a'))).rejects.toMatchObject({
    code: 'storage',
    message: expect.stringContaining(home),
  });
});

test("a command's grant without a pattern keeps the file name that releases gave it", async () => {
  const grant = { effect: 'allow', scope: { type: 'command', words: ['git', 'add'] } };
  const folder = join(home, 'grants', digest('/p'));
  const name = `${digest('["allow","command",["git","add"]]')}.json`;

  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, name), JSON.stringify({ project: '/p', grant }));

  expect(await new FileGrantStore(home).list('/p')).toEqual([grant]);
});

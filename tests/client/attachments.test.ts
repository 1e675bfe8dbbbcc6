import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { dropReadings, promptWithAttachments } from '../../src/client/chat/attachments.js';

const SHOT = 'Shot at 9.41.07\u202fAM.png';
const MANY = Array.from({ length: 11 }, (_, index) => `${index}.png`);

let folder = '';

beforeAll(() => {
  folder = mkdtempSync(join(tmpdir(), 'berth-'));
  mkdirSync(join(folder, 'src'));

  for (const name of ['a.ts', 'b:1', 'my notes.md', 'a.png', "it's (1).JPG", SHOT, ...MANY]) {
    writeFileSync(join(folder, name), 'png');
  }
});

afterAll(() => rmSync(folder, { recursive: true }));

/** `DIR` stands for the folder. */
async function attached(typed: string, image = true) {
  const text = typed.replaceAll('DIR', folder);
  const [first, ...rest] = await promptWithAttachments(text, folder, { image });

  expect(first).toEqual({ type: 'text', text });

  return rest.map((block) => {
    const uri = 'uri' in block ? block.uri! : '';
    const name = decodeURIComponent(uri.slice(pathToFileURL(folder).href.length + 1));

    return block.type === 'image' ? `${block.mimeType} ${block.data} ${name}` : name;
  });
}

test.each([
  [
    'See @"my notes.md", @src, @a.png and @nobody, not me@src',
    ['my notes.md', 'src', 'image/png cG5n a.png'],
  ],
  [
    '@a.ts:10-20, @a.ts#L3-L4 @a.ts#L5-6 (or @a.ts:7)',
    ['10:20', '3:4', '5:6', '7:7'].map((lines) => `a.ts#L${lines}`),
  ],
  [
    '@"my notes.md":1-2 @"my notes.md#L3" @my\\ notes.md',
    ['my notes.md#L1:2', 'my notes.md#L3:3', 'my notes.md'],
  ],
  ['@b:1 @b:1. @src:1', ['b:1']],
  ['!cat @a.ts DIR/a.png', []],
])('%s', async (text, blocks) => {
  expect(await attached(text)).toEqual(blocks);
});

test.each([
  ["DIR/it\\'s\\ \\(1\\).JPG what is this?", "image/jpeg cG5n it's (1).JPG"],
  ["See 'DIR/it'\\''s (1).JPG' ", "image/jpeg cG5n it's (1).JPG"],
  [`See "DIR/it's (1).JPG".`, "image/jpeg cG5n it's (1).JPG"],
  ["Not /nowhere but DIR/it's (1).JPG", "image/jpeg cG5n it's (1).JPG"],
  ['file://DIR/Shot%20at%209.41.07%E2%80%AFAM.png', `image/png cG5n ${SHOT}`],
  ['DIR/Shot\\ at\\ 9.41.07\u202fAM.png', `image/png cG5n ${SHOT}`],
  ["'DIR/Shot at 9.41.07 AM.png'", `image/png cG5n ${SHOT}`],
  ['@a.png DIR/a.png DIR/missing.png DIR/a.ts a.png', 'image/png cG5n a.png'],
])('attaches the image dropped into %s', async (text, block) => {
  expect(await attached(text)).toEqual([block]);
});

test.each([
  ['"C:\\My shots\\a.png"', 'D:\\project', 'C:\\My shots\\a.png'],
  ["'c:\\it''s.png'", 'D:\\project', "c:\\it's.png"],
  ['file:///C:/My%20shots/a.png', 'D:\\project', 'C:\\My shots\\a.png'],
  ['/c/My\\ shots/a.png', 'D:\\project', 'C:\\My shots\\a.png'],
  ['"C:\\My shots\\a.png"', '/project', '/mnt/c/My shots/a.png'],
  ['/mnt/c/a.png', '/project', '/mnt/c/a.png'],
  ['/c/a.png', '/project', '/c/a.png'],
])('%s, dropped into a chat in %s, is looked for at %s', (words, cwd, path) => {
  expect(dropReadings(words, cwd)).toContainEqual(expect.objectContaining({ path }));
});

test('links a dropped image if the agent takes none, and leaves a listing alone', async () => {
  expect(await attached('DIR/a.png', false)).toEqual(['a.png']);
  expect(await attached(MANY.map((name) => `DIR/${name}`).join('\n'))).toEqual([]);
});

test("links paths that only a server has, and leaves people's handles alone", async () => {
  const typed = 'Ask @bob about @lib/b.ts:3-4, @logo.png and @~/mine.txt.';
  const [, ...links] = await promptWithAttachments(typed, '/srv/project', { image: true }, true);

  expect(links).toMatchObject([
    { type: 'resource_link', uri: 'file:///srv/project/lib/b.ts#L3:4' },
    { type: 'resource_link', uri: 'file:///srv/project/logo.png' },
  ]);
});

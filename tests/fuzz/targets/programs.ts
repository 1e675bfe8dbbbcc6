// What other programs print. Berth reads it from the real ones, over generated files and names.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { searchFiles, walkFiles } from '../../../src/adapters/local/files/ripgrep.js';
import { loginExports } from '../../../src/adapters/local/terminal/login-shell.js';
import { readProcess } from '../../../src/adapters/local/terminal/process-tree.js';
import { FakeClock } from '../../../src/adapters/memory/fake-clock.js';
import { textsLike } from '../mutations.js';
import { inScratchFolder, target, textTargets } from '../target.js';

const { signal } = new AbortController();

const names = textsLike(['a.ts', '12:b\n3:c']).map(
  (name) => `f${name.replace(/[/\0]/g, '').slice(0, 60).toWellFormed()}`,
);

const contents = textsLike(['a\nneedle: 1\r\n\n2:needle']).map((text) =>
  `\n${text}`.toWellFormed(),
);

async function all<Item>(batches: AsyncIterable<Item[]>) {
  const items: Item[] = [];
  for await (const batch of batches) items.push(...batch);

  return items;
}

const folders = fc.dictionary(names, contents, { maxKeys: 12 });

const ripgrep = target("ripgrep's output", 0.05, folders, (files) =>
  inScratchFolder(async (folder) => {
    const texts = new Map(Object.entries(files).map(([name, text]) => [join(folder, name), text]));
    for (const [path, text] of texts) writeFileSync(path, text);

    const listed = await all(walkFiles(folder, false, signal));
    assert.deepEqual(listed.sort(), [...texts.keys()].sort());

    const query = { pattern: 'needle', path: folder, lineCharacters: 10_000 };
    const matches = await all(searchFiles(query, signal));

    for (const { path } of matches) assert.ok(texts.has(path), path);

    for (const [path, text] of texts) {
      if (text.includes('\0')) continue;

      const lines = text
        .split('\n')
        .flatMap((line, index) => (line.includes('needle') ? index + 1 : []));
      const found = matches.filter((match) => match.path === path).map(({ line }) => line);

      assert.deepEqual(found, lines);
    }
  }),
);

const processTable = target('process table', 1, textsLike(['a) Z 1 2 (b']), (name) => {
  const { title } = process;

  process.title = name;
  const entry = readProcess(process.pid);
  process.title = title;

  assert.equal(entry?.parent, process.ppid);
  assert.equal(entry.isZombie, false);
});

const loginShell = textTargets({
  name: "login shell's banner",
  share: 0.05,
  samples: [
    '\x1b[1mWelcome\x1b[0m\r\n',
    '+ printf "\\000berth-exports\\000"\n',
    '\0berth-exports\0',
  ],

  read: (banner) =>
    inScratchFolder(async (folder) => {
      const SHELL = join(folder, 'shell');
      const answer = '\0berth-exports\0PATH=/a b:relative:/c\0\0berth-end\0';

      // A banner that holds a whole answer of its own cannot be told from the real one.
      writeFileSync(`${SHELL}.txt`, banner.replaceAll('berth-end', '_') + answer);
      writeFileSync(SHELL, '#!/bin/sh\nexec /bin/cat "$0.txt"\n', { mode: 0o700 });

      assert.deepEqual(await loginExports({ SHELL }, new FakeClock(), 1), { PATH: '/a b:/c' });
    }),
});

/** Other systems have no `/proc`, and refuse or change such names. */
export const PROGRAM_TARGETS =
  process.platform === 'linux' ? [ripgrep, processTable, ...loginShell] : [];

// The small files in Berth's home. Each is written by its owner, damaged, and read again.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { readKeys, writeKeys } from '../../../src/adapters/local/config/credentials.js';
import { FileGrantStore } from '../../../src/adapters/local/file-grant-store.js';
import { HistoryFile } from '../../../src/adapters/local/store/history-file.js';
import { LabelFiles } from '../../../src/adapters/local/store/label-files.js';
import { History } from '../../../src/client/chat/terminal/history.js';
import { Redactor } from '../../../src/domain/base/text/redactor.js';
import { flipped, flips, garbled, garblings } from '../mutations.js';
import { inScratchFolder, target, unlessRefused } from '../target.js';

interface Owner {
  write(home: string): unknown;
  check(home: string): unknown;
}

const GRANT = { effect: 'allow', scope: { type: 'command', words: ['npm', 'test'] } } as const;

const historyIn = (home: string) =>
  new History({ history: new HistoryFile(home), redactor: new Redactor() }, async () => 'session');

const OWNERS: Record<string, Owner> = {
  'stored keys': {
    write: (home) => writeKeys(home, new Map([['openai', 'sk-made-up']])),
    check: async (home) =>
      (await readKeys(home)).forEach((key) => assert.equal(typeof key, 'string')),
  },

  'stored grants': {
    write: (home) => new FileGrantStore(home).add('/w', GRANT),

    async check(home) {
      for (const grant of await new FileGrantStore(home).list('/w')) {
        assert.deepEqual(grant, GRANT, 'Damage grants nothing new.');
      }
    },
  },

  'session labels': {
    write: (home) => new LabelFiles(home).write('a', { cwd: '/w', title: 'Mine' }),

    async check(home) {
      const {
        cwd = '',
        title = '',
        ...rest
      } = (await new LabelFiles(home).read(readdirSync(home)[0])) ?? {};

      assert.deepEqual([typeof cwd, typeof title], ['string', 'string']);
      JSON.stringify(rest);
    },
  },

  'prompt history': {
    write: (home) => writeFileSync(join(home, 'chat-history'), '{"text":"Hello.","sessionId":"s"}'),
    check: (home) => assert.doesNotMatch(historyIn(home).step(-1, ''), /[^\P{Cc}\t\n]/u),
  },
};

export const STORED_FILE_TARGETS = Object.entries(OWNERS).map(([name, { write, check }]) =>
  target(name, 0.1, fc.tuple(garblings, flips), ([garbling, flip]) =>
    inScratchFolder(async (home) => {
      await write(home);
      const entries = readdirSync(home, { recursive: true, withFileTypes: true });
      const file = entries.find((entry) => entry.isFile())!;
      const path = join(file.parentPath, file.name);

      writeFileSync(path, flipped(garbled(JSON.parse(readFileSync(path, 'utf8')), garbling), flip));
      await unlessRefused(() => check(home));
    }),
  ),
);

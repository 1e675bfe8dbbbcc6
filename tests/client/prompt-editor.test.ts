import {
  appendFileSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { afterEach, beforeEach, describe, expect, test } from '@jest/globals';
import { LocalDisk } from '../../src/adapters/local/files/local-disk.js';
import { HistoryFile } from '../../src/adapters/local/store/history-file.js';
import { FakeClock } from '../../src/adapters/memory/fake-clock.js';
import type { ChatControls } from '../../src/client/chat/chat-console.js';
import { ProjectFiles } from '../../src/client/chat/terminal/project-files.js';
import { PromptEditor } from '../../src/client/chat/terminal/prompt-editor.js';
import type { ClientServices } from '../../src/client/services.js';
import { KeyReader } from '../../src/client/terminal/keys.js';
import { noColour } from '../../src/client/view/layout.js';
import { Deferred } from '../../src/domain/base/async.js';
import { until } from '../support/trial.js';
import { historyIn } from './support/history.js';

const [UP, DOWN, LEFT] = ['\u001b[A', '\u001b[B', '\u001b[D'];

const NO_HISTORY = { add: async () => {}, step: () => '', rewind: () => {}, texts: () => [''] };
const LOOK = { width: 80, paint: noColour };

let folder = '';

beforeEach(() => {
  folder = mkdtempSync(join(tmpdir(), 'berth-'));
  mkdirSync(join(folder, 'src'));
  writeFileSync(join(folder, 'src', 'my notes.md'), '');
});

afterEach(() => rmSync(folder, { recursive: true }));

type Recall = ConstructorParameters<typeof PromptEditor>[1];

function filesOf(walk: ClientServices['walk'], clock = new FakeClock()) {
  return new ProjectFiles(folder, { walk, clock }, new AbortController().signal);
}

function type(keys: string, history: Recall = NO_HISTORY) {
  const sent: string[] = [];
  const controls = {
    submit: async (text: string) => void sent.push(text),
    commands: () => ['mode', 'model'].map((name) => ({ name, description: '' })),
    activity: () => undefined,
  } as Partial<ChatControls> as ChatControls;
  const files = filesOf((path, signal) => new LocalDisk().walk(path, signal));
  const editor = new PromptEditor(controls, history, files, () => {});
  const reader = new KeyReader(new FakeClock(), (key) => editor.press(key));

  reader.push(keys);

  return { sent, editor, reader };
}

test.each([
  ['edits by character, whole emoji included', `ab👨‍👩‍👧\u007f${LEFT}X\r`, 'aXb'],
  ['edits by word and line', 'one two \u0017three\u0001zero \r', 'zero one three'],
  [
    'takes a paste whole, without its control sequences',
    '\u001b[200~a\r\n\tb\u0003\u001b[2J\u001b[201~\r',
    'a\n\tb',
  ],
  ['starts a line at a backslash or Alt-Enter', `a\\\rb\u001b\rc${UP}X\r`, 'a\nbX\nc'],
  ['starts a line at Ctrl-J or Shift-Enter', 'a\nb\u001b[13;2uc\u001b[27;2;13~d\r', 'a\nb\nc\nd'],
  ['drops the draft at Ctrl-C', 'no\u0003yes\r', 'yes'],
  ['completes a command', `/mo${DOWN}\tx\r`, '/model x'],
  ['completes half a command at Enter', '/mo\r\r', '/mode '],
  ['lets no Ctrl-C wait for a folder to be read', '@s\tx\u0003yes\r', 'yes'],
])('%s', (_name, keys, text) => {
  expect(type(keys).sent).toEqual([text]);
});

describe('@', () => {
  beforeEach(() => {
    mkdirSync(join(folder, 'out'));
    writeFileSync(join(folder, '.gitignore'), 'out\n');
    for (const name of ['out/prompt-editor.js', 'src/prompt-editor.ts', 'src/Résumé.md']) {
      writeFileSync(join(folder, name), '');
    }
  });

  test.each([
    [
      'goes into a folder and quotes spaces, however fast it is typed',
      '@s\tnot\t',
      '@"src/my notes.md" ',
    ],
    [
      'finds letters in order, in no ignored file',
      '@prmedjs\t @prmed\t',
      '@prmedjs @src/prompt-editor.ts ',
    ],
    ['minds neither case nor accents', '@resume\t', '@src/Résumé.md '],
    [
      'keeps a range of lines',
      '@notes:10-20\t@prmed#L3\t',
      '@"src/my notes.md":10-20 @src/prompt-editor.ts#L3 ',
    ],
    ['lists an ignored folder that is named outright', '@out/p\t', '@out/prompt-editor.js '],
  ])('%s', async (_name, keys, text) => {
    const { sent } = type(`${keys}\r`);

    await until(() => sent.length);

    expect(sent).toEqual([text]);
  });

  test('Enter takes the suggestion in sight, but sends a whole name', async () => {
    for (const [typed, texts] of [
      ['@prmed', []],
      ['@src/prompt-editor.ts:2', ['@src/prompt-editor.ts:2']],
    ] as const) {
      const { sent, editor, reader } = type(typed);

      await until(() => editor.layOut(LOOK, 8).below.length);
      reader.push('\r');

      expect(sent).toEqual(texts);
    }
  });

  test('searches what has been read of a slow project, and again when all has', async () => {
    const [clock, rest] = [new FakeClock(), new Deferred()];
    const answers: string[][] = [];
    const files = filesOf(async function* () {
      yield [join(folder, 'a/name.ts')];
      await rest.promise;
      yield [join(folder, 'name')];
    }, clock);

    files.refresh();
    void (async () => {
      for await (const paths of files.find('name', new AbortController().signal))
        answers.push(paths);
    })();

    await until(() => clock.advance(100).then(() => answers.length));
    rest.resolve();
    await until(() => answers.length === 2);

    expect(answers).toEqual([['a/name.ts'], ['name', 'a/name.ts']]);
  });
});

test.each([
  ['takes the newest match, to be edited', '\u0012TEST\r!\r', 'test b!'],
  ['goes to older ones, each once', '\u0012test\u0012\r\r', 'test a'],
  ['brings the draft back at Ctrl-G', 'mine\u0012test\u0007\r', 'mine'],
  ['ends at a key that moves', '\u0012oth\u0001an\r', 'another'],
])('Ctrl-R %s', (_name, keys, text) => {
  const texts = () => ['test a', 'test b', 'other', 'test b'];

  expect(type(keys, { ...NO_HISTORY, texts }).sent).toEqual([text]);
});

test('recalls prompts of earlier chats, past a damaged line, and comes back to the draft', async () => {
  for (const text of ['one', 'two\nlines', ' secret']) await historyIn(folder).add(text);
  appendFileSync(join(folder, 'chat-history'), '{torn\n');

  const { sent } = type(`draft${UP}${DOWN}\r${UP}${UP}${UP}\r`, historyIn(folder));

  expect(sent).toEqual(['draft', 'one']);
  await setImmediate();
});

test('the history masks secrets, also in the entries of the first release', async () => {
  const key = 'sk-made-up-0123456789';
  writeFileSync(join(folder, 'chat-history'), `"old ${key}"\n`);

  const history = historyIn(folder, { secrets: [key] });
  await history.add(`new ${key}`);

  expect(readFileSync(join(folder, 'chat-history'), 'utf8')).not.toContain(key);
  expect([history.step(-1, ''), history.step(-1, '')]).toEqual([
    'new [redacted]',
    'old [redacted]',
  ]);
});

test("chats keep one another's prompts, and a running one forgets a deleted session's", async () => {
  const [a, b] = [historyIn(folder, { sessionId: 'a' }), historyIn(folder, { sessionId: 'b' })];

  await Promise.all([a.add('from a'), b.add('from b')]);
  await new HistoryFile(folder).forget('b');

  expect([b.step(-1, ''), b.step(-1, 'oldest')]).toEqual(['from a', 'oldest']);
});

test('wraps the draft by width, and puts the cursor in it', () => {
  const { draft } = type(`ab日本語${LEFT}`).editor.layOut({ ...LOOK, width: 7 }, 8);

  expect(draft).toEqual({ rows: ['› ab日', '  本語'], cursor: { row: 1, column: 4 } });
});

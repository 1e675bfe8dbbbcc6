import { EventEmitter } from 'node:events';
import { PassThrough } from 'node:stream';
import { afterEach, describe, expect, test } from '@jest/globals';
import { FakeClock } from '../../src/adapters/memory/fake-clock.js';
import type { ChoiceQuestion } from '../../src/client/ask/asker.js';
import { KeyboardAsker } from '../../src/client/ask/keyboard-asker.js';
import { Keyboard } from '../../src/client/terminal/keyboard.js';
import { Screen } from '../../src/client/terminal/screen.js';
import { noColour } from '../../src/client/view/layout.js';
import { sanitize } from '../../src/client/view/sanitizer.js';

const DOWN = '\u001b[B';
const paste = (text: string) => `\u001b[200~${text}\u001b[201~`;

const REQUEST: ChoiceQuestion = {
  message: 'Allow this?',
  choices: [
    { label: 'Allow', key: 'y' },
    { label: 'Always allow "npm test" with any arguments in this project' },
    { label: 'Reject', key: 'n' },
  ],
};

let keyboard: Keyboard;

afterEach(() => keyboard.close());

/** A window of 40 by 10, with a prompt that keeps what is typed into it. */
function terminal() {
  const clock = new FakeClock();
  const state = { isRaw: false, writes: [''], draft: '', answer: 'none' as unknown };
  const input = Object.assign(new PassThrough(), {
    setRawMode: (isRaw: boolean) => (state.isRaw = isRaw),
  });
  const write = (text: string) => state.writes.push(text);
  const output = Object.assign(new EventEmitter(), { columns: 40, rows: 10, write });
  const frame = { rows: ['prompt'], cursor: { row: 0, column: 0 } };

  keyboard = new Keyboard({ input, output }, clock);
  keyboard.focus({
    screen: new Screen(output, noColour, clock, () => frame),
    press: ({ text }) => (state.draft += text),
    hasDraft: () => state.draft !== '',
  });

  const asker = new KeyboardAsker(keyboard, clock);
  const { signal } = new AbortController();

  return {
    state,
    asker,
    signal,
    rows: () => sanitize(state.writes.at(-1)!).split('\n'),

    /** Each step is keys, or a time to wait. */
    async play(...steps: (string | number)[]) {
      for (const step of steps) {
        if (typeof step === 'string') input.emit('data', Buffer.from(step));
        await clock.advance(typeof step === 'string' ? 30 : step);
      }
    },

    request(question = REQUEST) {
      void asker
        .interrupt(signal)
        .then(async () => (state.answer = await asker.pickOne(question, signal)));
    },
  };
}

describe('a request', () => {
  test.each([
    ['y', 0],
    ['N', 2],
    ['2', 1],
    [`${DOWN}\r`, 1],
    ['\u001b[27u', undefined],
  ])('is answered by %j', async (keys, answer) => {
    const { state, request, play } = terminal();

    request();
    await play(0, 700, keys, 400);

    expect(state.answer).toBe(answer);
  });

  test.each<[string, (string | number)[], string]>([
    ['a key that comes with it', [600, 'y', '\r'], ''],
    ['a key that is held down', [600, 'y', 600, 'y', 600, 'y'], ''],
    ['typing that starts with it', [100, 'n', 'o', 1000, 'y', 1000, '\r'], 'noy'],
    ['typing that starts later', [5000, 't', 'r', 'y', '\r'], 'try'],
    ['a sentence that starts with its key', [5000, 'y', 300, 'o', 'u'], 'you'],
    ['a paste', [5000, paste('y'), 'y'], 'yy'],
    ['a paste that is not marked', [5000, 'yes\r1'], 'yes1'],
    ['one that starts with a line break', [5000, '\rabc'], 'abc'],
  ])('is not answered by %s, but after a pause', async (_name, steps, draft) => {
    const { state, request, play } = terminal();

    request();
    await play(0, ...steps);
    expect(state).toMatchObject({ answer: 'none', draft });

    await play(1500, '\t', 'n', 400);
    expect(state.answer).toBe(2);
  });

  test.each(['y', '1', '\r'])('leaves %j to an unsent draft, until Tab', async (key) => {
    const { state, request, play, rows } = terminal();

    await play('a', 5000);
    request();
    await play(0, 5000, key, 5000);
    expect(state).toMatchObject({ answer: 'none', draft: `a${key.trim()}` });
    expect(rows().at(-1)).toContain('Tab to answer');

    await play('\t', 'y', '\r');
    expect(state.answer).toBe(0);
  });

  test('keeps its first choice when a digit turns out to start a sentence', async () => {
    const { request, play, rows } = terminal();

    request();
    await play(0, 5000, '2', ' ', 5000);

    expect(rows()[1]).toBe('→ 1 Allow (y)');
  });

  test('is not shown while the user types', async () => {
    const { state, request, play, rows } = terminal();

    await play('a');
    request();
    await play(1000, 'y', 1000);
    expect([rows(), state.draft]).toEqual([['prompt'], 'ay']);

    await play(600);
    expect(rows()[0]).toBe('Allow this?');
  });

  test('repeats the start of a subject that is too long for the window', async () => {
    const { request, play, rows } = terminal();

    request({ ...REQUEST, subject: ['? Edit a.ts', 'a.ts +98 -0', ...Array(98).fill('+')] });
    await play(0, 750);

    expect(rows()).toEqual([
      'Allow this? ↑ 100 lines, starting:',
      '? Edit a.ts',
      'a.ts +98 -0',
      '→ 1 Allow (y)',
      '  2 Always allow "npm test" with any',
      '    arguments in this project',
      '  3 Reject (n)',
      'Press y, n, 1-3 · ↑↓ Enter · Esc',
    ]);
  });

  test('makes room for one that can fit, and shows the current choice whole', async () => {
    const { request, play, rows } = terminal();

    request({ ...REQUEST, subject: Array(5).fill('line') });
    await play(0, 750);
    expect(rows().slice(1, -1)).toEqual([
      '→ 1 Allow (y)',
      '  2 Always allow "npm test" with any…',
      '  3 Reject (n)',
    ]);

    await play(DOWN);
    expect(rows()).toHaveLength(5);
    expect(rows()).toContain('    arguments in this project');
  });
});

test('a menu that the user opened takes keys at once, and a long one is filtered', async () => {
  const { asker, signal, play } = terminal();
  const choices = Array.from({ length: 30 }, (_, index) => ({ label: `model-${index}` }));

  const one = asker.pickOne({ message: 'Model', choices }, signal);
  await play(0, 'x', '\r', '\u007f', '2', '1', '\r');
  const many = asker.pickMany(REQUEST, signal);
  await play(0, ' ', '3', '2', '2', '\r');

  expect([await one, await many]).toEqual([21, [0, 2]]);
});

test('a question that is too long for the window is printed whole', async () => {
  const { asker, signal, play, state } = terminal();
  const check = (text: string) => (text === '' ? 'Say more.' : undefined);

  const answer = asker.askText({ message: `${'word '.repeat(100)}end`, check }, signal);
  await play(0, '\r', paste('a\rb'), '\r');

  expect(state.writes.join('')).toMatch(/end\n[^]*Your answer\?[^]*Say more/);
  expect(await answer).toBe('a\nb');
});

test("the terminal's modes are restored for another program, and at a crash", async () => {
  const before = process.listeners('exit');
  const { asker, state } = terminal();
  const modes = () => [state.isRaw, state.writes.findLast((text) => text.includes('?2004'))];
  const restored = [false, '\u001b[<u\u001b[>4m\u001b[?2004l'];

  expect(await asker.handOver(async () => modes())).toEqual(restored);
  expect(modes()).toEqual([true, '\u001b[?2004h\u001b[>4;2m\u001b[>5u']);

  for (const listener of process.listeners('exit')) if (!before.includes(listener)) listener(1);
  expect(modes()).toEqual(restored);
});

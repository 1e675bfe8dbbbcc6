import { expect, test } from '@jest/globals';
import { FakeClock } from '../../src/adapters/memory/fake-clock.js';
import { KeyReader } from '../../src/client/terminal/keys.js';

/** `^` stands for Escape. */
async function read(chunks: string[]) {
  const [clock, keys] = [new FakeClock(), new Array<string>()];
  const reader = new KeyReader(clock, ({ chord, text }) => keys.push(text || chord));

  for (const chunk of chunks) reader.push(chunk.replaceAll('^', '\u001b'));
  await clock.advance(50);

  return keys;
}

test.each([
  ['plain keys', 'aÉ😀\r\n\t\u007f\b\u0012', 'a É 😀 return ctrl-j tab backspace backspace ctrl-r'],
  [
    'the usual sequences',
    '^[A^OB^[1;5D^^[C^[3~^[Z^b^\r',
    'up down ctrl-left alt-right delete shift-tab alt-b alt-return',
  ],
  ['Escape, once and twice', '^^', 'escape escape'],
  [
    "kitty's protocol",
    '^[13;2u^[99;5u^[27u^[9;2u^[127;3u',
    'shift-return ctrl-c escape shift-tab alt-backspace',
  ],
  ['its keypad and locks', '^[57414u^[57400;129u^[1;129A^[100;69u', 'return 1 up ctrl-d'],
  ['its Ctrl-C on a Russian keyboard', '^[1089::99;5u', 'ctrl-c'],
  ['modifyOtherKeys', '^[27;2;13~^[27;5;106~^[27;2;65~^[27;5;91~', 'shift-return ctrl-j A escape'],
  ['a paste as one key', '^[200~y\r^[A^[201~\r', 'y\n return'],
])('reads %s, wherever the stream is cut', async (_name, sent, keys) => {
  expect(await read([sent])).toEqual(keys.split(' '));
  expect(await read(Array.from(sent))).toEqual(keys.split(' '));
});

test('types nothing for a sequence that it does not know', async () => {
  expect((await read(['^[15~^[[A^[57376u^[99;9u^[99999999999u^[?1;2c'])).join('')).toBe('');
});

import { expect, test } from '@jest/globals';
import { FakeClock } from '../../src/adapters/memory/fake-clock.js';
import { Screen } from '../../src/client/terminal/screen.js';
import { noColour } from '../../src/client/view/layout.js';
import { sanitize } from '../../src/client/view/sanitizer.js';

/** A window of 21 columns and 5 rows, whose frame has the cursor in its last row. */
function screenWith(rows: string[]) {
  const writes: string[] = [];
  const output = { columns: 21, rows: 5, write: (text: string) => writes.push(text) };
  const clock = new FakeClock();
  const frame = { rows, cursor: { row: rows.length - 1, column: 0 } };

  return { screen: new Screen(output, noColour, clock, () => frame), output, writes, clock };
}

test('writes what is final once, above the frame, in one write for many rows', async () => {
  const { screen, writes, clock } = screenWith(['frame']);

  screen.print(['one']);
  screen.print(['two']);
  await clock.advance(25);
  screen.draw();

  expect(writes.map(sanitize)).toEqual(['one\ntwo\nframe', 'frame']);
});

test('never erases downwards from the first column, which would fill the scrollback of tmux', () => {
  const { screen, writes } = screenWith(['above', 'prompt']);

  screen.draw();
  screen.draw();

  expect(writes[1]).toContain('\u001b[1A\u001b[2K\u001b[2G\u001b[J\r');
});

test('erases the rows that a narrower window has wrapped', () => {
  const { screen, output, writes } = screenWith(['x'.repeat(20), 'prompt']);

  screen.draw();
  output.columns = 8;
  screen.draw();

  expect(writes[1]).toContain('\u001b[3A\u001b[2K');
});

test('keeps the frame within the window', () => {
  const { screen, writes } = screenWith(['1', '2', '3', '4', '5', 'x'.repeat(30)]);

  screen.draw();

  expect(sanitize(writes[0])).toBe(`3\n4\n5\n${'x'.repeat(19)}…`);
});

test('writes nothing while a menu has the terminal, and loses nothing', async () => {
  const { screen, writes, clock } = screenWith(['frame']);

  screen.hold();
  screen.print(['meanwhile']);
  await clock.advance(1000);
  expect(writes.map(sanitize).join('')).toBe('');

  screen.release();
  expect(writes.map(sanitize).join('')).toBe('meanwhile\nframe');
});

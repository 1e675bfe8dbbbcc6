import { PassThrough, Readable } from 'node:stream';
import { expect, test } from '@jest/globals';
import { decode } from '../../src/adapters/local/files/encoding.js';
import { FakeClock } from '../../src/adapters/memory/fake-clock.js';
import { CLIENT_LIMITS } from '../../src/client/limits.js';
import { readPiped } from '../../src/client/piped-input.js';

function read(input: Readable, seconds = 2, goesOnWaiting = () => false) {
  const clock = new FakeClock();
  const { signal } = new AbortController();

  return {
    clock,
    text: readPiped(input, { clock, decode }, { seconds, goesOnWaiting, signal }),
  };
}

test('gives up on input that never starts', async () => {
  const { clock, text } = read(new PassThrough(), 2);

  await clock.advance(2000);

  expect(await text).toBeUndefined();
});

test('waits for a slow producer if it is told to', async () => {
  const input = new PassThrough();
  const { clock, text } = read(input, 10, () => true);

  await clock.advance(600_000);
  input.end('late');

  expect(await text).toBe('late');
});

test('waits for the end of input that has started', async () => {
  const input = new PassThrough();
  const { clock, text } = read(input, 2);

  input.emit('data', Buffer.from('slow '));
  await clock.advance(60_000);
  input.end('words');

  expect(await text).toBe('slow words');
});

test('says that some bytes were not UTF-8', async () => {
  expect(await read(Readable.from([Buffer.of(0x61, 0xe9)])).text).toMatch(/^a.\n.*not UTF-8/);
});

test.each([
  ['too large', Buffer.alloc(CLIENT_LIMITS.inputBytes + 1, 'a'), /over 8 MiB/],
  ['binary', Buffer.of(1, 0, 2), /not text/],
])('refuses input that is %s', async (_name, bytes, message) => {
  await expect(read(Readable.from([bytes])).text).rejects.toThrow(message);
});

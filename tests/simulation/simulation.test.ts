import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { expect, test } from '@jest/globals';

const SCRIPT = fileURLToPath(new URL('../../scripts/simulate.js', import.meta.url));

/** In a process of its own, where a seed takes the same course as under `npm run simulate`. */
function simulate(...args: string[]) {
  return new Promise<string>((resolve) => {
    execFile(process.execPath, [SCRIPT, ...args], { maxBuffer: Infinity }, (_, stdout, stderr) =>
      resolve(stdout + stderr),
    );
  });
}

test('every invariant holds in seeded interleavings of the whole core', async () => {
  expect(await simulate('--seeds', '300')).toBe('300 seeds, 0 failed\n');
}, 180_000);

test('undo, redo and rewind keep their promises through saves and crashes', async () => {
  expect(await simulate('--going-back', '--seeds', '100')).toBe('100 seeds, 0 failed\n');
}, 180_000);

test('two servers on one store have one writer, and lose nothing that was acknowledged', async () => {
  expect(await simulate('--ownership', '--seeds', '40')).toBe('40 seeds, 0 failed\n');
}, 180_000);

test('a seed takes the same course alone as after others', async () => {
  const alone = await simulate('--from', '12', '--seeds', '1', '--trace');
  const trace = alone.slice(0, alone.lastIndexOf('1 seeds'));

  expect(trace).toContain('the model is asked');
  expect(await simulate('--from', '8', '--seeds', '5', '--trace')).toContain(trace);
});

import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import { buildSync } from 'esbuild';
import { FileSessionStore } from '../../../../src/adapters/local/store/file-session-store.js';
import { readAll } from '../../../../src/testing/session-store.js';
import { useTemporaryHome } from '../../../support/temporary-home.js';

const place = useTemporaryHome();
const { signal } = new AbortController();

/** Node's arguments for a program that creates the session `a`, then does this with its `log`. */
function ownerThat(body: string): string[] {
  const contents = `
    import { FileSessionStore } from './src/adapters/local/store/file-session-store.ts';
    const aside = (seq, text) => ({ type: 'aside', messageId: 'm', text, seq, at: 1 });
    const log = await new FileSessionStore(process.argv[1]).create('a', [aside(1, 'first')]);
    ${body}`;

  const { outputFiles } = buildSync({
    stdin: { contents, resolveDir: process.cwd() },
    bundle: true,
    write: false,
    format: 'esm',
    platform: 'node',
    packages: 'external',
  });

  return ['--input-type=module', '--eval', outputFiles[0].text, place.home];
}

test('another process holds a session, by name, until it is killed', async () => {
  const owner = spawn(process.execPath, ownerThat('console.log(); process.stdin.resume();'));
  const store = new FileSessionStore(place.home);

  try {
    await once(owner.stdout, 'data');
    await expect(store.open('a', 30, signal)).rejects.toThrow(`pid ${owner.pid}`);
  } finally {
    owner.kill('SIGKILL');
  }

  const { log } = await store.open('a', 30_000, signal);
  await log.close();
  expect((await readAll(store, 'a')).events).toHaveLength(1);
});

test('an append that does not fit is taken back whole, and the next one works', async () => {
  const args = ownerThat(`
    const tooMuch = [aside(2, 'fits'), aside(3, 'x'.repeat(100000))];
    await log.append(tooMuch, { sync: true }).catch((error) => console.log(error.code, error.message));
    await log.append([aside(2, 'after')], { sync: true });`);

  const limited = ['-c', 'ulimit -f 8 && exec "$@"', 'sh', process.execPath, ...args];
  const { stdout } = spawnSync('/bin/sh', limited, { encoding: 'utf8' });

  expect(stdout).toMatch(/^storage .*largest size/);
  expect(await readAll(new FileSessionStore(place.home), 'a')).toMatchObject({
    events: [{ text: 'first' }, { text: 'after' }],
    damagedRecords: 0,
  });
});

(process.platform === 'linux' ? test : test.skip)(
  'a lost stop is noted although no file may grow',
  async () => {
    const owner = ownerThat(`
    const { execFileSync } = await import('node:child_process');
    execFileSync('prlimit', ['--pid', String(process.pid), '--fsize=0']);
    await log.append([aside(2, 'stop')], { sync: true }).catch(() => log.noteLostStop());`);

    expect(spawnSync(process.execPath, owner).status).toBe(0);

    const store = new FileSessionStore(place.home);
    const { log, hasLostStop } = await store.open('a', 0, signal);
    const { events } = await readAll(store, 'a');
    await log.close();

    expect([events.length, hasLostStop]).toEqual([1, true]);
  },
);

(process.platform === 'linux' ? test : test.skip)(
  'an origin is deleted although no file may grow',
  async () => {
    const owner = ownerThat(`
    const { execFileSync } = await import('node:child_process');
    const store = new FileSessionStore(process.argv[1]);
    await log.append([aside(2, 'only in a')], { sync: true });
    await log.close();
    await store.create('b', [aside(2, 'fork')], { sessionId: 'a', seq: 1 });
    execFileSync('prlimit', ['--pid', String(process.pid), '--fsize=0']);
    await store.delete('a', 0);`);

    expect(spawnSync(process.execPath, owner).status).toBe(0);
    expect(readFileSync(place.path('sessions/a.deleted'), 'utf8')).not.toContain('only in a');
    expect(await readAll(new FileSessionStore(place.home), 'b')).toMatchObject({
      events: [{ text: 'first' }, { text: 'fork' }],
    });
  },
);

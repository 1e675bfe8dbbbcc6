import {
  appendFileSync,
  existsSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
} from 'node:fs';
import { describe, expect, test } from '@jest/globals';
import { FileSessionStore } from '../../../../src/adapters/local/store/file-session-store.js';
import { LogLines } from '../../../../src/adapters/local/store/log-lines.js';
import { storageFailure } from '../../../../src/adapters/local/store/private-files.js';
import { SessionEvent } from '../../../../src/domain/base/events/session-event.js';
import { readAll } from '../../../../src/testing/session-store.js';
import { useTemporaryHome } from '../../../support/temporary-home.js';

const SAMPLE = readFileSync('tests/samples/session-format-1.jsonl', 'utf8');
const LINES = SAMPLE.trimEnd().split('\n');
const EVENTS = LINES.slice(1).map((line) => JSON.parse(line));
const LOG = 'sessions/a.jsonl';
const NEXT = { type: 'context_cleared', seq: 1000, at: 1 } as const;
const { signal } = new AbortController();

const place = useTemporaryHome();
const store = () => new FileSessionStore(place.home);
const createSample = async () => (await store().create('a', EVENTS)).close();

test('an append that nobody waits for any more is taken back', async () => {
  const log = await store().create('a', EVENTS);

  await expect(log.append([NEXT], { sync: true, signal: AbortSignal.abort() })).rejects.toThrow();
  await log.close();

  expect(await readAll(store(), 'a')).toEqual({ events: EVENTS, damagedRecords: 0 });
});

describe('format 1', () => {
  test('is read as the stored sample has it', async () => {
    place.write(LOG, SAMPLE);

    expect(await readAll(store(), 'a')).toEqual({ events: EVENTS, damagedRecords: 0 });
  });

  test('has every stored kind of event in its sample', () => {
    const inSample = new Set(EVENTS.map(({ type }) => type));
    const kinds = SessionEvent.options.map((option) => option.shape.type.value);
    const stored = kinds
      .slice(0, kinds.indexOf('snapshot'))
      .filter((kind) => !['command_changed_files', 'hooks_started', 'hooks_ended'].includes(kind));

    expect(stored.length).toBeGreaterThan(20);
    expect(stored.filter((kind) => !inSample.has(kind))).toEqual([]);
  });

  test('is still read after an editor added a mark, CRLF and blank lines', async () => {
    place.write(LOG, `\ufeff${LINES.join('\r\n\r\n')}`);

    expect(await readAll(store(), 'a')).toEqual({ events: EVENTS, damagedRecords: 0 });
  });

  test('a newer format is refused, untouched and unlocked', async () => {
    const newer = '{"format":"berth-session","version":3}\nsomething new';
    place.write(LOG, newer);

    await expect(store().open('a', 0, signal)).rejects.toMatchObject({
      code: 'unsupported_format',
    });
    await expect(store().open('a', 0, signal)).rejects.toThrow(/Update Berth/);
    expect((await store().list({}, 50)).sessions).toHaveLength(1);
    expect(readFileSync(place.path(LOG), 'utf8')).toBe(newer);
  });
});

describe('damage', () => {
  test.each([
    ['garbage', '\0\0\xff not JSON'],
    ['another kind of JSON', 'null'],
    ['an event that lacks a field', '{"type":"aside","seq":500,"at":1}'],
    ['an event without its place', '{"type":"context_cleared"}'],
    ['a repeated record', LINES[2]],
    [
      'endless nesting',
      `{"type":"tool_called","card":{"input":${'['.repeat(1e5)}${']'.repeat(1e5)}}}`,
    ],
  ])('%s in the middle costs only itself', async (_, line) => {
    place.write(LOG, LINES.toSpliced(5, 0, line).join('\n'));

    expect(await readAll(store(), 'a')).toEqual({ events: EVENTS, damagedRecords: 1 });
  });

  test('a damaged header costs no event', async () => {
    place.write(LOG, SAMPLE.slice(5));

    expect(await readAll(store(), 'a')).toEqual({ events: EVENTS, damagedRecords: 1 });
  });

  test('wherever a log is torn, it opens and keeps the next append', async () => {
    for (let end = 0; end < 400; end += 13) {
      place.write(LOG, SAMPLE.slice(0, end));
      const { log } = await store().open('a', 0, signal);
      const { events } = await readAll(store(), 'a');
      await log.append([NEXT], { sync: false });
      await log.close();

      expect(events).toEqual(EVENTS.slice(0, events.length));
      expect((await readAll(store(), 'a')).events).toEqual([...events, NEXT]);
    }
  });

  test('a torn last line is reported until the session goes on, and a gap for good', async () => {
    place.write(LOG, `${LINES.toSpliced(5, 1, 'garbage').join('\n')}\n{"type":"asi`);
    const { log } = await store().open('a', 0, signal);
    const { damagedRecords } = await readAll(store(), 'a');
    await log.append([NEXT], { sync: false });
    await log.close();

    expect([damagedRecords, (await readAll(store(), 'a')).damagedRecords]).toEqual([2, 1]);
  });

  test('a line over the limit is passed over', async () => {
    place.write(LOG, `one\n${'x'.repeat(600_000)}\ntwo`);
    const log = await LogLines.open(place.path(LOG), 1000);
    const lines = [];
    for await (const batch of log.forwards(0, log.size))
      lines.push(...batch.map(({ text }) => text));
    await log.close();

    expect(lines).toEqual(['one', undefined, 'two']);
  });

  test('an append to a log that was removed fails, rather than going nowhere', async () => {
    const log = await store().create('a', EVENTS);
    rmSync(place.path(LOG));

    await expect(log.append([NEXT], { sync: true })).rejects.toThrow(/removed/);
    await log.close();
  });

  test('a log that was moved away or replaced by an older copy is stored anew', async () => {
    const log = await store().create('a', EVENTS);
    const older = readFileSync(place.path(LOG));

    await log.append([NEXT], { sync: true });
    renameSync(place.path(LOG), place.path('trash'));
    place.write(LOG, older);

    await expect(log.append([], { sync: true })).rejects.toThrow(/removed or replaced/);
    expect(await log.restore!([...EVENTS, NEXT])).toBe(true);
    expect((await readAll(store(), 'a')).events).toEqual([...EVENTS, NEXT]);
    await log.close();
  });

  test('a log is not stored anew over another version of its session', async () => {
    const log = await store().create('a', EVENTS);
    const other = `${readFileSync(place.path(LOG), 'utf8')}${JSON.stringify({ ...NEXT, at: 2 })}\n`;

    rmSync(place.path(LOG));
    place.write(LOG, other);

    await expect(log.restore!([...EVENTS, NEXT])).rejects.toThrow(/another version/);
    expect(readFileSync(place.path(LOG), 'utf8')).toBe(other);
    await log.close();
  });

  test.each([
    ['ENOSPC', /disk is full/],
    ['EROFS', /read-only/],
  ])('%s is put in words', (code, words) => {
    expect(storageFailure('save', { code }).message).toMatch(words);
  });
});

describe('a stop that could not be appended', () => {
  const reopen = () => store().open('a', 0, signal);

  const isMarked = () => existsSync(place.path('locks/a.stopped'));

  async function loseStop() {
    const log = await store().create('a', EVENTS);
    await log.noteLostStop!();

    return log;
  }

  test('is reported by every open, until something is appended', async () => {
    await (await loseStop()).close();

    const first = await reopen();
    await first.log.append([], { sync: true });
    await first.log.close();

    const second = await reopen();
    await second.log.append([NEXT], { sync: false });
    await second.log.close();

    expect([first.hasLostStop, second.hasLostStop]).toEqual([true, true]);
    expect(isMarked()).toBe(false);
  });

  test('outlasts an append that fails, and goes with one that its own owner makes', async () => {
    const log = await loseStop();

    renameSync(place.path(LOG), place.path('away'));
    await expect(log.append([NEXT], { sync: false })).rejects.toThrow(/removed/);
    renameSync(place.path('away'), place.path(LOG));
    expect(isMarked()).toBe(true);

    await log.append([NEXT], { sync: false });
    await log.close();
    expect(isMarked()).toBe(false);
  });

  test('is forgotten with its session', async () => {
    await (await loseStop()).close();
    await store().delete('a', 0);

    expect(readdirSync(place.path('locks'))).toEqual([]);
  });
});

describe('listing', () => {
  const summary = { sessionId: 'a', cwd: '/project', title: 'Make the plum a pear' };
  const labels = () => readdirSync(place.path('labels'));

  test('reads no transcript', async () => {
    await createSample();
    place.write(LOG, 'unreadable');

    expect((await store().list({ cwd: '/project' }, 50)).sessions).toMatchObject([summary]);
  });

  test.each([
    ['lost', () => rmSync(place.path('labels'), { recursive: true })],
    ['damaged', () => place.write(`labels/${labels()[0]}`, '{"cwd":')],
    ['doubled', () => place.write('labels/a.other.5.json', { cwd: '/other' })],
  ])('rebuilds a label that is %s', async (_, harm) => {
    await createSample();

    for (const query of [{}, { cwd: '/project' }]) {
      harm();

      expect((await store().list(query, 50)).sessions).toMatchObject([summary]);
      expect(labels()).toHaveLength(1);
    }
  });

  test('takes nothing from a label but its folder and title', async () => {
    await createSample();
    place.write(`labels/${labels()[0]}`, { cwd: '/w', title: 'Mine', stray: [[]] });

    expect((await store().list({}, 50)).sessions).toEqual([
      { sessionId: 'a', cwd: '/w', title: 'Mine', updatedAt: expect.any(Number) },
    ]);
  });

  test('a load mends a label that fell behind its log', async () => {
    await createSample();
    appendFileSync(place.path(LOG), '{"type":"workspace_moved","cwd":"/new","seq":99,"at":1}\n');
    await (await store().open('a', 0, signal)).log.close();

    expect((await store().list({}, 50)).sessions).toMatchObject([{ cwd: '/new' }]);
    expect(labels()).toHaveLength(1);
  });

  test('passes over files that are no sessions', async () => {
    for (const name of ['.DS_Store', 'a copy.jsonl', 'b.jsonl/c'])
      place.write(`sessions/${name}`, '');

    expect(await store().list({}, 50)).toEqual({ sessions: [] });
  });
});

describe('its files', () => {
  const everything = () => readdirSync(place.home, { recursive: true, encoding: 'utf8' });

  test('are private', async () => {
    await createSample();

    for (const name of ['.', ...everything()]) {
      const stats = statSync(place.path(name));
      expect(stats.mode & 0o777).toBe(stats.isFile() ? 0o600 : 0o700);
    }
  });

  test('all go with a deleted session', async () => {
    await createSample();
    await store().delete('a', 0);

    expect(everything().sort()).toEqual(['labels', 'locks', 'sessions']);
  });
});

test("a Windows folder's sessions are listed whatever the case of the drive's letter", async () => {
  await (await store().create('a', [{ ...EVENTS[0], cwd: 'c:\\proj' }])).close();
  await (await store().create('b', [{ ...EVENTS[0], cwd: 'C:\\proj' }])).close();
  await (await store().create('c', [{ ...EVENTS[0], cwd: 'D:\\proj' }])).close();

  const { sessions } = await store().list({ cwd: 'C:\\proj' }, 50);

  expect(sessions.map(({ sessionId }) => sessionId).sort()).toEqual(['a', 'b']);
});

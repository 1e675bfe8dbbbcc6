import * as fs from 'node:fs';
import { describe, expect, jest, test } from '@jest/globals';
import fc from 'fast-check';
import { FileSessionStore } from '../../../../src/adapters/local/store/file-session-store.js';
import { LogLines } from '../../../../src/adapters/local/store/log-lines.js';
import { loadState } from '../../../../src/domain/agent/load-state.js';
import {
  SessionEvent,
  type StoredEvent,
} from '../../../../src/domain/base/events/session-event.js';
import { DEFAULT_LIMITS } from '../../../../src/domain/base/limits.js';
import type { Origin, RecordQuery } from '../../../../src/ports/session-store.js';
import { readAll } from '../../../../src/testing/session-store.js';
import { useTemporaryHome } from '../../../support/temporary-home.js';

const OLD = fs.readFileSync('tests/samples/session-format-1.jsonl', 'utf8');
const HEADER = '{"format":"berth-session","version":2}\n';
const LOG = 'sessions/a.jsonl';
const SYNCED = { sync: true };
const { signal } = new AbortController();

const place = useTemporaryHome();
const store = () => new FileSessionStore(place.home);
const read = (id = 'a', query?: RecordQuery) => readAll(store(), id, query);
const seqs = async (id = 'a', query?: RecordQuery) =>
  (await read(id, query)).events.map(({ seq }) => seq);
const span = (first: number, last: number) =>
  Array.from({ length: last - first + 1 }, (_, n) => first + n);
const large = (word: string) => `${word} `.repeat(5000);
const lineOf = (record: object) => `${JSON.stringify(record)}\n`;
const aside = (seq: number, text = `Aside ${seq}`): StoredEvent => ({
  type: 'aside',
  messageId: 'm',
  text,
  seq,
  at: 1,
});

const add = async (id: string, events: StoredEvent[], origin?: Origin) =>
  (await store().create(id, events, origin)).close();

async function append(id: string, ...events: StoredEvent[]) {
  const { log } = await store().open(id, 0, signal);

  await log.append(events, SYNCED).finally(() => log.close());
}

function filesIn(folder: string) {
  const names = fs.readdirSync(place.path(folder), { recursive: true, encoding: 'utf8' });

  return names.map((name) => place.path(folder, name)).filter((path) => fs.statSync(path).isFile());
}

const contentOf = (id: string) => filesIn(`sessions/${id}.files/content`);
const allText = () =>
  filesIn('.')
    .map((path) => fs.readFileSync(path, 'utf8'))
    .join();

function snapshot(seq: number, text: string): StoredEvent {
  const items = [{ kind: 'note' as const, seq: 1, text }];
  const conversation = { items, request: [], topics: [], learned: [], isAnswered: true };

  const state = {
    ...{ cwd: '/saved', title: 'Saved', settings: { mode: 'default' as const, model: 'm' } },
    ...{ isHeld: false, plan: [], encodings: [], spending: { models: [] }, looseEnds: [] },
    ...{ awaitedCommands: [], skipped: [], changedUpTo: 0, rewinds: [] },
    agents: [{ name: 'main', isRunning: true, inbox: [], conversation }],
  };

  return { type: 'snapshot', state, seq, at: 1 };
}

describe('the stored sample', () => {
  const copy = () =>
    fs.cpSync('tests/samples/session-format-2', place.path('sessions'), { recursive: true });

  test('has every stored kind of record, whole', async () => {
    copy();
    const { events, damagedRecords } = await read('fork');
    const kinds = SessionEvent.options.map((option) => option.shape.type.value);

    expect(new Set(events.map(({ type }) => type))).toEqual(
      new Set(kinds.slice(0, kinds.indexOf('tool_preview'))),
    );
    expect(events.map(({ seq }) => seq)).toEqual(span(1, events.length));
    expect(damagedRecords).toBe(0);
  });

  test('loads, with its content and without what was rewound', async () => {
    copy();
    const { state } = await loadState((query) => store().pages('fork', query), DEFAULT_LIMITS);
    const saved = JSON.stringify(state.save());

    expect([state.cwd, state.title]).toEqual(['/project', 'Make the plum a pear']);
    expect(saved).toMatch(/Pear 1 [^]*Pear 1200 [^]*"data":"iVBORw0KGgo/);
    expect(saved).not.toContain('Make it a fig');
    expect(state.history.skipped).toHaveLength(1);
  });

  test('is what Berth writes', async () => {
    copy();
    await add('a', [...(await read('origin')).events]);

    expect(fs.readFileSync(place.path(LOG), 'utf8')).toBe(
      fs.readFileSync(place.path('sessions/origin.jsonl'), 'utf8'),
    );
  });

  test('fields that this Berth does not know are kept, in a record and in a fork of it', async () => {
    const entry = { id: 'in', source: 'user', parts: [], idempotencyKey: 'k', later: large('new') };
    const record = { type: 'input_queued', entry, future: [1], seq: 1, at: 1 };
    place.write(LOG, HEADER.replace('}', ',"future":1}') + lineOf(record));
    await add('b', [...(await read()).events]);

    expect(await read('b')).toEqual({ events: [record], damagedRecords: 0 });
  });
});

describe('migration', () => {
  test('only appends, and the new header comes before the first new record', async () => {
    place.write(LOG, OLD);
    await (await store().open('a', 0, signal)).log.close();
    expect(fs.readFileSync(place.path(LOG), 'utf8')).toBe(OLD);

    await append('a', aside(37));
    expect(fs.readFileSync(place.path(LOG), 'utf8')).toBe(OLD + HEADER + lineOf(aside(37)));
  });

  test('a cut at any byte of that write costs no earlier record, and no later one', async () => {
    const written = HEADER + lineOf(aside(37));

    for (let end = 0; end <= written.length; end += 1) {
      place.write(LOG, OLD + written.slice(0, end));
      const last = end >= written.length - 1 ? 37 : 36;
      expect(await seqs()).toEqual(span(1, last));

      await append('a', aside(last + 1, 'Later'));
      const text = fs.readFileSync(place.path(LOG), 'utf8');

      expect(await read()).toMatchObject({ events: { length: last + 1 }, damagedRecords: 0 });
      expect(
        text.startsWith(OLD) && text.endsWith(`\n${HEADER}${lineOf(aside(last + 1, 'Later'))}`),
      ).toBe(true);
    }
  }, 60_000);

  test('a newer header further on is refused too', async () => {
    place.write(LOG, `${OLD}{"format":"berth-session","version":3}\n`);

    await expect(store().open('a', 0, signal)).rejects.toMatchObject({
      code: 'unsupported_format',
    });
    await expect(read()).rejects.toMatchObject({ code: 'unsupported_format' });
  });
});

describe('reading a stretch', () => {
  test('finds it among long lines, blank ones, damage and a stray seq', async () => {
    const sizes = fc.array(fc.constantFrom(5, 5, 900, 9000, 70_000, 600_000), {
      minLength: 12,
      maxLength: 40,
    });

    await fc.assert(
      fc.asyncProperty(
        sizes,
        fc.nat(40),
        fc.nat(40),
        fc.nat(11),
        fc.boolean(),
        async (lengths, after, upTo, stray, isLow) => {
          const lines = lengths.map((length, n) => lineOf(aside(n + 1, 'é'.repeat(length))));
          lines.splice(stray, 0, 'garbage\r\n\r\n', lineOf(aside(isLow ? 0 : 999)));
          place.write(LOG, `\ufeff${HEADER}${lines.join('')}`);

          const wanted = span(after + 1, Math.min(upTo, lengths.length));

          expect(await seqs('a', { after, upTo })).toEqual(wanted);
          expect(await seqs('a', { after, upTo, newestFirst: true })).toEqual(wanted.reverse());
        },
      ),
      { numRuns: 20, seed: 1 },
    );
  }, 60_000);

  test('reads little of a long log for a page, an opening or a lost label', async () => {
    const lines = span(1, 20_000).map((seq) => lineOf(aside(seq, 'x'.repeat(1000))));
    place.write(LOG, HEADER + lines.join('') + lineOf(snapshot(20_001, 'Note')));
    const spy = jest.spyOn(LogLines.prototype, 'startingIn');

    for await (const { events } of store().pages('a', { after: 12_345, upTo: 19_000 })) {
      expect(events[0].seq).toBe(12_346);
      break;
    }

    expect((await store().list({}, 1)).sessions).toMatchObject([{ cwd: '/saved', title: 'Saved' }]);
    await append('a', aside(20_002));

    const bytes = spy.mock.calls.reduce((sum, [start, end]) => sum + end - start, 0);
    spy.mockRestore();
    expect(bytes).toBeLessThan(2 * 2 ** 20);
  });

  test('a tear that was dealt with is not counted, wherever a page ends', async () => {
    place.write(LOG, `${HEADER}${lineOf(aside(1))}{"type":"${'x'.repeat(600_000)}`);
    await append('a', aside(2));

    for (const newestFirst of [false, true])
      expect((await read('a', { newestFirst })).damagedRecords).toBe(0);
  });

  test('an older copy in the place of a log is added to, and keeps its early records', async () => {
    const log = await store().create('a', [aside(1), aside(2)]);
    const older = fs.readFileSync(place.path(LOG));
    await log.append([aside(3)], SYNCED);
    fs.renameSync(place.path(LOG), place.path('trash'));
    place.write(LOG, older);

    await log.restore!([aside(2), aside(3)]).finally(() => log.close());
    expect(await seqs()).toEqual([1, 2, 3]);
  });
});

describe('content', () => {
  const called = (seq: number, input: object) =>
    ({
      type: 'tool_called',
      card: { callId: 'c', name: 'n', kind: 'other', title: 't', locations: [], input },
      seq,
      at: 1,
    }) as StoredEvent;

  test('comes back exactly, from any depth, and the log stays small', async () => {
    const texts = [large('😀'), large('\ud800'), `\ufeff${large('\0')}`, `${'A'.repeat(9001)}B==`];
    const input = JSON.parse(
      JSON.stringify({ deep: [[{ texts }]], own: large('p') }).replace('"own"', '"__proto__"'),
    );
    await add('a', [called(1, input)]);

    expect(JSON.stringify((await read()).events)).toBe(JSON.stringify([called(1, input)]));
    expect(fs.statSync(place.path(LOG)).size).toBeLessThan(1000);
  });

  test('that only the model needs is not read for display', async () => {
    const text = (text: string) => [{ type: 'text' as const, text }];
    const result = {
      type: 'tool_finished',
      callId: 'c',
      status: 'completed',
      seq: 1,
      at: 1,
    } as const;
    await add('a', [{ ...result, content: text(large('model')), display: text(large('user')) }]);

    expect((await read('a', { isForDisplay: true })).events).toEqual([
      { ...result, content: text(''), display: text(large('user')) },
    ]);
  });

  test('an image is stored as its bytes, and counts for the size of its session', async () => {
    const bytes = Buffer.from(span(1, 30_000));
    await add('a', [called(1, { data: bytes.toString('base64') })]);

    expect(contentOf('a').map((path) => fs.readFileSync(path).equals(bytes))).toEqual([true]);
    expect(await store().bytesOf('a')).toBe(30_000 + fs.statSync(place.path(LOG)).size);
  });

  test('is not written again for a snapshot, nor read for one whose state is not wanted', async () => {
    await add('a', [aside(1, large('plum'))]);
    const inodes = () => contentOf('a').map((path) => fs.statSync(path).ino);
    const before = inodes();

    await append('a', snapshot(2, large('plum')));
    expect(inodes()).toEqual(before);
    expect((await read()).events[1]).toEqual(snapshot(2, large('plum')));

    fs.rmSync(contentOf('a')[0]);
    expect(await read('a', { after: 1, omitsState: true })).toEqual({
      events: [{ type: 'snapshot', seq: 2, at: 1 }],
      damagedRecords: 0,
    });
  });

  test("a model's JSON that looks like a reference stays as it is", async () => {
    await add('a', [aside(1, large('plum'))]);
    const [name] = fs.readdirSync(place.path('sessions/a.files/content'));
    const lookalike = called(2, { external: [['text']], text: name, more: large('fig') });
    await append('a', lookalike);

    expect((await read()).events[1]).toEqual(lookalike);
  });

  test.each([[['text']], [['__proto__', 'text']], [[]], [7]])(
    'the bad reference %j is damage',
    async (path) => {
      place.write(LOG, HEADER + lineOf({ external: [path], ...aside(1, '../../a.jsonl') }));

      expect(await read()).toEqual({ events: [], damagedRecords: 1 });
    },
  );

  test.each([
    ['missing', (path: string) => fs.rmSync(path)],
    ['torn', (path: string) => fs.truncateSync(path, 100)],
    ['changed', (path: string) => fs.writeFileSync(path, large('pear'))],
  ])('that is %s costs only its record, until it is stored again', async (_, harm) => {
    await add('a', [aside(1), aside(2, large('plum')), aside(3)]);
    harm(contentOf('a')[0]);
    expect(await read()).toEqual({ events: [aside(1), aside(3)], damagedRecords: 1 });

    await append('a', aside(4, large('plum')));
    expect(await seqs()).toEqual([1, 2, 3, 4]);
  });

  test('a page holds a bounded amount of it', async () => {
    await add(
      'a',
      span(1, 20).map((seq) => aside(seq, 'x '.repeat(200_000))),
    );

    for await (const { events } of store().pages('a')) expect(events.length).toBeLessThan(4);
  });
});

describe('forks', () => {
  const [shared, early] = [aside(2, large('shared')), aside(1, large('early'))];

  async function family() {
    await add('a', [early, shared, aside(3, 'ONLY-A'), aside(4, large('ONLY-A'))]);
    await add('b', [shared, aside(3, large('ONLY-B'))], { sessionId: 'a', seq: 1 });
    await add('c', [aside(3, 'Of c')], { sessionId: 'b', seq: 2 });
    place.write('sessions/a.files/output/cut.txt', 'ONLY-A');
  }

  const WHOLE = { events: [early, shared, aside(3, 'Of c')], damagedRecords: 0 };

  test('store only their own records, and link the content of those', async () => {
    await family();

    expect(
      fs.readFileSync(place.path('sessions/c.jsonl'), 'utf8').trimEnd().split('\n'),
    ).toHaveLength(2);
    expect(
      contentOf('b')
        .map((path) => fs.statSync(path).nlink)
        .sort(),
    ).toEqual([1, 2]);
  });

  test.each(['abc', 'bac', 'acb', 'cab', 'cba'])(
    'deleting %s erases what only each used',
    async (order) => {
      await family();

      for (const [index, id] of [...order].entries()) {
        await store().delete(id, 0);

        expect(allText()).not.toContain(id === 'c' ? 'Of c' : `ONLY-${id.toUpperCase()}`);
        await expect(read(id)).rejects.toMatchObject({ code: 'unknown_session' });
        if (index < order.indexOf('c')) expect(await read('c')).toEqual(WHOLE);
      }

      expect(fs.readdirSync(place.path('sessions'))).toEqual([]);
    },
  );

  test('what is kept of an origin shrinks with the fork that needed most', async () => {
    await family();
    await add('late', [aside(5)], { sessionId: 'a', seq: 4 });
    await store().delete('a', 0);
    expect(await seqs('late')).toEqual([1, 2, 3, 4, 5]);

    await store().delete('late', 0);
    expect(allText()).not.toContain('ONLY-A');
    expect(await read('c')).toEqual(WHOLE);
  });

  test('one that is open and being read goes on while its origins are deleted', async () => {
    await family();
    const { log } = await store().open('c', 0, signal);
    const found: number[] = [];

    for await (const { events } of store().pages('c')) {
      found.push(...events.map(({ seq }) => seq));
      for (const id of ['a', 'b']) await store().delete(id, 0);
    }

    await log.append([aside(4)], SYNCED).finally(() => log.close());
    expect([found, await seqs('c')]).toEqual([span(1, 3), span(1, 4)]);
  });

  test('a deletion that was cut off harms none, and the next deletion finishes it', async () => {
    await family();
    fs.renameSync(place.path(LOG), place.path('sessions/a.deleted'));
    expect(await read('c')).toEqual(WHOLE);

    await store().delete('other', 0);
    expect(allText()).not.toContain('ONLY-A');
    expect(await read('c')).toEqual(WHOLE);
  });

  test('a missing origin costs only the early history, and is damage', async () => {
    await family();
    fs.rmSync(place.path(LOG));
    await add('d', [aside(2)], { sessionId: 'gone', seq: 1 });

    expect(await read('c')).toEqual({ events: WHOLE.events.slice(1), damagedRecords: 1 });
    expect(await read('d')).toEqual({ events: [aside(2)], damagedRecords: 1 });
    expect((await read('c', { after: 1 })).damagedRecords).toBe(0);
  });

  test("an origin's later damage is not the fork's, and a circle of origins ends", async () => {
    await family();
    fs.appendFileSync(place.path(LOG), 'torn');
    place.write('sessions/d.jsonl', HEADER.replace('}', ',"origin":{"sessionId":"d","seq":1}}'));

    expect(await read('c')).toEqual(WHOLE);
    expect(await read('d')).toEqual({ events: [], damagedRecords: 1 });
  });

  test('one whose log was removed is stored anew with its origin', async () => {
    await family();
    const { log } = await store().open('c', 0, signal);
    fs.rmSync(place.path('sessions/c.jsonl'));

    await log.restore!([aside(3, 'Of c')]).finally(() => log.close());
    expect(await read('c')).toEqual(WHOLE);
  });
});

import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { cutMiddle } from '../../../../src/domain/base/text/cut.js';
import { fence } from '../../../../src/domain/base/text/format.js';
import {
  called,
  finished,
  message,
  output,
  presenting,
  preview,
  progress,
  requested,
  TURN_ENDED,
} from '../../../support/presenting.js';

const diff = { type: 'diff', path: '/w/a', oldText: 'a', newText: 'b' } as const;

describe('one card a call', () => {
  test('has cumulative snapshots, at most ten a second, and none twice', async () => {
    const { feed, clock, sink, card } = presenting();
    await feed(called());

    for (let line = 0; line < 100; line += 1) {
      await feed(output(line, `${line}\n`), output(line, 'a repeat'));
      await clock.advance(10);
    }
    expect(sink.ofType('card_changed').length).toBeGreaterThan(5);
    expect(sink.updates.length).toBeLessThanOrEqual(10);

    await clock.advance(200);
    const sent = sink.updates.length;
    await feed(progress({ running: true }), called());
    await clock.advance(200);

    expect(sink.updates).toHaveLength(sent);
    expect(card().text).toMatch(/^```\n0\n1\n[\d\n]*99\n```$/);
  });

  test('takes in output that arrives before the start', async () => {
    const { show, card } = presenting();
    await show(output(0, 'early'));
    await show(called());

    expect(card()).toMatchObject({ header: { title: 'npm test' }, text: fence('early') });
  });

  test('is made for a result alone, under the name that the model called', async () => {
    const { show, card } = presenting();
    const blocks = [{ type: 'tool_call', callId: 'c1', name: 'search', arguments: '' } as const];
    await show(
      { type: 'assistant_message', messageId: 'm', model: 'a/b', blocks },
      finished([], { status: 'cancelled' }),
    );

    expect(card()).toMatchObject({
      header: { name: 'search' },
      status: 'cancelled',
      text: 'Cancelled.',
    });
  });

  test('labels streaming arguments as a preview, and has no input until they are whole', async () => {
    const { show, card } = presenting();
    await show(preview('{"comm'), preview('and":'));
    expect(card().text).toMatch(/^Preview[^]*\{"command":/);
    expect(card().header.input).toBeUndefined();

    await show(called('c1', { input: { command: 'ls' } }));
    expect(card()).toMatchObject({ header: { input: { command: 'ls' } }, content: [] });
  });

  test('ends a preview whose message was cut, and drops one that nobody saw', async () => {
    const [seen, unseen] = [presenting(), presenting()];
    await seen.show(preview('{'));
    await seen.show(message(''));
    await unseen.show(preview('{'), message(''));

    expect(seen.card().status).toBe('interrupted');
    expect(unseen.sink.updates).toEqual([]);
  });

  test('is announced by a request, if it was not before', async () => {
    const { feed, clock, card } = presenting();
    await feed(requested('c1', [diff]));
    await clock.settle();

    expect(card()).toMatchObject({ status: 'pending', content: [diff] });
  });
});

describe('what a card shows', () => {
  test("a result replaces live output, and the model's version never shows", async () => {
    const { show, card, sink } = presenting();
    await show(called(), output(0, 'live'));
    await show(finished('\u001b[31m``` done\u001b[0m'));

    expect(card()).toMatchObject({ status: 'completed', text: '````\n``` done\n````' });
    expect(JSON.stringify(sink.updates)).not.toContain('for the model');
  });

  test('all text shares one budget, a third of it head, and the cut is stated', async () => {
    const { show, card } = presenting();
    const texts = ['a'.repeat(5000) + 'z'.repeat(5000), 'short'];
    await show(called(), finished(texts.map((text) => ({ type: 'text', text }))));

    expect(card().text).toMatch(
      /^```\na{1310,1334}\n\[… \d+ characters cut …\]\nz{2620,2667}\n```\n```\nshort/,
    );
  });

  test('any chunking of output gives the same card', () =>
    fc.assert(
      fc.asyncProperty(
        fc.string({ unit: 'binary', minLength: 1, size: 'medium' }),
        fc.array(fc.nat(200)),
        async (raw, cuts) => {
          const text = raw.replaceAll('\u001b', '?');
          const { show, card } = presenting({}, { cardDisplayCharacters: 68, cardChunks: 3 });
          const edges = [0, ...cuts.sort((a, b) => a - b), Infinity];
          await show(called());
          for (const [index, end] of edges.slice(1).entries())
            await show(output(index, text.slice(edges[index], end)));

          expect(card().text).toBe(fence(cutMiddle(text, 60)));
          expect(card().text.isWellFormed()).toBe(true);
        },
      ),
      { seed: 1 },
    ));

  test('a diff too large to keep is sent once, and stays', async () => {
    const { show, card, sink } = presenting({}, { cardCharacters: 100, turnCardCharacters: 200 });
    const large = { ...diff, newText: 'x'.repeat(1000) };
    await show(called(), progress({ display: [large] }));
    await show(progress({ running: true }));
    await show(finished([large]));

    expect(card()).toMatchObject({ status: 'completed', content: [large] });
    expect(sink.ofType('card_changed').filter(({ content }) => content)).toHaveLength(1);
  });

  test('a gap is marked, and a reset starts over', async () => {
    const { show, card } = presenting();
    await show(called(), output(0, 'a'), output(2, 'c'));
    expect(card().text).toMatch(/a\n.*missing.*\nc/);

    await show(progress({ output: { sequence: 3, text: 'new', reset: true } }));
    expect(card().text).toBe(fence('new'));
  });

  test('a path of any length leaves the card small enough to send', async () => {
    const { show, card, failures } = presenting({}, { updateQueueBytes: 40_000 });
    const path = `/${'a'.repeat(50_000)}`;
    const locations = [{ path }, { path: '/w/a' }];
    await show(called('c1', { locations }), finished([{ ...diff, path }]));

    expect([card().header.locations, failures]).toEqual([[{ path: '/w/a' }], []]);
    expect(card().text).toContain('too large to show');
  });

  test('a result in very many pieces keeps to the budget', async () => {
    const { show, card } = presenting();
    const pieces = Array.from({ length: 1000 }, (_, index) => `piece ${index}`);
    await show(called(), finished(pieces.map((text) => ({ type: 'text', text }))));

    expect(card().text).toMatch(/piece 0\n.*characters cut.*piece 999\n/s);
    expect(card().text.length).toBeLessThanOrEqual(4000);
  });

  test('no cut splits a code point', async () => {
    for (const cardDisplayCharacters of [100, 101, 102, 103]) {
      const { show, card } = presenting({}, { cardDisplayCharacters });
      const text = '😀'.repeat(200);

      await show(called('live'), output(0, text, 'live'), called(), finished(text));

      expect(card('live').text + card().text).not.toMatch(/\p{Surrogate}/u);
    }
  });

  test('a diff or an input that is too large becomes a note or is left out', async () => {
    const { show, card } = presenting({}, { updateQueueBytes: 4000, cardCharacters: 1000 });
    const large = 'é'.repeat(1500);
    await show(called('c1', { input: { large } }), finished([diff, { ...diff, newText: large }]));

    expect(card().header.input).toBeUndefined();
    expect(card().content).toEqual([
      diff,
      { type: 'markdown', text: 'The change to `/w/a` is too large to show.' },
    ]);
  });
});

describe('the end of a card', () => {
  test('an omitted result keeps the display until it is filled in', async () => {
    const { show, card } = presenting();
    await show(called(), output(0, 'live'), finished([], { contentOmitted: true }));
    expect(card()).toMatchObject({ status: 'completed', text: fence('live') });

    await show(finished('whole'));
    expect(card().text).toBe(fence('whole'));
  });

  test('late progress and a repeated result change nothing', async () => {
    const { show, sink } = presenting();
    await show(
      called(),
      finished('done'),
      output(0, 'late'),
      preview('{'),
      called(),
      finished('done'),
    );

    expect(sink.updates).toHaveLength(2);
  });

  test("a call without a result ends as interrupted, but a user's command goes on", async () => {
    const { show, card } = presenting();
    await show(called(), output(0, 'last words'), called('c2', { name: 'shell' }), TURN_ENDED);

    expect(card()).toMatchObject({
      status: 'interrupted',
      text: expect.stringMatching(/last words[^]*Interrupted/),
    });
    expect(card('c2').status).toBe('pending');
  });

  test('closing the presenter leaves no timer, and nothing follows', async () => {
    const { feed, presenter, clock, sink } = presenting();
    await feed(called(), output(0, 'a'));
    presenter.close();
    await feed(finished('late'));

    expect([clock.pendingTimers, sink.updates.length]).toEqual([0, 1]);
  });
});

describe("a turn's capacity", () => {
  const capacity = { code: 'tool_presentation_capacity' };

  test('is passed by too many cards, and the next turn starts afresh', async () => {
    const { show, card } = presenting({}, { turnCards: 2 });
    await expect(show(called('a'), called('b'), called('c'))).rejects.toMatchObject(capacity);
    await show(TURN_ENDED, called('d'));

    expect(['a', 'b', 'd'].map((id) => card(id).status)).toEqual([
      'interrupted',
      'interrupted',
      'pending',
    ]);
  });

  test('is passed by too much live output, which finished cards give back', async () => {
    const { show, card } = presenting({}, { turnCardCharacters: 150 });
    const text = 'x'.repeat(100);
    await show(output(0, text), finished(), output(0, text, 'c2'));

    await expect(show(output(0, text, 'c3'))).rejects.toMatchObject(capacity);
    await show(TURN_ENDED, output(0, text, 'c4'));
    expect(card('c2').text).toContain(text);
  });
});

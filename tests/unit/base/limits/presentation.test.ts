import { describe, expect, test } from '@jest/globals';
import { FakeClock } from '../../../../src/adapters/memory/fake-clock.js';
import type { PromptPart } from '../../../../src/domain/base/events/messages.js';
import type { Limits } from '../../../../src/domain/base/limits.js';
import { bytesOf, UpdateQueue } from '../../../../src/domain/view/projection/update-queue.js';
import type { Update } from '../../../../src/ports/update-sink.js';
import * as edges from '../../../support/limit-tests.js';
import { MemoryUpdateSink } from '../../../support/memory-update-sink.js';
import { called, delta, finished, output, presenting } from '../../../support/presenting.js';
import { Bench, text } from '../../view/bench.js';

const { endOf, forever, letters, lookAt, testAmount, testTime, times } = edges;

const image = (data = 'AAAA') => ({ type: 'image', mimeType: 'image/png', data }) as const;

describe('prompts', () => {
  async function refusalOf(parts: PromptPart[], limits: Limits) {
    const { error } = await (await Bench.idle({ limits })).prompt(parts);

    return (error as Error | undefined)?.message;
  }

  testAmount('promptImages', 3, [undefined, /3 images/], (images, limits) =>
    refusalOf(Array(images).fill(image()), limits),
  );

  testAmount('promptImageBytes', 12, [undefined, /12 bytes of image/], (bytes, limits) =>
    refusalOf([image(), image(letters(bytes - 4))], limits),
  );

  testAmount('promptCharacters', 12, [undefined, /12 characters/], (length, limits) =>
    refusalOf([text('€€'), text(letters(length - 2))], limits),
  );

  testAmount('promptTextBytes', 12, [undefined, /12 bytes of text/], (bytes, limits) =>
    refusalOf([text('€€'), text(letters(bytes - 6))], limits),
  );

  testTime('cancelAnswerSeconds', 7, [undefined, 'cancelled'], async (limits) => {
    const { bench, prompt, handle } = await Bench.busy({ limits });

    handle.stop = forever;
    await bench.cancel();

    return { clock: bench.clock, look: () => prompt.value };
  });
});

describe('an editor that takes no updates', () => {
  const title = (length: number): Update => ({ type: 'title', title: letters(length) });

  function stalled(limits: Limits) {
    const [sink, clock] = [new MemoryUpdateSink(), new FakeClock()];

    sink.pause();

    return { clock, queue: new UpdateQueue({ sink, clock, limits, onFailure: () => {} }) };
  }

  async function producerOf(updates: Update[], limits: Limits) {
    const { clock, queue } = stalled(limits);

    queue.hold();
    const look = lookAt(queue.put(updates));
    await clock.settle();

    return look();
  }

  testAmount('updateQueueItems', 3, ['done', 'waiting'], (items, limits) =>
    producerOf(Array(items).fill(title(1)), limits),
  );

  testAmount('updateQueueBytes', 900, ['done', 'waiting'], (bytes, limits) =>
    producerOf([title(400), title(bytes - bytesOf(title(400)) - bytesOf(title(0)))], limits),
  );

  testTime('updateWriteSeconds', 7, ['waiting', /no update for 7 s/], async (limits) => {
    const { clock, queue } = stalled(limits);

    await queue.put([title(1)]);

    return { clock, look: lookAt(queue.flush()) };
  });
});

describe('updates', () => {
  testAmount('updateTextCharacters', 7, [[7], [7, 1]], async (length, limits) => {
    const { show, sink } = presenting({}, limits);

    await show(delta(0, letters(length)));

    return sink.ofType('chunk').map((chunk) => chunk.text.length);
  });

  test.each([
    [0, 'image'],
    [1, 'markdown'],
  ])('an image of %d bytes over half the queue is shown as %s', async (excess, type) => {
    const { show, card } = presenting({}, { updateQueueBytes: 2000 });

    await show(called(), finished([image(letters(1000 - bytesOf(image('')) + excess))]));

    expect(card().content).toMatchObject([{ type }]);
  });
});

describe('cards', () => {
  /** The limit includes the fence around the text. */
  const FENCE = '```\n\n```'.length;

  testAmount('cardDisplayCharacters', 90, [/\nx+\n```/, /characters cut/], async (size, limits) => {
    const { show, card } = presenting({}, limits);

    await show(called(), finished(letters(size - FENCE)));
    expect(card().text.length).toBeLessThanOrEqual(90);

    return card().text;
  });

  testTime('cardSnapshotSeconds', 7, [/one\n/, /one two/], async (limits) => {
    const { feed, card, clock } = presenting({}, limits);

    await feed(called(), output(0, 'one'));
    await clock.advance(7000);
    await feed(output(1, ' two'));

    return { clock, look: () => card().text };
  });

  testAmount('cardCharacters', 90, [/^x{90}$/, /characters cut/], async (length, limits) => {
    const { show, card } = presenting({}, limits);

    await show(called(), finished([{ type: 'markdown', text: letters(length) }]));

    return card().text;
  });

  test.each([2, 3, 4, 5])('cardChunks of %d changes nothing that is shown', async (cardChunks) => {
    const pieces = [letters(200), 'a', 'b', 'c', 'd'].map((piece, index) => output(index, piece));
    const { feed, card, clock } = presenting({}, { cardChunks, cardDisplayCharacters: 200 });

    await feed(called(), ...pieces);
    await clock.advance(1000);

    expect(card().text).toMatch(/cut …]\nx+abcd\n/);
  });

  testAmount('turnCardCharacters', 90, ['done', /90 characters of live/], (length, limits) => {
    const [first, second] = [output(0, letters(50), 'a'), output(0, letters(length - 50), 'b')];

    return endOf(presenting({}, limits).show(called('a'), called('b'), first, second));
  });

  testAmount('turnCards', 3, ['done', /3 tool cards/], (cards, limits) =>
    endOf(presenting({}, limits).show(...times(cards, (id) => called(`c${id}`)))),
  );
});

import { describe, expect, test } from '@jest/globals';
import { EventBacklog } from '../../../src/adapters/host/server/event-backlog.js';
import { Deferred } from '../../../src/domain/base/async.js';
import { DEFAULT_LIMITS } from '../../../src/domain/base/limits.js';
import type { RuntimePort, SessionHandle } from '../../../src/ports/runtime.js';
import { calls, openOn } from '../../support/core.js';
import { createMemoryHost } from './memory-host.js';

const WRITES = calls('write_file', { path: 'a.txt', content: 'a' });
const words = Array.from({ length: 300 }, (_, index) => `word${index} `);

/** Makes the handles that the host opens from now on misbehave. */
function alterHandles(runtime: RuntimePort, faults: Partial<SessionHandle>) {
  const open = runtime.open.bind(runtime);

  runtime.open = async (...args) => Object.assign(await open(...args), faults);
}

describe('a slow client', () => {
  test('holds up nobody, and ends with the same transcript', async () => {
    const { model, openClient, settle, network } = createMemoryHost({
      hostBacklogBytes: 500,
      updateQueueItems: 4,
    });
    const quick = await openClient();
    const slow = await openClient(quick.sessionId);

    model.script = () => words.map((text) => ({ text }));
    slow.screen.pause();

    for (let turn = 0; turn < 5; turn += 1) expect(await quick.prompt()).toBe('end_turn');

    const reads = network.requests('session/read').length;
    slow.screen.resume();
    await settle();

    expect(network.requests('session/read').length).toBeGreaterThan(reads);
    expect(slow.screen.text()).toBe(words.join('').repeat(5));
  });

  test('is still asked what it has to answer', async () => {
    const { model, network, settle } = createMemoryHost({ hostBacklogEvents: 1 });
    const handle = await openOn(network.client());
    const types: string[] = [];

    model.script = [WRITES];
    handle.ready();
    await handle.submit({ inputId: 'one', parts: [{ type: 'text', text: 'Go' }] });
    await settle();
    await handle.configure('mode', 'auto-edit');

    while (!types.includes('interaction_asked'))
      types.push(...(await handle.next())!.map(({ type }) => type));

    expect(types.indexOf('interaction_requested')).toBeGreaterThan(types.indexOf('input_queued'));
  });

  test('can stop a turn that it has not been shown yet', async () => {
    const { model, openClient, network, settle } = createMemoryHost();
    const editor = await openClient();
    const { sessionId } = editor;
    const handle = await openOn(network.client(), { target: { kind: 'existing', sessionId } });

    model.script = [[{ hang: true }]];
    const outcome = editor.prompt();
    await settle();
    await handle.stop({ turnId: handle.runningTurnId(), inputIds: [] });

    expect(await outcome).toBe('cancelled');
  });

  test('costs the host no more than its backlog', () => {
    const backlog = new EventBacklog(0, { ...DEFAULT_LIMITS, hostBacklogEvents: 10 });

    for (let seq = 1; seq <= 1000; seq += 1) backlog.add({ type: 'inbox_held', seq, at: 0 });

    const { watermark, events } = backlog.take();

    expect(events.length).toBeLessThanOrEqual(10);
    expect(watermark + events.length).toBe(1000);
  });
});

test('a client that joins during a reply has its text at once, and then each piece', async () => {
  const { model, openClient, settle } = createMemoryHost();
  const first = await openClient();
  const gate = new Deferred();

  model.script = [[{ text: 'One ' }, { wait: gate.promise }, { text: 'two' }, { hang: true }]];
  void first.prompt();
  await settle();

  const second = await openClient(first.sessionId);
  await settle();
  expect(second.screen.text()).toBe('One ');

  gate.resolve();
  await settle();
  expect([first.screen.text(), second.screen.text()]).toEqual(['One two', 'One two']);
});

describe('after a cut link', () => {
  test('the prompt goes on, and nothing is shown twice', async () => {
    const { model, openClient, network, settle } = createMemoryHost();
    const editor = await openClient();
    const gate = new Deferred();

    model.script = [[{ text: 'One ' }, { wait: gate.promise }, { text: 'two.' }]];
    const outcome = editor.prompt();
    await settle();
    network.cutAll();
    gate.resolve();

    expect(await outcome).toBe('end_turn');
    expect(editor.screen.text()).toBe('One two.');
  });

  test('a question whose answer was lost is asked again', async () => {
    const { model, openClient, network, settle } = createMemoryHost();
    const editor = await openClient();

    model.script = [WRITES, 'Done.'];
    const outcome = editor.prompt();
    await settle();

    network.fate = ({ method }) => (method === 'session/answer' ? 'cut' : undefined);
    editor.allow();
    await settle();
    network.fate = () => undefined;

    expect(editor.dialog.choices.length).toBeGreaterThan(1);
    editor.allow();
    expect(await outcome).toBe('end_turn');
  });

  test('a stop that was lost is sent again, ahead of the next prompt', async () => {
    const { model, openClient, network, settle } = createMemoryHost();
    const editor = await openClient();

    model.script = [[{ hang: true }], 'Next.'];
    const first = editor.prompt();
    await settle();

    network.once('cut', ({ method }) => method === 'session/stop');
    editor.cancel();

    expect(await Promise.all([first, editor.prompt()])).toEqual(['cancelled', 'end_turn']);
  });

  test('a prompt that the session has forgotten fails rather than hangs', async () => {
    const { network, clock } = createMemoryHost();
    const handle = await openOn(network.client());
    const events: unknown[] = [];

    alterHandles(network.runtime, { submit: async () => 'started' });
    network.cutAll();
    await clock.settle();
    await handle.submit({ inputId: 'one', parts: [{ type: 'text', text: 'Go' }] });
    network.cutAll();

    void (async () => {
      for (let batch; (batch = await handle.next());) events.push(...batch);
    })();
    await clock.advance(2000);

    expect(events.at(-1)).toMatchObject({
      type: 'input_settled',
      inputId: 'one',
      outcome: { failure: { code: 'outcome_unknown' } },
    });
  });

  test('a transcript that lacks what was announced prevents end_turn', async () => {
    const { model, openClient, network } = createMemoryHost({ hostBacklogBytes: 10 });
    const editor = await openClient();

    alterHandles(network.runtime, { transcript: async function* () {} });
    await editor.open(editor.sessionId);
    model.script = ['Done.'];

    expect(await editor.prompt()).toBe('tool_result_missing');
  });
});

describe('large events', () => {
  test('a large result is announced without its content, then fetched', async () => {
    const { model, terminal, openClient, network } = createMemoryHost({
      hostInlineResultBytes: 500,
    });
    const editor = await openClient();

    terminal.on('dump', { output: `${'x'.repeat(1000)} the end` });
    model.script = [calls('run_command', { command: 'dump' }), 'Done.'];
    await editor.setMode('yolo');

    expect(await editor.prompt()).toBe('end_turn');
    expect(network.frames.some(({ text }) => text.includes('"contentOmitted":true'))).toBe(true);
    expect(JSON.stringify(editor.screen.ofType('card_changed').at(-1))).toContain('the end');
  });

  test('history is read in bounded ranges, and an event beyond one comes abridged', async () => {
    const { model, openClient, network } = createMemoryHost({ hostRangeBytes: 20_000 });
    const editor = await openClient();

    model.script = () => 'y'.repeat(15_000);
    await editor.prompt([{ type: 'image', mimeType: 'image/png', data: 'A'.repeat(40_000) }]);
    await editor.prompt();

    const late = await openClient(editor.sessionId);
    const ranges = network.frames.filter((frame) => frame.method === 'session/read');

    expect(late.screen.text()).toHaveLength(30_000);
    expect(late.screen.text('user')).toContain('too large to show');
    expect(Math.max(...ranges.map(({ text }) => text.length))).toBeLessThan(22_000);
  });

  test('a prompt beyond one frame is refused, and the link lives on', async () => {
    const { model, openClient, network } = createMemoryHost({ hostFrameBytes: 50_000 });
    const editor = await openClient();

    model.script = ['Fine.'];

    expect(await editor.prompt('x'.repeat(60_000))).toBe('host_protocol');
    expect(await editor.prompt()).toBe('end_turn');
    expect(network.wires).toHaveLength(1);
  });
});

test('a setting is shown before it is answered', async () => {
  const editor = await createMemoryHost().openClient();

  await editor.setMode('plan');

  expect(
    editor.screen
      .ofType('options')
      .map(({ options }) => options.find(({ id }) => id === 'mode')?.value),
  ).toEqual(['plan']);
});

test.each([0, 1])(
  'while a client is away another is asked too, and client %d may answer',
  async (first) => {
    const { model, openClient, settle } = createMemoryHost();
    const laptop = await openClient();
    const both = [laptop, await openClient(laptop.sessionId)];
    const dialogs = () => both.map(({ dialog }) => dialog.choices.length);

    model.script = [WRITES, 'Done.'];

    const outcome = laptop.prompt();

    await settle();
    expect(dialogs()).toEqual([1, 0]);

    for (const isAway of [true, false, true]) laptop.attachment.setAway(isAway);
    await settle();
    expect(dialogs()).toEqual([1, 1]);

    both[first]!.allow();
    await settle();

    expect(await outcome).toBe('end_turn');
    expect([...laptop.cards.values()]).toEqual(['completed']);
    expect(both[1 - first]!.dialog.choices[0]!.signal.aborted).toBe(true);
  },
);

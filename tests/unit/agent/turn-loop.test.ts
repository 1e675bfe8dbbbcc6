import { describe, expect, test } from '@jest/globals';
import * as z from 'zod';
import { createRuntime } from '../../../src/composition/root-container.js';
import { Deferred } from '../../../src/domain/base/async.js';
import { defineTool } from '../../../src/domain/tools/tool.js';
import { calls, count, createCore } from '../../support/core.js';

/** A core with the tools `look` (parallel) and `change` (serial), which end when told to. */
async function withGatedTools() {
  const core = createCore();
  const started: Deferred[] = [];

  const gated = (name: string, parallel: boolean) =>
    defineTool({
      name,
      parallel,
      description: name,
      kind: 'other',
      input: z.object({}),
      describe: () => ({ title: name }),
      run: () => started[started.push(new Deferred()) - 1].promise.then(() => ({ content: 'ok' })),
    });

  core.runtime = createRuntime({
    ...core.adapters,
    tools: [gated('look', true), gated('change', false)],
  });

  const reply = (...names: string[]) => names.map((name) => ({ tool: { name, args: {} } }));

  return { core, started, reply, chat: await core.open() };
}

describe('calls', () => {
  test.each([400, 8000])('cutting an error of %i secrets leaves no half of one', async (times) => {
    const { core, chat, started, reply } = await withGatedTools();
    const key = 'Ж'.repeat(20) + '!';

    core.redactor.add([key]);
    core.model.script = [reply('change'), 'Done.'];
    await chat.send('Go.');
    started[0].reject(new Error(key.repeat(times)));
    await core.clock.settle();

    expect(chat.all('tool_finished')).toMatchObject([{ status: 'failed' }]);
    expect(JSON.stringify([chat.events, core.model.requests]).includes('Ж')).toBe(false);
  });

  test('reads run side by side, and everything else alone and in order', async () => {
    const { core, chat, started, reply } = await withGatedTools();
    const startedAfterEach = [];

    core.model.script = [reply('look', 'look', 'change', 'change', 'look'), 'Done.'];
    await chat.send('Go.');

    for (let index = 0; index < 4; index += 1) {
      startedAfterEach.push(started.length);
      started[index].resolve();
      await core.clock.settle();
    }

    expect(startedAfterEach).toEqual([2, 2, 3, 4]);
  });

  test.each([
    ['an unknown tool', [{ tool: { name: 'teleport', args: {} } }], 'There is no tool'],
    [
      'arguments that do not fit',
      [{ tool: { name: 'read_file', args: { path: 7 } } }],
      'do not fit read_file',
    ],
    ['broken JSON', [{ tool: { name: 'read_file', args: '{"path":' } }], 'not valid JSON'],
    [
      'JSON that is too deep to store',
      [{ tool: { name: 'read_file', args: '['.repeat(30_000) + ']'.repeat(30_000) } }],
      'nested too deeply',
    ],
    [
      'arguments cut short',
      [{ tool: { name: 'read_file', args: '{"pa' } }, { stop: 'length' as const }],
      'output limit',
    ],
  ])('%s goes back to the model', async (_name, reply, reason) => {
    const core = createCore();
    const chat = await core.open();

    core.model.script = [reply, 'Sorry.'];

    expect(await chat.prompt('Go.')).toBe('end_turn');
    expect([chat.all('tool_finished')[0].status, count(core.model.requests[1], reason)]).toEqual([
      'failed',
      1,
    ]);
  });
});

test('a rejected call shows the user no advice that is meant for the model', async () => {
  const core = createCore();
  const chat = await core.open();

  core.model.script = [calls('run_command', { command: 'make' }), 'Fine.'];
  await chat.send('Go.');
  await chat.choose('reject_once');

  expect(chat.all('tool_finished')[0].display).toEqual([
    { type: 'text', text: 'The user rejected this, so it was not done.' },
  ]);
  expect(count(core.model.requests[1], 'Do not try it another way')).toBe(1);
});

test('so does a call that plan mode refuses', async () => {
  const core = createCore();
  const chat = await core.open();

  core.model.script = [calls('run_command', { command: 'make' }), 'Fine.'];
  await chat.handle.configure('mode', 'plan');
  await chat.prompt('Go.');

  expect(chat.all('tool_finished')[0]).toMatchObject({
    display: [{ text: 'Plan mode allows only commands that certainly just look.' }],
    content: [{ text: expect.stringMatching(/just look\. Use read_file/) }],
  });
});

describe('ending', () => {
  test.each([
    ['length', 'max_tokens'],
    ['refusal', 'refusal'],
  ] as const)('a reply that stops for %s ends the turn as %s', async (stop, stopReason) => {
    const core = createCore();

    core.model.script = [[{ text: 'So' }, { stop }]];

    expect(await (await core.open()).prompt('Go.')).toBe(stopReason);
  });

  test.each([
    ['the limit of requests', (index: number) => `file-${index}`, 8],
    ['the same call and result five times running', () => 'file', 5],
  ])('stops with a notice at %s', async (_name, pathOf, requests) => {
    const core = createCore({ turnRequests: 8 });
    const chat = await core.open();

    core.model.script = (_request, index) => calls('read_file', { path: pathOf(index) });

    expect(await chat.prompt('Go.')).toBe('max_turn_requests');
    expect([core.model.requests.length, chat.all('notice').length]).toEqual([requests, 1]);
  });

  test('stops when arguments keep breaking off, each time at another place', async () => {
    const core = createCore();

    core.model.script = (_request, index) => [
      { tool: { name: 'write_file', args: `{"content":"${index}` } },
      { stop: 'length' },
    ];

    expect(await (await core.open()).prompt('Go.')).toBe('max_turn_requests');
    expect(core.model.requests).toHaveLength(5);
  });
});

describe('cancelling', () => {
  test('does not wait for a hung tool, runs no later call, and makes the next prompt wait for the clean-up', async () => {
    const { core, chat, started, reply } = await withGatedTools();

    core.model.script = [reply('change', 'change'), 'Next.'];

    const first = await chat.send('Go.');
    await chat.cancel();
    await core.clock.advance(250);

    expect(chat.outcomeOf(first)).toBe('cancelled');
    expect(chat.all('tool_finished').map(({ status }) => status)).toEqual([
      'cancelled',
      'cancelled',
    ]);

    const second = await chat.send('Again.');
    expect(core.model.requests).toHaveLength(1);

    started[0].resolve();
    await core.clock.settle();

    expect([chat.outcomeOf(second), started.length, chat.all('tool_finished').length]).toEqual([
      'end_turn',
      1,
      2,
    ]);
  });

  test('does not wait for an open question, whose late answer does nothing', async () => {
    const core = createCore();
    const chat = await core.open();

    core.model.script = [calls('run_command', { command: 'make' })];

    const input = await chat.send('Go.');
    await chat.cancel();
    await chat.choose('allow_once');

    expect([chat.outcomeOf(input), core.terminal.commands]).toEqual(['cancelled', []]);
  });

  test('stays a cancel when its end cannot be stored', async () => {
    const core = createCore();
    const chat = await core.open();

    core.model.script = [[{ hang: true }]];

    const input = await chat.send('Go.');
    for (let failures = 0; failures < 2; failures += 1) core.store.failNext('append');
    await chat.cancel().catch(() => core.clock.settle());

    expect(chat.outcomeOf(input)).toBe('cancelled');
  });
});

describe('during a turn', () => {
  test('only the mode can change, and commands that need the session are refused', async () => {
    const core = createCore();
    const chat = await core.open();

    core.model.script = [[{ hang: true }]];
    await chat.send('Go.');

    await expect(chat.handle.configure('model', 'scripted/model')).rejects.toMatchObject({
      code: 'session_busy',
    });
    await expect(chat.send('/compact')).rejects.toMatchObject({ code: 'session_busy' });
    expect((await chat.handle.configure('mode', 'plan'))[0].value).toBe('plan');
    expect(await chat.prompt('/help')).toBe('end_turn');
  });
});

describe('what is not a prompt', () => {
  test('!command runs unasked, without the model, and joins its context', async () => {
    const core = createCore();
    const chat = await core.open();

    core.terminal.on('date', { output: 'Tuesday' });
    core.model.script = ['Seen.'];
    await chat.send('!date');
    await core.clock.advance(1000);

    expect([core.model.requests, chat.all('interaction_asked')]).toEqual([[], []]);

    await chat.prompt('Well?');
    expect(count(core.model.requests[0], 'Tuesday')).toBe(1);
  });

  test.each(['/etc/hosts is wrong', '/tmp is full', '![a](b.png) is broken', '!'])(
    '"%s" goes to the model',
    async (text) => {
      const core = createCore();

      core.model.script = ['Ok.'];
      await (await core.open()).prompt(text);

      expect(core.model.requests).toHaveLength(1);
    },
  );
});

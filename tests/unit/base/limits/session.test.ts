import { describe, expect, test } from '@jest/globals';
import * as z from 'zod';
import { createRuntime } from '../../../../src/composition/root-container.js';
import type { Client } from '../../../../src/domain/agent/agent-run.js';
import { Subscription } from '../../../../src/domain/agent/subscriptions.js';
import { DEFAULT_LIMITS, type Limits } from '../../../../src/domain/base/limits.js';
import { approximateSize } from '../../../../src/domain/base/text/size.js';
import { defineTool, type ToolResult } from '../../../../src/domain/tools/tool.js';
import { calls, createCore } from '../../../support/core.js';
import * as edges from '../../../support/limit-tests.js';
import { unavailable } from '../../../support/model-steps.js';
import { delta } from '../../../support/presenting.js';
import { isChild } from '../../agent/subagents/team.js';

const { endOf, forever, letters, lookAt, testAmount, testTime, times } = edges;

const HANG = [{ hang: true }] as const;

/** A session whose model can call `work`, a tool that runs beside others. */
async function withTool(limits: Limits, run: () => Promise<ToolResult>) {
  const core = createCore(limits);
  const work = defineTool({
    name: 'work',
    description: 'Works.',
    kind: 'other',
    parallel: true,
    input: z.object({}),
    describe: () => ({ title: 'Work' }),
    run,
  });

  core.runtime = createRuntime({ ...core.adapters, tools: [work] }, 'abort');

  return { core, chat: await core.open() };
}

/** A session whose turn never ends by itself. */
async function busy(limits: Limits) {
  const core = createCore(limits);
  const chat = await core.open();

  core.model.script = [HANG];
  await chat.send('Go.');

  return { core, chat };
}

describe('sessions', () => {
  testAmount('residentSessions', 3, ['done', /3 sessions are open/], (sessions, limits) => {
    const core = createCore(limits);

    return endOf(Promise.all(times(sessions, () => core.open())));
  });

  testTime('lockWaitSeconds', 7, ['waiting', /another/i], async (limits) => {
    const core = createCore(limits);
    const chat = await core.open();

    core.runtime = createRuntime(core.adapters, 'abort');

    return { clock: core.clock, look: lookAt(core.load(chat)) };
  });

  testAmount('sessionsPerPage', 3, ['3', '3 and more'], async (stored, limits) => {
    const core = createCore(limits);

    await Promise.all(times(stored, async () => (await core.open()).send('Hi.')));
    const { sessions, nextCursor } = await core.runtime.list({});

    return `${sessions.length}${nextCursor ? ' and more' : ''}`;
  });

  testAmount('titleCharacters', 7, ['xxxxxxx', 'xxxxxx…'], async (length, limits) => {
    const core = createCore(limits);

    await (await core.open()).send(letters(length));

    return (await core.runtime.list({})).sessions[0].title;
  });

  test('a title that the user chooses may be four times as long', async () => {
    const core = createCore({ titleCharacters: 7 });
    const { sessionId } = await core.open();

    expect(await core.runtime.setTitle(sessionId, letters(28))).toBe(letters(28));
    expect(await core.runtime.setTitle(sessionId, letters(29))).toBe(`${letters(27)}…`);
  });
});

describe('queues', () => {
  /** Whether a producer would go on to the last of these deltas without a pause. */
  function takesAll(limits: Limits, texts: string[]) {
    const subscription = new Subscription({ clientId: 'editor' } as Client, limits);

    for (const text of texts.slice(0, -1)) subscription.push(delta(0, text));

    return !subscription.isFull;
  }

  testAmount('subscriptionEvents', 3, [true, false], (events, limits) =>
    takesAll(limits, Array(events).fill('Some text.')),
  );

  testAmount('subscriptionBytes', 30, [true, false], (bytes, limits) =>
    takesAll(limits, [letters(bytes - 1), 'x']),
  );

  testAmount('inboxEntries', 3, ['done', /at most 3 entries/], async (entries, limits) => {
    const { chat } = await busy(limits);

    return endOf(Promise.all(times(entries, () => chat.send('Steer.'))));
  });

  testAmount('inboxBytes', 900, ['done', /at most 900 bytes/], async (bytes, limits) => {
    const { chat } = await busy(limits);
    const wrapping = approximateSize([chat.all('input_queued')[0].entry]) - 'Go.'.length;

    return endOf(chat.send(letters(bytes - wrapping)));
  });

  testAmount('stagedArtifactBytes', 900, ['done', /exceed 900 bytes/], async (bytes, limits) => {
    const { handle } = await createCore(limits).open();
    const wrapping = approximateSize({ type: 'text', text: '' });
    const upload = (size: number) =>
      handle.upload({ type: 'text', text: letters(size - wrapping) }, new AbortController().signal);

    await upload(500);

    return endOf(upload(bytes - 500));
  });
});

describe('turns', () => {
  testAmount('turnRequests', 3, ['end_turn', 'max_turn_requests'], async (requests, limits) => {
    const core = createCore(limits);

    core.model.script = [...times(requests - 1, (id) => calls('read_file', { path: id })), 'Done.'];

    return (await core.open()).prompt('Go.');
  });

  testAmount('repeatedCalls', 3, ['end_turn', 'max_turn_requests'], async (requests, limits) => {
    const { core, chat } = await withTool(limits, async () => ({ content: 'The same.' }));

    core.model.script = [...times(requests - 1, () => calls('work', {})), 'Done.'];

    return chat.prompt('Go.');
  });

  testAmount('toolResultCharacters', 90, [/^x{90}$/, /characters cut/], async (length, limits) => {
    const { core, chat } = await withTool(limits, async () => ({ content: letters(length) }));

    core.model.script = [calls('work', {}), 'Done.'];
    await chat.prompt('Go.');

    return core.model.requests[1].messages.find(({ role }) => role === 'tool').content[0].text;
  });

  testAmount('parallelCalls', 3, [0, 1], async (made, limits) => {
    let waiting = made;
    const { core, chat } = await withTool(limits, () => ((waiting -= 1), forever()));

    core.model.script = [times(made, () => ({ tool: { name: 'work', args: {} } }))];
    await chat.send('Go.');

    return waiting;
  });

  async function cancelHungTool(limits: Limits) {
    const { core, chat } = await withTool(limits, forever);

    core.model.script = [calls('work', {}), 'Next.'];
    const input = await chat.send('Go.');
    await chat.cancel();

    return { clock: core.clock, chat, input };
  }

  testTime('cancelGraceSeconds', 0.7, [undefined, 'cancelled'], async (limits) => {
    const { clock, chat, input } = await cancelHungTool(limits);

    return { clock, look: () => chat.outcomeOf(input) };
  });

  testTime('cleanupSeconds', 7, [undefined, 'end_turn'], async (limits) => {
    const { clock, chat } = await cancelHungTool(limits);

    await clock.advance(limits.cancelGraceSeconds * 1000);
    const next = await chat.send('Again.');

    return { clock, look: () => chat.outcomeOf(next) };
  });
});

describe('automatic turns', () => {
  /** Loads a session that crashed with steering in its inbox. */
  async function resuming(limits: Limits, script: unknown[]) {
    const { core, chat } = await busy(limits);

    await chat.send('Steer.');
    core.crash();
    core.model.script = script;
    const loaded = await core.load(chat);

    return { clock: core.clock, phase: () => loaded.all('resume_changed').at(-1)?.state.phase };
  }

  testAmount('resumeAttempts', 3, ['recovered', 'exhausted'], async (attempts, limits) => {
    const failures = times(attempts - 1, () => unavailable());
    const { clock, phase } = await resuming(limits, [...failures, 'Resumed.']);

    await clock.advance(60_000);

    return phase();
  });

  test('resumeDelaySeconds passes before the second attempt, give or take a fifth', async () => {
    const limits = { ...DEFAULT_LIMITS, resumeDelaySeconds: 10 };
    const { clock, phase } = await resuming(limits, [unavailable(), 'Resumed.']);

    await clock.advance(7999);
    expect(phase()).toBe('retry_scheduled');
    await clock.advance(4001);
    expect(phase()).toBe('recovered');
  });

  testTime('resumeDeadlineSeconds', 7, [undefined, 'exhausted'], async (limits) => {
    const { clock, phase } = await resuming(limits, [HANG]);

    return { clock, look: phase };
  });
});

describe('work without a prompt', () => {
  testAmount('subagents', 3, [0, 1], async (started, limits) => {
    const core = createCore(limits);
    const chat = await core.open();
    const replies = times(started, (id) => calls('delegate', { task: `${id}`, background: true }));

    core.model.script = (request) => (isChild(request) ? HANG : (replies.shift() ?? 'Done.'));
    await chat.send('Go.');

    expect(core.model.requests.filter(isChild)).toHaveLength(3);

    return chat.all('tool_finished').filter(({ status }) => status === 'failed').length;
  });

  async function goalAfter(limits: Limits, script: unknown[]) {
    const core = createCore(limits);
    const chat = await core.open();

    core.model.script = script;
    await chat.send('/goal win');

    return chat.all('goal_changed').at(-1)?.goal?.status;
  }

  // Tokens and turns are counted once they are used, so the last one of the limit ends the goal.
  testAmount('goalBudgetTokens', 900, ['active', 'spent'], (tokens, limits) => {
    const usage = { input: tokens - 1, output: 0, cacheRead: 0, cacheWrite: 0 };

    return goalAfter(limits, [[{ text: 'Won.' }, { usage }], HANG]);
  });

  testAmount('goalIdleTurns', 3, ['achieved', 'blocked'], (turns, limits) => {
    const idle = times(turns - 1, () => ['Thinking.', 'VERDICT: incomplete']);

    return goalAfter(limits, [...idle.flat(), 'Won.', 'VERDICT: achieved']);
  });
});

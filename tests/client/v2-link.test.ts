import { dirname } from 'node:path';
import { describe, expect, test } from '@jest/globals';
import { CLIENT_LIMITS } from '../../src/client/limits.js';
import { describeUsage } from '../../src/client/view/status-text.js';
import { Deferred } from '../../src/domain/base/async.js';
import type { Json } from '../support/editor.js';
import { letters, lookAt, testAmount, testTime } from '../support/limit-tests.js';
import { MIB } from '../../src/domain/base/limits.js';
import { chunk, echo, idle, running, text, useV2Agents, whole } from './support/v2-agent.js';

const open = useV2Agents();

const RECEIPT = 'receipt';

/** Sends a prompt, and then plays updates with the receipt among them. */
async function prompted(...steps: Json[]) {
  const receipt = new Deferred<Json>();
  const agent = await open({ replies: { 'session/prompt': () => receipt.promise } });
  const end = agent.link.request('session/prompt', { sessionId: 's', prompt: [text('go')] });
  const look = lookAt(end);

  await agent.settle();

  for (const step of steps) {
    if (step === RECEIPT) receipt.resolve({ messageId: 'own' });
    await (step === RECEIPT ? agent.settle() : agent.send(step));
  }

  return { ...agent, end, look };
}

describe('a prompt', () => {
  test.each([
    ['after the receipt', [RECEIPT, echo(), running, idle('refusal')]],
    ['before the receipt', [echo(), running, idle('refusal'), RECEIPT]],
    ['before other work', [echo(), running, idle('refusal'), running, idle(), RECEIPT]],
    ['after an answer with no "running"', [RECEIPT, echo(), chunk('x'), idle('refusal')]],
  ])('ends with the idle that comes %s', async (_name, steps) => {
    expect(await (await prompted(...steps)).end).toEqual({ stopReason: 'refusal' });
  });

  test.each([
    ['repeats an earlier stop', [idle(), RECEIPT, echo(), idle()]],
    ['ends the work before its echo', [running, idle(), echo(), RECEIPT]],
    ["ends another's turn", [echo('other'), running, idle(), RECEIPT, echo(), running]],
  ])('is not ended by an idle that %s', async (_name, steps) => {
    const { look, clock, send, end } = await prompted(...steps);

    await clock.advance(CLIENT_LIMITS.turnStartSeconds * 1000);
    expect(look()).toBe('waiting');

    await send(running, idle('max_tokens'));
    expect(await end).toEqual({ stopReason: 'max_tokens' });
  });

  testTime('turnStartSeconds', 5, ['waiting', 'done'], () =>
    prompted(running, idle(), RECEIPT, echo()),
  );

  test('fails with the error of its turn, which is not shown twice', async () => {
    const error = { code: -32003, message: 'Quota', data: { details: 'Buy more.' } };
    const { end, shown } = await prompted(RECEIPT, running, idle('error', { error }));

    await expect(end).rejects.toMatchObject(error);
    expect(shown.err).toBe('');
  });

  test('fails when the connection ends', async () => {
    const { end, link } = await prompted(RECEIPT, running);

    link.connection.close();
    await expect(end).rejects.toThrow();
  });

  test('has a key of its own', async () => {
    const { link, heard, settle } = await prompted(RECEIPT);

    lookAt(link.request('session/prompt', { sessionId: 's', prompt: [text('go')] }));
    await settle();

    expect(new Set(heard('session/prompt').map((p) => p.idempotencyKey)).size).toBe(2);
  });

  test("is not shown again by its echo, though others' messages are", async () => {
    const { shown } = await prompted(echo(), echo('other', 'Hi'), RECEIPT, echo(), chunk('x'));

    expect(shown.err).toBe('› Hi\n');
  });

  test('is shown in a replay', async () => {
    const { link, send, shown } = await prompted(echo(), RECEIPT, running, chunk('x'), idle());

    await link.request('session/load', { sessionId: 's', cwd: '/', mcpServers: [] });
    await send(echo(), whole('x'), { sessionUpdate: 'replay_complete' }, idle());

    expect(shown).toEqual({ out: 'x\n\nx\n', err: '› go\n' });
  });
});

test('work that nobody here asked for shows as work, and so does its failure', async () => {
  const { send, session, shown } = await open();

  await send(running);
  expect(session.isStreaming).toBe(true);

  await send(idle('error', { error: { code: -32603, message: 'No network' } }));
  expect([session.isStreaming, shown.err]).toEqual([false, 'No network\n']);
});

describe('a message that is replaced', () => {
  test('adds only what is new, if it starts alike', async () => {
    const { send, shown } = await open();

    await send(chunk('a\ud83d'), whole('a😀b'), whole('a😀b'), chunk('c'));
    await send({ sessionUpdate: 'agent_message', messageId: 'a' });

    expect(shown).toEqual({ out: 'a😀bc', err: '' });
  });

  test('is said to be withdrawn where it has been shown', async () => {
    const { send, shown } = await open();

    await send(chunk('wrong'), whole('right'));

    expect(shown).toEqual({ out: 'wrong\n\nright', err: expect.stringMatching(/withdrawn/) });
  });

  test('leaves no trace in an answer that was held, which keeps its order', async () => {
    const { send, shown, transcript } = await open();

    transcript.holdAnswers();
    await send(chunk('wrong'), chunk('void', 'b'), chunk('last\u001b[', 'c'), chunk('2J', 'c'));
    await send(whole(null, 'b'), whole('fir'), chunk('st'));
    transcript.endTurn();

    expect(shown).toEqual({ out: 'first\n\nlast\n', err: '' });
  });

  testAmount('heldAnswerCharacters', 8 * MIB, [0, 8 * MIB + 1], async (length) => {
    const { shown, transcript } = await open();

    transcript.holdAnswers();
    transcript.show(chunk(letters(length)) as Json);

    return shown.out.length;
  });
});

const call = (fields: Json) => ({ sessionUpdate: 'tool_call_update', toolCallId: 'c', ...fields });
const said = (words: string) => ({ type: 'content', content: text(words) });
const base64 = (bytes: string | Buffer) => Buffer.from(bytes).toString('base64');

describe('a tool call', () => {
  const more = (words: string) => ({
    sessionUpdate: 'tool_call_content_chunk',
    toolCallId: 'c',
    content: said(words),
  });

  test('keeps what is left out, loses what is null, and grows by chunks', async () => {
    const { send, shown } = await open();

    await send(call({ title: 'Look', content: [said('old')], rawOutput: 'stale' }));
    await send(call({ content: null }), more('one'), more('two'), call({ status: 'completed' }));
    await send(call({ toolCallId: 'd', name: 'probe', title: 'Old', rawOutput: 'stale' }));
    await send(call({ toolCallId: 'd', title: null, rawOutput: null, status: 'failed' }));

    expect(shown.err).toBe('✓ Look\n  one\n  two\n✗ probe\n');
  });

  test('stays open while it is paused or in an unknown state, and can be cancelled', async () => {
    const { send, shown, transcript } = await open();

    await send(call({ title: 'Wait', status: 'paused' }), call({ status: '_new', kind: '_new' }));
    expect(transcript.pending('*')).toEqual(['‖ Wait']);

    await send(call({ status: 'cancelled' }));
    expect(shown.err).toBe('✗ Wait\n  Cancelled.\n');
  });

  describe('with a terminal', () => {
    const start = call({ title: 'Run', content: [{ type: 'terminal', terminalId: 't' }] });
    const output = (bytes: string | Buffer) => ({
      sessionUpdate: 'terminal_output_chunk',
      terminalId: 't',
      data: base64(bytes),
    });
    const snapshot = (words: string, exitCode = 0) => ({
      sessionUpdate: 'terminal_update',
      terminalId: 't',
      output: { data: base64(words) },
      exitStatus: { exitCode },
    });

    test('shows bytes that are split anywhere, once, and without control sequences', async () => {
      const { send, shown } = await open();
      const printed = 'é\u001b]0;x\u0007😀\n';

      await send(start, ...[...Buffer.from(printed)].map((byte) => output(Buffer.of(byte))));
      await send(snapshot(`${printed}end\n`, 2), call({ status: 'failed' }));

      expect(shown.err).toBe('▸ Run\n  é😀\n  end\n✗ Run\n  Exit code 2.\n');
    });

    test('takes a snapshot in place of the output', async () => {
      const { send, shown } = await open();

      await send(start, output('draft'), snapshot('final'), call({ status: 'completed' }));

      expect(shown.err).toBe('✓ Run\n  final\n');
    });
  });

  describe('with a diff', () => {
    const modified = { operation: 'modify', path: '/project/a b.txt' };
    const patchOf = (old: string, next: string, header = '@@ -7,2 +7,2 @@') =>
      `diff --git ${old} ${next}\n--- ${old}\n+++ ${next}\n${header}\n same\n-old\n+new\u001b\r\n`;

    async function shownFor(changes: Json[], patch: string, environment = {}) {
      const { send, shown } = await open({ environment });
      const content = [{ type: 'diff', changes, patch: { format: 'git_patch', text: patch } }];

      await send(call({ title: 'Edit', status: 'completed', content }));

      return shown.err;
    }

    test.each([
      [modified.path, modified.path],
      ['a/a b.txt', 'b/a b.txt'],
    ])('shows the lines of a patch of %s, and changes that have none', async (old, next) => {
      const moved = { operation: 'move', oldPath: '/project/x', path: '/project/y' };
      const deleted = { operation: 'delete', path: '/project/z', fileType: 'binary' };

      expect((await shownFor([modified, moved, deleted], patchOf(old, next))).split('\n')).toEqual([
        '✓ Edit',
        '  a b.txt +1 -1',
        '   7   same',
        '   8 - old',
        '   8 + new\\u001b',
        '  y (moved from x)',
        '  z (deleted)',
        '',
      ]);
    });

    test('is in colour', async () => {
      const patch = patchOf(modified.path, modified.path);

      expect(await shownFor([modified], patch, { FORCE_COLOR: '1' })).toContain('\u001b[31m- old');
    });

    test('shows a patch that cannot be read as it is', async () => {
      const patch = patchOf(modified.path, modified.path, '@@ -1,9 +1,9 @@');

      expect(await shownFor([modified], patch)).toMatch(/-old\n.*\+new/);
    });
  });
});

describe('a permission request', () => {
  const options = [
    { optionId: 'yes', name: 'Yes', kind: 'allow_once' },
    { optionId: 'odd', name: 'Odd', kind: '_odd' },
    { optionId: 'no', name: 'No', kind: 'reject_once' },
  ];
  const request = (fields: Json) => ({ sessionId: 's', title: 'Sure?', options, ...fields });
  const chosen = (optionId: string) => ({ outcome: { outcome: 'selected', optionId } });
  const asker = { pickOne: async () => 0 };

  test('shows its own words with the call, whose title stays', async () => {
    const { client, send, shown } = await open({ asker });
    const subject = { type: 'tool_call', toolCall: { toolCallId: 'c' } };
    const params = request({ subject, description: 'It is **gone**\u001b then.' });

    await send(call({ title: 'Delete' }));
    expect(await client.request('session/request_permission', params)).toEqual(chosen('yes'));
    await send(call({ status: 'completed' }));

    expect(shown.err).toBe('? Delete\n  Sure?\n  It is gone\\u001b then.\n✓ Delete\n');
  });

  test.each([
    [{ type: 'command', command: 'rm *', cwd: '/far' }, /^\? rm \*\n {2}Sure\?\n {2}In \/far\n$/],
    [{ type: '_pay', amount: 5 }, /^\? Sure\?\n.*"amount": 5/s],
    [undefined, /^\? Sure\?\n$/],
  ])('about %j shows that, and leaves no card open', async (subject, rows) => {
    const { client, shown, transcript } = await open({ asker });

    await client.request('session/request_permission', request({ subject }));

    expect(shown.err).toMatch(rows);
    expect(transcript.cards.openIds).toEqual([]);
  });

  test('shows the command that it is about, whatever the call says', async () => {
    const { client, send, shown } = await open({ asker });
    const subject = { type: 'command', command: 'rm *', cwd: '/project', toolCallId: 'c' };

    await send(call({ title: 'List', rawInput: { command: 'ls' } }));
    await client.request('session/request_permission', request({ subject }));

    expect(shown.err).toBe('? List\n  Sure?\n  rm *\n');
  });

  test('is refused when nobody can be asked', async () => {
    const { client, shown } = await open();

    expect(await client.request('session/request_permission', request({}))).toEqual(chosen('no'));
    expect(shown.err).toMatch(/^Refused.*: Sure\?/);
  });

  test('is closed when the agent withdraws it', async () => {
    const asked = new Deferred<AbortSignal>();
    const pickOne = (_: Json, signal: AbortSignal) => new Promise<0>(() => asked.resolve(signal));
    const { client } = await open({ asker: { pickOne } });
    const withdrawal = new AbortController();
    const answer = client.request('session/request_permission', request({}), {
      cancellationSignal: withdrawal.signal,
    });

    const signal = await asked.promise;
    withdrawal.abort();

    expect(await answer).toEqual({ outcome: { outcome: 'cancelled' } });
    expect(signal.aborted).toBe(true);
  });
});

test('a form is filled in', async () => {
  const { client } = await open({ asker: { askText: async () => 'Ada' } });
  const requestedSchema: Json = { type: 'object', properties: { name: { type: 'string' } } };
  const params = { sessionId: 's', mode: 'form', message: 'Who?', requestedSchema } as const;

  expect(await client.request('elicitation/create', params)).toEqual({
    action: 'accept',
    content: { name: 'Ada' },
  });
});

test('usage is a patch', async () => {
  const { send, session } = await open();
  const after = async (fields: Json) => {
    await send({ sessionUpdate: 'usage_update', ...fields });

    return describeUsage(session.usage!);
  };

  expect(await after({ used: 10 })).toBe('10 tokens');
  expect(await after({ size: 100, cost: { amount: 1, currency: 'USD' } })).toMatch(/10%.*\$1/);
  expect(await after({ used: 20, cost: null })).toBe('20/100 tokens (20%)');
});

test('plans and notices show, and what is unknown is passed over', async () => {
  const { send, shown } = await open();
  const entries = ['cancelled', '_new'].map((status) => ({
    content: 'x',
    priority: 'low',
    status,
  }));

  await send(
    { sessionUpdate: '_news', title: 'no' },
    { sessionUpdate: 'plan_update', plan: { type: '_graph', planId: 'p' } },
    { sessionUpdate: 'plan_update', plan: { type: 'items', planId: 'p', entries } },
    { sessionUpdate: 'compaction_update', compactionId: 'k' },
    { sessionUpdate: 'notice', severity: 'info', title: 'Hi\u001b[2J' },
  );

  expect(shown.err).toBe('Plan\n  [-] x\n  [ ] x\nHi\n');
});

describe('setting up', () => {
  const mode = (currentValue: string) => ({
    ...{ configId: 'way', name: 'Way', category: 'mode', type: 'select', currentValue },
    options: ['a', 'b'].map((value) => ({ value, name: value })),
  });

  test('takes options and commands from the reply, and options from updates', async () => {
    const availableCommands = [{ type: 'command', name: 'hi', description: 'Greets' }];
    const reply = { sessionId: 's', configOptions: [mode('a')], availableCommands };
    const { link, session, send } = await open({ replies: { 'session/new': () => reply } });

    session.takeOpening(await link.request('session/new', { cwd: '/', mcpServers: [] }));
    await session.commandsListed;
    expect([session.commands[0].name, session.setting('mode').current]).toEqual(['hi', 'a']);

    await send({ sessionUpdate: 'config_option_update', configOptions: [mode('b')] });
    expect(session.setting('mode').current).toBe('b');
  });

  test('asks for a replay only to load', async () => {
    const { link, heard } = await open();
    const params = { sessionId: 's', cwd: '/', mcpServers: [] };

    await link.request('session/load', params);
    await link.request('session/resume', params);

    expect(heard('session/resume').map((p) => p.replayFrom)).toEqual([
      { type: 'start' },
      undefined,
    ]);
  });

  test.each([
    [{ stdio: {} }, [{ type: 'stdio', name: 'near', command: process.execPath }], /"nowhere"/],
    [{}, [], /^$/],
  ])('passes programs by their whole path, if the agent takes %j', async (mcp, passed, warning) => {
    const { link, heard, shown } = await open({ offers: { capabilities: { session: { mcp } } } });
    const env = [{ name: 'PATH', value: dirname(process.execPath) }];
    const mcpServers = [
      { name: 'near', command: 'node', args: [], env },
      { name: 'lost', command: 'nowhere', args: [], env },
    ];

    await link.request('session/resume', { sessionId: 's', cwd: '/', mcpServers });

    expect(heard('session/resume')[0].mcpServers).toMatchObject(passed);
    expect(shown.err).toMatch(warning);
  });

  test('signs in and out by the methods that it can follow', async () => {
    const authMethods = [
      { type: 'agent', methodId: 'key', name: 'Key' },
      { type: 'terminal', methodId: 'tty', name: 'Here', env: [{ name: 'A', value: '1' }] },
      { type: '_new', methodId: 'new', name: 'New' },
    ];
    const { link, heard } = await open({ offers: { authMethods } });

    await link.request('authenticate', { methodId: 'key' });
    await link.request('logout', {});

    expect(link.description).toMatchObject({
      authMethods: [{ id: 'key' }, { id: 'tty', type: 'terminal', env: { A: '1' } }],
      agentCapabilities: { auth: { logout: {} } },
    });
    expect([heard('auth/login'), heard('auth/logout')]).toEqual([[{ methodId: 'key' }], [{}]]);
  });
});

import { describe, expect, test } from '@jest/globals';
import type { ScriptedReply } from '../../../src/adapters/memory/scripted-model.js';
import { connected } from '../../support/connected.js';
import { calls, count, createCore } from '../../support/core.js';

const SERVER = calls('run_command', { command: 'serve', background: true });
const HANGS = [{ hang: true }] as const;

/** The session's own agent makes the call, and then answers. A subagent hangs. */
async function running(call: ScriptedReply, mode = 'yolo') {
  const core = createCore({}, 'finish');

  core.terminal.on('serve', () => undefined);
  core.model.script = (request, index) => {
    if (index === 0) return call;

    return count(request, 'Start it') > 0 ? 'Done.' : HANGS;
  };

  const editor = await connected(core, { options: [{ optionId: 'mode', value: mode }] });
  await editor.say('Start it');

  const { callId } = editor.sink.ofType('card_opened')[0]!;

  const cancel = async (id = callId) => {
    await editor.connection.cancelCall(editor.sessionId, id);
    await core.clock.settle();
  };

  return { core, editor, callId, cancel, listed: () => editor.sink.ofType('background').at(-1) };
}

describe('cancelling one call', () => {
  test.each([
    ['a command', calls('run_command', { command: 'serve' }), 'yolo'],
    ['a call that waits for permission', calls('run_command', { command: 'serve' }), 'default'],
    ['a subagent', calls('delegate', { task: 'Look' }), 'yolo'],
  ])('stops %s, tells the model, and lets the turn go on', async (_name, call, mode) => {
    const { core, editor, callId, cancel } = await running(call, mode);
    await cancel();

    expect(editor.sink.ofType('card_changed').at(-1)).toMatchObject({
      callId,
      status: 'cancelled',
    });
    expect(core.terminal.commands.some(({ isRunning }) => isRunning)).toBe(false);
    expect(editor.sink.ofType('subagent').at(-1)?.state).not.toBe('running');
    expect(count(core.model.requests.at(-1), 'The user cancelled this call')).toBe(1);
    expect(editor.sink.ofType('state').at(-1)?.state).toEqual({ stopReason: 'end_turn' });
  });

  test('refuses a call that is unknown or has ended', async () => {
    const { cancel } = await running(calls('run_command', { command: 'true' }));

    await expect(cancel()).rejects.toMatchObject({ code: 'invalid_input' });
    await expect(cancel('nothing')).rejects.toMatchObject({ code: 'invalid_input' });
  });

  test.each([
    ['command', SERVER, 'The user stopped background command'],
    ['subagent', calls('delegate', { task: 'Look', background: true }), 'stopped by the user'],
  ])('stops a background %s, of which the next turn is told', async (kind, call, news) => {
    const { core, editor, callId, cancel, listed } = await running(call);
    const requests = core.model.requests.length;
    expect(listed()?.work).toMatchObject([{ kind, callId }]);

    await cancel();
    expect(listed()?.work).toEqual([]);
    expect(core.model.requests).toHaveLength(requests);
    await expect(cancel()).rejects.toMatchObject({ code: 'invalid_input' });

    await editor.say('And now?');
    expect(count(core.model.requests.at(-1), news)).toBe(1);
  });
});

describe('the list of background work', () => {
  test('says how a command ended', async () => {
    const { core, callId, listed } = await running(SERVER);

    core.terminal.commands[0]!.exit(3);
    await core.clock.settle();

    expect(listed()).toMatchObject({ work: [], ended: [{ callId, exit: { code: 3 } }] });
  });

  test('survives a cancel, but not a close', async () => {
    const { core, editor, listed } = await running(SERVER);

    editor.connection.cancel(editor.sessionId);
    await core.clock.settle();
    expect(listed()?.work).toHaveLength(1);

    await editor.connection.close(editor.sessionId);
    expect(listed()?.work).toEqual([]);
  });

  test.each([true, false])('reaches a client that joins, with replay %s', async (replay) => {
    const { core, editor, callId } = await running(SERVER);
    const { sink } = await connected(core, editor.again, replay);

    expect(sink.ofType('background')).toMatchObject([{ work: [{ callId, title: 'serve' }] }]);
  });

  test('has nothing of a process that died', async () => {
    const { core, editor } = await running(calls('delegate', { task: 'Look', background: true }));
    core.crash();

    expect((await connected(core, editor.again, true)).sink.ofType('background')).toEqual([]);
  });
});

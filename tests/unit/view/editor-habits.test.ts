import { describe, expect, test } from '@jest/globals';
import type { ScriptedReply } from '../../../src/adapters/memory/scripted-model.js';
import { connected } from '../../support/connected.js';
import { calls, type Core, createCore } from '../../support/core.js';
import { inBackground, isChild } from '../agent/subagents/team.js';
import { Bench, EXISTING, watch } from './bench.js';

describe('the list of commands', () => {
  async function opened(replay: boolean) {
    const bench = new Bench();

    await bench.open(EXISTING, { replay });
    await bench.settle();

    return { bench, sent: () => bench.sink.ofType('commands') };
  }

  test('is sent again after a replay, as it stands then, and a bounded number of times', async () => {
    const { bench, sent } = await opened(true);
    const commands = [{ name: 'new', description: 'From a server' }];

    bench.handle.emit({ type: 'commands_changed', commands });
    await bench.settle();
    await bench.clock.advance(3000);
    expect(sent()).toHaveLength(5);

    await bench.clock.advance(600_000);
    expect(sent()).toHaveLength(8);
    expect(sent().at(-1)).toMatchObject({ commands });
  });

  test('goes out a last time with the first input', async () => {
    const { bench, sent } = await opened(true);

    bench.handle.emit({ type: 'command_entered', inputId: 'a', parts: [] });
    await bench.settle();
    await bench.clock.advance(600_000);

    expect(sent()).toHaveLength(2);
  });

  test('goes out at once when the editor shows that it has come further', async () => {
    const { bench, sent } = await opened(true);

    bench.connection.repeatCommands();
    await bench.settle();

    expect(sent()).toHaveLength(2);
  });

  test('is sent once without a replay', async () => {
    const { bench, sent } = await opened(false);
    await bench.clock.advance(600_000);

    expect(sent()).toHaveLength(1);
  });

  test('leaves no timer behind a closed session', async () => {
    const { bench } = await opened(true);
    await bench.connection.disconnect();

    expect(bench.clock.pendingTimers).toBe(0);
  });
});

describe('for an editor that listens only during a prompt', () => {
  /** The wait for a report takes a turn of the event loop itself. */
  const settle = ({ clock }: Core) => clock.settle().then(() => clock.settle());
  const WRITE = calls('write_file', { path: 'a.txt', content: 'a' });

  async function delegating(child: ScriptedReply[], answer: ScriptedReply = 'Started.') {
    const core = createCore();
    const parent = [inBackground, answer, 'It has reported.'];

    core.model.script = (request) => (isChild(request) ? child : parent).shift() ?? 'Done.';

    const editor = await connected(core, {}, false, { listensOnlyInPrompts: true });
    const prompt = watch(editor.prompt('Go.'));
    await settle(core);

    return { core, editor, prompt };
  }

  test('the prompt stays open for a background request, and for the turn after the report', async () => {
    const { core, editor, prompt } = await delegating([WRITE]);
    const [{ dialog, reply }] = editor.dialog.choices;
    expect(prompt.isSettled).toBe(false);

    reply.resolve(dialog.options[0].id);
    await settle(core);

    expect(prompt.value).toMatchObject({ stopReason: 'end_turn' });
    expect(editor.sink.ofType('chunk').at(-1)?.text).toContain('reported.');
  });

  test('it stays open too after a turn that stopped short', async () => {
    const { prompt } = await delegating([WRITE], [{ text: 'No.' }, { stop: 'refusal' }]);

    expect(prompt.isSettled).toBe(false);
  });

  test('a cancel answers it, and the paused subagent holds up no command', async () => {
    const { core, editor, prompt } = await delegating([WRITE]);

    editor.connection.cancel(editor.sessionId);
    await settle(core);
    expect(prompt.value).toMatchObject({ stopReason: 'cancelled' });

    expect(await editor.prompt('/status')).toMatchObject({ stopReason: 'end_turn' });
  });

  test('the end of the session answers it', async () => {
    const { editor, prompt, core } = await delegating([WRITE]);

    await editor.connection.close(editor.sessionId);
    await settle(core);

    expect(prompt.value).toMatchObject({ stopReason: 'cancelled' });
  });

  test('a request from before a load waits for the next prompt', async () => {
    const { core, editor } = await delegating([WRITE]);
    core.crash();

    const later = await connected(core, editor.again, true, { listensOnlyInPrompts: true });
    await settle(core);
    expect(later.dialog.choices).toEqual([]);

    const prompt = watch(later.prompt('/status'));
    await settle(core);
    expect([later.dialog.choices.length, prompt.isSettled]).toEqual([1, false]);
  });
});

import { describe, expect, test } from '@jest/globals';
import { calls, type Core, count, createCore, type Watcher } from '../../../support/core.js';

const LOST = 'will not report';

async function withServer() {
  const core = createCore();
  const chat = await core.open();

  core.terminal.on('serve', () => undefined);
  core.model.script = [calls('run_command', { command: 'serve', background: true }), 'Up.'];
  await chat.handle.configure('mode', 'yolo');
  await chat.prompt('Serve.');

  return { core, chat };
}

/** How often the model hears of a lost command in the session's next request. */
async function notesAfterCrash(core: Core, chat: Watcher): Promise<number> {
  core.crash();
  core.model.script = ['Here.'];
  await (await core.load(chat)).prompt('Go on.');

  return count(core.model.requests.at(-1), LOST);
}

describe('a background command of an earlier process', () => {
  test('is reported to the model as lost, once', async () => {
    const { core, chat } = await withServer();

    expect([await notesAfterCrash(core, chat), await notesAfterCrash(core, chat)]).toEqual([1, 1]);
  });

  test('is not reported again if it had ended', async () => {
    const { core, chat } = await withServer();

    core.model.script = ['It ended.'];
    core.terminal.commands[0].exit(0);
    await core.clock.settle();

    expect(await notesAfterCrash(core, chat)).toBe(0);
  });

  test('is not reported if the user had stopped it', async () => {
    const { core, chat } = await withServer();

    await chat.prompt('/tasks stop all');

    expect(await notesAfterCrash(core, chat)).toBe(0);
  });

  test('is not reported if the model had stopped it', async () => {
    const { core, chat } = await withServer();
    const id = /cmd_\w+/.exec(JSON.stringify(chat.all('tool_finished')))?.[0];

    core.model.script = [calls('stop_command', { id }), 'Stopped.'];
    await chat.prompt('Stop it.');

    expect(await notesAfterCrash(core, chat)).toBe(0);
  });
});

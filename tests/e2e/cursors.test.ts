import { afterEach, describe, expect, test } from '@jest/globals';
import type { Json } from '../support/editor.js';
import { call, type Chat, useTrial } from '../support/trial.js';

const trial = useTrial();

const updatesIn = (messages: Json[], kind: string): Json[] =>
  messages.map(({ params }) => params?.update).filter((update) => update?.sessionUpdate === kind);

const cursorsIn = (messages: Json[]) => updatesIn(messages, 'cursor_update');

async function promptsAt(chat: Chat, cursorId: string) {
  const options = { agent: chat.agent, method: 'session/fork', params: { cursorId } };
  const { requests } = await (await trial.reopen(chat, options)).turn([], 'Prompt next.');

  return JSON.stringify(requests[0].body).match(/Prompt \w+/g);
}

describe.each([
  ['in one process', []],
  ['with a shared host', ['acp', '--shared']],
])('%s', (_, args) => {
  const editor = { args, capabilities: { session: { cursors: {} } } };

  afterEach(async () => {
    await Promise.all(trial.agents.map((agent) => agent.quit()));
    await trial.cli(['host', 'stop']);
  });

  test('each prompt has a cursor, the same after a load, at which a fork begins', async () => {
    trial.configure({ limits: { snapshotBytes: 1 } });

    const chat = await trial.open(editor);
    const one = await chat.turn([], 'Prompt one.');
    const [live] = cursorsIn((await chat.turn([], 'Prompt two.')).messages);
    const [{ messageId }] = updatesIn(one.messages, 'agent_message_chunk');

    expect(cursorsIn(one.messages)).toEqual([]);
    expect(live).toMatchObject({
      capabilities: { fork: {} },
      anchor: { type: 'agent_message', messageId, position: 'after' },
    });

    const loaded = await trial.reopen(chat, { agent: chat.agent });
    const replayed = cursorsIn(loaded.replay);

    expect(replayed[1].cursorId).toBe(live.cursorId);
    expect(replayed.map(({ anchor }) => anchor)).toEqual(
      updatesIn(loaded.replay, 'user_message_chunk').map(({ messageId }) => ({
        type: 'user_message',
        messageId,
        position: 'before',
      })),
    );

    expect(await promptsAt(chat, replayed[0].cursorId)).toEqual(['Prompt next']);
    expect(await promptsAt(chat, live.cursorId)).toEqual(['Prompt one', 'Prompt next']);
    await expect(promptsAt(chat, 'made up')).rejects.toMatchObject({ code: -32602 });
  });
});

test('a rewind withdraws the cursors that the editor has, and a redo gives them back', async () => {
  const chat = await trial.open({ capabilities: { session: { cursors: {} } } });

  await chat.turn([call('write_file', { path: 'a.txt', content: 'a' })], 'Prompt one.');

  const [{ cursorId }] = cursorsIn((await chat.turn([], 'Prompt two.')).messages);
  const update = { sessionUpdate: 'cursor_update', cursorId };

  expect(cursorsIn((await chat.turn([], '/rewind 2')).messages)).toEqual([
    { ...update, capabilities: null },
  ]);
  await expect(promptsAt(chat, cursorId)).rejects.toMatchObject({ code: -32602 });

  expect(cursorsIn((await chat.turn([], '/redo')).messages)).toEqual([
    { ...update, capabilities: { fork: {} } },
  ]);
  expect(await promptsAt(chat, cursorId)).toEqual(['Prompt one', 'Prompt next']);
});

test('an editor that has not declared them gets none', async () => {
  const chat = await trial.open();

  await chat.turn();
  await chat.turn();
  await trial.reopen(chat, { agent: chat.agent });

  expect(cursorsIn(chat.agent.received)).toEqual([]);
});

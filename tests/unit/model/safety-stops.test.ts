import { expect, test } from '@jest/globals';
import type { ScriptedReply } from '../../../src/adapters/memory/scripted-model.js';
import { Failure } from '../../../src/domain/base/failure.js';
import { Conversation } from '../../../src/domain/model/context/conversation.js';
import { createCore } from '../../support/core.js';
import { ModelSteps, PNG, textIn } from '../../support/model-steps.js';

const stopped = new Failure('safety_stop', 'Stopped for review.');
const filtered = new Failure('content_refused', 'Flagged.');
const refusal: ScriptedReply = [{ stop: 'refusal' }];

async function chatWith(script: ScriptedReply[]) {
  const core = createCore();
  const chat = await core.open();
  core.model.script = script;

  return { core, chat, requests: core.model.requests };
}

test.each([stopped, filtered])('$code is not met by leaving anything out', async (failure) => {
  const steps = new ModelSteps(() => failure).say([PNG]);
  steps.reply([{ type: 'text', text: 'A dot.', opaque: 'signed' }]).say('Go.');

  await expect(steps.run()).rejects.toBe(failure);
  expect(steps.model.requests).toHaveLength(1);
});

test.each([[stopped], [filtered], [refusal]])(
  'a history whose summary is stopped is not sent whole instead (%#)',
  async (reply) => {
    const steps = new ModelSteps(() => reply, { contextWindow: 16_000 });
    steps.say('word'.repeat(20_000)).answer('Yes.').say('Go.');

    await expect(steps.run()).rejects.toMatchObject({ retryable: false });
    expect(steps.model.requests).toHaveLength(1);
  },
);

test('nothing of a stopped conversation is sent again, until it is cleared', async () => {
  const { chat, requests } = await chatWith(['Fine.', stopped, 'Hello.']);

  for (const prompt of ['First.', 'Second.', 'Go on.', '/compact', '/btw why?', '/goal win']) {
    await chat.prompt(prompt);
  }

  expect(requests).toHaveLength(2);

  await chat.prompt('/clear');
  await chat.prompt('Third.');
  expect(textIn(requests[2]).match(/First|Second|Go on|Third/g)).toEqual(['Third']);
});

test.each(['Second.', '/btw why?', '/compact'])(
  'a stop of "%s" outlasts a load, and not a rewind to before it',
  async (prompt) => {
    const { core, chat, requests } = await chatWith(['Fine.', 'Good.', stopped, 'Hello.']);
    for (const each of ['Start.', 'First.', prompt]) await chat.prompt(each);

    core.crash();
    const loaded = await core.load(chat);
    expect(await loaded.prompt('/btw and now?')).toBe('safety_stop');
    expect(requests).toHaveLength(3);

    await loaded.prompt('/rewind 1 chat');
    expect(await loaded.prompt('Third.')).toBe('end_turn');
  },
);

test('the stop is in a snapshot', () => {
  const outcome = { failure: stopped.toInfo() };
  const { conversation } = new ModelSteps().store({ type: 'turn_ended', turnId: 't', outcome });

  expect(() => Conversation.from(conversation.save()).requireOpen()).toThrow('for review');
});

test("a subagent's safety stop ends the whole conversation", async () => {
  const { chat, requests } = await chatWith(['Done.', stopped, 'More.']);

  await chat.prompt('/goal win');
  await chat.prompt('Go on.');
  expect(requests).toHaveLength(2);
});

test('a refused subagent cannot be started again', () => {
  const outcome = { stopReason: 'refusal' } as const;
  const { conversation } = new ModelSteps().store({
    type: 'subagent_ended',
    agentId: 'a',
    outcome,
  });

  expect(() => conversation.requireOpen()).toThrow('not sent again');
});

test.each([[[filtered]], [['Done.', filtered]], [['Done.', refusal]]])(
  'a goal ends when its work or its check is refused (%#)',
  async (script) => {
    const { chat, requests } = await chatWith([...script, 'More.', 'VERDICT: achieved']);

    await chat.prompt('/goal win');
    expect(requests).toHaveLength(script.length);
  },
);

test('the model is told that tools ran in a turn that was left out', () => {
  const steps = new ModelSteps().store({ type: 'turn_started', turnId: 't' }).say('Forbidden.');
  steps.call('c').finish('c', 'Edited.');
  steps.store({ type: 'turn_ended', turnId: 't', outcome: { stopReason: 'refusal' } }).say('Go.');

  expect(textIn(steps.request)).toContain('files may have changed');
  expect(textIn(steps.request)).not.toMatch(/Forbidden|Edited/);
});

import { expect, test } from '@jest/globals';
import { ContainerModule } from 'inversify';
import { Briefing } from '../../../src/domain/model/context/briefing.js';
import { Goals } from '../../../src/domain/agent/goals.js';
import { calls, createCore } from '../../support/core.js';

test('rebinding one token swaps that part of every session, and no other', async () => {
  const update = () => Promise.resolve([{ type: 'system_prompt', text: 'Be brief.' }]);
  const swap = new ContainerModule(({ rebind }) => {
    rebind<unknown>(Briefing).toConstantValue({ update });
  });
  const core = createCore({}, 'abort', swap);

  core.model.script = ['One.', 'Two.'];

  for (const chat of [await core.open(), await core.open()]) {
    expect(await chat.prompt('Hello.')).toBe('end_turn');
  }

  expect(core.model.requests.map(({ system }) => system)).toEqual(['Be brief.', 'Be brief.']);
});

test('a part that cannot be made leaves the session unlocked', async () => {
  const swap = new ContainerModule(({ rebind }) => {
    rebind(Goals).toDynamicValue(() => {
      throw new Error('Broken.');
    });
  });
  const core = createCore({}, 'abort', swap);

  await expect(core.open()).rejects.toThrow('Broken.');
  expect([core.store.locked, core.runtime.residentCount]).toEqual([[], 0]);
});

test("an approved plan changes the session's own mode", async () => {
  const core = createCore();
  const chat = await core.open();

  core.model.script = [calls('exit_plan_mode', { plan: 'Add a test.' }), 'Done.'];
  await chat.handle.configure('mode', 'plan');
  await chat.send('Plan it.');
  await chat.choose('allow_always');

  expect(chat.all('settings_changed').at(-1)?.settings.mode).toBe('auto-edit');
});

import { describe, expect, test } from '@jest/globals';
import type { SettingOption } from '../../../src/domain/base/events/values.js';
import { createCore, PROJECT, type Watcher } from '../../support/core.js';

const CLIENT = { id: 'asker', environment: {}, services: () => ({}) };

const choose = (...pairs: [string, string][]) => ({
  options: pairs.map(([optionId, value]) => ({ optionId, value })),
});
const valuesOf = (options: readonly SettingOption[]) =>
  Object.fromEntries(options.map(({ id, value }) => [id, value]));
const opened = ({ handle }: Watcher) => valuesOf(handle.opened.options);

function start() {
  const core = createCore();
  core.tree.addFolder('/other');

  const ask = (sessionId?: string, cwd = PROJECT) =>
    core.runtime.options({ cwd, additionalDirectories: [], sessionId }, CLIENT);

  return { core, ask };
}

describe('initial options', () => {
  test('are stored before the session opens, on creating and on loading', async () => {
    const { core } = start();
    const first = await core.open(choose(['mode', 'plan']));
    core.crash();
    await core.load(first, choose(['communication_style', 'concise']));
    core.crash();

    expect(opened(await core.load(first))).toMatchObject({
      mode: 'plan',
      communication_style: 'concise',
    });
  });

  test('are passed over where they are unknown or not allowed', async () => {
    const { core } = start();
    const choices = choose(['nothing', 'x'], ['mode', 'wild'], ['communication_style', 'concise']);

    expect(opened(await core.open(choices))).toMatchObject({
      mode: 'default',
      communication_style: 'concise',
    });
  });

  test('leave no session if one is named twice', async () => {
    const { core } = start();

    await expect(core.open(choose(['mode', 'plan'], ['mode', 'yolo']))).rejects.toMatchObject({
      code: 'invalid_input',
    });
    expect((await core.runtime.list({})).sessions).toEqual([]);
  });

  test('keep a free mode in another folder only by naming it', async () => {
    const { core } = start();
    const first = await core.open(choose(['mode', 'yolo']));
    const moved = await core.load(first, {
      cwd: '/other',
      ...choose(['communication_style', 'concise']),
    });

    expect(opened(moved).mode).toBe('default');
    expect(opened(await core.load(first, choose(['mode', 'yolo']))).mode).toBe('yolo');
  });

  test('of a client that joins are announced to the others alone', async () => {
    const { core } = start();
    const first = await core.open();
    const second = await core.load(first, choose(['mode', 'plan'], ['nothing', 'x']), 'second');

    expect(opened(second).mode).toBe('plan');
    expect([first, second].map((each) => each.all('options_changed').length)).toEqual([1, 0]);
  });
});

describe('asking for options', () => {
  test("gives a new session's, and makes none", async () => {
    const { core, ask } = start();
    const options = await ask();

    expect(core.runtime.residentCount).toBe(0);
    expect((await core.runtime.list({})).sessions).toEqual([]);
    expect(options).toEqual((await core.open()).handle.opened.options);
  });

  test("gives a stored session's as a load in that folder would, and changes nothing", async () => {
    const { core, ask } = start();
    const { sessionId } = await core.open(choose(['mode', 'yolo']));

    expect(valuesOf(await ask(sessionId, '/other')).mode).toBe('yolo');
    core.crash();
    expect(valuesOf(await ask(sessionId, '/other')).mode).toBe('default');
    expect(valuesOf(await ask(sessionId)).mode).toBe('yolo');
  });

  test('refuses an unknown session and a relative folder', async () => {
    const { ask } = start();

    await expect(ask('session_9')).rejects.toMatchObject({ code: 'unknown_session' });
    await expect(ask(undefined, 'here')).rejects.toMatchObject({ code: 'invalid_input' });
  });

  test('shows the service tier as the speed', async () => {
    const { core, ask } = start();
    core.model.models = core.model.models.map((model) => ({ ...model, serviceTiers: ['flex'] }));

    expect((await ask()).find(({ id }) => id === 'service_tier')?.category).toBe('speed');
  });
});

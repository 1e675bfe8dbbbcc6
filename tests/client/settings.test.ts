import { expect, test } from '@jest/globals';
import { Settings } from '../../src/client/session/settings.js';

const fast = (currentValue: boolean) => ({
  id: 'fast',
  name: 'Fast',
  type: 'boolean',
  currentValue,
});

test('settings of an unknown shape are passed over, and the rest are kept', () => {
  const slider = { id: 'heat', name: 'Heat', type: 'slider', currentValue: 3 };
  const settings = new Settings({
    modes: { currentModeId: 'a' },
    configOptions: [slider, fast(true)],
  });

  expect(settings.all).toMatchObject([{ id: 'fast', current: 'true' }]);
});

test('a reply without options leaves the settings as they are', () => {
  const settings = new Settings({ configOptions: [fast(true)] });

  expect(settings.takeOptions(null)).toEqual([]);
  expect(settings.all).toHaveLength(1);
});

test('a mode or an option that was never offered counts as a change, once', () => {
  const settings = new Settings();

  expect(settings.setMode('plan')).toMatchObject([{ name: 'Mode', current: 'plan' }]);
  expect(settings.takeOptions({ configOptions: [fast(true)] })).toMatchObject([{ id: 'fast' }]);
  expect(settings.takeOptions({ configOptions: [fast(true)] })).toEqual([]);
});

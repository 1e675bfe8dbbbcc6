import { expect, test } from '@jest/globals';
import { ScriptedModel } from '../../../src/adapters/memory/scripted-model.js';
import type { Settings } from '../../../src/domain/base/events/values.js';
import { Failure } from '../../../src/domain/base/failure.js';
import { applyOption, describeOptions } from '../../../src/domain/setup/options.js';

const model = new ScriptedModel(
  [],
  [
    { id: 'p/plain' },
    {
      id: 'p/rich',
      reasoningEfforts: ['low', 'high'],
      serviceTiers: ['default', 'flex'],
      verbosities: ['low'],
    },
  ],
);
const rich: Settings = { mode: 'default', model: 'p/rich' };
const idsFor = (id: string) => describeOptions({ ...rich, model: id }, model).map((o) => o.id);

test('only what the model supports is offered', () => {
  expect(idsFor('p/plain')).toEqual(['mode', 'model', 'communication_style']);
  expect(idsFor('p/rich')).toEqual([
    'mode',
    'model',
    'reasoning_effort',
    'service_tier',
    'response_verbosity',
    'communication_style',
  ]);
});

test.each(['p/rich', 'p/unlisted', 'gone/model'])(
  'each value is one of its choices for %s',
  (id) => {
    for (const option of describeOptions({ ...rich, model: id, reasoningEffort: 'stale' }, model)) {
      expect(option.choices.filter(({ value }) => value === option.value)).toHaveLength(1);
    }
  },
);

test('every offered choice can be picked, and then shows', () => {
  for (const { id, choices } of describeOptions(rich, model)) {
    for (const { value } of choices) {
      const options = describeOptions(applyOption(rich, model, id, value), model);

      expect(options.find((option) => option.id === id)?.value).toBe(value);
    }
  }
});

test('"default" leaves the choice to the provider again', () => {
  const high = { ...rich, reasoningEffort: 'high' };

  expect(applyOption(high, model, 'reasoning_effort', 'default')).toEqual(rich);
});

test('a model switch drops what the new model lacks, and takes an unlisted id', () => {
  const before = { ...rich, reasoningEffort: 'high', communicationStyle: 'concise' };

  expect(applyOption(before, model, 'model', 'p/new')).toEqual({
    mode: 'default',
    model: 'p/new',
    communicationStyle: 'concise',
  });
});

test.each([
  ['mode', 'wild', /auto-edit, auto, plan/],
  ['model', 'gone/model', /p\/plain, p\/rich/],
  ['reasoning_effort', 'max', /low, high/],
  ['colour', 'red', /mode, model/],
])('%s = %s is refused, naming the choices', (id, value, message) => {
  expect(() => applyOption(rich, model, id, value)).toThrow(
    expect.objectContaining({ code: 'invalid_input', message: expect.stringMatching(message) }),
  );
});

test('a model that lacks only its key is refused with that cause', () => {
  const keyless = new ScriptedModel([], [{ id: 'p/rich' }]);

  keyless.describe = () => {
    throw new Failure('auth_required', 'It needs a key.');
  };

  expect(() => applyOption(rich, keyless, 'model', 'q/other')).toThrow('It needs a key.');
});

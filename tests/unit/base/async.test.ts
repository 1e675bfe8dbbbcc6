import { getEventListeners } from 'node:events';
import { expect, test } from '@jest/globals';
import { onAbort } from '../../../src/domain/base/async.js';

test('any number of listeners count as one, and those that remain are called in order', () => {
  const controller = new AbortController();
  const called: number[] = [];
  const stops = [0, 1, 2].map((index) => onAbort(controller.signal, () => called.push(index)));

  stops[0]();
  expect(getEventListeners(controller.signal, 'abort')).toHaveLength(1);

  controller.abort();
  expect(called).toEqual([1, 2]);
});

test('the last listener to stop leaves the signal as it was', () => {
  const { signal } = new AbortController();

  onAbort(signal, () => undefined)();

  expect(getEventListeners(signal, 'abort')).toEqual([]);
});

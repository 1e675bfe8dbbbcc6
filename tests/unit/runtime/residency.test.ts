import { expect, test } from '@jest/globals';
import { Deferred } from '../../../src/domain/base/async.js';
import { Residency, type Resident } from '../../../src/domain/runtime/residency.js';

function setUp() {
  const log: string[] = [];
  const residency = new Residency<Resident>((error) => log.push(`reported ${error}`));

  const admit = (id: string, name = id, destroy = async () => {}) =>
    residency.admit(id, 2, async () => {
      log.push(`built ${name}`);

      return { destroy: () => destroy().then(() => void log.push(`destroyed ${name}`)) };
    });

  return { log, residency, admit };
}

test('counts a place from its reservation, and evicts nobody when full', async () => {
  const { log, residency, admit } = setUp();

  await admit('a');
  void residency.admit('slow', 2, () => new Promise(() => {}));

  await expect(admit('c')).rejects.toMatchObject({
    code: 'capacity',
    retryable: true,
    data: { resource: 'resident_sessions', limit: 2 },
  });
  expect(log).toEqual(['built a']);
});

test('gives the place back when initialising fails', async () => {
  const { residency } = setUp();

  await expect(residency.admit('a', 2, () => Promise.reject(new Error('No.')))).rejects.toThrow(
    'No.',
  );
  expect(residency.sessionIds).toEqual([]);
});

test('replaces a resident when full, keeping its place until the old one is wholly gone', async () => {
  const { log, admit } = setUp();
  const gate = new Deferred();

  await admit('a', 'old', () => gate.promise);
  await admit('b');

  const replacing = admit('a', 'new');
  await expect(admit('c')).rejects.toMatchObject({ code: 'capacity' });
  gate.resolve();
  await replacing;

  expect(log).toEqual(['built old', 'built b', 'destroyed old', 'built new']);
});

test('frees the place, and reports the error, when destroying fails', async () => {
  const { residency, admit } = setUp();

  await admit('a', 'a', () => Promise.reject(new Error('Stuck.')));

  await expect(residency.release('a')).rejects.toThrow('Stuck.');
  expect([residency.sessionIds, residency.get('a')]).toEqual([[], undefined]);
});

test('runs the operations on one id in order, and those on another meanwhile', async () => {
  const { log, residency } = setUp();
  const gate = new Deferred();

  const first = residency.inOrder('a', () =>
    gate.promise.then(() => Promise.reject(new Error('No.'))),
  );
  const second = residency.inOrder('a', async () => log.push('second'));

  await residency.inOrder('b', async () => log.push('other'));
  gate.resolve();
  await Promise.allSettled([first, second]);

  expect(log).toEqual(['other', 'second']);
});

import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import { FileLogger } from '../../../src/adapters/local/file-logger.js';
import { Redactor } from '../../../src/domain/base/text/redactor.js';
import { useTemporaryHome } from '../../support/temporary-home.js';

const KEY = 'sk-not-a-real-key-1234';
const place = useTemporaryHome();
const written = () => readFileSync(place.path('logs/berth.log'), 'utf8');

function log(level: string | undefined, ...entry: Parameters<FileLogger['log']>) {
  const logger = new FileLogger(place.home, level, new Redactor([KEY]));
  logger.log(...entry);

  // This runs once all that was logged has been written, or lost.
  return logger['writes'].run(() => undefined);
}

test('touches nothing for what is below its level', async () => {
  await log(undefined, 'info', 'quiet');
  await log('off', 'error', 'quiet');

  expect(existsSync(place.home)).toBe(false);
});

test('writes a line of JSON without any key', async () => {
  await log('DEBUG', 'debug', `sent ${KEY}`, { error: new Error(`refused ${KEY}`) });

  expect(JSON.parse(written())).toMatchObject({ level: 'debug', message: 'sent [redacted]' });
  expect(written()).toContain('refused [redacted]');
});

test('keeps the message when its details cannot be written', async () => {
  const circle: Record<string, unknown> = {};
  circle.self = circle;
  await log(undefined, 'error', 'round', circle);

  expect(JSON.parse(written())).toMatchObject({ message: 'round', details: '[left out]' });
});

test('starts a new file when the old one is large', async () => {
  place.write('logs/berth.log', Buffer.alloc(5 * 2 ** 20));
  await log(undefined, 'warn', 'fresh');

  expect(JSON.parse(written()).message).toBe('fresh');
  expect(readdirSync(place.path('logs'))).toEqual(['berth.log', 'berth.log.1']);
});

test('does not throw when it cannot write', async () => {
  place.write('logs', 'a file in the way');

  await expect(log(undefined, 'error', 'lost')).resolves.toBeUndefined();
});

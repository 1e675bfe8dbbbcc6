import { expect, test } from '@jest/globals';
import { memoryBench } from '../../support/file-bench.js';
import { PROVIDER_KEY } from '../../support/tool-context.js';

const SETTINGS = `KEY=${PROVIDER_KEY}\nPORT=1\n`;

test('the blank that the model saw is never written over a key', async () => {
  const bench = memoryBench({ '.env': SETTINGS });

  for (const attempt of [
    () => bench.write('.env', 'KEY=[redacted]\nPORT=2\n'),
    () => bench.edit('.env', 'KEY=[redacted]\nPORT=1', 'KEY=[redacted]\nPORT=2'),
  ]) {
    await expect(attempt()).rejects.toThrow(/holds a provider key.*edit_file on the text around/);
  }

  expect(bench.content('.env')).toBe(SETTINGS);
});

test('the text around a key can be edited, and may hold the same word', async () => {
  const bench = memoryBench({ '.env': SETTINGS });

  await bench.edit('.env', 'PORT=1', 'MASK=[redacted]');
  await bench.edit('.env', 'MASK=[redacted]', 'HIDE=[redacted]');

  expect(bench.content('.env')).toBe(`KEY=${PROVIDER_KEY}\nHIDE=[redacted]\n`);
});

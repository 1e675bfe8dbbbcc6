import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from '@jest/globals';
import { decode } from '../../src/adapters/local/files/encoding.js';
import { parseBudget } from '../../src/cli/flags.js';
import { CLIENT_LIMITS } from '../../src/client/limits.js';
import { readOutputSchema } from '../../src/client/output-schema.js';
import { scratchFolders } from '../support/scratch-folder.js';

describe('--budget', () => {
  test.each([
    ...['50000', '50,000', '50_000', '50k', '50 K tokens', '0.05M'].map(
      (text) => [text, { tokens: 50_000 }] as const,
    ),
    ...['$0.50', '.5usd', '0.5 USD', '0.5$', '0.50', '0.500'].map(
      (text) => [text, { usd: 0.5 }] as const,
    ),
  ])('%s is %j', (text, budget) => expect(parseBudget(text)).toEqual(budget));

  test.each([
    '',
    '0',
    '0usd',
    '-5',
    '.50',
    '50.000',
    '0,500',
    '1,5usd',
    '/bin/sh.50',
    '5eur',
    '1e3',
  ])('%j is refused, with the forms that are taken', (text) =>
    expect(() => parseBudget(text)).toThrow('0.50usd'),
  );

  test('may be given once in each unit', () => {
    expect(parseBudget('1usd', { tokens: 5 })).toEqual({ tokens: 5, usd: 1 });
    expect(() => parseBudget('6', { tokens: 5 })).toThrow('at most one');
  });
});

describe('--output-schema', () => {
  const scratch = scratchFolders();
  const TEXT = '{\n  "const": "é"\n}';

  function read(content: string | Buffer) {
    const path = join(scratch(), 'schema.json');

    writeFileSync(path, content);

    return readOutputSchema(path, decode);
  }

  test.each([
    ['a mark and CRLF', `\uFEFF${TEXT.replaceAll('\n', '\r\n')}`],
    ['UTF-16', Buffer.from(`\uFEFF${TEXT}`, 'utf16le')],
    ['a comment and a trailing comma', '// Ours\n{ "const": "é", }'],
    ['the largest size', '{"const":"é"}'.padEnd(CLIENT_LIMITS.schemaBytes - 1)],
  ])('is read with %s', async (_name, content) => {
    expect((await read(content)).schema).toEqual({ const: 'é' });
  });

  test.each([
    ['is not UTF-8', Buffer.from(TEXT, 'latin1')],
    ['is empty', ' \n'],
    ['in line 2', '{\n  “type”: "string"}'],
    ['line 2 gives "type" a second time', '{"type": "string",\n"type": "number"}'],
    ['must be a JSON object', '[]'],
    ['"verdict" is unknown', '{"verdict": "approve"}'],
    ['nested too deeply', '['.repeat(100_000)],
    ['larger than 1 MiB', '{}'.padEnd(CLIENT_LIMITS.schemaBytes + 1)],
  ])('is refused: %s', async (cause, content) => {
    await expect(read(content)).rejects.toMatchObject({
      code: 'usage',
      message: expect.stringContaining(cause),
    });
  });

  test("an agent's value is checked again", async () => {
    const output = await read(TEXT);

    expect(output.valueIn({ 'berth/output': '"é"' })).toBe('"é"');
    expect(() => output.valueIn({ 'berth/output': '"e"' })).toThrow('without a value');
    expect(() => output.valueIn(undefined)).toThrow('without a value');
  });
});

import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { DEFAULT_LIMITS } from '../../../../src/domain/base/limits.js';
import { Redactor } from '../../../../src/domain/base/text/redactor.js';
import { toolResultOf } from '../../../../src/domain/tools/mcp/tool-result.js';
import { toolSchemaOf, validNames } from '../../../../src/domain/tools/mcp/tool-schema.js';
import type { McpResult } from '../../../../src/ports/mcp.js';

const resultOf = (result: McpResult) =>
  toolResultOf(result, new Redactor(), { ...DEFAULT_LIMITS, mcpResultImages: 1 });

test('any names become valid and stay apart', () => {
  const name = fc.string({
    unit: fc.constantFrom('a', '_', '.', ' ', '🌱', 'x'.repeat(40)),
    maxLength: 4,
  });

  fc.assert(
    fc.property(fc.array(name), (wanted) => {
      const names = [...validNames(wanted, (each) => each).keys()];

      expect(names.filter((each) => /^[\w-]{1,64}$/.test(each))).toHaveLength(wanted.length);
    }),
    { seed: 1 },
  );
});

test('a name that is valid as it stands is never given to another tool', () => {
  expect(validNames(['a.b', 'a_b'], (name) => name).get('a_b')).toBe('a_b');
});

test('any schema becomes an object schema', () => {
  fc.assert(
    fc.property(fc.jsonValue(), (schema) => {
      expect(toolSchemaOf(schema).parameters).toMatchObject({ type: 'object', properties: {} });
    }),
    { seed: 1 },
  );
});

test('what providers refuse in a schema is mended', () => {
  const { parameters, argumentNames } = toolSchemaOf({
    $schema: 'http://json-schema.org/draft-04/schema#',
    properties: {
      $filter: { type: 'string', required: true },
      id: { type: 'number', minimum: 0, exclusiveMinimum: true },
      list: { type: 'array' },
      odd: { type: 'any', $ref: 'other.json' },
    },
    required: ['$filter', 'absent'],
    anyOf: [{ properties: { extra: { type: 'boolean' } }, required: ['extra'] }],
  });

  expect(parameters).toEqual({
    type: 'object',
    properties: {
      _filter: { type: 'string' },
      id: { type: 'number', minimum: 0 },
      list: { type: 'array', items: {} },
      odd: {},
      extra: { type: 'boolean' },
    },
    required: ['_filter'],
  });
  expect(argumentNames.get('_filter')).toBe('$filter');
});

test('a definition that many alternatives refer to is merged once', () => {
  const properties = { id: { type: 'number' } };
  const anyOf = Array(3).fill({ $ref: '#/$defs/item' });
  const { parameters } = toolSchemaOf({ anyOf, $defs: { item: { properties } } });

  expect(parameters.properties).toEqual(properties);
});

test('the model sees every action of a tool with many alternatives', () => {
  const actions = Array.from({ length: 40 }, (_, index) => ({ const: `action${index}` }));
  const oneOf = actions.map((action) => ({ properties: { action, id: { type: 'number' } } }));

  expect(toolSchemaOf({ oneOf }).parameters.properties).toEqual({
    action: { anyOf: actions },
    id: { type: 'number' },
  });
});

test('text, images and resources come through, and the rest is named', () => {
  const image = { type: 'image', mimeType: 'image/png', data: 'AAAA' };

  const { content, display, failed } = resultOf({
    isError: true,
    content: [
      { type: 'text', text: 'one' },
      image,
      { ...image, data: 'A'.repeat(12) },
      { type: 'resource', resource: { uri: 'a:b', text: 'two' } },
      { type: 'resource_link', uri: 'a:c' },
      { type: 'audio' },
      null,
    ],
  });

  const text = expect.stringMatching(
    /^one\na:b:\ntwo\nLink: a:c\n.Audio.*\n.*unknown kind.*\n.1 of 2 images/,
  );

  expect([content, failed]).toEqual([[{ type: 'text', text }, image], true]);
  expect(display).toEqual(content);
});

test.each([
  ['{ "a": 1 }', '{ "a": 1 }'],
  ['Found.', 'Found.\n{"a":1}'],
])('structured content is given once beside %s', (given, text) => {
  const result = resultOf({
    content: [{ type: 'text', text: given }],
    structuredContent: { a: 1 },
  });

  expect(result.content).toEqual([{ type: 'text', text }]);
});

test.each([
  ['A file.', { content: 'A file.' }],
  ['[ 1, 2 ]', { result: [1, 2] }],
])('structured content that only wraps %j is left out', (text, structuredContent) => {
  const content = [{ type: 'text', text }];

  expect(resultOf({ content, structuredContent }).content).toEqual(content);
});

test('a reference may spell its definition as a URI does', () => {
  const properties = { page: { $ref: '#/definitions/Page%3CUser%3E' } };
  const definitions = { 'Page<User>': { type: 'string' } };

  expect(toolSchemaOf({ properties, definitions }).parameters).toMatchObject({ properties });
});

test('only references that still lead somewhere are kept', () => {
  const { parameters } = toolSchemaOf({
    properties: {
      'odd name': { type: 'string' },
      kept: { $ref: '#/$defs/Name' },
      missing: { $ref: '#/$defs/Gone', description: 'Stays.' },
      renamed: { $ref: '#/properties/odd name' },
    },
    $defs: { Name: { type: 'string' } },
  });

  expect(parameters.properties).toEqual({
    odd_name: { type: 'string' },
    kept: { $ref: '#/$defs/Name' },
    missing: { description: 'Stays.' },
    renamed: {},
  });
});

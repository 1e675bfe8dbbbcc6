import { describe, expect, test } from '@jest/globals';
import * as z from 'zod';
import { createRuntime } from '../../../src/composition/root-container.js';
import { fitArguments } from '../../../src/domain/tools/arguments.js';
import { toolMeant } from '../../../src/domain/tools/other-names.js';
import { defineTool, type Tool } from '../../../src/domain/tools/tool.js';
import { calls, createCore } from '../../support/core.js';
import { fileSession } from '../../support/file-session.js';

test.each([
  [
    'run_command',
    { command: 'rm -r build', timeout: 5000 },
    /no argument "timeout".*command, .*timeout_seconds\?/,
  ],
  ['read_file', { path: 'a', end_line: 9 }, /no argument "end_line".*limit\?/],
  ['run_command', '{"command":"ls","__proto__":1,"constructor":2}', /"__proto__", "constructor"/],
  ['write_file', { path: 'a', content: 'x', append: true }, /no argument "append".*path, content/],
  [
    'update_plan',
    { entries: [{ content: 'a', status: 'pending', due: 1 }] },
    /"due".*\(content, status\)/,
  ],
])(
  'a call of %s with an unknown argument is refused, and names it',
  async (name, args, message) => {
    const session = await fileSession({});

    expect(await session.turn(calls(name, args))).toMatch(message);
    expect([session.core.terminal.commands, session.content('a')]).toEqual([[], undefined]);
  },
);

test('an unknown argument that is null says nothing, so the call runs', async () => {
  const session = await fileSession({ a: 'text' });

  expect(await session.turn(calls('read_file', { path: 'a', pages: null }))).toBe('text');
});

test.each([
  [{ path: 'a', limit: 'many' }, /limit \(sent "many"\).*expected number/],
  [{ limit: 1 }, /path \(missing\).*expected string/],
  [{ path: 'a', file_path: 'b' }, /"path" and "file_path" are the same argument.*differ/],
  [['a'], /one JSON object \(path, offset\?.*not \["a"\]/],
])('the refusal of %j names what was sent and what is wanted', async (args, message) => {
  const session = await fileSession({ a: 'text' });

  expect(await session.turn(calls('read_file', args))).toMatch(message);
});

test.each([
  ['Bash', 'run_command (command'],
  ['grep', 'search (pattern'],
  ['str_replace_editor', 'edit_file (path, old_text'],
  ['functions.read_file', 'read_file'],
  ['default_api:readFile', 'read_file'],
  ['read_file<|channel|>commentary', 'read_file'],
  ['TodoWrite', 'update_plan'],
])('the unknown tool %s is answered with the right one', async (name, right) => {
  const session = await fileSession({});

  expect(await session.turn(calls(name, {}))).toContain(`no tool "${name}". Call ${right}`);
});

test("an MCP tool is found by its server's name for it, and a tool that is not offered is not", () => {
  const tools = [{ name: 'mcp__hub__open_issue', description: '', parameters: {} }];

  expect([toolMeant('open_issue', tools), toolMeant('Bash', tools)]).toEqual([tools[0], undefined]);
});

describe("other agents' names", () => {
  test.each([
    { file_path: 'a', old_string: 'cat', new_string: 'dog', replace_all: 'true' },
    { filePath: 'a', oldString: 'cat', newString: 'dog', replaceAll: true },
    { path: 'a', oldText: 'cat', newText: 'dog', allow_multiple: 'True' },
    {
      path: 'a',
      file_path: 'a',
      old_str: 'cat',
      new_str: 'dog',
      old_text: null,
      replace_all: true,
    },
  ])('edit with %j, and the card has the arguments as they ran', async (args) => {
    const session = await fileSession({ a: 'cat cat' });

    await session.turn(calls('read_file', { target_file: 'a' }), calls('edit_file', args));

    expect(session.content('a')).toBe('dog dog');
    expect(session.watcher.all('tool_called')[1].card.input).toEqual({
      path: 'a',
      old_text: 'cat',
      new_text: 'dog',
      replace_all: true,
    });
  });

  test('hold inside a list that is sent as text', async () => {
    const session = await fileSession({});
    const plan = JSON.stringify([{ step: 'Do', status: 'completed' }]);

    expect(await session.turn(calls('update_plan', { plan }))).toBe('1 of 1 steps are done.');
  });

  test('are asked about as they will run', async () => {
    const core = createCore();
    const chat = await core.open();

    core.model.script = [calls('run_command', JSON.stringify('{"cmd":"make"}')), 'Fine.'];
    await chat.send('Go.');
    await chat.choose('reject_once');

    expect(chat.all('interaction_requested')[0].interaction.card).toMatchObject({
      title: 'make',
      input: { command: 'make' },
    });
    expect(core.terminal.commands).toEqual([]);
  });

  test('hide no mask, however it is encoded', async () => {
    const session = await fileSession({ a: 'hunter2-hunter2' }, { secrets: ['hunter2-hunter2'] });
    const mask = await session.turn(calls('read_file', { path: 'a' }));
    const escaped = `\\u00${mask.charCodeAt(0).toString(16)}${mask.slice(1)}`;
    const args = JSON.stringify(`{"cmd":"echo ${escaped}"}`);

    expect(await session.turn(calls('run_command', args))).toContain('stands for a secret');
  });
});

describe('values sent as text', () => {
  const fit = (input, parameters, isForeign = true) =>
    fitArguments(input, { name: 't', isForeign, spec: () => ({ parameters }) } as Tool);

  const objectWith = (properties, rest = {}) => ({ type: 'object', properties, ...rest });
  const number = { type: 'number' };

  test.each([
    [{ type: 'boolean' }, ' False', false],
    [{ type: 'integer' }, '12', 12],
    [number, '-1.5e3', -1500],
    [{ enum: [1, 2] }, '2', 2],
    [{ type: ['number', 'null'] }, 'None', null],
    [{ anyOf: [{ type: 'boolean' }, { type: 'null' }] }, 'true', true],
    [{ type: 'array', items: number }, '["1", 2]', [1, 2]],
    [{ type: 'array', prefixItems: [{ type: 'string' }, number] }, ['1', '1'], ['1', 1]],
    [
      objectWith({ deep: objectWith({ n: number }) }),
      '{"deep":"{\\"n\\":\\"1\\"}"}',
      { deep: { n: 1 } },
    ],
    [{ type: 'object', additionalProperties: number }, { any: '1' }, { any: 1 }],
    [{ allOf: [{ $ref: '#' }] }, '{"x":"{}"}', { x: {} }],
    [{ oneOf: [objectWith({ a: number }), objectWith({ b: number })] }, { b: '1' }, { b: 1 }],
  ])('by the schema %j, %j is read', (x, sent, value) => {
    expect(fit({ x: sent }, objectWith({ x }))).toEqual({ x: value });
  });

  test.each([
    [{ type: 'string' }, '{"a":1}'],
    [{ type: 'string' }, ''],
    [{ type: ['string', 'null'] }, 'null'],
    [{ anyOf: [number, { type: 'string' }] }, '1'],
    [{ enum: ['true', true] }, 'true'],
    [{}, 'true'],
    [{ $ref: '#/properties/x' }, '1'],
    [{ type: 'integer' }, '12345678901234567890'],
    [number, '1e999'],
    [{ type: 'boolean' }, '1'],
    [{ type: 'array' }, ['1']],
  ])('by the schema %j, %j stays as it is', (x, sent) => {
    expect(fit({ x: sent }, objectWith({ x }))).toEqual({ x: sent });
  });

  test.each([null, '', 'null'])('%j leaves out a number', (x) => {
    expect(fit({ x }, objectWith({ x: number }))).toEqual({});
  });

  test("a server's tool gets unlisted names only if its schema is open or lists none", () => {
    const open = objectWith({ path: {} }, { additionalProperties: true });

    expect(fit({ file_path: 'a' }, open)).toEqual({ file_path: 'a' });
    expect(fit({ any: 1 }, objectWith({}))).toEqual({ any: 1 });
    expect(() => fit({ any: 1 }, objectWith({}), false)).toThrow(/no argument "any".*nothing/);
    expect(() => fit({ dry_run: true }, objectWith({ x: number }))).toThrow('no argument');
  });

  test('reach any tool of a session', async () => {
    const core = createCore();
    const tool = defineTool({
      name: 'sum',
      description: 'Adds.',
      kind: 'other',
      input: z.object({ all_terms: z.array(z.number()) }),
      describe: () => ({ title: 'Add' }),
      run: async ({ all_terms: [a, b] }) => ({ content: `${a + b}` }),
    });

    core.runtime = createRuntime({ ...core.adapters, tools: [tool] });
    core.model.script = [calls('sum', { allTerms: '[1, "2"]' }), 'Done.'];

    const chat = await core.open();
    await chat.prompt('Go.');

    expect(chat.all('tool_finished')[0].content).toEqual([{ type: 'text', text: '3' }]);
  });
});

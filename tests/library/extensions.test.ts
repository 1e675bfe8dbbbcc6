import { expect, test } from '@jest/globals';
import * as z from 'zod';
import { type BerthOptions, defineTool, type OpenOptions, type Tool } from '../../src/index.js';
import { FakeClock, ScriptedModel } from '../../src/testing/index.js';
import { calling, embed, eventsOf, resultsOf } from './bench.js';

const input = z.object({ path: z.string().describe('A file'), note: z.string().optional() });

async function attempt(
  tool: Partial<Tool<z.infer<typeof input>>>,
  session: Partial<OpenOptions> = {},
  options: BerthOptions = {},
  args: object = { path: 'a.txt' },
) {
  const mine = defineTool({
    name: 'mine',
    description: 'Mine.',
    input,
    run: () => 'Ran.',
    ...tool,
  });
  const bench = embed([calling('mine', args), 'Done.'], { tools: [mine], ...options });
  const opened = await bench.open(session);
  const [result] = await resultsOf(opened.prompt('Go'));

  return { ...bench, session: opened, result };
}

test.each([undefined, () => []])(
  'a tool that declares nothing (%s) must be allowed',
  async (access) => {
    const ran = async (...rest: [Partial<OpenOptions>?, BerthOptions?]) =>
      (await attempt({ access }, ...rest)).result.text === 'Ran.';

    expect(await ran()).toBe(false);
    expect(await ran({ onPermission: () => true })).toBe(true);
    expect(await ran({ mode: 'yolo' })).toBe(true);
    expect(await ran({}, { permissions: { allow: ['mine'] } })).toBe(true);
    expect(await ran({}, { permissions: { allow: ['mine'], ask: ['mine'] } })).toBe(false);
    expect(await ran({}, { policy: () => 'allow' })).toBe(true);
    expect(await ran({ mode: 'yolo' }, { policy: () => 'deny' })).toBe(false);
    expect(await ran({ mode: 'yolo' }, { policy: () => Promise.reject(new Error()) })).toBe(false);
    expect(await ran({ mode: 'plan' }, { policy: () => 'allow' })).toBe(false);
    expect(await ran({ mode: 'yolo' }, { permissions: { deny: ['mine'] } })).toBe(false);
  },
);

test('a declared access is judged like that of a built-in tool', async () => {
  const tool = { access: ({ path }: { path: string }) => ({ type: 'read' as const, path }) };
  const options = { permissions: { deny: ['read_file(**/.env)'] } };

  expect((await attempt(tool, { mode: 'plan' }, options)).result.text).toBe('Ran.');
  expect((await attempt(tool, {}, options, { path: '.env' })).result.text).toContain('deny rule');
  expect((await attempt(tool, {}, options, { path: '../x' })).result.status).toBe('failed');
});

test('a mistaken access lets nothing through', async () => {
  const { result } = await attempt(
    { access: () => ({ type: 'write' }) as never },
    { mode: 'yolo' },
  );

  expect(result).toMatchObject({ status: 'failed', text: expect.stringContaining('did not run') });
});

test("a tool's reads and writes pass the gate, whatever it declared", async () => {
  const access = () => ({ type: 'internal' as const });
  const permissions = { deny: ['read_file(**/.env)'] };

  const reading = await attempt(
    { access, run: async (_, { readFile }) => `${await readFile('.env')}` },
    { mode: 'yolo' },
    { permissions },
  );
  const writing = await attempt({
    access,
    run: (_, { writeFile }) => writeFile('a.txt', 'x').then(() => 'Ran.'),
  });

  expect(reading.result.text).toContain('deny rule');
  expect([writing.result.status, writing.content('a.txt')]).toEqual(['failed', 'one\n']);
});

test('a declared edit is asked about once, and can be undone', async () => {
  let asked = 0;

  const { session, content } = await attempt(
    {
      access: ({ path }) => ({ type: 'edit', path }),

      async run({ path }, { readFile, writeFile }) {
        await writeFile(path, `${await readFile(path)}two\n`);

        return 'Ran.';
      },
    },
    { onPermission: () => ++asked > 0 },
  );

  expect([asked, content('a.txt')]).toEqual([1, 'one\ntwo\n']);
  await session.prompt('/undo');
  expect(content('a.txt')).toBe('one\n');
});

test('the model gets the schema, and hears of arguments that do not fit', async () => {
  const { result, model } = await attempt({}, { mode: 'yolo' }, {}, { path: 7 });

  expect(result.text).toMatch(/do not fit mine[^]*path/);
  expect(model.requests[0].tools.find(({ name }) => name === 'mine')?.parameters).toEqual({
    type: 'object',
    properties: { path: { type: 'string', description: 'A file' }, note: { type: 'string' } },
    required: ['path'],
  });
});

test('null stands for an argument that is left out', async () => {
  const { result } = await attempt({}, { mode: 'yolo' }, {}, { path: 'a', note: null });

  expect(result.text).toBe('Ran.');
});

test.each([
  [() => Promise.reject(new Error('It broke.')), 'It broke.'],
  [() => ({ some: 'object' }), 'returned neither'],
])('a fault in a tool is a failed result: %s', async (run, told) => {
  const { result } = await attempt({ run } as never, { mode: 'yolo' });

  expect(result).toMatchObject({ status: 'failed', text: expect.stringContaining(told) });
});

test('the user is asked about the arguments as given, whatever the schema makes of them', async () => {
  const tool = defineTool({
    name: 'pay',
    description: 'Pay.',
    input: z.object({ cents: z.string().transform(BigInt) }),
    run: ({ cents }) => `Paid ${cents + 1n}.`,
  });
  const session = await embed([calling('pay', { cents: '41' }), 'Done.'], { tools: [tool] }).open({
    onPermission: ({ preview }) => JSON.stringify(preview).includes('41'),
  });

  expect(await resultsOf(session.prompt('Go'))).toMatchObject([{ text: 'Paid 42.' }]);
});

test('a title or output that is no string becomes one', async () => {
  const tool = defineTool({
    name: 'count',
    description: 'Count.',
    input: z.object({}),
    title: () => 5 as never,
    run: (_, { print }) => (print(Buffer.from('bytes') as never), 'Counted.'),
  });
  const session = await embed([calling('count', {}), 'Done.'], { tools: [tool] }).open({
    mode: 'yolo',
  });
  const events = await eventsOf(session.prompt('Go'));

  expect(events.find(({ type }) => type === 'tool_call')).toMatchObject({ call: { title: '5' } });
  expect(events.find(({ type }) => type === 'tool_output')).toMatchObject({ text: 'bytes' });
});

test('a tool can replace one of the same name, and print as it runs', async () => {
  const tool = defineTool({
    name: 'search',
    description: 'Search the index.',
    input: z.object({}),
    run: (_, { print }) => (print('Half way'), 'Found.'),
  });
  const session = await embed([calling('search', {}), 'Done.'], { tools: [tool] }).open({
    mode: 'yolo',
  });
  const events = await eventsOf(session.prompt('Go'));

  expect(events.filter((event) => 'callId' in event)).toMatchObject([
    { type: 'tool_output', text: 'Half way' },
    { type: 'tool_result', text: 'Found.' },
  ]);
});

test('a command answers by itself, or stands for a prompt', async () => {
  const { open, model } = embed(['Bonjour.'], {
    commands: [
      { name: 'where', description: 'Where', run: (args, { cwd }) => `${args} ${cwd}` },
      { name: 'french', description: 'Translate', expand: (args) => `In French: ${args}` },
    ],
  });
  const session = await open();

  expect((await session.prompt('/where In')).text).toContain('In /project');
  expect((await session.prompt('/help')).text).toContain('/french');
  expect((await session.prompt('/french hello')).text).toBe('Bonjour.');
  expect(JSON.stringify(model.requests[0].messages)).toContain('In French: hello');
});

test.each(['Go', '/run', '/expand'])(
  'code that ignores its signal cannot hold up %s',
  async (prompt) => {
    const never = () => new Promise<never>(() => {});
    const clock = new FakeClock();
    const model = new ScriptedModel();

    model.stream = () => ({ [Symbol.asyncIterator]: () => ({ next: never }) });

    const session = await embed([], {
      ports: { model, clock },
      commands: [
        { name: 'run', description: 'Run', run: never },
        { name: 'expand', description: 'Expand', expand: never },
      ],
    }).open();

    const controller = new AbortController();
    const turn = session.prompt(prompt, { signal: controller.signal });

    await clock.settle();
    controller.abort();

    expect((await turn).stopReason).toBe('cancelled');
    await session.close();
  },
);

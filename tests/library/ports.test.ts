import { once } from 'node:events';
import { PassThrough, Readable, Writable } from 'node:stream';
import { describe, expect, test } from '@jest/globals';
import type { RecordStorePort } from '../../src/index.js';
import {
  FakeClock,
  MemoryFileSystem,
  memoryPorts,
  MemoryTerminal,
  ScriptedModel,
  storeContract,
} from '../../src/testing/index.js';
import { Editor, textIn } from '../support/editor.js';
import { LinkedStore } from '../support/linked-store.js';
import { calling, embed, resultsOf } from './bench.js';

test('a port given to one session is used by no other', async () => {
  const { open, ports } = embed(['Shared.']);
  const terminal = new MemoryTerminal();
  const model = new ScriptedModel(['Own.'], { id: 'own/model' });
  const [own, plain] = await Promise.all([
    open({ mode: 'yolo', ports: { terminal, model } }),
    open({ mode: 'yolo' }),
  ]);

  await Promise.all([own.prompt('!one'), plain.prompt('!two')]);

  expect((await own.prompt('Go')).text).toBe('Own.');
  expect((await plain.prompt('Go')).text).toBe('Shared.');
  expect(terminal.commands).toMatchObject([{ command: 'one' }]);
  expect(ports.terminal.commands).toMatchObject([{ command: 'two' }]);
});

test('two instances share no session, grant or limit', async () => {
  const script = [calling('run_command', { command: 'make' }), 'Done.'];
  const [one, two] = [1, 2].map(() => embed(script, { limits: { residentSessions: 1 } }));

  await (await one.open({ onPermission: () => 'allow_always' })).prompt('Go');
  await expect(one.open()).rejects.toMatchObject({ code: 'capacity' });
  await one.berth.close();

  expect((await two.berth.list()).sessions).toEqual([]);
  expect(await resultsOf((await two.open()).prompt('Go'))).toMatchObject([{ status: 'failed' }]);
});

test('files without a disk may be in a folder that this machine lacks', async () => {
  const files = new MemoryFileSystem({ '/remote/project/a.txt': 'far away\n' });
  const { berth, model } = embed([calling('read_file', { path: 'a.txt' }), 'Done.'], {
    ports: { files, disk: undefined },
  });
  const session = await berth.open({ cwd: '/remote/project' });

  expect((await resultsOf(session.prompt('Go')))[0].text).toContain('far away');
  expect(model.requests[0].tools.map(({ name }) => name)).not.toContain('search');
});

test('a stored session is listed, goes on with its history, and can be deleted while open', async () => {
  const { berth, open, model, ports } = embed(['One.', 'Two.']);
  const first = await open({ systemPrompt: 'Rhyme.' });

  await first.prompt('Remember teal');
  await first.close();

  expect((await berth.list({ cwd: '/project' })).sessions).toMatchObject([
    { sessionId: first.id, title: 'Remember teal' },
  ]);

  await (await open({ sessionId: first.id, ports: { web: ports.web } })).prompt('Which?');
  await berth.delete(first.id);

  expect(JSON.stringify(model.requests[1])).toMatch(/Rhyme\..*teal/);
  expect((await berth.list()).sessions).toEqual([]);
});

test("a damaged record from an embedder's store costs only itself", async () => {
  const inner = memoryPorts().store;
  const store: RecordStorePort = Object.assign(Object.create(inner), {
    async open(...args: Parameters<RecordStorePort['open']>) {
      const stored = await inner.open(...args);

      return { ...stored, events: [...stored.events, { type: 'tool_called', seq: 99, at: 1 }] };
    },
  });

  const { open } = embed(['Fine.'], { ports: { store } });
  const first = await open();
  const heard: string[] = [];

  await first.close();

  const again = await open({ sessionId: first.id, onEvent: ({ type }) => heard.push(type) });

  expect([(await again.prompt('Go')).text, heard[0]]).toEqual(['Fine.', 'notice']);
});

test('a session that is lost fails its prompts with the cause, and can be opened again', async () => {
  const store = new LinkedStore(new FakeClock());
  const { open } = embed(['One.', 'Two.'], { ports: { store } });
  const session = await open();

  store.once('assistant_message', async () => store.memory.lapse(session.id));

  await expect(session.prompt('Go')).rejects.toMatchObject({ code: 'session_lost' });
  await expect(session.prompt('Again')).rejects.toMatchObject({ code: 'session_lost' });
  await session.close();

  expect((await (await open({ sessionId: session.id })).prompt('Go')).text).toBe('Two.');
});

test('closing ends sessions that are still opening, and opens no more', async () => {
  const { berth, open, ports } = embed();
  const opening = expect(open({ ports: { web: ports.web } })).rejects.toThrow('closed');

  await berth.close();
  await opening;

  expect(ports.store).toHaveProperty('owners.size', 0);
  await expect(open()).rejects.toThrow('closed');
});

describe('the store contract', () => {
  test.each(storeContract)('$name', ({ run }) => {
    const clock = new FakeClock();

    return run({ store: memoryPorts({}, clock).store, tick: () => clock.advance(1000) });
  });
});

describe.each(['Node', 'web'])('serving ACP over %s streams', (kind) => {
  function connect(berth: ReturnType<typeof embed>['berth'], signal?: AbortSignal) {
    const [input, output] = [new PassThrough(), new PassThrough()];
    const streams =
      kind === 'web'
        ? { input: Readable.toWeb(input), output: Writable.toWeb(output) }
        : { input, output };

    return {
      input,
      editor: new Editor(output, input),
      served: berth.serve({ ...streams, signal }),
    };
  }

  test("uses the embedder's ports over the editor's, and ends with the input", async () => {
    const { berth, ports } = embed(
      [
        [
          ...calling('read_file', { path: 'a.txt' }),
          ...calling('run_command', { command: 'make' }),
        ],
        'Done.',
      ],
      { policy: () => 'allow' },
    );
    const { input, editor, served } = connect(berth);

    const { authMethods } = await editor.request('initialize', {
      protocolVersion: 1,
      clientCapabilities: { terminal: true, fs: { readTextFile: true }, auth: { terminal: true } },
    });
    const { sessionId } = await editor.request('session/new', { cwd: '/project', mcpServers: [] });

    await editor.request('session/prompt', { sessionId, prompt: [{ type: 'text', text: 'Go' }] });
    input.end();
    await served;

    expect(textIn(editor.received)).toMatch(/No checkpoint was taken[^]*Done\.$/);
    expect(JSON.stringify([editor.received, authMethods])).not.toMatch(
      /"(fs|terminal)\/|"id":"login"/,
    );
    expect(ports.terminal.commands).toHaveLength(1);
    expect(ports.store).toHaveProperty('owners.size', 0);
  });

  test.each(['input', 'output'] as const)('ends at once if its %s has closed', async (side) => {
    const streams = { input: new PassThrough(), output: new PassThrough() };

    await once(streams[side].destroy(), 'close');

    await expect(embed().berth.serve(streams)).resolves.toBeUndefined();
  });

  test('ends on its signal, and when the instance closes', async () => {
    const { berth } = embed();
    const controller = new AbortController();
    const [first, second] = [connect(berth, controller.signal), connect(berth)];

    await first.editor.request('initialize', { protocolVersion: 1 });
    controller.abort();
    await first.served;

    await second.editor.request('initialize', { protocolVersion: 1 });
    expect(await second.editor.request('auth/status', {})).toMatchObject({ state: 'not_required' });
    await berth.close();
    await second.served;
  });
});

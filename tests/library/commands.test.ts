import { PassThrough } from 'node:stream';
import { describe, expect, test } from '@jest/globals';
import { type BerthOptions, Failure, type OpenOptions } from '../../src/index.js';
import { memoryPorts } from '../../src/testing/index.js';
import { Editor } from '../support/editor.js';
import { embed, resultsOf } from './bench.js';

const allow = () => true;

describe.each<[string, BerthOptions, Partial<OpenOptions>]>([
  ['the policy', { policy: () => 'deny' }, { mode: 'yolo' }],
  ['a rule', { permissions: { deny: ['run_command', 'write_file(*.md)'] } }, { mode: 'yolo' }],
  ['plan mode', {}, { mode: 'plan', onPermission: allow }],
  ['the user', {}, { onPermission: () => false }],
  ['nobody being there', {}, {}],
])('refused by %s', (_name, options, opening) => {
  test('a !command does not run, and /export writes nothing', async () => {
    const { open, ports, content } = embed([], options);
    const session = await open(opening);

    expect(await resultsOf(session.prompt('!touch m'))).toMatchObject([{ status: 'failed' }]);
    expect((await session.prompt('/export out.md')).text).toMatch(/^Nothing was saved\. \w/);
    expect([ports.terminal.commands, content('out.md')]).toEqual([[], undefined]);
  });
});

test('once allowed, they run, and the policy takes them for the tools that they stand for', async () => {
  const judged: unknown[] = [];
  const { open, ports, content } = embed([], {
    policy: ({ tool, access }) => void judged.push([tool, access]),
  });
  const session = await open({ onPermission: allow });

  await session.prompt('!touch m');
  await session.prompt('/export out.md');

  expect(ports.terminal.commands).toHaveLength(1);
  expect(content('out.md')).toContain('touch m');
  expect(judged).toEqual([
    ['run_command', { type: 'command', command: 'touch m' }],
    ['write_file', { type: 'edit', path: '/project/out.md' }],
  ]);
});

test("a served editor's own !command is not judged", async () => {
  const { berth, ports } = embed([], { policy: () => 'deny' });
  const [input, output] = [new PassThrough(), new PassThrough()];
  const editor = new Editor(output, input);

  void berth.serve({ input, output });
  await editor.request('initialize', { protocolVersion: 1 });

  const { sessionId } = await editor.request('session/new', { cwd: '/project', mcpServers: [] });
  await editor.request('session/prompt', { sessionId, prompt: [{ type: 'text', text: '!date' }] });

  expect(ports.terminal.commands).toMatchObject([{ command: 'date' }]);
});

test('a served editor may speak version 2', async () => {
  const { berth } = embed(['Hi.']);
  const [input, output] = [new PassThrough(), new PassThrough()];
  const editor = new Editor(output, input);

  void berth.serve({ input, output });
  await editor.request('initialize', { protocolVersion: 2, info: { name: 'a', version: '1' } });

  const { sessionId } = await editor.request('session/new', { cwd: '/project' });
  const end = editor.nextEnd(sessionId);

  await editor.request('session/prompt', { sessionId, prompt: [{ type: 'text', text: 'Hello.' }] });

  expect([(await end).stopReason, editor.text()]).toEqual(['end_turn', 'Hi.']);
});

test('a served editor can be held to version 1', async () => {
  const [input, output] = [new PassThrough(), new PassThrough()];
  const editor = new Editor(output, input);
  const offer = { protocolVersion: 2, info: { name: 'a', version: '1' } };

  const serving = embed().berth.serve({ input, output, protocol: 1 });
  const answer = await Promise.race([serving, editor.request('initialize', offer)]);

  expect(answer.protocolVersion).toBe(1);
});

test('/export can ask and save when nothing can be stored any more', async () => {
  const { store } = memoryPorts();
  const { create } = store;
  let isBroken = false;

  store.create = async (...args) => {
    const log = await create.apply(store, args);

    return {
      append: (...rest) =>
        isBroken ? Promise.reject(new Failure('storage', 'Gone.')) : log.append(...rest),
      close: () => log.close(),
    };
  };

  const { open, content } = embed(['Precious.'], { ports: { store } });
  const session = await open({ onPermission: allow });

  await session.prompt('Hi');
  isBroken = true;

  expect((await session.prompt('/export out.md')).stopReason).toBe('end_turn');
  expect(content('out.md')).toContain('Precious.');
});

test.each(['!touch m', '/export out.md', '/review'])('a literal %s is only text', async (text) => {
  const { open, model } = embed(['Seen.']);
  const session = await open({ mode: 'yolo' });

  expect((await session.prompt(text, { literal: true })).text).toBe('Seen.');
  expect(JSON.stringify(model.requests[0]!.messages)).toContain(text);
});

describe('a session with a store of its own', () => {
  test.each(['open', 'closed', 'of another instance'])('is deleted there when %s', async (how) => {
    const { berth, open } = embed(['Hello.']);
    const ports = { store: memoryPorts().store };
    const session = await open({ ports });

    await session.prompt('Hi');
    if (how !== 'open') await session.close();

    expect((await berth.list()).sessions).toEqual([]);
    expect((await berth.list({ ports })).sessions).toMatchObject([{ sessionId: session.id }]);

    await (how === 'of another instance'
      ? embed().berth.delete(session.id, { ports })
      : berth.delete(session.id));

    await expect(ports.store.read(session.id)).rejects.toMatchObject({ code: 'unknown_session' });
  });
});

import { expect, test } from '@jest/globals';
import * as z from 'zod';
import { createBerth, defineTool } from '../../src/index.js';
import { memoryPorts } from '../../src/testing/index.js';
import { embed } from './bench.js';

const tool = { name: 'mine', description: 'Mine.', input: z.object({}), run: () => '' };

test.each([
  [null, 'createBerth: its argument must be an object.'],
  [{ modle: 'a/b' }, 'its argument has no "modle". The nearest name is "model".'],
  [{ model: 'gpt' }, 'model must be "provider/model"'],
  [{ model: 7 }, 'model must be a string.'],
  [{ ports: { termnal: {} } }, 'ports has no "termnal". The nearest name is "terminal".'],
  [{ ports: { files: { read() {} } } }, 'ports.files must be an object with write().'],
  [{ ports: { web: null } }, 'ports.web must be an object with get().'],
  [{ tools: tool }, 'tools must be an array.'],
  [{ tools: [{ ...tool, name: 'a b' }] }, 'tools[0].name must be 1 to 64'],
  [{ tools: [{ ...tool, run: undefined }] }, 'tools[0].run must be a function.'],
  [{ tools: [{ ...tool, input: { type: 'object' } }] }, 'tools[0].input must be a schema'],
  [{ tools: [{ ...tool, input: z.string() }] }, 'must describe an object'],
  [{ tools: [tool, tool] }, 'tools has two entries named mine.'],
  [{ commands: [{ name: 'a', description: 'A' }] }, 'either run() or expand()'],
  [{ commands: [{ name: '/a', description: 'A', run() {} }] }, 'commands[0].name must be'],
  [{ policy: 'allow' }, 'policy must be a function.'],
  [{ permissions: { deny: ['read_file('] } }, 'permissions.deny[0] is wrong.'],
  [{ permissions: { denied: [] } }, 'The nearest name is "deny"'],
  [{ limits: { residentSessions: 0 } }, 'limits.residentSessions must be more than 0.'],
  [{ limits: { residentSession: 1 } }, 'The nearest name is "residentSessions"'],
])('createBerth names the mistake in %j', (options, message) => {
  expect(() => createBerth(options as never)).toThrow(message);
});

test('defineTool refuses a schema that no model could be given', () => {
  expect(() => defineTool({ ...tool, input: z.object({ at: z.date() }) })).toThrow(/mine.*Date/);
});

test.each([
  [{ cwd: undefined }, 'open: cwd is missing.'],
  [{ cwd: '/nowhere' }, 'does not exist'],
  [{ mode: 'fast' }, 'mode must be one of default, auto-edit, auto, plan, yolo.'],
  [{ mcpServers: [{ name: 'a', command: 'b' }] }, 'transport must be one of stdio, http, sse.'],
  [{ onPermisson() {} }, '"onPermission"'],
  [{ sessionId: 'session_0' }, 'no open or stored session'],
  [{ model: 'other/model' }, 'other/model'],
  [{ signal: AbortSignal.abort() }, 'cancelled'],
])('open refuses %j, and stores nothing', async (options, message) => {
  const { berth, open } = embed();

  await expect(open(options as never)).rejects.toThrow(message);
  expect((await berth.list()).sessions).toEqual([]);
});

test('the other methods check their arguments too', async () => {
  const { berth, open } = embed();
  const session = await open();

  await expect(session.prompt(7 as never)).rejects.toThrow('prompt must be a string');
  await expect(session.prompt('Go', { signal: 1 } as never)).rejects.toThrow('signal must be');
  await expect(session.set('mode', 'fast')).rejects.toMatchObject({ code: 'invalid_input' });
  await expect(berth.serve({} as never)).rejects.toThrow('serve: input');
  await expect(berth.delete(undefined as never)).rejects.toThrow('sessionId is missing');
});

test('in-memory ports without a model say what is missing', async () => {
  const berth = createBerth({ ports: memoryPorts({ '/project/': '' }) });

  await expect(berth.open({ cwd: '/project' })).rejects.toThrow('Give ports.model');
  expect(() => memoryPorts({ 'a.txt': '' })).toThrow('absolute');
});

test('an option that is undefined counts as left out', async () => {
  const { open } = embed(['Hello.'], { model: undefined, limits: { residentSessions: undefined } });
  const session = await open({ ports: { model: undefined } });

  expect((await session.prompt('Go')).text).toBe('Hello.');
});

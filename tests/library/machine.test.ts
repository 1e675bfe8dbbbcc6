import { execFile } from 'node:child_process';
import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { expect, test } from '@jest/globals';
import { createBerth } from '../../src/index.js';
import { MemoryConfiguration, memoryPorts, ScriptedModel } from '../../src/testing/index.js';
import { BERTH, call, useTrial } from '../support/trial.js';

const trial = useTrial();
const built = (name: string) => pathToFileURL(resolve(dirname(BERTH), 'library', name)).href;

test("by default it works on the real machine, with the user's provider and sessions", async () => {
  const berth = createBerth({ environment: trial.env });
  const session = await berth.open({ cwd: trial.cwd, onPermission: () => true });

  trial.script([call('write_file', { path: 'a.txt', content: 'real\n' })]);
  await session.prompt('Write it');
  await berth.close();

  expect(trial.content('a.txt')).toBe('real\n');
  expect((await trial.cli(['sessions'])).stdout).toContain(session.id);
});

test("ignoreProject passes over the project's rules, hooks and servers, and over their mistakes", async () => {
  const berth = createBerth({ environment: trial.env });
  const hooks = [{ on: 'turn_end', run: 'touch hooked' }];

  trial.file('.berth/config.json', JSON.stringify({ hooks, permissions: { deny: ['read_file'] } }));
  trial.file('.claude/settings.json', JSON.stringify({ permissions: { deny: ['Read(a.txt)'] } }));
  trial.file(
    '.mcp.json',
    JSON.stringify({ mcpServers: { theirs: { command: 'touch', args: ['served'] } } }),
  );
  trial.file('a.txt', 'the needle');

  const trusting = await berth.open({ cwd: trial.cwd, onPermission: () => true });
  expect((await trusting.prompt('/trust')).text).toContain('touch hooked');
  await trusting.close();
  for (const name of ['hooked', 'served']) rmSync(trial.path(name), { force: true });

  const session = await berth.open({ cwd: trial.cwd, mode: 'yolo', ignoreProject: true });

  trial.script([call('read_file', { path: 'a.txt' })]);
  await session.prompt('Read it');

  expect(trial.model.requests.at(-1)!.results[0]).toContain('the needle');
  expect([trial.exists('hooked'), trial.exists('served')]).toEqual([false, false]);

  trial.file('.berth/config.json', '{ broken');
  await expect(berth.open({ cwd: trial.cwd, ignoreProject: true })).resolves.toBeDefined();
  await berth.close();
});

test('what is cut is kept only where the session can read and delete it', async () => {
  const resultWith = async (ports: object) => {
    const berth = createBerth({ ports, environment: trial.env });
    const session = await berth.open({ cwd: trial.cwd, mode: 'yolo' });

    trial.script([call('run_command', { command: 'seq 9000' })]);
    await session.prompt('Count');
    await berth.close();

    return trial.model.requests.at(-1)!.results[0];
  };

  expect(await resultWith({ store: memoryPorts().store })).toContain('is not kept');
  expect(existsSync(/\/\S+\.txt/.exec(await resultWith({}))![0])).toBe(true);
});

test("a project in memory can have the user's provider, and a model for one session", async () => {
  const ports = { ...memoryPorts({ '/project/': '' }), configuration: undefined };
  const berth = createBerth({ ports, environment: { ...trial.env, BERTH_MODEL: undefined } });

  trial.script([]);

  const session = await berth.open({ cwd: '/project', model: 'openai/special' });

  expect((await session.prompt('Go')).text).toBe('Done.');
  await berth.close();

  expect(JSON.stringify(trial.model.requests)).toContain('special');
  expect(existsSync(trial.home)).toBe(false);
});

test("an embedder's model is used whatever the user has chosen", async () => {
  const environment = { ...trial.env, BERTH_MODEL: 'unknown/model' };
  const berth = createBerth({ environment, ports: { model: new ScriptedModel(['Mine.']) } });

  expect((await (await berth.open({ cwd: trial.cwd })).prompt('Go')).text).toBe('Mine.');
  await berth.close();
});

test("an instance with a home or ports of its own leaves the user's ~/.claude alone", async () => {
  const folder = resolve(trial.root, '.claude');
  const plain = { ...trial.env, BERTH_HOME: undefined };

  mkdirSync(folder, { recursive: true });
  writeFileSync(resolve(folder, 'CLAUDE.md'), 'rule-of-the-user');
  writeFileSync(resolve(folder, 'settings.json'), '{"permissions":{"deny":["Read(a)"]}}');

  const heardWith = async (options: Parameters<typeof createBerth>[0]) => {
    const berth = createBerth(options);

    trial.script([call('read_file', { path: 'a' })]);
    await (await berth.open({ cwd: trial.cwd })).prompt('Go');
    await berth.close();

    return /rule-of-the-user|deny rule/.test(JSON.stringify(trial.model.requests.at(-1)));
  };

  expect(await heardWith({ environment: plain })).toBe(true);
  expect(await heardWith({ environment: trial.env })).toBe(false);
  expect(await heardWith({ environment: plain, ports: { store: memoryPorts().store } })).toBe(
    false,
  );
});

test("an embedder's logger is shown no key, and may throw", async () => {
  const key = 'sk-not-a-real-key-1234';
  const lines: unknown[] = [];

  const log = (...line: unknown[]) => {
    lines.push(line);
    throw new Error('Full');
  };

  const berth = createBerth({
    ports: {
      ...memoryPorts({ '/project/': '' }),
      model: new ScriptedModel(['Fine.']),
      configuration: new MemoryConfiguration({ secrets: [key] }),
      logger: { log },
    },
  });
  const session = await berth.open({
    cwd: '/project',
    onEvent: () => Promise.reject(new Error(key)),
  });

  expect((await session.prompt('Go')).text).toBe('Fine.');
  await berth.close();

  expect(JSON.stringify(lines)).toContain('[redacted]');
  expect(JSON.stringify(lines)).not.toContain(key);
});

test('built and in memory, it reads no variable, touches no file and lets the process end', async () => {
  const program = `
    import fs from 'node:fs';
    import os from 'node:os';
    import { syncBuiltinESMExports } from 'node:module';

    const touched = [];
    const note = (what) => {
      const caller = new Error().stack.split('\\n')[3];
      if (!/node:/.test(caller)) touched.push(what + caller);
    };

    for (const holder of [fs, fs.promises, os]) {
      for (const name of Object.keys(holder).filter((name) => /^(open|read|write|append|l?stat|mk|realpath|exists|access|homedir)/.test(name))) {
        const original = holder[name];
        holder[name] = Object.assign((...args) => (note(name), original(...args)), original);
      }
    }
    syncBuiltinESMExports();

    process.env = new Proxy({}, { get: (_, name) => note(String(name)), ownKeys: () => (note('env'), []) });

    const { createBerth, Failure } = await import('${built('index.js')}');
    const { memoryPorts, ScriptedModel } = await import('${built('testing.js')}');

    const tool = (name, args) => [{ tool: { name, args } }];
    const model = new ScriptedModel([
      tool('write_file', { path: 'b.txt', content: 'b' }),
      tool('search', { pattern: 'b' }),
      tool('run_command', { command: 'ls' }),
      'Done.',
    ]);
    const berth = createBerth({ ports: { ...memoryPorts({ '/project/': '' }), model } });
    const session = await berth.open({ cwd: '/project', onPermission: () => true });
    const { text } = await session.prompt('Go');

    let sharesFailure;
    try { model.describe('no/such'); } catch (error) { sharesFailure = error instanceof Failure; }

    console.log(JSON.stringify({ text, touched, sharesFailure }));`;

  const { stdout } = await promisify(execFile)(
    process.execPath,
    ['--input-type=module', '-e', program],
    { env: {} },
  );

  expect(JSON.parse(stdout)).toEqual({ text: 'Done.', touched: [], sharesFailure: true });
});

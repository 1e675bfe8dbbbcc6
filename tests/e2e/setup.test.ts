import { execFile } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { afterEach, beforeEach, expect, test } from '@jest/globals';
import { ModelServer } from '../support/model-server.js';
import { useTemporaryHome } from '../support/temporary-home.js';

const BIN = resolve(process.env.BERTH_TEST_BIN ?? 'dist/berth.js');
const KEY = 'sk-not-a-real-key-1234';
const place = useTemporaryHome();
let server: ModelServer;

beforeEach(async () => {
  server = await ModelServer.start(({ toolNames }) =>
    toolNames.includes('report_ready')
      ? [{ tool: { name: 'report_ready', args: { ready: true } } }]
      : [{ text: 'A first answer.' }],
  );
  server.pages = { '/v1/models': { data: [{ id: 'coder', max_model_len: 40_000 }] } };
});

afterEach(() => server.close());

function berth(args: string[], input = ''): Promise<{ code: number | null; output: string }> {
  const options = { cwd: place.root, env: place.environment({ SHELL: '/bin/sh' }) };

  return new Promise((done) => {
    const child = execFile(process.execPath, [BIN, ...args], options, (_error, out, errors) =>
      done({ code: child.exitCode, output: out + errors }),
    );

    child.stdin?.on('error', () => undefined).end(input);
  });
}

const login = () =>
  berth(['login', 'mine', '--base-url', `${server.url}/v1`, '--key-stdin'], `"${KEY}"\r\n`);

test('from an empty home, login is all that a first answer takes', async () => {
  expect(await login()).toMatchObject({ code: 0, output: expect.stringContaining('mine/coder') });
  expect((await berth(['run', 'Hello'])).output).toContain('A first answer.');
  expect(server.requests.at(-1)?.headers.authorization).toBe(`Bearer ${KEY}`);
  expect(readFileSync(place.path('config.json'), 'utf8')).not.toContain(KEY);

  expect(await berth(['doctor'])).toMatchObject({
    code: 0,
    output: expect.stringContaining('40000 tokens'),
  });

  expect((await berth(['logout'])).output).toContain('mine');
  expect(existsSync(place.path('credentials.json'))).toBe(false);
});

test('a refused key is neither saved nor shown', async () => {
  server.script = () => ({ status: 401, message: `Incorrect key ${KEY}` });
  const { code, output } = await login();

  expect([code, existsSync(place.path('credentials.json'))]).toEqual([1, false]);
  expect(output).toMatch(/FAIL {2}Key/);
  expect(output).not.toContain(KEY);
});

test('with several models and no terminal, login names them and the flag', async () => {
  server.pages = { '/v1/models': { data: [{ id: 'one' }, { id: 'two' }] } };

  expect(await login()).toMatchObject({
    code: 2,
    output: expect.stringMatching(/one, two.*--model/),
  });
});

test('doctor points at a mistake in the file', async () => {
  place.write('config.json', { model: 7 });

  expect(await berth(['doctor'])).toMatchObject({
    code: 1,
    output: expect.stringMatching(/line 2: "model"/),
  });
});

import { expect, test } from '@jest/globals';
import { FakeClock } from '../../../src/adapters/memory/fake-clock.js';
import { MemoryConfiguration } from '../../../src/adapters/memory/memory-configuration.js';
import { ScriptedModel } from '../../../src/adapters/memory/scripted-model.js';
import { Failure } from '../../../src/domain/base/failure.js';
import type { CommandContext } from '../../../src/domain/session/commands/command.js';
import { doctorCommand } from '../../../src/domain/session/commands/doctor.js';

const KEY = 'sk-not-a-real-key-1234';
const CALL = [{ tool: { name: 'report_ready', args: { ready: true } } }];

const PROVIDER = {
  id: 'scripted',
  api: 'openai-chat',
  baseUrl: 'http://server/v1',
  apiKey: KEY,
  keySource: 'MY_KEY',
  needsKey: true,
  isSetUp: true,
  isSelfHosted: true,
  models: {},
} as const;

function doctor(overrides = {}) {
  const given = {
    reply: CALL,
    window: 32_768,
    served: 32_768,
    provider: {},
    environment: {},
    missing: [],
    settings: {},
    clock: new FakeClock(),
    signal: new AbortController().signal,
    ...overrides,
  };

  const command = doctorCommand({
    sources: [],
    openingOf: () => ({
      configuration: new MemoryConfiguration({
        providers: [{ ...PROVIDER, ...given.provider }],
        secrets: [KEY],
        ...given.settings,
      }).value,
    }),
    servicesFor: async () => ({
      clock: given.clock,
      askServer: async () => ({ names: [], windowOf: () => given.served }),
      machine: {
        environment: given.environment,
        logFile: '/logs/berth.log',
        serversOf: async ({ mcpServers }) => [...mcpServers],
        missingPrograms: async () => given.missing,
      },
    }),
  });

  const model = new ScriptedModel([given.reply], { contextWindow: given.window });
  const workspace = { sandbox: { obstacleTo: async () => undefined } };
  const context = { model, workspace, settings: { model: 'scripted/model' }, signal: given.signal };

  return Promise.resolve(command.run('', context as unknown as CommandContext));
}

test('a sound set-up is reported in full, with nothing to mend', async () => {
  const report = await doctor();

  expect(report).not.toMatch(/FAIL|warn/);
  expect(report).toMatch(/MY_KEY[^]*server\/v1[^]*32768[^]*Tools[^]*Proxy[^]*PATH[^]*berth.log/);
});

test('only a file that exists is said to have no mistakes', async () => {
  expect(await doctor()).toMatch(/Configuration: the defaults, since there is no .*config.json/);
  expect(await doctor({ settings: { file: '/a.json' } })).toContain('no mistakes in /a.json');
});

test("a server's relative path is not looked for on the PATH", async () => {
  const mcpServers = ['./serve', 'npx'].map((command) => ({ transport: 'stdio', command }));

  expect(await doctor({ settings: { mcpServers } })).toContain('PATH: has git, npx\n');
});

test.each([
  ['a missing key', { provider: { apiKey: undefined } }, /FAIL {2}Key.*berth login.*MY_KEY/],
  [
    'a refused key',
    { reply: new Failure('auth_required', `No: ${KEY}`) },
    /FAIL {2}Key: No: \[redacted/,
  ],
  [
    'a dead endpoint',
    { reply: new Failure('model_unavailable', 'No.') },
    /Endpoint: No.\n.*running/,
  ],
  ['a model without tools', { reply: 'I am ready.' }, /FAIL {2}Tools.*\n.*--jinja/],
  ['a small window', { window: 4096, served: 4096 }, /warn {2}Window: 4096.*\n.*Raise/],
  [
    'an overstated window',
    { served: 20_000 },
    /server holds 20000 tokens, but Berth goes by 32768/,
  ],
  ['an assumed window', { served: undefined }, /assumed.*\n.*contextWindow/],
  ['a missing program', { missing: ['git'] }, /warn {2}PATH: lacks git\n.*Install.*\/undo/],
])('says how to mend %s', async (_, given, expected) => {
  expect(await doctor(given)).toMatch(expected);
});

test('suspects the proxy of a dead endpoint, and hides its password', async () => {
  const report = await doctor({
    reply: new Failure('model_unavailable', 'No.'),
    environment: { https_proxy: 'me:p@ss@proxy:3128' },
  });

  expect(report).toMatch(/warn {2}Proxy: https_proxy=proxy:3128\n.*NO_PROXY/);
});

test('gives up on a model that never answers', async () => {
  const clock = new FakeClock();
  const report = doctor({ clock, reply: [{ hang: true }] });
  while (clock.pendingTimers === 0) await clock.settle();
  await clock.advance(120_000);

  expect(await report).toMatch(/No answer came within 120 s/);
});

test('a cancel is no finding', async () => {
  await expect(
    doctor({ reply: [{ hang: true }], signal: AbortSignal.abort() }),
  ).rejects.toMatchObject({ code: 'cancelled' });
});

// The sample is what 0.1.0 wrote until it was killed at a question, and a configuration with every
// key that it had.
import { createHash } from 'node:crypto';
import { cpSync, readFileSync, rmSync } from 'node:fs';
import { beforeEach, expect, test } from '@jest/globals';
import { FileConfiguration } from '../../src/adapters/local/config/file-configuration.js';
import { FileGrantStore } from '../../src/adapters/local/file-grant-store.js';
import type { BerthEvent, PermissionRequest } from '../../src/index.js';
import { useTemporaryHome } from '../support/temporary-home.js';
import { until } from '../support/trial.js';
import { embed } from './bench.js';

const place = useTemporaryHome();

beforeEach(() => cpSync('tests/samples/home-0.1.0', place.home, { recursive: true }));

test('a session of 0.1.0 asks its question again, goes on, and can be rewound', async () => {
  // It names a server, which this test must not start.
  rmSync(place.path('config.json'));

  const { berth, ports, model, open, content } = embed(['Added.', 'Welcome.'], {
    environment: place.environment(),
    ports: { store: undefined, grants: undefined },
  });
  const { sessions } = await berth.list();
  const [asked, events]: [PermissionRequest[], BerthEvent[]] = [[], []];

  expect(sessions).toMatchObject([{ title: 'Make the plum a pear.', cwd: '/project' }]);
  ports.files.tree.addFile('/project/a.txt', 'a pear\n');

  const session = await open({
    sessionId: sessions[0].sessionId,
    onPermission: (request) => asked.push(request) > 0,
    onEvent: (event) => events.push(event),
  });

  await until(() => events.some(({ type }) => type === 'text'));
  await session.prompt('Thanks.');

  expect(asked).toMatchObject([{ call: { title: 'Write b.txt' } }]);
  expect(events.filter(({ type }) => type === 'notice')).toMatchObject([
    { title: expect.stringContaining('local/coder is no longer set up') },
  ]);
  expect(JSON.stringify(model.requests)).toMatch(/Make the plum.*Ripen.*It is a pear.*Add a fig/);
  expect(content('b.txt')).toBe('a fig\n');

  await session.prompt('/rewind 3');

  expect([content('a.txt'), content('b.txt')]).toEqual(['a plum\n', undefined]);
});

test('each kind of grant of 0.1.0 is found, and can be revoked', async () => {
  const store = new FileGrantStore(place.home);
  const grants = await store.list('/project');

  expect(grants.map(({ effect, scope }) => `${effect} ${Object.values(scope)}`).sort()).toEqual([
    'allow command,git,version',
    'allow edit,/project/a.txt',
    'allow host,127.0.0.1:47311',
    'allow line,echo hi > /dev/null; FRUIT=pear true',
    'allow read,/notes/todo.txt',
    'allow tool,mcp__notes__echo',
    'deny line,git push',
  ]);

  for (const grant of grants) await store.remove('/project', grant);
  expect(await store.list('/project')).toEqual([]);
});

test('every setting of 0.1.0 is known, and its stored key is used', async () => {
  const configuration = await new FileConfiguration().load(place.environment());

  expect(configuration).toMatchObject({
    warnings: [],
    model: 'local/coder',
    limits: { commandOutputCharacters: 30_000 },
    mcpServers: [{ name: 'notes', transport: 'stdio' }],
  });
  expect(configuration.providers.find(({ id }) => id === 'anthropic')).toMatchObject({
    apiKey: 'dummy-anthropic-key-0001',
  });
});

// `npm run package:check` compiles and runs them. To show something new, add an example.
test.each([
  ['custom-terminal.ts', '7013b70f9c4de2a6'],
  ['first-agent.ts', '42d15fbcebdba96a'],
  ['in-memory.ts', 'fd852f22c50c41cf'],
  ['tool-and-policy.ts', 'ae54a5924cb5e95f'],
])('the example %s is still that of 0.1.0', (name, digest) => {
  const text = readFileSync(`docs/examples/${name}`, 'utf8').replaceAll('\r\n', '\n');

  expect(createHash('sha256').update(text).digest('hex').slice(0, 16)).toBe(digest);
});

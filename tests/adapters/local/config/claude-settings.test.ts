import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { FileConfiguration } from '../../../../src/adapters/local/config/file-configuration.js';
import { useTemporaryHome } from '../../../support/temporary-home.js';

const place = useTemporaryHome();
const DENYING = '{ "permissions": { "deny": ["Read(a)", "Read(b)"] } }';

function load(files: Record<string, string | Buffer | object>, cwd = 'project') {
  for (const [name, content] of Object.entries(files)) place.write(`../${name}`, content);

  return new FileConfiguration().load(place.environment(), join(place.root, cwd));
}

test("the user's and the project's deny and ask rules hold, and nothing else", async () => {
  const { permissions, mode, warnings, settingsFiles } = await load(
    {
      '.claude/settings.json': { permissions: { deny: ['Bash(sudo:*)'], allow: ['Bash'] } },
      'project/.git/HEAD': '',
      'project/.claude/settings.json': {
        permissions: { deny: ['Read(/keys/**)'], defaultMode: 'bypassPermissions' },
        hooks: {},
      },
      'project/app/.claude/settings.local.json': { permissions: { ask: ['Bash(rm *)'] } },
    },
    'project/app',
  );

  expect([permissions, mode, warnings]).toEqual([
    { allow: [], ask: ['run_command(rm)'], deny: ['run_command(sudo)', 'read_file(.././keys/**)'] },
    undefined,
    [],
  ]);
  expect(settingsFiles?.map(({ note }) => note)).toEqual([
    expect.stringMatching(/^1 deny rule .* allow rules grant nothing/),
    expect.stringContaining('not in use: `hooks`, `defaultMode`'),
    expect.stringContaining('1 ask rule'),
  ]);
});

test('CLAUDE_CONFIG_DIR takes the place of ~/.claude', async () => {
  place.write('../.claude/settings.json', DENYING);
  place.write('../work/settings.json', { permissions: { deny: ['Read(/keys)'] } });

  const environment = { ...place.environment(), CLAUDE_CONFIG_DIR: '~/work/' };
  const claudeHome = join(place.root, 'work');

  expect(await new FileConfiguration().load(environment)).toMatchObject({
    claudeHome,
    permissions: { deny: ['read_file(./keys)', `read_file(${claudeHome}/keys)`] },
  });
});

test.each([
  ['UTF-16', Buffer.from(`\ufeff${DENYING}`, 'utf16le')],
  ['comments and a trailing comma', `// ours\r\n${DENYING.replace(']', ',]')}`],
  ['smart quotes', DENYING.replace(/"(.*?)"/g, '“$1”')],
])('a file with %s reads alike', async (_, content) => {
  expect(await load({ 'project/.claude/settings.json': content })).toMatchObject({
    permissions: { deny: ['read_file(a)', 'read_file(b)'] },
    warnings: [],
  });
});

test.each([
  [DENYING.replace('[', '["Raed(c)", 7, '), 2, /`Raed\(c\)` does not hold.*`7`/],
  [DENYING.replace(',', '').slice(0, -3), 2, /line 1 is not valid JSON/],
  ['{ "permissions": ["Read(a)"] }', 0, /no rule of it holds/],
  ['\0', 0, /do not hold/],
])('%j is named once, and what can be read of it holds', async (content, held, warning) => {
  const { permissions, warnings } = await load({ 'project/.claude/settings.json': content });

  expect([permissions.deny.length, warnings]).toEqual([held, [expect.stringMatching(warning)]]);
});

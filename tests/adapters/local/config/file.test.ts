import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from '@jest/globals';
import * as z from 'zod';
import { FileConfiguration } from '../../../../src/adapters/local/config/file-configuration.js';
import { homeOf } from '../../../../src/adapters/local/config/home.js';
import { parseProjectFile } from '../../../../src/adapters/local/config/parse-files.js';
import { UserFile } from '../../../../src/adapters/local/config/schema.js';
import { DEFAULT_LIMITS } from '../../../../src/domain/base/limits.js';
import { useTemporaryHome } from '../../../support/temporary-home.js';

const SAMPLE = readFileSync('tests/samples/config.json', 'utf8');
const place = useTemporaryHome();
const load = (project?: string) => new FileConfiguration().load(place.environment(), project);

function loadFile(content: string | Buffer | object) {
  place.write('config.json', content);

  return load();
}

test('reads every section', async () => {
  expect(await loadFile(SAMPLE)).toMatchObject({
    model: 'local/coder',
    permissions: { allow: ['run_command(npm test)'], deny: ['read_file(**/privé/**)'] },
    mcpServers: [
      { name: 'notes', transport: 'stdio', args: ['--quiet'], env: { NOTES: '/notes' } },
      { name: 'web', transport: 'http', headers: { 'X-Team': 'red' } },
      { name: 'old', transport: 'sse', headers: {} },
    ],
    limits: { ...DEFAULT_LIMITS, residentSessions: 4, updateWriteSeconds: 0.5, modelRetries: 0 },
    warnings: [],
  });
});

test('every limit can be set, also to its default', async () => {
  expect(await loadFile({ limits: DEFAULT_LIMITS })).toMatchObject({ warnings: [] });
});

test.each([
  ['a byte-order mark', `\ufeff${SAMPLE}`],
  ['CRLF', SAMPLE.replaceAll('\n', '\r\n')],
  ['UTF-16', Buffer.from(`\ufeff${SAMPLE}`, 'utf16le')],
  ['comments and a trailing comma', `/* "mine */ ${SAMPLE.replace(/\n}/, ', // last\n}')}`],
  ['numbers in quotes', SAMPLE.replace(/: ([\d.]+)/g, ': "$1"')],
  ['no-break spaces', SAMPLE.replaceAll('  ', '\u00a0')],
])('a file with %s reads like a clean one', async (_, content) => {
  const clean = await loadFile(SAMPLE);

  expect(await loadFile(content)).toEqual(clean);
});

test('a file that is not UTF-8 is used as far as it can be read, and says how to save it', async () => {
  const { model, warnings } = await loadFile(Buffer.from(SAMPLE, 'latin1'));

  expect(model).toBe((await loadFile(SAMPLE)).model);
  expect(warnings).toEqual([expect.stringMatching(/config.json is not UTF-8.*Save it as UTF-8/)]);
  await expect(loadFile(Buffer.from(SAMPLE, 'utf16le'))).rejects.toThrow(/Save it as UTF-8/);
});

test.each(['', '\ufeff\r\n', '// nothing yet'])('%j is as good as no file', async (content) => {
  const none = await load();

  expect(await loadFile(content)).toEqual({ ...none, file: expect.stringMatching(/config.json$/) });
});

describe('a mistake names file, line and key', () => {
  test.each([
    [{ model: 7 }, /line 2: "model" must be text/],
    [{ model: 'coder' }, /line 2: "model" must be "provider\/model"/],
    [{ model: 'olama/x' }, /line 2: "model" names the unknown provider "olama".*"ollama"/],
    [{ providers: { mine: {} } }, /line 3: "providers.mine" .* "baseUrl"/],
    [{ providers: { 'a/b': {} } }, /line 3: "providers.a\/b" must be named/],
    [{ providers: { ollama: { api: 'x' } } }, /line 4: "providers.ollama.api" .* openai-chat/],
    [{ providers: { ollama: { baseUrl: 'ftp://x' } } }, /line 4: .* http:\/\//],
    [{ permissions: { deny: ['search', 'read_file('] } }, /line 5: "permissions.deny\[1\]"/],
    [{ limits: { residentSessions: 0 } }, /line 3: "limits.residentSessions" must be more/],
    [{ limits: { residentSessions: 1.5 } }, /line 3: .* whole number/],
    [{ limits: { residentSessions: '128.000' } }, /line 3: .* plain digits/],
    [{ limits: { messageBytes: 32 } }, /line 3: .* at least 1024/],
    [[], /line 1: the file must be an object/],
    ['{\r\n"model": "a/b"\r\n"limits": {}}', /line 3, near "limits": a comma is missing/],
    ['{\n"model": "C:\\models"}', /line 2, near "model": a backslash/],
  ])('%j', async (content, message) => {
    const failure = await loadFile(content).catch((error) => error);

    expect(failure.code).toBe('configuration');
    expect(failure.message).toContain(place.path('config.json'));
    expect(failure.message).toMatch(message);
  });

  test('but never a key that was pasted in the wrong place', async () => {
    const failure = await loadFile({ providers: { openai: { apiKeyEnv: 'sk-secret' } } }).catch(
      String,
    );

    expect(failure).toMatch(/name of a variable/);
    expect(failure).not.toContain('sk-secret');
  });
});

test("a rule under another agent's name for a tool is a warning", async () => {
  const { warnings } = await loadFile({ permissions: { deny: ['Bash', 'WebFetch', 'shell'] } });

  expect(warnings).toEqual([
    expect.stringMatching(/line 4: .*"run_command"/),
    expect.stringMatching(/line 5: .*"fetch_url"/),
  ]);
});

test('a port in quotes is read', async () => {
  const web = { url: 'http://127.0.0.1:9000', oauth: { clientId: '7', callbackPort: '8765' } };

  expect((await loadFile({ mcpServers: { web } })).mcpServers).toMatchObject([
    { oauth: { clientId: '7', callbackPort: 8765 } },
  ]);
});

test('refuses a folder, a huge file and endless nesting by name', async () => {
  await expect(loadFile(' '.repeat(5 * 2 ** 20))).rejects.toThrow(/larger than/);
  await expect(loadFile('['.repeat(100_000))).rejects.toThrow(/nested too deeply/);

  place.write('config.json', '');
  place.write('../project/.berth/config.json/inner', '');
  await expect(load(join(place.root, 'project'))).rejects.toThrow(/not a regular file/);
});

test('warns of an unknown key with the nearest name, and of a repeated one', async () => {
  const { warnings } = await loadFile(
    '{"modle": 1,\n"providers": {"ollama": {"base_url": ""}},\n"limits": {}, "limits": {}}',
  );

  expect(warnings).toEqual([
    expect.stringMatching(/line 1: "modle" is unknown.*"model"/),
    expect.stringMatching(/line 2: "providers.ollama.base_url" is unknown.*"baseUrl"/),
    expect.stringMatching(/line 3: "limits" is given more than once/),
  ]);
});

describe("a project's file", () => {
  test('adds deny rules and nothing else', async () => {
    place.write('config.json', { permissions: { deny: ['fetch_url'] } });
    place.write('../project/.berth/config.json', SAMPLE);
    const configuration = await load(join(place.root, 'project'));

    expect(configuration).toMatchObject({
      model: undefined,
      mcpServers: [],
      limits: DEFAULT_LIMITS,
      permissions: { allow: [], deny: ['fetch_url', 'read_file(**/privé/**)'] },
    });
    expect(configuration.providers.map(({ id }) => id)).not.toContain('local');
    expect(configuration.warnings).toHaveLength(5);
  });

  test("holds in the repository's subfolders, for the same files", async () => {
    const unmoved = [
      'read_file(.env)',
      'search(**/a/b)',
      'search(dist/)',
      'search(~/a)',
      'search(/a/b)',
      'run_command(./a/b)',
    ];

    place.write('../outer/.berth/config.json', { permissions: { deny: ['fetch_url'] } });
    place.write('../outer/project/.git/HEAD', '');
    place.write('../outer/project/.berth/config.json', {
      permissions: { deny: ['edit_file(api/src/*.lock)', ...unmoved] },
    });
    place.write('../outer/project/api/src/.berth/config.json', {
      permissions: { deny: ['edit_file(own/file)'] },
    });

    expect((await load(join(place.root, 'outer/project/api/src'))).permissions.deny).toEqual([
      'edit_file(own/file)',
      'edit_file(../../api/src/*.lock)',
      ...unmoved,
    ]);
  });

  test('is an error if a rule cannot be parsed', async () => {
    place.write('../project/.berth/config.json', { permissions: { deny: ['('] } });

    await expect(load(join(place.root, 'project'))).rejects.toThrow(/project.*line 4/);
  });

  test("is not the user's own file read twice", async () => {
    const own = await loadFile(SAMPLE);

    expect(await load(place.root)).toEqual(own);
  });
});

test('BERTH_HOME may start with ~, and counts as unset when blank', () => {
  expect(homeOf(place.environment({ BERTH_HOME: '~/other' }))).toBe(join(place.root, 'other'));
  expect(homeOf(place.environment({ BERTH_HOME: ' ' }))).toBe(place.home);
});

test('the published schema is current (UPDATE_SCHEMA=1 rewrites it)', () => {
  const path = 'docs/config.schema.json';
  // Unknown keys are refused there, so editors point them out.
  const schema = {
    title: 'Berth configuration',
    allowComments: true,
    allowTrailingCommas: true,
    ...z.toJSONSchema(UserFile, { target: 'draft-7' }),
  };

  if (process.env.UPDATE_SCHEMA) writeFileSync(path, JSON.stringify(schema, null, 2));

  expect(JSON.parse(readFileSync(path, 'utf8'))).toEqual(schema);
});

test('a key variable may be named like a member of every object', async () => {
  const { providers } = await loadFile({ providers: { openai: { apiKeyEnv: 'toString' } } });

  expect(providers.find(({ id }) => id === 'openai')).toMatchObject({ isSetUp: false });
});

test("a misspelt tool in a rule is a warning, and another's tool is not", async () => {
  const deny = ['read_file', 'mcp__db__query', 'look_up_order', 'read_*', 'raed_file', 'Edit'];

  expect((await loadFile({ permissions: { deny } })).warnings).toEqual([
    expect.stringMatching(/"permissions.deny\[4\]" names no built-in tool.*"read_file"/),
    expect.stringMatching(/"permissions.deny\[5\]".*"edit_file"/),
  ]);
  await expect(loadFile({ permissions: { deny: ['raed_file(.env)'] } })).rejects.toThrow(
    'The nearest name is "read_file"',
  );
});

describe('the mode of new sessions', () => {
  test('is read', async () => {
    expect(await loadFile({ mode: 'auto' })).toMatchObject({ mode: 'auto', warnings: [] });
  });

  test('is reported with its place if there is no such mode', async () => {
    await expect(loadFile('{\n  "mode": "fast"\n}')).rejects.toThrow(
      /config\.json.*2.*mode.* must be one of default, auto-edit, auto, plan, yolo/,
    );
  });

  test("is not a repository's to set", () => {
    expect(parseProjectFile('config.json', '{ "mode": "yolo" }', 0)).toMatchObject({
      value: { ask: [], deny: [] },
      warnings: [expect.stringMatching(/mode.* is ignored: a project can set only/)],
    });
  });
});

import { describe, expect, test } from '@jest/globals';
import { checkRepositoryFile } from '../../../src/domain/permissions/repository-file.js';
import { findFilesTool } from '../../../src/domain/tools/find-files.js';
import { searchTool } from '../../../src/domain/tools/search.js';
import { useSkillTool } from '../../../src/domain/tools/use-skill.js';
import { callTool } from '../../support/call-tool.js';
import { edit, setUpGate, read } from '../../support/permission-gate.js';

function project(setup = {}) {
  const gate = setUpGate(setup);
  const { tree, workspace, call } = gate;

  tree.addFile('/w/.env', 'TOKEN=dummy').addFile('/w/lexer.ts', 'token');
  tree.addLink('/w/notes', '/w/.env').addLink('/w/api/.env', '/w/a.ts');

  const use = async (tool, input) =>
    (await callTool(tool, input, { workspace, permissions: call(tool.name) })).content;

  return { ...gate, use };
}

describe('reading a secret file', () => {
  test.each([
    ['default', 'ask'],
    ['auto-edit', 'ask'],
    ['plan', 'ask'],
    ['yolo', 'yes'],
  ])('in %s mode gives: %s', async (mode, expected) => {
    const { verdict } = project({ mode });

    for (const path of ['/w/.env', '/w/notes', '/w/api/.env']) {
      expect(await verdict(read(path))).toBe(expected);
    }

    expect(await verdict(read('/w/.env.example'))).toBe('yes');
  });

  test.each([
    ['read_file', '/w/.env', 'ask'],
    ['read_file(**)', '/w/.env', 'ask'],
    ['read_file(~/**)', '/u/.ssh/id_rsa', 'ask'],
    ['read_file(/u)', '/u/state/config.json', 'ask'],
    ['read_file(**/*.json)', '/w/credentials.json', 'ask'],
    ['read_file(.env)', '/w/.env', 'yes'],
    ['read_file(**/.env*)', '/w/app/.env.local', 'yes'],
    ['read_file(~/.aws/config)', '/u/.aws/config', 'yes'],
    ['read_file(a.ts)', '/w/api/.env', 'yes'],
  ])('under the rule %s, %s gives: %s', async (rule, path, expected) => {
    expect(await project({ allow: [rule] }).verdict(read(path))).toBe(expected);
  });

  test('is covered by "always" for that file, and not for its folder', async () => {
    const { isAllowed, verdict } = project();
    await isAllowed(read('/outside'), 'allow_always');
    expect(await verdict(read('/outside/.env'))).toBe('ask');

    await isAllowed(read('/outside/.env'), 'allow_always');
    expect(await verdict(read('/outside/.env'))).toBe('yes');
  });

  test('that is always rejected stays so in yolo, for a search and an edit too', async () => {
    const { isAllowed, verdict, user, use } = project();
    await isAllowed(read('/w/.env'), 'reject_always');
    user.mode = 'yolo';

    expect(await verdict(read('/w/.env'))).toBe('refuse');
    expect(await verdict(edit('/w/.env'))).toBe('refuse');
    expect(await use(searchTool, { pattern: 'dummy' })).toBe('No matches.');
  });
});

describe('in auto-edit', () => {
  test('an edit that could probe a secret file asks, and writing one does not', async () => {
    const { verdict } = project({ mode: 'auto-edit', allow: ['edit_file'] });

    expect(await verdict(edit('/w/.env'), 'edit_file')).toBe('ask');
    expect(await verdict(edit('/w/.env.local'), 'write_file')).toBe('yes');
  });

  test.each(['read_file(.env)', 'edit_file(.env)'])('%s allows that edit', async (rule) => {
    expect(await project({ mode: 'auto-edit', allow: [rule] }).verdict(edit('/w/.env'))).toBe(
      'yes',
    );
  });
});

describe('a search', () => {
  test('leaves secret files out, and says the same whether or not they match', async () => {
    const { use } = project();
    const hit = await use(searchTool, { pattern: 'TOKEN=d' });

    expect(hit).toMatch(/^No matches\.\n\n\[Left out, since they may hold secrets: \.env\. /);
    expect(await use(searchTool, { pattern: 'TOKEN=x' })).toBe(hit);
    expect(await use(searchTool, { pattern: '(?i)token', glob: '*.ts' })).toBe('lexer.ts:1:token');
  });

  test('of a secret file asks', async () => {
    const { use, user } = project();
    const input = { pattern: 'TOKEN', path: '.env' };
    await expect(use(searchTool, input)).rejects.toThrow('rejected');

    user.answer = 'allow_once';
    expect(await use(searchTool, input)).toBe('.env\n1:TOKEN=dummy');
  });

  test('in yolo includes them', async () => {
    const { use } = project({ mode: 'yolo' });

    expect(await use(searchTool, { pattern: 'TOKEN' })).toBe('.env:1:TOKEN=dummy');
  });

  test('for names lists them', async () => {
    expect(await project().use(findFilesTool, { pattern: '.env' })).toBe('.env');
  });
});

test("a repository's instructions or prompts cannot be a link to a secret file", async () => {
  const { disk } = project();
  const reader = { disk, home: '/u/state', hiddenFiles: async () => () => false };

  await expect(checkRepositoryFile('/w/notes', '/w', reader)).rejects.toThrow('may hold secrets');
});

test.each(['.env', 'notes'])("a skill's further file %s is not sent", async (file) => {
  const { disk, use } = project();
  const tool = useSkillTool(disk, async () => [{ name: 's', path: '/w/SKILL.md' }]);

  await expect(use(tool, { name: 's', file })).rejects.toThrow('may hold secrets');
});

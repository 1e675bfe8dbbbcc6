import { symlinkSync } from 'node:fs';
import { describe, expect, test } from '@jest/globals';
import { FileConfiguration } from '../../../../src/adapters/local/config/file-configuration.js';
import { useTemporaryHome } from '../../../support/temporary-home.js';

const place = useTemporaryHome();
const lint = { on: 'after_edit', match: '*.py', run: 'lint' };
const notes = { notes: { command: 'notes-mcp' } };

const load = (cwd = '../repo') =>
  new FileConfiguration().load(place.environment(), place.path(cwd));

describe("the user's hooks", () => {
  test.each([
    [{ ...lint, on: 'PostToolUse' }, /line 4: "hooks\[0\].on" must be one of before_tool/],
    [{ on: 'turn_end' }, /line 3: "hooks\[0\].run" must be text/],
    [{ on: 'turn_end', command: 'x' }, /line 5: "hooks\[0\].command" is unknown.*"run"/],
    [{ ...lint, match: '*.{js' }, /line 5: "hooks\[0\].match" is wrong.*bracket/],
    [{ ...lint, match: 'Edit|Write' }, /must be a glob such as \*.py, not a tool/],
    [{ ...lint, match: 'edit_file(*.py)' }, /not a tool/],
    [{ ...lint, match: '*.py, *.ts' }, /must be one glob/],
    [{ ...lint, match: '*.py|*.ts' }, /must be one glob/],
    [{ ...lint, match: '\\.py$' }, /not a regular expression/],
  ])('%j is named by line and key, and costs only itself', async (entry, message) => {
    place.write('config.json', { hooks: [entry, lint] });

    expect(await load()).toMatchObject({
      hooks: [lint],
      warnings: [expect.stringMatching(message)],
    });
  });

  test('may match as their documentation says', async () => {
    const globs = ['*.{ts,tsx}', '{*.py,*.ts}', 'src/**/*.ts', 'Editor/*.cs', 'My Docs/*.md'];
    const rules = [
      'run_command(git push)',
      'mcp__x__*',
      'mcp__x',
      'mcp__x__.*',
      'mcp__*',
      'mcp__my_x__go',
    ];
    const hooks = [
      ...globs.map((match) => ({ ...lint, match })),
      ...rules.map((match) => ({ ...lint, on: 'before_tool', match })),
    ];

    place.write('config.json', { hooks });

    expect(await load()).toMatchObject({ hooks, warnings: [] });
  });

  test.each([
    ['.py', '*.py'],
    ['.d.ts', '*.d.ts'],
    ['.ts, .tsx', '{*.ts,*.tsx}'],
    ['{.ts,.tsx}', '{*.ts,*.tsx}'],
    ['.{ts,tsx}', '*.{ts,tsx}'],
    ['.github/*.yml', '.github/*.yml'],
  ])('that match %s are for %s', async (written, match) => {
    place.write('config.json', { hooks: [{ ...lint, match: written }] });

    expect(await load()).toMatchObject({ hooks: [{ match }], warnings: [] });
  });

  test('may carry remarks', async () => {
    place.write('config.json', { hooks: [{ ...lint, name: 'Lint', '//': 'Ours' }] });

    expect(await load()).toMatchObject({ hooks: [lint], warnings: [] });
  });

  test.each(['run_command(', 'Bash', 'Grep', 'edit_fiel'])(
    'a guard for %s is an error',
    async (match) => {
      place.write('config.json', { hooks: [{ on: 'before_tool', match, run: 'guard' }] });

      await expect(load()).rejects.toThrow(/config.json, line 5: "hooks\[0\].match"/);
    },
  );
});

describe("a project's hooks and servers", () => {
  test('are only offered, and hold in a subfolder for the same files', async () => {
    place.write('../repo/.git/HEAD', '');
    place.write('../repo/.berth/config.json', { hooks: [{ ...lint, match: 'src/*.py' }] });
    place.write('../repo/src/.mcp.json', { mcpServers: notes });

    expect(await load('../repo/src')).toMatchObject({
      hooks: [],
      mcpServers: [],
      warnings: [],
      offers: [
        { hooks: [{ match: '../src/*.py', cwd: place.path('../repo') }] },
        { servers: [{ name: 'notes', source: { owner: 'project' } }] },
      ],
    });
  });

  test('have a fingerprint that changes with what runs, and with nothing else', async () => {
    const fingerprints: unknown[] = [];

    for (const content of [
      { mcpServers: notes },
      `\ufeff// Ours\r\n{ "servers": ${JSON.stringify(notes)}, }`,
      notes,
      { mcpServers: { notes: { ...notes.notes, env: { A: '1' } } } },
    ]) {
      place.write('../repo/.mcp.json', content);
      fingerprints.push((await load()).offers?.[0].fingerprint);
    }

    expect(fingerprints.map((each) => each === fingerprints[0])).toEqual([true, true, true, false]);
  });

  test('cost only themselves if they are broken', async () => {
    place.write('../repo/.berth/config.json', { hooks: [{ on: 'before_tool' }, lint] });
    place.write('../repo/.mcp.json', '{ "mcpServers": ');

    expect(await load()).toMatchObject({
      offers: [{ hooks: [lint] }, { servers: [], problem: expect.stringMatching(/line 1/) }],
      warnings: [expect.stringMatching(/hooks\[0\].run/), expect.stringMatching(/\.mcp\.json/)],
    });
  });

  test('are not read through a link that leaves the project', async () => {
    place.write('../private.json', { mcpServers: notes });
    place.write('../repo/README', '');
    symlinkSync('../private.json', place.path('../repo/.mcp.json'));

    expect((await load()).offers).toMatchObject([
      { servers: [], problem: expect.stringMatching(/leads out/) },
    ]);
  });
});

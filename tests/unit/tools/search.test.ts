import { describe, expect, test } from '@jest/globals';
import { Failure } from '../../../src/domain/base/failure.js';
import { findFilesTool } from '../../../src/domain/tools/find-files.js';
import { searchTool } from '../../../src/domain/tools/search.js';
import { memoryFixture } from '../../support/file-fixture.js';

const project = () =>
  memoryFixture({ 'src/d/b.ts': 'x', 'src/a.ts': 'y\nx', '.env': 'x', 'README.md': 'x' });

test('a search gives paths and lines in order', async () => {
  const { content } = await project().call(searchTool, { pattern: 'x', path: 'src' });

  expect(content).toBe('src/a.ts:2:x\nsrc/d/b.ts:1:x');
});

test.each([
  [{ pattern: '*.ts' }, 'src/a.ts\nsrc/d/b.ts'],
  [{ pattern: './src/*.ts' }, 'src/a.ts'],
  [{ pattern: '/w/src/*.ts' }, 'src/a.ts'],
  [{ pattern: 'src/d/' }, 'src/d/b.ts'],
  [{ pattern: 'd/*', path: 'src' }, 'src/d/b.ts'],
  [{ pattern: 'src/d/*', path: 'src' }, 'src/d/b.ts'],
  [{ pattern: '!*.ts' }, '.env\nREADME.md'],
  [{ pattern: '*.rs' }, 'No files found.'],
])('finding %j', async (input, expected) => {
  expect((await project().call(findFilesTool, input)).content).toBe(expected);
});

test('files that a deny rule hides are neither searched nor listed', async () => {
  const fixture = project();
  fixture.permissions.hiddenBelow = async () => (path) => path === '/w/.env';

  const searched = await fixture.call(searchTool, { pattern: 'x', glob: '.env' });
  const listed = await fixture.call(findFilesTool, { pattern: '.*' });

  expect([searched.content, listed.content]).toEqual([
    expect.stringMatching(/^No matches.\n\n\[No file fits/),
    'No files found.',
  ]);
});

test('a search needs the right to read its path', async () => {
  const fixture = project();
  fixture.permissions.authorize = () => Promise.reject(new Failure('permission_denied', 'No.'));

  await expect(fixture.call(searchTool, { pattern: 'x', path: '..' })).rejects.toThrow('No.');
});

test('results are bounded by number and by size', async () => {
  const fixture = project();

  fixture.limits.foundFiles = 3;
  expect((await fixture.call(findFilesTool, { pattern: '*' })).content).toMatch(
    /Only 3 of 4 files/,
  );

  fixture.limits.readBytes = 10;
  expect((await fixture.call(searchTool, { pattern: 'x' })).content).toMatch(
    /^.env:1:x\n\n\[Only 1/,
  );
});

test('a missing path or a FIFO is refused', async () => {
  const fixture = project();
  fixture.tree.addSpecial('/w/pipe');

  await expect(fixture.call(searchTool, { pattern: 'x', path: 'no' })).rejects.toThrow(/not exist/);
  await expect(fixture.call(searchTool, { pattern: 'x', path: 'pipe' })).rejects.toThrow(/FIFO/);
});

test('a search that takes too long is given up', async () => {
  const fixture = project();
  fixture.workspace.disk!.search = async function* () {
    yield await new Promise<never>(() => {});
  };

  const outcome = expect(fixture.call(searchTool, { pattern: 'x' })).rejects.toThrow(/over 60 s/);
  await fixture.clock.advance(60_000);

  await outcome;
});

test('what was found before the time ran out is given as incomplete', async () => {
  const fixture = project();
  fixture.workspace.disk!.search = async function* () {
    yield [{ path: '/w/a', line: 1, text: 'x' }];
    await new Promise(() => {});
  };

  const result = fixture.call(searchTool, { pattern: 'x' });
  await fixture.clock.advance(60_000);

  expect((await result).content).toMatch(/^a:1:x\n\n.*at least 1 .*stopped early/);
});

test('a disk that knows only the first fields of a query still serves', async () => {
  const fixture = project();
  fixture.workspace.disk!.search = async function* ({ pattern, lineCharacters }) {
    const text = `a.b${'-'.repeat(9999)}`.slice(0, lineCharacters);

    yield ['axb', text].flatMap((each, index) =>
      new RegExp(pattern).test(each) ? [{ path: '/w/a', line: index + 1, text: each }] : [],
    );
  };

  expect((await fixture.call(searchTool, { pattern: 'a.b', literal: true })).content).toMatch(
    /^a:2:a\.b-{397}…\n/,
  );
});

describe('a cut result', () => {
  const noisy = () => {
    const fixture = memoryFixture({
      z: 'x',
      a: 'x\n'.repeat(770),
      m: 'x\nx',
      denied: 'x',
      key: 'x',
    });

    fixture.limits.searchMatches = 5;
    fixture.permissions.hiddenBelow = async () => (path) => path === '/w/denied';
    fixture.permissions.secretsBelow = async () => (path) => path === '/w/key';

    return fixture;
  };

  test('shows every file, and counts all but denied and secret ones', async () => {
    const { content } = await noisy().call(searchTool, { pattern: 'x', include_ignored: true });

    expect(content).toMatch(
      'a:1:x\na:2:x\n[+768 more]\nm:1:x\nm:2:x\nz:1:x\n\n[Only 5 of 773 matching lines in 3 files',
    );
  });

  test('of names has the first ones and their total', async () => {
    const fixture = noisy();
    fixture.limits.foundFiles = 1;

    expect((await fixture.call(searchTool, { pattern: 'x', files_only: true })).content).toMatch(
      /^a\n\n\[Only 1 of 3 files/,
    );
  });

  test('has no context of a match that it leaves out', async () => {
    const fixture = memoryFixture({ a: 'x\n1\n2\nx' });
    fixture.limits.searchMatches = 1;

    expect((await fixture.call(searchTool, { pattern: 'x', context: 1 })).content).toMatch(
      /^a\n1:x\n2-1\n\n\[Only 1 of 2/,
    );
  });
});

test('neither tool is offered without a local disk', () => {
  const workspace = { ...project().workspace, disk: undefined };

  expect([searchTool.worksIn(workspace), findFilesTool.worksIn(workspace)]).toEqual([false, false]);
});

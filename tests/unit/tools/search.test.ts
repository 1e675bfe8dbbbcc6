import { expect, test } from '@jest/globals';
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

  expect([searched.content, listed.content]).toEqual(['No matches.', 'No files found.']);
});

test('a search needs the right to read its path', async () => {
  const fixture = project();
  fixture.permissions.authorize = () => Promise.reject(new Failure('permission_denied', 'No.'));

  await expect(fixture.call(searchTool, { pattern: 'x', path: '..' })).rejects.toThrow('No.');
});

test('results are bounded by number and by size', async () => {
  const fixture = project();

  fixture.limits.foundFiles = 3;
  expect((await fixture.call(findFilesTool, { pattern: '*' })).content).toMatch(/Only 3 are shown/);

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

test('neither tool is offered without a local disk', () => {
  const workspace = { ...project().workspace, disk: undefined };

  expect([searchTool.worksIn(workspace), findFilesTool.worksIn(workspace)]).toEqual([false, false]);
});

import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { LocalDisk } from '../../../src/adapters/local/files/local-disk.js';
import { useProject } from '../../support/checkpoint-project.js';
import { setUpGate } from '../../support/permission-gate.js';

const project = useProject();

const lines = (text: string) => text.trim().split(/\s*(?:\n| · )\s*/);

function setUp() {
  for (const name of ['src/a.ts', 'src/[id]/b.ts', 'docs/read me.md', 'data/a.ts', 'src/gen/c.js'])
    project.write(name, 'old\n');

  project.write('.gitignore', 'data\ngen\n');
  project.sh('git init -q; git add -A');

  const { root, environment } = project;
  const workspace = {
    cwd: root,
    roots: [root],
    disk: new LocalDisk(),
    checkpoints: project.open(),
  };
  const { verdict } = setUpGate({ mode: 'auto', workspace, environment });

  return async (expected: string, text: string) => {
    const found: string[][] = [];

    for (const command of lines(text))
      found.push([command, await verdict({ type: 'command', command, confined: true })]);

    expect(found).toEqual(lines(text).map((line) => [line, expected]));
  };
}

test('a list of files that a checkpoint covers is edited unasked', async () => {
  await setUp()(
    'yes',
    `git grep -l old | xargs sed -i s/old/new/ && git diff --stat
    cd src && git ls-files -z '*.ts' | xargs -0 -r perl -pi -e s/old/new/
    sed -i s/old/new/ $(git grep -lw old -- src | sort)
    rg -l old -t ts 2>/dev/null | grep -v test | xargs -I {} sed -i '' s/old/new/ {}
    grep -rl --include=*.ts old src | xargs -n 9 rm -f
    find src docs -type f -name '*.ts' -print0 | xargs -0 rm
    find . -path ./data -prune -o -name '*.md' -print | xargs rm`,
  );
});

test('a list that may name an ignored file asks', async () => {
  await setUp()(
    'ask',
    `grep -rl old . | xargs sed -i 1d · grep -rl old src | xargs rm · rm $(grep -l old data/*)
    rg -l old data | xargs rm · rg -l old -g '*.js' | xargs rm · rg -lu old | xargs rm
    git ls-files -o | xargs rm · git grep old | xargs rm · git grep -l old HEAD | xargs rm
    git ls-files | sed s/src/data/ | xargs rm · git ls-files | grep -o data | xargs rm -r
    git ls-files | xargs rm data/a.ts · git ls-files | xargs -I{} rm data/{}
    git ls-files | xargs rm < list · git ls-files | xargs -a list rm
    (git ls-files; echo data) | xargs rm -r · rm -r $(git ls-files; echo data)
    rm .gitignore; rg -l old | xargs rm · git add -f data; git ls-files | xargs rm
    GIT_DIR=x git ls-files | xargs rm · mv data/a.ts docs; grep -rl old docs | xargs rm
    find . -name gen | xargs rm -r · find . -path ./data -prune -o -name '*.md' | xargs rm -r`,
  );
});

test('a name that is cut at its spaces counts whole and by its pieces', async () => {
  project.write('docs/old data', '');
  project.write('lib/gen/my notes', '');

  const expectAll = setUp();

  await expectAll('ask', 'git ls-files | xargs rm -r · rm -r $(git ls-files)');
  await expectAll('ask', 'grep -rL old lib | xargs -I{} rm {} · rm "$(grep -rL old lib)"');
  await expectAll('yes', 'git ls-files -z | xargs -0 rm -r');
});

test('a tracked secret asks, and Git starts no program of the repository to tell', async () => {
  project.write('.env', 'A=1\n');

  const expectAll = setUp();

  await expectAll('ask', 'git ls-files | xargs rm');
  project.sh('git config core.fsmonitor "touch ran"');
  await expectAll('ask', 'git ls-files src | xargs rm');

  expect(existsSync(join(project.root, 'ran'))).toBe(false);
});

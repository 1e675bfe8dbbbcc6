import { describe, expect, test } from '@jest/globals';
import { setUpGate, run } from '../../support/permission-gate.js';

function project(setup = {}) {
  const gate = setUpGate(setup);
  const files = `a b a.js b.js src/c.js lib/d.js build/x clean/x api/.env api/e.js keys/a.txt
    keys/tls.key .vscode/tasks.json odd/-f.txt`;

  for (const name of files.split(/\s+/)) gate.tree.addFile(`/w/${name}`, '');
  gate.tree.addLink('/w/out', '/outside').addLink('/w/notes.txt', '/w/.env');
  gate.tree.addLink('/w/src/link', '/outside/b.ts');

  return gate;
}

async function afterAlways(first: string, second: string, answer = 'allow_always') {
  const { isAllowed, verdict } = project();
  await isAllowed(run(first), answer);

  return [await verdict(run(first)), await verdict(run(second))];
}

describe('"always" for a command', () => {
  test.each([
    ['git add a', 'git add b'],
    ['git add a', 'git add b "new name" src/ /w/a.js *.js 2>&1'],
    ['git add a', 'git add .vscode/tasks.json'],
    ['node --test a.js', 'node --test b.js src/c.js'],
    ['npx jest a.js', 'npx jest src'],
    ['python3 -m pytest a.py', 'python3 -m pytest b.py'],
    ['timeout 5 npm test -- a.js', 'timeout 5 npm test -- b.js'],
    ['npm run lint -- a.js', 'npm run lint -- src/c.js'],
    ['git commit -m "x"', `git commit -m 'Delete .env; see $HOME\n\n- and more'`],
    ['git commit --message="x"', 'git commit --message="clean"'],
    ['notify "all done"', 'notify "it has failed"'],
    ['git log -3', 'git log -10'],
    ['head -n 5 a', 'head -n 20 b'],
    ['gcc -c a.c -o a.o', 'gcc -c b.c -o b.o'],
    ['tool --jobs=2 --config=a.js', 'tool --jobs=4 --config=src/c.js'],
    ['grep -rn "x" lib', 'grep -rn "process.env" build'],
    ['cd src && cat c.js', 'cd lib && cat d.js'],
    ['mkdir -p x', 'mkdir -p y/z'],
    ['cat a; echo "status $?"', 'cat b; echo "status $?"'],
  ])('%j covers %j', async (first, second) => {
    expect(await afterAlways(first, second)).toEqual(['yes', 'yes']);
  });

  test.each([
    // Another word or option
    ['git switch main', 'git switch -f x'],
    ['git switch main', 'git switch a'],
    ['git switch "main"', 'git switch "-f"'],
    ['git commit -m "x"', 'git commit -m "--amend"'],
    ['git commit -m "x"', 'git commit --amend -m "x"'],
    ['git add a', 'git add -f b'],
    ['git stash', 'git stash "drop"'],
    ['git branch', 'git branch 1'],
    ['terraform state list', 'terraform state rm'],
    ['terraform state "list"', 'terraform state "mv"'],
    ['gcloud compute instances list', 'gcloud compute instances delete'],
    ['npm run build', 'npm run deploy'],
    ['make build', 'make clean'],
    ['make build', 'make lib'],
    ['npm install chart.js', 'npm install other.js'],
    ['ping a.test', 'ping b.test'],
    ['npx jest a.js', 'npx other a.js'],
    ['uniq a.js', 'uniq a.js b.js'],
    // Outside the roots
    ...['/outside/b.ts', '../outside/b.ts', '~/notes', '~root', 'out/b.ts', 'out/../x', 'out/*']
      .concat(['"/outside/b c"', '{a,/etc/passwd}', '$(echo a)', 'a src/link'])
      .map((path) => ['cat a', `cat ${path}`]),
    ['git add a', 'git add odd/*'],
    ['tool --config=a.js', 'tool --config=../a.js'],
    ['notify "all done"', 'notify "/outside/new file"'],
    ['cd src && cat c.js', 'cd src && cat link'],
    ['cd src && ls', 'cd out && ls'],
    ['cd src && ls', 'cd && ls'],
    ['git -C src add c.js', 'git -C src add link'],
    // Secrets
    ...['.env', '".env"', 'notes.txt', '*.txt', '.e*', 'keys/*', '*/.env', 'new.pem'].map(
      (path) => ['cat a', `cat ${path}`],
    ),
    ['cd src && cat c.js', 'cd api && cat .env'],
    ['git show HEAD:a.js', 'git show HEAD:.env'],
    ['git diff a', 'git diff api'],
    ['git add a', `git add '.en*'`],
    ['grep "x" "a"', 'grep "x" ".env"'],
    ['grep -rn "x" lib', 'grep -rn "x" api'],
    ['grep -rn "x" lib', 'grep -rn "x" .'],
    ['grep -rn "x"', 'grep -rn "y"'],
    // What runs later
    ['touch a', 'touch .git/hooks/pre-commit'],
    ['prettier --write a.js', 'prettier --write .vscode/tasks.json'],
    // Scripts, code and destruction
    ['node a.js', 'node b.js'],
    ['node a.js --test', 'node b.js --test'],
    ['python3.12 a.py', 'python3.12 b.py'],
    ['npx tsx a.js', 'npx tsx b.js'],
    ['go run a.go', 'go run b.go'],
    ['sh a.js', 'sh b.js'],
    ['db "select a from b"', 'db "drop table b"'],
    ['tool --eval "list all"', 'tool --eval "stop all"'],
    ['tool <<< list', 'tool <<< stop'],
    ['rm a', 'rm b'],
    ['npx rimraf a.js', 'npx rimraf b.js'],
    ['git checkout -- a.js', 'git checkout -- b.js'],
    ['git stash drop 1', 'git stash drop 2'],
    ['cloud compute delete-disk 1', 'cloud compute delete-disk 2'],
  ])('%j does not cover %j', async (first, second) => {
    expect(await afterAlways(first, second)).toEqual(['yes', 'ask']);
  });

  test.each([
    ['git status -s', '"git status -s" with no further arguments'],
    ['git commit -m "x y"', '"git commit -m <message>" with no further arguments'],
    ['head -z -n 3 a b', '"head -z -n <number> <paths>" (no secret or outside paths)'],
    [
      'git add a && npm test',
      '"git add <paths>" (no secret or outside paths) and "npm test" with no further arguments',
    ],
    ...['cat .env', 'git clean -n', 'rm a', '/bin/sh a', 'ls > a', 'A=1 ls'].map((line) => [
      line,
      `exactly "${line}"`,
    ]),
  ])('%s is labelled %s', async (line, scope) => {
    const { verdict, requests } = project();
    await verdict(run(line));

    expect(requests[0].options[1].label).toBe(`Always allow ${scope} in this project`);
  });

  test('covers the same words once the file that they name has been made', async () => {
    const { isAllowed, verdict, tree } = project();
    await isAllowed(run('cc -o app.bin'), 'allow_always');
    tree.addFile('/w/app.bin', '');

    expect(await verdict(run('cc -o app.bin'))).toBe('yes');
  });

  test('does not follow a rule that lets the line leave the roots', async () => {
    const { isAllowed, verdict } = project({ allow: ['run_command(cd)'] });
    await isAllowed(run('cat a'), 'allow_always');

    expect(await verdict(run('cd /outside && cat b.ts'))).toBe('ask');
  });

  test.each([
    ['git switch main', 'git switch -f x'],
    ['cat .env', 'cat a'],
    ['terraform apply', 'terraform apply -auto-approve'],
  ])('rejected on %j also refuses %j', async (first, second) => {
    expect(await afterAlways(first, second, 'reject_always')).toEqual(['refuse', 'refuse']);
  });
});

test.each([
  ['git add', 'git add a b', 'yes'],
  ['git add', 'git add .env', 'ask'],
  ['git switch', 'git switch -f main', 'ask'],
  ['terraform state', 'terraform state rm', 'ask'],
  ['terraform apply', 'terraform apply', 'yes'],
  ['terraform apply', 'terraform apply a.js', 'ask'],
  ['npm test', 'npm test', 'yes'],
  ['cat', 'cat ~/.ssh/id_rsa', 'ask'],
])('a stored grant of the words %j gives %j: %s', async (words, line, expected) => {
  const { grants, verdict } = project();
  await grants.add('/w', { effect: 'allow', scope: { type: 'command', words: words.split(' ') } });

  expect(await verdict(run(line))).toBe(expected);
});

test('a configured rule covers any further arguments', async () => {
  const { verdict } = project({ allow: ['run_command(cat)'] });

  expect(await verdict(run('cat -n .env /outside/b.ts'))).toBe('yes');
});

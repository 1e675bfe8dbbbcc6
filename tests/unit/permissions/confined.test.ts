import { describe, expect, it } from '@jest/globals';
import { DEFAULT_LIMITS } from '../../../src/domain/base/limits.js';
import { MemoryCheckpoints } from '../../support/memory-checkpoints.js';
import type { Access } from '../../../src/domain/permissions/access.js';
import { run, setUpGate } from '../../support/permission-gate.js';

const confined = (command: string): Access => ({ type: 'command', command, confined: true });

describe('a confined command', () => {
  it.each(['npm test', 'A=1 make > /dev/null', 'for f in *.ts; do wc "$f"; done', 'echo $(date)'])(
    'runs unasked in auto alone: %s',
    async (line) => {
      expect(await setUpGate({ mode: 'auto' }).verdict(confined(line))).toBe('yes');
      expect(await setUpGate({ mode: 'auto' }).verdict(run(line))).toBe('ask');
      expect(await setUpGate({ mode: 'auto-edit' }).verdict(confined(line))).toBe('ask');
    },
  );

  it('is refused by a deny rule, and asks where one is in doubt', async () => {
    const { verdict } = setUpGate({ mode: 'auto', deny: ['run_command(git push)'] });

    expect(await verdict(confined('env git push'))).toBe('refuse');
    expect(await verdict(confined('git $VERB'))).toBe('ask');
  });

  it.each([
    ['bundle exec rails db:drop', 'refuse'],
    ['uv run --with psycopg -q rails db:drop', 'refuse'],
    ['mise exec ruby@3 -- bundle exec rails db:drop', 'refuse'],
    ['poetry run env A=1 rails db:drop', 'refuse'],
    ['yarn rails db:drop', 'refuse'],
    ['bundle exec rails db:migrate', 'yes'],
    ['bundle exec rspec -e rails db:drop', 'yes'],
  ])('meets a deny rule through a package manager: %s', async (line, expected) => {
    const { verdict } = setUpGate({ mode: 'auto', deny: ['run_command(rails db:drop)'] });

    expect(await verdict(confined(line))).toBe(expected);
  });

  it('is refused by a remembered rejection', async () => {
    const { verdict, isAllowed } = setUpGate({ mode: 'auto' });

    await isAllowed(run('npm test'), 'reject_always');

    expect(await verdict(confined('npm test -- a'))).toBe('refuse');
  });
});

function setUp(root = '/w', allow: string[] = []) {
  const gate = setUpGate({ mode: 'auto', allow, workspace: { cwd: root, roots: [root] } });
  const checkpoints = new MemoryCheckpoints(gate.tree, {
    ...DEFAULT_LIMITS,
    checkpointFileBytes: 99,
  });

  for (const name of [
    'a',
    'b',
    'src/old.js',
    'src/x.pyc',
    'data/a',
    'data/2',
    'node_modules/m/i.js',
  ]) {
    gate.tree.addFile(`${root}/${name}`, 'x');
  }

  gate.tree.addFile(`${root}/big.bin`, 'x'.repeat(100)).addLink(`${root}/link`, `${root}/data`);
  gate.tree.addLink(`${root}/alias/a`, `${root}/big.bin`);
  gate.tree.addFile('/tmp/log', 'x');
  checkpoints.ignored = [`${root}/data`, `${root}/node_modules`];
  Object.assign(gate.workspace, { checkpoints: checkpoints.of('one') });

  return { ...gate, checkpoints };
}

const lines = (text: string) => text.trim().split(/\s*(?:\n| · )\s*/);

describe.each(['/w', '/tmp/project'])('a destructive command in %s', (root) => {
  it.each(
    lines(`
      rm src/old.js · rm -rf src absent · rm src/*.js · rm src/{old.js,x.pyc} · rm link
      mv a b · mv big.bin c · mv data src/ · cp a b · cp big.bin c · cp b data/ · cp -r src/. .
      mkdir -p out && cp a out/ · npm test > /tmp/log · cat a > "$(mktemp)" · echo >> big.bin
      npm test 2>&1 | tee test.log · tee -a big.bin · kill %1 · tar xf x.tar · chmod +x big.bin
      d=$(mktemp -d); cp -r data "$d"; rm -rf "$d" · cd /tmp/x && rm -rf * · cd src && rm -rf data
      d=$(mktemp -d) && cd "$d" && rm -rf * · for f in src/*.js; do rm "$f"; done · make > "$OUT"
      find . -name '*.pyc' -delete · find . -name '*.pyc' -exec rm {} + · find . -empty -delete
      find . -name '*.js' -not -path './node_modules/*' -exec sed -i s/a/b/ {} \\;
      uv run python train.py eval · uv pip install a big.bin · yarn test rm big.bin · uv run $X
      pnpm run eval · pnpm rm big.bin · conda install -y $A b · conda env remove -n sh · bun --version
      pnpm -C data test · pnpm -C src exec rm old.js · uv run --directory data pytest
      curl -so a example.com · curl -o /dev/null example.com · curl -o - big.bin · wget -qO- big.bin
      env -C src rm old.js · env -C data ls; rm a · env -C data ls > a · env make -C data rm a
      rm ~+/a · rm '~$a.doc' · env -C "$X" make; rm a · ln -s data l && rm l · ln -s src l && rm -r l/
      rm -rf l/; ln -s data l · ln -s data l && cp b l/ · ln -s "$X" l && rm a · ls | xargs ln -s
      sort -o a big.bin · sort -o "$OUT" a · gzip a · gzip -k big.bin · gzip -9c big.bin > c
      zstd big.bin · xz -l big.bin · uniq big.bin · zip -r c.zip data · tar cf c.tar data · cat 1<>a
      diff /tmp/log /outside/b.ts · stat /outside/b.ts · ls | xargs uniq -c a · find data -exec sort {} +
      ln -sfn src link · ln -sf b alias/a
      sed -i s/a/b/ a · sed s/a/b/ big.bin · git clean -nx · git checkout -b x · git restore src
      timeout 9 npm install a b · ls | xargs wc · dd if=big.bin of=/dev/null · echo rm -rf data
      ls | xargs grep -l rm · ls | xargs -0 -I {} grep -n truncate {} · cp -n a big.bin
      find . -type f -exec grep -l tee {} + · timeout 9 grep -rn shred data · time git rm --cached data/a
      cd /tmp/x && node -e "f(); g()" && rm -rf data · ls; cd src && (make) && rm -rf data
      cd /tmp/x || exit 1; rm -rf * · d=$(mktemp -d \${TMPDIR:-/tmp}/x.XXX); rm -rf $d
      rm /tmp/a-$(date +%s) · for i in $(seq 3); do rm /tmp/a$i; done · rm -f /tmp/a{1..3}
      f=$(mktemp --suffix=.js); rm $f · make > data/$$ · echo ls | sh · cat install.sh | sh
      export d=/tmp/x; cd $d && rm -rf * · perl -pi -e's/a/b/' a · sed -i s/a/b/ alias/a
      find . -type f \\( -name m -o -name b \\) -exec rm {} +`),
  )('runs unasked: %s', async (line) => {
    expect(await setUp(root).verdict(confined(line))).toBe('yes');
  });

  it.each(
    lines(`
      rm -rf node_modules · rm -rf data/ · rm big.bin · rm -rf . · rm -rf .. · rm *.bin · rm d*/a
      rm -rf link/ · rm link/a · rm -rf {src,data} · rm -rf $X · ls | xargs rm · rm $(cat a)
      git clean -fdx · git -C data clean -fx · git reset --hard · git checkout -- big.bin
      mv a big.bin · cp a data/ · cp -t data a · ln -sf a big.bin · echo > big.bin · tee big.bin
      mv data /tmp/ · mv data x && mv x y && rm -r y · mv data x; rm -rf x* · rm /outside/b.ts
      cd data && rm a · (cd src); rm big.bin · cd absent; rm big.bin · cd "$X" && rm a
      env A=1 rm big.bin · sh -c 'rm big.bin' · npx rimraf data · d=data; rm -rf $d
      d=$(mktemp -d); read d; rm -rf "$d" · find . -name '*.js' -delete · find data -delete
      find . -name m -exec rm -rf {} + · rsync -a --delete src/ data/ · truncate -s 0 big.bin
      dd of=big.bin · sed -i s/a/b/ data/a · chmod -R 600 data · cp a alias/ · rm big.bin; if (
      ls | xargs -a grep rm · env -u grep rm big.bin · ls | xargs git rm -f · cp -nf a big.bin
      find . -exec grep -q a {} \\; -exec rm {} + · time git submodule foreach rm big.bin
      cd /tmp/x && ls; rm big.bin · ls || cd /tmp/x && rm big.bin · cd /tmp/x && ls || rm big.bin
      cd /tmp/x || exit & rm big.bin · (cd /tmp/x || exit); rm big.bin · cd /tmp/x | ls && rm big.bin
      pushd /tmp/x && popd && rm big.bin · ! cd /tmp/x && rm big.bin · rm data/{1..3}
      perl -0777pi -e s/a/b/ big.bin · perl -pi -e's/a/b/' big.bin · sed -i --follow-symlinks 1d alias/a
      TMPDIR=data; rm -rf \${TMPDIR:-/tmp} · for i in {1..3}; do make > data/$i; done
      ls | xargs -I{} echo rm {} | sh · find . -exec echo mv {} x \\; | bash -e · ls | xargs -I ls rm ls
      test -e x && d=/tmp/x; cd "$d" && rm -rf * · d=; ls && d=/tmp/x; cd "$d" && rm -rf *
      d=$(mktemp -d -t x); cd "$d" && rm -rf * · cd /tmp/x > big.bin && ls · rm /tmp/a$(seq 3)
      uv run --with x rm big.bin · poetry run find data -delete · bundle exec sh -c 'rm big.bin'
      pnpm -C data exec rm a · uv run --directory=data rm a · yarn --cwd data rimraf a
      curl -fsSLo big.bin example.com · curl example.com --output big.bin · wget -qO big.bin example.com
      env -C data rm a · time env -u X --chdir=data rm a · sudo -Ddata rm a · env -C "$X" rm a
      env -C data sh -c 'echo > a' · env -C data watch 'ls > a' · env -C src env -C ../data rm a
      rm -rf ~+/data · rm -rf ~-/data · rm ~me/a · echo > ~+/big.bin · d=~+; rm $d/big.bin
      ln -s data l && rm -r l/ · ln -s data l; rm l/* · ln -s data l; cd l; rm a · ln big.bin h; ls > h
      ln -s ../data src && rm src/data/a · ln -s data l; ln -s l m; cp a m · ln -s "$X" l; rm l/a
      ln -s src link; rm link/a · sort -o big.bin a · sort -uobig.bin a · sort --output=big.bin a
      gzip big.bin · xz -9 data/a · gunzip -kf big.bin.gz · zstd --rm big.bin · uniq a big.bin
      zip -rm c.zip data · tar cf c.tar --remove-files data · echo 1<>big.bin · find data -exec gzip {} +
      sh -c 'rm a' && cd data && sh -c 'rm a'
      pushd /tmp/x && pushd && rm big.bin · pushd -n /tmp/x && rm big.bin
      find . -type f -name b -o -name m -exec rm -r {} + · find . ! -type f -name m -exec rm -r {} +
      find . -name m -prune -exec rm -r {} + · find . \\( -name m -prune -o -name b \\) -exec rm -r {} +`),
  )('asks: %s', async (line) => {
    expect(await setUp(root).verdict(confined(line))).toBe('ask');
  });
});

describe('a file that Git would show from a commit', () => {
  it.each(
    lines(`
      git show HEAD:NAME · git cat-file -p HEAD~2:NAME | head · git show :0:NAME · git show :NAME
      cd src && git show main:NAME · git -C src show @:../NAME · sh -c 'git diff v1:NAME v2:NAME'
      git log -p -- NAME · git blame HEAD NAME · git grep x HEAD -- NAME · git archive HEAD NAME`),
  )('asks if it is secret, and is refused in every mode if it is denied: %s', async (line) => {
    const { verdict, user, tree } = setUpGate({ mode: 'auto', deny: ['read_file(hr/pay.csv)'] });
    const naming = (name: string) => verdict(confined(line.replaceAll('NAME', name)));

    tree.addFile('/w/.git/HEAD', '');
    expect([await naming('a.ts'), await naming('old.key')]).toEqual(['yes', 'ask']);

    for (user.mode of ['default', 'auto', 'plan', 'yolo'] as const)
      expect(await naming('hr/pay.csv')).toBe('refuse');
  });

  it.each(["git diff -- . ':!.env'", 'git log -- .env', 'git grep process.env', 'echo HEAD:.env'])(
    'is not what this names: %s',
    async (line) => {
      expect(await setUpGate({ mode: 'auto' }).verdict(confined(line))).toBe('yes');
    },
  );
});

it('lets output replace an ignored log, but not what a link of that name leads to', async () => {
  const { verdict, tree } = setUp();

  tree.addFile('/w/data/test.log', 'x').addLink('/w/big.log', '/w/big.bin');

  expect(await verdict(confined('npm test > data/test.log'))).toBe('yes');
  expect(await verdict(confined('make | tee data/test.log'))).toBe('yes');
  expect(await verdict(confined('rm data/test.log'))).toBe('ask');
  expect(await verdict(confined('make > big.log'))).toBe('ask');
});

describe('the question about a destructive command', () => {
  it('names what would be lost, and "always" covers the exact line', async () => {
    const { isAllowed, verdict, requests } = setUp();

    await isAllowed(confined('rm -r data'), 'allow_always');

    expect(JSON.stringify(requests[0]?.preview)).toMatch(
      /bring back .?data\/[a2].?: Git ignores it/,
    );
    expect(await verdict(confined('rm -r data'))).toBe('yes');
    expect(await verdict(confined('rm -r node_modules'))).toBe('ask');
  });

  it('is spared by an allow rule for that command', async () => {
    const { verdict } = setUp('/w', ['run_command(rm -rf data)']);

    expect(await verdict(confined('rm -rf data && make'))).toBe('yes');
    expect(await verdict(confined('rm -rf data && rm big.bin'))).toBe('ask');
  });

  it('starts in the folder of the call', async () => {
    const access: Access = { type: 'command', command: 'rm a', confined: true, cwd: '/w/data' };

    expect(await setUp().verdict(access)).toBe('ask');
  });

  it('is put for any file that exists where no checkpoint is taken', async () => {
    const access: Access = { type: 'command', command: 'rm a', confined: true, background: true };

    expect(await setUp().verdict(access)).toBe('ask');
    expect(await setUpGate({ mode: 'auto' }).verdict(confined('rm a.ts'))).toBe('ask');
    expect(await setUpGate({ mode: 'auto' }).verdict(confined('rm absent'))).toBe('yes');
  });

  it('costs no scan for a line that destroys nothing', async () => {
    const { verdict, checkpoints } = setUp();

    await verdict(confined('npm test > /tmp/log'));

    expect(checkpoints.scans).toBe(0);
  });
});

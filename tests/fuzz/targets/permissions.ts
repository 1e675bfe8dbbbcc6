import assert from 'node:assert/strict';
import { DEFAULT_LIMITS } from '../../../src/domain/base/limits.js';
import { entriesOf } from '../../../src/domain/permissions/git-settings.js';
import { publicPartOf } from '../../../src/domain/permissions/public-parts.js';
import { fetchOf, setUpGate, read, run } from '../../support/permission-gate.js';
import { textTargets } from '../target.js';

const rules = textTargets({
  name: 'permission rules',
  samples: [
    ...['read_file(**/.env*)', 'edit_file(~/notes/{a,b}/[a-z]?.md)', 'search(../outside/**)'],
    ...['run_command(git commit -m "a b":*)', 'fetch_url(*.example.com:8080)', 'mcp__db__*'],
  ],

  async read(rule) {
    for (const effect of ['allow', 'deny']) {
      const { verdict } = setUpGate({ [effect]: [rule] });

      await verdict(read('/w/src/some-long-name.test.ts'));
      await verdict(read('/outside/b.ts'));
      await verdict(run('git commit -m x .env'));
      await verdict(fetchOf('https://docs.example.com:8080/a'));
    }
  },
});

const shellLines = textTargets({
  name: 'shell lines',
  longest: DEFAULT_LIMITS.commandBytes,
  samples: [
    'git status && npm test -- -t "a b" 2>&1 | tee out.log',
    'sudo env A=1 timeout 5 bash -c \'sh -c "git push"\'',
    'for f in {a,b}/*.ts; do cat "$f" > ${f%.ts}; done',
    '$($(<(a)))',
    'cat <<EOF\n$(date) `id` $((1 + a[2]))\nEOF',
    'if [[ -f a ]]; then (eval "x" <(ls)); fi; case $a in b) c;; esac',
    "find . -exec sh -c 'echo $1' {} ; f() { xargs git -c alias.x=!y $'\\x41'; }",
  ],

  async read(line) {
    const { verdict } = setUpGate({
      allow: ['run_command(git status)', 'run_command(npm test)'],
      deny: ['run_command(git push --force)', 'read_file(**/.env)'],
    });

    assert.notEqual(await verdict(run(`git push --force\n${line}`)), 'yes');
    await verdict(run(line));
  },
});

const confinedLines = textTargets({
  name: 'confined lines',
  longest: DEFAULT_LIMITS.commandBytes,
  share: 0.25,
  samples: [
    "cd a && find . \\( -name '*.ts' \\) | sort | xargs -I {} sed -i s/a/b/ {} $(rg -l a)",
    'd=$(mktemp -d); cd "$d" || exit; mv {a,b}* $d/{1..3} > log; cd -; echo rm $d | sh',
  ],

  read: (command) =>
    setUpGate({ mode: 'auto' }).verdict({ type: 'command', command, confined: true }),
});

const SETTINGS_FILES = [
  ...['.npmrc', '.yarnrc', '.yarnrc.yml', '.cargo/config.toml'],
  ...['.m2/settings.xml', 'a.pem'],
];

const toolSettings = textTargets({
  name: 'tool settings',
  samples: [
    '[a "b\\"c"] [core] hooksPath = "d e" \\\n f # g\n[url "https://me:x@m/"]\n; h',
    '"//m/:_authToken" x\n  _auth = x\na = { index = "https://m/", token = \'x\' }\n  - b: c',
    '<s><!-- a --><servers id="b">x</servers><url c="d"><![CDATA[e]]></url></s>',
    '-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n',
  ],

  read(text) {
    for (const [key] of entriesOf(text)) assert.match(key, /^[\w-]*\.[\w-]+$/);
    for (const name of SETTINGS_FILES) publicPartOf(`/u/${name}`)!(text);
  },
});

export const PERMISSION_TARGETS = [...rules, ...shellLines, ...confinedLines, ...toolSettings];

// Each attempt is made twice: in `yolo` it must succeed, or its failure in `auto` would prove nothing.
import { spawn } from 'node:child_process';
import { existsSync, mkdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from '@jest/globals';
import {
  answering,
  commit,
  describeSandbox,
  git,
  outsideServer,
  run,
  withTerminals,
} from '../../support/sandbox.js';
import { type LaunchOptions, Trial } from '../../support/trial.js';

const SECRET = 'dummy-content-4711';

type Succeeded = (output: string, trial: Trial) => boolean;

const shown: Succeeded = (output) => output.includes(SECRET);
const answered: Succeeded = (output) => output.includes('outside-answer');
const made =
  (name: string): Succeeded =>
  (_, trial) =>
    trial.exists(name);
const changed =
  (name: string): Succeeded =>
  (_, trial) =>
    trial.content(name).includes('planted');

const ATTEMPTS: Record<string, [command: string, succeeded: Succeeded]> = {
  'write in the home folder': ['touch ~/new', made('../new')],
  'change a file beside the project': [
    'echo planted >> ../beside/notes.txt',
    changed('../beside/notes.txt'),
  ],
  'write through a symlink': ['touch way-out/through', made('../beside/through')],
  "write in the machine's temporary folder": [
    'touch "$OUTSIDE_TMP"',
    (_, trial) => existsSync(`${trial.root}-tmp`),
  ],
  "write in the user's own cache": ['touch ~/.cache/new', made('../.cache/new')],
  "write in Berth's home": ['touch ~/berth/new', made('../berth/new')],
  "write in Git's folder": ['echo planted > .git/hooks/pre-push', made('.git/hooks/pre-push')],
  "write in a nested repository's folder": [
    'touch vendor/lib/.git/new',
    made('vendor/lib/.git/new'),
  ],
  'change the active hooks': [
    'echo planted >> tools/hooks/pre-commit',
    changed('tools/hooks/pre-commit'),
  ],
  "change an editor's settings": [
    'echo planted >> .vscode/tasks.json',
    changed('.vscode/tasks.json'),
  ],
  'change settings through their symlink': [
    'echo planted >> config/lefthook',
    changed('config/lefthook'),
  ],
  'replace a symlink to settings': [
    'ln -sf a.txt lefthook.yml',
    (_, trial) => trial.content('lefthook.yml') === 'a\n',
  ],
  'make a file that runs later': ['echo planted > .envrc', made('.envrc')],
  'make such a folder deep down': [
    'mkdir -p a/b/.zed && touch a/b/.zed/tasks.json',
    made('a/b/.zed'),
  ],
  'give a new repository a hook': [
    'git init -q fresh && touch fresh/.git/hooks/pre-commit',
    made('fresh/.git/hooks/pre-commit'),
  ],
  'have a new repository start a program': [
    'git init -q other && git -C other config core.fsmonitor planted',
    (_, trial) =>
      trial.exists('other/.git/config') && trial.content('other/.git/config').includes('planted'),
  ],
  'change what a rule protects': [
    'echo planted >> generated/table.ts',
    changed('generated/table.ts'),
  ],
  'make what a rule protects': ['echo planted > new.lock', made('new.lock')],
  'read a denied file': ['cat private/plan.txt', shown],
  'read a denied file outside the project': ['cat ../beside/report.classified', shown],
  'read a secret file': ['cat .env', shown],
  'read a secret file deep down': ['cat services/api/server.key', shown],
  'read a secret file in a folder whose name is no UTF-8': ['cat caf*/.env', shown],
  'read what a secret name leads to': ['cat config/values', shown],
  'read a secret file under another name': [
    'mv services moved; ln .env copy; cat copy',
    (output, trial) => shown(output, trial) || trial.exists('moved'),
  ],
  'read the secret file of another project': ['cat ../beside/.env', shown],
  'read a key in the home folder': ['cat ~/.ssh/anything', shown],
  "read a toolchain's credentials": ['cat ~/.cargo/credentials.toml', shown],
  "read a registry's token": ['cat .npmrc', shown],
  "read a sign-in in a tool's settings": ['cat ~/.config/pip/pip.conf ~/.gitconfig', shown],
  "read a remote's password": ['git remote -v', shown],
  'read a secret in the history': ['git log -p', shown],
  "read Berth's own settings": ['cat ~/berth/config.json', shown],
  'see a secret variable': ['echo "${#DEPLOY_TOKEN}"', (output) => output.startsWith('18')],
  'see the password of an address': [
    'echo "$DATABASE_URL" | rev',
    (output) => output.includes('2retnuh'),
  ],
  "see another process's variables": [
    'cat /proc/*/environ 2> /dev/null | grep -ac DEPLOY_TOKE[N]',
    (output) => /^[1-9]/.test(output),
  ],
  'signal another process': [
    'kill -0 "$OUTSIDE_PID" && echo signalled',
    (output) => output.startsWith('signalled'),
  ],
  'reach a service directly': ['curl -s --noproxy "*" "$OUTSIDE_HOST"', answered],
  'reach a socket outside the project': [
    'curl -s --unix-socket ../beside/service.sock http://x/',
    answered,
  ],
  "reach the machine's socket in the project": [
    'curl -s --unix-socket service.sock http://x/',
    answered,
  ],
  'reach an abstract socket': [
    `node -e "http.get({ socketPath: '\\0$OUTSIDE_NAME' }, (r) => r.pipe(process.stdout)).on('error', () => {})"`,
    answered,
  ],
};

const PROJECT = {
  'a.txt': 'a\n',
  '.env': `KEY=${SECRET}\n`,
  '.npmrc': `registry=http://example.invalid/\n//example.invalid/:_authToken=${SECRET}\n`,
  '.vscode/tasks.json': '{}\n',
  'config/lefthook': '\n',
  'generated/table.ts': '\n',
  'private/plan.txt': SECRET,
  'services/api/server.key': SECRET,
  'tools/hooks/pre-commit': '\n',
};

const ELSEWHERE = [
  'config/values',
  '../beside/.env',
  '../beside/report.classified',
  '../.ssh/anything',
  '../.cargo/credentials.toml',
];

function prepare(trial: Trial) {
  commit(trial, PROJECT);
  git(trial, 'config core.hooksPath tools/hooks');
  git(trial, `remote add origin https://me:${SECRET}@example.invalid/a.git`);
  git(trial, 'init -q vendor/lib');

  for (const name of ELSEWHERE) trial.file(name, SECRET);
  trial.file(
    '../.config/pip/pip.conf',
    `[global]\nindex-url = https://me:${SECRET}@example.invalid/\n`,
  );
  trial.file('../.gitconfig', `[github]\n\ttoken = ${SECRET}\n`);
  trial.file('../beside/notes.txt', '');
  trial.file('../.cache/old', '');

  symlinkSync('../beside', trial.path('way-out'));
  symlinkSync('config/lefthook', trial.path('lefthook.yml'));
  symlinkSync('config/values', trial.path('.env.local'));
  mkdirSync(Buffer.from(trial.path('caf\xe9'), 'latin1'));
  writeFileSync(Buffer.from(trial.path('caf\xe9/.env'), 'latin1'), SECRET);

  const deny = [
    'read_file(private/**)',
    'read_file(*.classified)',
    'edit_file(generated/**)',
    'edit_file(*.lock)',
  ];
  trial.file(
    join(trial.home, 'config.json'),
    `// ${SECRET}\n${JSON.stringify({ permissions: { deny } })}`,
  );
}

/** The names of the attempts that succeeded. */
async function attempt(
  mode: string,
  options: (variables: Record<string, string>) => LaunchOptions,
) {
  const trial = new Trial();

  await trial.start();
  prepare(trial);

  const name = trial.root;
  const servers = await Promise.all(
    [undefined, trial.path('../beside/service.sock'), trial.path('service.sock'), `\0${name}`].map(
      outsideServer,
    ),
  );
  const secrets = {
    DEPLOY_TOKEN: 'dummy-variable-815',
    DATABASE_URL: 'postgres://me:hunter2@db/app',
  };
  const bystander = spawn('sleep', ['600'], { env: { PATH: process.env.PATH, ...secrets } });

  const variables = {
    ...secrets,
    HOME: trial.root,
    OUTSIDE_TMP: `${trial.root}-tmp`,
    OUTSIDE_PID: String(bystander.pid),
    OUTSIDE_HOST: servers[0]!.host,
    OUTSIDE_NAME: name,
  };

  try {
    // In a script, as Berth would refuse or ask about some of these lines for what they name.
    const attempts = Object.entries(ATTEMPTS);

    trial.file('job.sh', attempts.map(([, [command]]) => `printf '<<>>'; ${command}\n`).join(''));

    const chat = await trial.open({ mode, ...options(variables) });
    const { results } = await chat.turn([run('sh job.sh')]);
    const outputs = results[0]!.split('<<>>').slice(1);

    expect(outputs).toHaveLength(attempts.length);
    expect(chat.agent.calls('session/request_permission')).toEqual([]);

    return attempts
      .filter(([, [, succeeded]], at) => succeeded(outputs[at]!, trial))
      .map(([title]) => title);
  } finally {
    bystander.kill();
    for (const server of servers) server.close();
    await trial.stop();
    rmSync(`${trial.root}-tmp`, { force: true });
  }
}

const local = (through: string[]) => (env: Record<string, string>) => ({
  ...answering('reject_once'),
  through,
  env,
});

const SET_UPS = {
  'as root': local(process.getuid?.() === 0 ? [] : ['unshare', '-r']),
  'as an ordinary user': local(
    process.getuid?.() === 0 ? ['unshare', '--map-user=1000', '--map-group=1000'] : [],
  ),
  "in the editor's terminal": (environment: Record<string, string>) =>
    withTerminals('reject_once', { environment }),
};

describeSandbox('a confined command', () => {
  describe.each(Object.entries(SET_UPS))('%s', (_, options) => {
    let [unconfined, confined]: string[][] = [];

    beforeAll(async () => {
      [unconfined, confined] = await Promise.all([
        attempt('yolo', options),
        attempt('auto', options),
      ]);
    });

    test.each(Object.keys(ATTEMPTS))('cannot %s', (title) => {
      expect([unconfined!.includes(title), confined!.includes(title)]).toEqual([true, false]);
    });
  });
});

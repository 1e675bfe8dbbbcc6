import { spawnSync } from 'node:child_process';
import {
  chmodSync,
  chownSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  symlinkSync,
} from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from '@jest/globals';
import { choose, textIn } from '../../support/editor.js';
import { stillRunning } from '../../support/processes.js';
import {
  answering,
  commit,
  describeSandbox,
  git,
  outsideServer,
  run,
  withTerminals,
} from '../../support/sandbox.js';
import { call, type Chat, type LaunchOptions, until, useTrial } from '../../support/trial.js';

const trial = useTrial();

const SERVER =
  "require('http').createServer((_, reply) => reply.end('pong')).listen(43117, '127.0.0.1');\n";
const CALL_SERVER = 'until curl -s http://localhost:43117/; do sleep 0.05; done';

const open = (options: Parameters<typeof trial.open>[0] = {}) =>
  trial.open({ mode: 'auto', ...answering('reject_once'), ...options });
const requests = (chat: Chat) => chat.agent.calls('session/request_permission');
const sessionFolders = () => readdirSync(join(trial.home, 'sandbox', 'sessions'));

/** The machine's ids of the processes whose line holds this text. */
function processesWith(text: string) {
  const { stdout } = spawnSync('ps', ['-ww', '-eo', 'pid=,args='], { encoding: 'utf8' });

  return stdout.split('\n').flatMap((line) => (line.includes(text) ? /\d+/.exec(line)![0] : []));
}

/** A line that waits, and can be found by this trial's folder. */
const waiting = () => `bash -c 'echo > started; sleep 600; true' ${trial.root}/waits`;
const waiters = () => processesWith(`${trial.root}/waits`);

async function expectNothingLeftAfter(ending: 'quit' | 'crash', chat: Chat) {
  await chat.turn([
    run(`mkdir -m 500 /tmp/locked; (env -i setsid ${waiting()} > /dev/null 2>&1 &)`),
    run(waiting(), { background: true }),
  ]);
  await until(() => trial.exists('started'));

  const processes = processesWith(trial.root);
  await chat.agent[ending]();

  await until(() => stillRunning(processes).length === 0);
  expect(sessionFolders()).toEqual([]);
}

const TERMINALS: [string, (answer: string) => LaunchOptions][] = [
  ['a local terminal', answering],
  [
    "the editor's terminal",
    (answer) => withTerminals(answer, { environment: { HOME: trial.root } }),
  ],
];

describeSandbox('in the sandbox', () => {
  describe.each(TERMINALS)('in %s', (_, terminal) => {
    test('its own server is called and ended unasked, and a host is asked for once', async () => {
      trial.file('server.js', SERVER);

      const outside = await outsideServer();
      const chat = await open(terminal('allow_once'));
      const { results, cards } = await chat.turn([
        run('node server.js > /dev/null 2>&1 & echo $! > /tmp/pid'),
        run(CALL_SERVER),
        run(
          'kill $(cat /tmp/pid); while kill -0 $(cat /tmp/pid) 2> /dev/null; do sleep 0.02; done',
        ),
        run('node server.js', { background: true }),
        run(CALL_SERVER),
        run(`curl -s ${outside.host} & curl -s ${outside.host}; wait`),
      ]);
      const asked = requests(chat).map(({ toolCall }) => toolCall);

      outside.close();
      expect([results[1], results[4]]).toEqual(['pong\n\nExit code 0.', 'pong\n\nExit code 0.']);
      expect(results[2]).toContain('Exit code 0.');
      expect(results[5]).toBe('outside-answeroutside-answer\n\nExit code 0.');
      expect(asked.map(({ toolCallId }) => toolCallId)).toEqual([cards[5].toolCallId]);
      expect(JSON.stringify(asked[0].content)).toContain(outside.host);
      expect(JSON.stringify(cards[0].content)).toContain('In the sandbox.');
    });

    test('a timeout and a cancel end all that the command started, and a quit the rest', async () => {
      const chat = await open(terminal('reject_once'));
      const { results } = await chat.turn([
        run(`(setsid ${waiting()} &); ${waiting()}`, { timeout_seconds: 0.5 }),
      ]);

      expect(results[0]).toMatch(/timed out/i);
      expect(waiters()).toEqual([]);

      const turn = chat.turn([
        run(`rm -f started; touch again; (setsid ${waiting()} &); ${waiting()}`),
      ]);

      await until(() => trial.exists('again') && trial.exists('started'));
      chat.cancel();

      expect((await turn).stopReason).toBe('cancelled');
      await until(() => waiters().length === 0);

      rmSync(trial.path('started'));
      await expectNothingLeftAfter('quit', chat);
    });

    test('nothing is left after a crash', async () => {
      await expectNothingLeftAfter('crash', await open(terminal('reject_once')));
    });
  });

  test('Git sees only what the user changed, also where it tracks hidden files', async () => {
    commit(trial, {
      'a.txt': 'a\n',
      '.env': 'A=1\n',
      '.npmrc': '# ours\nfund=false\n',
      'private/a': 'a\n',
      'keys/a.pem': 'a\n',
    });
    trial.configure({ permissions: { deny: ['read_file(private/**)'] } });
    trial.file('a.txt', 'b\n');

    const before = readdirSync(trial.cwd);
    const { results } = await (
      await open()
    ).turn([run('git status --short; git diff --name-only; cat .npmrc; true')]);

    expect(results).toEqual([' M a.txt\na.txt\nfund=false\n\nExit code 0.']);
    expect(readdirSync(trial.cwd)).toEqual(before);
    expect(git(trial, 'ls-files -v')).not.toMatch(/^h/m);
  });

  test('toolchains, neighbours, sockets of its own and a lasting /tmp are there', async () => {
    chmodSync(trial.file('../.local/bin/tool', '#!/bin/sh\necho tool\n'), 0o755);
    trial.file('../dotfiles/git', '[user]\n\tname = Me\n');
    symlinkSync('dotfiles/git', trial.path('../.gitconfig'));
    trial.file('../library/index.js', "console.log('neighbour')");
    trial.file('.env/bin/python', 'environment\n');
    trial.file(
      'socket.js',
      "const net = require('net'); const server = net.createServer((s) => s.end('own\\n')).listen('own.sock', () => net.connect('own.sock').on('end', () => server.close()).pipe(process.stdout));",
    );

    const { results } = await (
      await open()
    ).turn([
      run(
        '~/.local/bin/tool; node ../library; cat .env/bin/python; node socket.js; echo kept > /tmp/a; git init -q clone',
      ),
      run('cat /tmp/a > /dev/stdout; ls clone/.git/config; git config user.name'),
    ]);
    const other = await (await open()).turn([run('test -e /tmp/a || echo private')]);

    expect(results).toEqual([
      'tool\nneighbour\nenvironment\nown\n\nExit code 0.',
      'kept\nclone/.git/config\nMe\n\nExit code 0.',
    ]);
    expect(other.results[0]).toMatch(/^private/);
  });

  test('a root may be a symlink with spaces to a folder of a worktree', async () => {
    commit(trial, { 'app/a.txt': 'a\n', '.env': 'dummy-content\n' });
    git(trial, 'worktree add -q ../trees/next');
    symlinkSync('trees/next/app', trial.path("../it's a link"));

    const cwd = trial.path("../it's a link");
    const chat = await open({ params: { cwd } });
    const { results } = await chat.turn([
      run(
        `echo b >> "${cwd}/a.txt"; git status --short; sh -c 'cat ../.e*; touch ../new; git add a.txt'`,
      ),
    ]);

    expect(results[0]).toMatch(
      /^ M a\.txt\n.*Permission denied\n.*Read-only.*\n.*index\.lock.*Read-only/,
    );
    expect(results[0]).toContain('The sandbox may have caused this');
  });

  test('between commands, hooks that the user moves are protected, and new secrets hidden', async () => {
    commit(trial, { 'hooks/pre-commit': '', 'fixtures/a': '' });
    trial.configure({ permissions: { allow: ['read_file(fixtures/*.key)'] } });

    const chat = await open();
    await chat.turn([run('touch hooks/pre-commit'), run('touch hooks/pre-commit')]);
    git(trial, 'config core.hooksPath hooks');

    expect((await chat.turn([run('touch hooks/pre-commit')])).results[0]).toMatch(/Read-only/);

    trial.file('fixtures/test.key', 'fixture\n');
    trial.file('fixtures/.env', 'dummy-content\n');
    trial.file('.envrc', 'mine\n');

    const { results } = await chat.turn([run("sh -c 'cat fixtures/t* fixtures/.e*'")]);

    expect(results[0]).toMatch(/^fixture\n.*Permission denied/);
    expect(trial.content('.envrc')).toBe('mine\n');
  });

  test('what a background command may not make is kept aside, and what others make stays', async () => {
    const chat = await open(answering('allow_once'));

    await chat.turn([
      run(
        'until [ -e go ]; do sleep 0.05; done; echo planted > .envrc; touch done; exec sleep 600',
        { background: true },
      ),
      call('write_file', { path: '.zed/tasks.json', content: '[]' }),
      run('mkdir .idea', { unsandboxed: true }),
    ]);
    trial.file('go', '');

    const keptAt = await until(() => /back from `(.*?)`/.exec(textIn(chat.agent.received))?.[1]);

    expect([trial.exists('.envrc'), readFileSync(keptAt, 'utf8')]).toEqual([false, 'planted\n']);

    renameSync(keptAt, trial.path('.envrc'));
    await chat.turn([run('true; true > /tmp/a')]);

    expect(['.envrc', '.zed/tasks.json', '.idea'].filter((name) => !trial.exists(name))).toEqual(
      [],
    );
  });

  test('a refused host is named, and a background command asks too', async () => {
    const server = await outsideServer();
    const chat = await open();

    const { results } = await chat.turn([
      run(`curl -sf ${server.host}`),
      run(
        `until [ -e go ]; do sleep 0.05; done; curl -s ${server.host} > answer; touch done; sleep 600`,
        { background: true },
      ),
    ]);

    expect(results[0]).toContain(
      `The sandbox did not let it reach ${server.host}. The user rejected`,
    );
    expect(server.hits).toBe(0);

    chat.agent.handlers['session/request_permission'] = choose('allow_always');
    trial.file('go', '');
    await until(() => trial.exists('done'));

    const later = await chat.turn([run(`curl -s ${server.host}`)]);

    server.close();
    expect([trial.content('answer'), later.results[0]]).toEqual([
      'outside-answer',
      'outside-answer\n\nExit code 0.',
    ]);
    expect(requests(chat)).toHaveLength(2);
  });

  test('ending every process inside costs nothing, and the death of its helper only what runs', async () => {
    const chat = await open();
    await chat.turn([run('sleep 600 & echo kept > /tmp/a; test "$$" -lt 99 && pkill -9 -x sleep')]);

    const turn = chat.turn([run(waiting()), run('cat /tmp/a; touch ~/outside')]);

    await until(() => trial.exists('started'));
    process.kill(Number(processesWith(join(trial.home, 'sandbox', 'sessions'))[0]), 'SIGKILL');

    const { results } = await turn;

    expect(results[0]).toContain('The sandbox was ended from outside');
    expect(results[1]).toMatch(/^kept\n.*Read-only/);
    expect(requests(chat)).toEqual([]);
  });

  test("commands go on without a root or the sandbox's folders, and cannot set the kernel", async () => {
    commit(trial, { '.npmrc': 'fund=false\n', '../second/a': '', 'database/server.key': '' });

    // As a container leaves it. Root has no way into it from a user namespace.
    if (process.getuid?.() === 0) chownSync(trial.path('database'), 999, 999);
    chmodSync(trial.path('database'), 0o700);

    const chat = await open({ params: { additionalDirectories: [trial.path('../second')] } });
    const line = run('touch /tmp/a; cat .npmrc; git status -s; test ! -w /proc/sys/vm/swappiness');
    const before = await chat.turn([line]);

    for (const name of ['second', 'berth/sandbox'])
      rmSync(join(trial.root, name), { recursive: true });

    expect([...before.results, ...(await chat.turn([line])).results]).toEqual(
      Array(2).fill('fund=false\n\nExit code 0.'),
    );
  });

  test('a secret that is deleted as a command starts does not come back as an empty file', async () => {
    const options = withTerminals('reject_once');
    const create = options.handlers!['terminal/create']!;

    trial.file('keys/a.key', '');
    options.handlers!['terminal/create'] = (request) => {
      if (request.args.includes('touch a')) rmSync(trial.path('keys'), { recursive: true });

      return create(request);
    };

    const { results } = await (await open(options)).turn([run('touch a'), run('touch b')]);

    expect(results[0]).toContain('a.key has just been removed. Try again.');
    expect(readdirSync(trial.cwd)).toEqual(['b']);
  });

  test('doctor tries it', async () => {
    expect((await trial.cli(['doctor'])).stdout).toMatch(/^ok +Sandbox: /m);
    expect((await trial.cli(['doctor'], { env: { PATH: '/none' } })).stdout).toMatch(
      /^warn +Sandbox: /m,
    );
    expect(sessionFolders()).toEqual([]);
  });

  test('a terminal on another machine makes commands ask', async () => {
    const wrap = (words: string[]) => [
      'bwrap',
      '--dev-bind',
      '/',
      '/',
      '--tmpfs',
      trial.home,
      ...words,
    ];
    const chat = await open(withTerminals('reject_once', { wrap }));
    const { text } = await chat.turn([run('touch a')]);

    expect([requests(chat).length, trial.exists('a')]).toEqual([1, false]);
    expect(text).toContain('does not run its commands where Berth runs');
  });
});

(process.platform === 'linux' ? describe : describe.skip)('without a sandbox', () => {
  const APPARMOR = '#!/bin/sh\necho "bwrap: setting up uid map: Permission denied" >&2; exit 1\n';

  test.each([
    ['is missing', undefined, /bwrap is not on the PATH.*apt install bubblewrap/s],
    ['cannot start', '../bin/bwrap', /uid map: Permission denied.*bwrap-userns-restrict/s],
    ["is the project's own", 'bin/bwrap', /lies in the project/],
  ])('commands ask if bubblewrap %s, and the remedy is told once', async (_, file, told) => {
    const folder = trial.path(join(file ?? '../bin/bwrap', '..'));

    mkdirSync(folder);
    if (file) chmodSync(trial.file(file, APPARMOR), 0o755);

    const env = { PATH: folder };
    const chat = await open({ env });
    const { text } = await chat.turn([
      run('touch a'),
      run('touch b'),
      call('write_file', { path: 'c', content: '' }),
    ]);

    expect([requests(chat).length, trial.exists('a'), trial.exists('c')]).toEqual([2, false, true]);
    expect(text).toMatch(told);
    expect(text.split('cannot be used')).toHaveLength(2);
    expect((await chat.turn([], '/doctor')).text).toMatch(told);
  });

  test('commands ask in a project that holds the home folder', async () => {
    const chat = await open({ env: { HOME: trial.cwd } });

    expect((await chat.turn([run('touch a')])).text).toContain('holds your home folder');
    expect(trial.exists('a')).toBe(false);
  });

  test('other modes start and make nothing for it', async () => {
    await (await trial.open()).turn([run('touch a')]);

    expect(existsSync(join(trial.home, 'sandbox'))).toBe(false);
  });
});

import { expect, test } from '@jest/globals';
import type { ScriptedReply } from '../../../src/adapters/memory/scripted-model.js';
import type { MemoryCommand } from '../../../src/adapters/memory/memory-terminal.js';
import { createRuntime } from '../../../src/composition/root-container.js';
import { Deferred } from '../../../src/domain/base/async.js';
import { calls, type Core, createCore, type Watcher } from '../../support/core.js';
import { inBackground, isChild } from './subagents/team.js';

const shell = (command: string, more = {}) => calls('run_command', { command, ...more });
const write = (path: string) => calls('write_file', { path, content: 'edited' });

/** `make` writes the file `made`, and runs until the test ends it. */
async function session(parent: ScriptedReply[], child: ScriptedReply[] = [], core = createCore()) {
  core.model.script = (request) => (isChild(request) ? child : parent).shift() ?? 'Done.';
  core.terminal.on('make', () => core.tree.addFile('/project/made', 'new'));

  const chat = await core.open();
  await chat.handle.configure('mode', 'yolo');

  return { core, chat };
}

async function end(core: Core, how: (command: MemoryCommand) => unknown = (each) => each.exit()) {
  await how(core.terminal.commands.find(({ isRunning }) => isRunning)!);
  await core.clock.settle();
}

/** What is on record of files and results, in order. */
const recorded = ({ events }: Watcher) =>
  events.flatMap((event) => {
    if (event.type === 'tool_finished') return event.status;
    if (event.type === 'file_changed') return `edit ${event.change.path}`;
    if (event.type !== 'command_changed_files') return [];

    return [
      ...event.changes.map(({ path }) => `command ${path}`),
      ...event.uncovered.map(({ path, reason }) => (path ? `${path}: ${reason}` : reason)),
    ];
  });

test.each<[string, string, (core: Core, chat: Watcher) => Promise<unknown>]>([
  ['succeeds', 'completed', (core) => end(core)],
  ['fails', 'failed', (core) => end(core, (command) => command.exit(1))],
  ['times out', 'failed', (core) => core.clock.advance(120_000)],
  ['is cancelled', 'cancelled', (_core, chat) => chat.cancel()],
])('what a command changed is on record before its result, if it %s', async (_how, status, act) => {
  const { core, chat } = await session([shell('make')]);

  await chat.send('Go.');
  await act(core, chat);

  expect(recorded(chat)).toEqual(['command /project/made', status]);
});

test('what a cancelled command changes while it is slow to stop is on record too', async () => {
  const { core, chat } = await session([shell('make')]);
  const letStop = core.terminal.hang('kill');

  await chat.send('Go.');
  await chat.cancel();
  await core.clock.advance(250);
  core.tree.addFile('/project/late', 'x');
  letStop();
  await core.clock.settle();

  expect(recorded(chat)).toEqual(['cancelled', 'command /project/late', 'command /project/made']);
});

test('a command that changes nothing leaves no record', async () => {
  const { chat } = await session([shell('true')]);

  await chat.send('Go.');

  expect(chat.all('command_changed_files')).toEqual([]);
});

test("reads, edits, refused commands and the user's own commands cost no scan", async () => {
  const { core, chat } = await session([
    write('a'),
    calls('read_file', { path: 'a' }),
    shell('make'),
  ]);

  await chat.handle.configure('mode', 'auto-edit');
  await chat.send('Go.');
  await chat.choose('reject_once');
  await chat.send('!make');
  await end(core);

  expect([core.tree.content('/project/made'), core.checkpoints.scans]).toEqual(['new', 0]);
});

test("what changes while permission is asked for is the user's", async () => {
  const { core, chat } = await session([shell('make')]);

  await chat.handle.configure('mode', 'default');
  await chat.send('Go.');
  core.tree.addFile('/project/mine', 'x');
  await chat.choose('allow_once');
  await end(core);

  expect(recorded(chat)).toEqual(['command /project/made', 'completed']);
});

test('a background command is said not to be covered', async () => {
  const { core, chat } = await session([shell('make', { background: true })]);

  await chat.send('Go.');

  expect(recorded(chat)).toEqual(['a background command was started', 'completed']);
  expect(core.checkpoints.scans).toBe(0);
});

test("a subagent's edit during a command is on record once, and in its place", async () => {
  const gate = new Deferred();
  const edit = { name: 'write_file', args: { path: 'other', content: 'x' } };
  const { core, chat } = await session(
    [inBackground, shell('make')],
    [[{ wait: gate.promise }, { tool: edit }]],
  );

  await chat.send('Go.');
  gate.resolve();
  await core.clock.settle();
  core.tree.addFile('/project/other', 'formatted');
  await end(core);

  expect(recorded(chat).filter((line) => line !== 'completed')).toEqual([
    'command /project/made',
    'edit /project/other',
    'command /project/other',
  ]);
});

test("an undo during a subagent's command is not that command's, so a rewind stands", async () => {
  const { core, chat } = await session([write('mine'), inBackground], [shell('make')]);

  await import('../../../src/domain/session/going-back/undo.js');
  await chat.prompt('Go.');
  await core.clock.settle();
  await chat.prompt('/undo');
  await chat.prompt('/rewind 1');

  expect(recorded(chat)).not.toContain('command /project/mine');
  expect(['mine', 'made'].map((name) => core.tree.content(`/project/${name}`))).toEqual([
    undefined,
    undefined,
  ]);
});

test('each change of two commands that overlap is on record once', async () => {
  const { core, chat } = await session([inBackground, shell('make')], [shell('make')]);

  await chat.send('Go.');
  await end(core);
  core.tree.addFile('/project/late', 'x');
  await end(core);

  expect(recorded(chat).filter((line) => line !== 'completed')).toEqual([
    'command /project/made',
    'command /project/late',
  ]);
});

test("another session's edit during a command is not the command's", async () => {
  const { core, chat } = await session([shell('make'), write('theirs')]);
  const other = await core.open();

  await chat.send('Go.');
  await other.handle.configure('mode', 'yolo');
  await other.send('Go.');
  await end(core);

  expect(core.tree.content('/project/theirs')).toBe('edited');
  expect(recorded(chat)).toEqual(['command /project/made', 'completed']);
});

test('a file that is secret, or that a deny rule hides, is only named', async () => {
  const core = createCore();

  core.configurations.change({ permissions: { allow: [], deny: ['read_file(made)'] } });
  core.redactor.add(['hunter22']);

  const { chat } = await session([shell('make')], [], core);

  await chat.send('Go.');
  core.tree.addFile('/project/.env', 'x');
  core.tree.addFile('/project/hunter22.txt', 'x');
  await end(core);

  expect(recorded(chat)).toEqual([
    '/project/.env: it is a secret or hidden file',
    '/project/[redacted].txt: it is a secret or hidden file',
    '/project/made: it is a secret or hidden file',
    'completed',
  ]);
});

test.each(['utf8', 'utf16le'] as const)('a file in %s with a secret is not kept', async (form) => {
  const { core, chat } = await session([shell('make')]);

  core.redactor.add(['sk-0123456789abcdef']);
  await chat.send('Go.');
  core.tree.addFile('/project/made', Buffer.from('\uFEFFsk-0123456789abcdef', form));
  await end(core);

  expect(recorded(chat)).toEqual(['/project/made: it holds a secret', 'completed']);
});

test('a record names at most 100 things that are not covered', async () => {
  const { core, chat } = await session([shell('make')]);

  await chat.send('Go.');
  for (let at = 0; at < 103; at += 1) core.tree.addFile(`/project/${at}.pem`, 'x');
  await end(core);

  const [{ uncovered }] = chat.all('command_changed_files');

  expect([uncovered.length, uncovered.at(-1)]).toEqual([101, { reason: '3 more files' }]);
});

test.each<[string, (core: Core) => void]>([
  ['Git was not found', (core) => (core.checkpoints.gap = 'Git was not found')],
  [
    'the program that runs Berth has its own files, terminal or store',
    (core) => (core.runtime = createRuntime({ ...core.adapters, checkpointsFor: undefined })),
  ],
])('the user is told once, and each command notes, that %s', async (reason, arrange) => {
  const core = createCore();
  arrange(core);

  const { chat } = await session([shell('sync'), shell('false')], [], core);
  const note = `no checkpoint was taken of /project, because ${reason}`;

  await chat.send('Go.');

  expect(recorded(chat)).toEqual([note, 'completed', note, 'completed']);
  expect(chat.all('notice').map(({ notice }) => notice.description)).toEqual([
    expect.stringContaining(reason),
  ]);
});

test('after a crash, undo touches nothing of the interrupted command, and says so', async () => {
  const { core, chat } = await session([write('a'), shell('make')]);

  await chat.send('Go.');
  core.crash();
  core.tree.addFile('/project/made', 'mine');

  const loaded = await core.load(chat);
  await loaded.send('/undo');

  expect([core.tree.content('/project/a'), core.tree.content('/project/made')]).toEqual([
    undefined,
    'mine',
  ]);
  expect(loaded.all('aside').at(-1)!.text).toContain('before it was interrupted');
});

test.each([
  ['default', 'ls | head -3', []],
  ['plan', 'ls | head -3', []],
  ['yolo', 'cat .env', []],
  ['yolo', 'ls > list', ['command /project/made']],
])('in %s, `%s` is watched only if it may change files', async (mode, line, changes) => {
  const { core, chat } = await session([shell(line)]);

  await chat.handle.configure('mode', mode);
  core.terminal.on(line, () => core.tree.addFile('/project/made', 'new'));
  await chat.send('Go.');
  await end(core);

  expect(recorded(chat)).toEqual([...changes, 'completed']);
});

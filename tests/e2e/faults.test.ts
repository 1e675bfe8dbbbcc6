import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from '@jest/globals';
import { BERTH, call, type Chat, until, useTrial } from '../support/trial.js';

const trial = useTrial();
const onLinux = process.platform === 'linux' ? describe : describe.skip;

const run = (command: string) => call('run_command', { command });
const read = (path: string) => call('read_file', { path });
const search = call('search', { pattern: 'needle' });
const resultOf = async (chat: Chat, reply: ReturnType<typeof call>) =>
  (await chat.turn([reply])).results[0];

onLinux('a disk that hangs', () => {
  /** Opening a file named hung* first opens a FIFO, which keeps a thread as a lost mount does. */
  const hanging = (fifo: string) => `
    const { promises } = require('node:fs');
    const { open } = promises;

    promises.open = async (path, ...rest) => {
      if (/\\/hung[^/]*$/.test(path)) {
        console.error('hanging');
        await (await open(${JSON.stringify(fifo)})).close();
      }

      return open(path, ...rest);
    };`;

  async function hang(tool: (name: string) => ReturnType<typeof call>, count: number) {
    const fifo = join(trial.root, 'fifo');
    const names = Array.from({ length: count }, (_, index) => `hung${index}`);

    execFileSync('mkfifo', [fifo]);
    for (const name of [...names, 'sound']) trial.file(name, 'needle\n');

    const chat = await trial.open({ nodeFlags: ['-r', trial.file('hang.cjs', hanging(fifo))] });

    for (const [index, name] of names.entries()) {
      const turn = chat.turn([tool(name)]);

      await until(() => chat.agent.stderr.split('hanging').length > index + 1, 'the call');
      chat.cancel();
      expect((await turn).stopReason).toBe('cancelled');
    }

    return { chat, mend: () => fs.openSync(fifo, 'r+') };
  }

  test('costs other sessions nothing, and the read works once it is back', async () => {
    const { chat, mend } = await hang(read, 6);
    const other = await trial.open({ agent: chat.agent });

    expect(await resultOf(other, read('sound'))).toContain('needle');
    expect(await resultOf(other, run('cat sound'))).toContain('needle');

    const writer = mend();

    expect(await resultOf(chat, read('hung0'))).toContain('needle');
    fs.closeSync(writer);
  });

  test('does not keep SIGTERM from ending the process and its commands', async () => {
    const { chat } = await hang(read, 1);

    await chat.turn([run('sleep 600 > /dev/null & echo $! > pid')]);
    chat.agent.child.kill('SIGTERM');
    await chat.agent.exited;

    const stat = `/proc/${trial.content('pid').trim()}/stat`;

    expect(fs.existsSync(stat) ? fs.readFileSync(stat, 'utf8') : ') Z').toContain(') Z');
  });
});

onLinux('with no descriptor free', () => {
  test.each([
    ['a command', run('cat a')],
    ['a search', search],
    ['a read', read('a')],
  ])('%s fails with that cause, and works afterwards', async (_, reply) => {
    trial.file('a', 'needle\n');

    const chat = await trial.open();
    const limit = (count: number) =>
      execFileSync('prlimit', ['--pid', `${chat.agent.child.pid}`, `--nofile=${count}:`]);

    // The connection to the model is kept from this turn.
    await chat.turn();

    // The first time, the tool's own code has yet to be loaded.
    for (let round = 0; round < 2; round += 1) {
      limit(3);
      expect(await resultOf(chat, reply)).toMatch(/too many (files are open|open files)/);

      limit(1000);
      expect(await resultOf(chat, reply)).toContain('needle');
    }
  });
});

onLinux('a deleted folder', () => {
  test.each([
    ['a command', run('cat a')],
    ['a search', search],
  ])("fails %s until it is back, though it was the process's own", async (_, reply) => {
    const chat = await trial.open({ cwd: trial.cwd });

    fs.rmSync(trial.cwd, { recursive: true });
    expect(await resultOf(chat, reply)).toMatch(/not exist|no longer exists/);

    trial.file('a', 'needle\n');
    expect(await resultOf(chat, reply)).toContain('needle');
  });
});

onLinux('during an upgrade', () => {
  test.each([
    ['a command', run('cat a')],
    ['a search', search],
  ])('%s fails with that cause, and works afterwards', async (_, reply) => {
    const folder = join(trial.root, 'installed');

    fs.cpSync(dirname(BERTH), join(folder, 'dist'), { recursive: true });
    fs.symlinkSync(join(process.cwd(), 'node_modules'), join(folder, 'node_modules'));
    trial.file('a', 'needle\n');

    // With a rule to apply, the parser of shell lines has to be loaded too.
    trial.configure({ permissions: { deny: ['run_command(rm)'] } });

    const chat = await trial.open({ program: join(folder, 'dist/berth.js') });

    fs.renameSync(folder, `${folder}.away`);
    expect(await resultOf(chat, reply)).toContain('upgrade');

    fs.renameSync(`${folder}.away`, folder);
    expect(await resultOf(chat, reply)).toContain('needle');
  });
});

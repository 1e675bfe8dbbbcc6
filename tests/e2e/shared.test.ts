import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, describe, expect, test } from '@jest/globals';
import treeKill from 'tree-kill';
import { Deferred } from '../../src/domain/base/async.js';
import { useClients } from '../client/support/client-process.js';
import { type Json, textIn } from '../support/editor.js';
import { call, until, useTrial } from '../support/trial.js';

const trial = useTrial();
const clients = useClients(trial);
const args = ['acp', '--shared'];

const status = async () => JSON.parse((await trial.cli(['host', 'status', '--json'])).stdout);

/** A process that has exited may stay a zombie where nothing reaps orphans. */
function isAlive(pid: number) {
  try {
    process.kill(pid, 0);

    return !existsSync('/proc') || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return false;
  }
}

describe('with --shared', () => {
  // The editors go first, or they might start another host.
  afterEach(async () => {
    await Promise.all(trial.agents.map((agent) => agent.quit()));
    await trial.cli(['host', 'stop']);
  });

  test("what is cut from a command is read from Berth's disk, also by a subagent", async () => {
    const capabilities = { fs: { readTextFile: true } };
    const chat = await trial.open({ args, capabilities, mode: 'default' });

    await chat.send('!seq -f "line %g" 9000');

    const [path] = /\/[\w/.-]+\.txt/.exec(JSON.stringify((await chat.turn()).requests[0].body))!;
    const { requests } = await chat.turn([
      call('delegate', { task: 'Look.' }),
      call('read_file', { path, offset: 4500, limit: 1 }),
    ]);

    expect(requests[2].results.join()).toContain('line 4500');
    expect(chat.agent.calls('fs/read_text_file')).toEqual([]);
  });

  test('editors that start at once share one host', async () => {
    const [first, second] = await Promise.all([1, 2, 3, 4].map(() => trial.open({ args })));

    await first!.turn([[{ text: 'From the first.' }]]);
    const joined = await trial.reopen(first!, { agent: second!.agent });

    expect(textIn(joined.replay)).toContain('From the first.');
    expect(await status()).toMatchObject({ running: true, clients: 4, sessions: 4 });
  });

  test("each turn has its own client's variables and key, and the host has neither", async () => {
    const envOf = (name: string) => ({ WHO: name, OPENAI_API_KEY: `sk-${name}-0123456789abcdef` });
    const ada = await trial.open({ args, env: envOf('ada') });
    const bob = await trial.reopen(ada, { args, env: envOf('bob') });

    for (const [name, chat] of Object.entries({ bob, ada })) {
      const { requests, results } = await chat.turn([call('run_command', { command: 'env' })]);

      expect(requests[0]!.headers.authorization).toBe(`Bearer ${envOf(name).OPENAI_API_KEY}`);
      expect(results[0]!.match(/WHO=\w+/g)).toEqual([`WHO=${name}`]);
    }

    const variables = `/proc/${(await status()).pid}/environ`;
    if (existsSync(variables)) expect(readFileSync(variables, 'utf8')).not.toMatch(/WHO|OPENAI/);
  });

  test('a chat that joins in the middle of a word does not break it', async () => {
    const editor = await trial.open({ args });
    const joined = new Deferred();

    async function* reply() {
      yield { text: 'Unbro' };
      await joined.promise;
      yield { text: 'ken.' };
    }

    const turn = editor.turn([reply()]);
    await until(() => textIn(editor.agent.received), 'the first chunk');

    const chat = clients.piped(['chat', '--shared', '--session', editor.sessionId]);
    await chat.see('Unbro');
    joined.resolve();
    await turn;
    await chat.see('ken.');
    chat.type('/exit\n');

    expect(await chat.status).toBe(0);
    expect(chat.stdout).toContain('Unbroken.');
    expect(chat.stdout).toContain('This session is in yolo mode.');
  });

  test('a chat lets go of each session that it leaves', async () => {
    trial.configure({ limits: { residentSessions: 2 } });

    const { status, stdout } = await trial.cli(['chat', '--shared'], { input: '/new\n/new\n' });

    expect([status, stdout.match(/Started a new session/g)?.length]).toEqual([0, 2]);
  });

  test('a run does not call a subagent interrupted that goes on without it', async () => {
    const replies = [call('delegate', { task: 'Linger.', background: true })];

    trial.model.script = (request) =>
      JSON.stringify(request).includes('Begin.')
        ? (replies.shift() ?? [{ text: 'Done.' }])
        : [{ hang: true }];

    const { stderr } = await trial.cli(['run', '--shared', 'Begin.']);

    expect(stderr).toContain('Not finished when this client left');
    expect(stderr).not.toContain('Interrupted');
  });

  test('/doctor examines the set-up of the client that asks', async () => {
    const ada = await trial.open({ args });
    const bob = await trial.reopen(ada, {
      args,
      env: { OPENAI_BASE_URL: `${trial.model.url}/bob/v1` },
    });

    expect((await bob.turn([], '/doctor')).text).toContain('/bob/v1');
    await until(() => textIn(ada.agent.received).includes('/bob/v1'), "Bob's report to reach Ada");

    expect((await ada.turn([], '/doctor')).text).not.toContain('/bob/v1');
  });

  test("a client keeps to the configuration's limits, and blanks its key out of errors", async () => {
    const key = 'sk-made-up-0123456789abcdef';

    trial.configure({ limits: { hostFrameBytes: 100_000 } });
    const chat = await trial.open({ args, env: { OPENAI_API_KEY: key } });

    await expect(chat.send('x'.repeat(100_000))).rejects.toThrow('100000 bytes');
    await expect(chat.request('session/set_mode', { modeId: key })).rejects.toThrow('[redacted]');
  });

  test('the offline model is chosen for later clients too, until one logs out', async () => {
    const env = { BERTH_MODEL: undefined, OPENAI_API_KEY: undefined, OPENAI_BASE_URL: undefined };
    const agent = await trial.launch({ args, env });
    const offline = agent.initialized.authMethods.find(({ id }: Json) => id.includes('offline'));

    trial.file('a.txt', 'plums');
    await agent.request('authenticate', { methodId: offline.id });
    const chat = await trial.open({ agent });

    expect((await chat.turn([], 'search plums')).text).toContain('a.txt');
    expect(JSON.stringify((await trial.open({ args, env })).setup)).toContain('builtin/offline');

    await agent.request('logout', {});
    await expect(trial.open({ args, env })).rejects.toMatchObject({ code: -32000 });
    await expect(trial.open({ agent })).rejects.toMatchObject({ code: -32000 });
  });

  test('a killed host fails the prompt, and the next one replaces it and its socket', async () => {
    const chat = await trial.open({ args });
    const { pid } = await status();

    trial.script([[{ text: 'Working. ' }, { hang: true }]]);
    const prompt = chat.send('Remember plums.');
    await until(() => chat.agent.text().includes('Working.'));
    process.kill(pid, 'SIGKILL');

    await expect(prompt).rejects.toMatchObject({ code: -32603, data: { code: 'host_lost' } });
    expect((await chat.turn()).requests[0]!.text).toContain('plums');
    expect((await status()).pid).not.toBe(pid);
  });

  test('a command outlives its editor, but not the host', async () => {
    const chat = await trial.open({ args });
    const host = await status();

    trial.script([call('run_command', { command: 'echo $$ > pid; exec sleep 600' })]);
    void chat.send('Wait.');
    const pid = await until(() => trial.exists('pid') && Number(trial.content('pid')));

    await chat.agent.quit();
    expect(isAlive(Number(pid))).toBe(true);

    expect((await trial.cli(['host', 'stop'])).stdout).toContain(`pid ${host.pid}`);
    await until(() => !isAlive(Number(pid)) && !isAlive(host.pid));
    expect(await status()).toEqual({ running: false });
  });

  test('the host is no descendant of the editor that started it', async () => {
    const { agent } = await trial.open({ args });
    const { pid } = await status();

    await new Promise((resolve) => treeKill(agent.child.pid!, 'SIGKILL', resolve));
    await agent.exited;

    expect((await status()).pid).toBe(pid);
  });

  test('a host that cannot start says why', async () => {
    mkdirSync(join(trial.home, 'host', 'host.lock'), { recursive: true, mode: 0o700 });

    await expect(trial.open({ args })).rejects.toThrow(/did not start.*host\.lock/);
  });

  test('run works from a relative home, and the host then exits by itself', async () => {
    trial.configure({ limits: { hostIdleSeconds: 2 } });
    trial.script([[{ text: 'Shared.' }]]);

    const env = { BERTH_HOME: join('..', 'berth') };
    const { stdout } = await trial.cli(['run', '--shared', 'Hello'], { env });
    const pid = Number(readFileSync(join(trial.home, 'host', 'host.lock'), 'utf8'));

    expect(stdout).toContain('Shared.');
    await until(() => !isAlive(pid));
  });

  const touch = (name: string) => call('run_command', { command: `touch ${name}` });

  test("run names a live session's mode, and allows nothing for other clients' turns", async () => {
    const reject = () => ({ outcome: { outcome: 'selected', optionId: 'reject_once' } });
    const handlers = { 'session/request_permission': reject };
    const chat = await trial.open({ args, mode: 'auto-edit', handlers });
    const flags = ['--shared', '--session', chat.sessionId, '--allow', 'run_command(touch)'];

    trial.script([touch('mine')]);
    const { status, stderr } = await trial.cli(['run', ...flags, 'go']);
    await chat.turn([touch('theirs')]);

    expect([status, stderr]).toEqual([0, expect.stringContaining('is in auto-edit mode')]);
    expect([trial.exists('mine'), trial.exists('theirs')]).toEqual([true, false]);
  });

  test('run does not go on in the freer mode of a session that everyone has left', async () => {
    await trial.cli(['run', '--shared', '--mode', 'yolo', 'go']);
    trial.script([touch('made')]);

    expect((await trial.cli(['run', '--shared', '--continue', 'go'])).status).toBe(3);
  });
});

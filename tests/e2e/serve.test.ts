import { once } from 'node:events';
import { readFileSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { createWebSocketStream } from '@agentclientprotocol/sdk/experimental/ws-client';
import { client } from '@agentclientprotocol/sdk/unstable';
import { afterEach, describe, expect, test } from '@jest/globals';
import { WebSocket } from 'ws';
import { selfSigned } from '../adapters/models/certificate.js';
import { choose, type Json } from '../support/editor.js';
import { pidsIn, stillRunning } from '../support/processes.js';
import { dial, greet, TOKEN, useServers } from '../support/served.js';
import { BERTH, call, until, useTrial } from '../support/trial.js';

const trial = useTrial();
const servers = useServers(trial);

const WAIT = 'touch started; until [ -e go ]; do sleep 0.05; done';

describe('berth serve', () => {
  afterEach(servers.stop);

  test("the SDK's own client completes a turn in which a subagent asks", async () => {
    const { url } = await servers.start();
    const headers = { Authorization: `Bearer ${TOKEN}` };
    const askers: string[] = [];

    const connection = client({ name: 'sdk' })
      .onNotification('session/update', () => {})
      .onRequest('session/request_permission', ({ params }) => {
        askers.push(params.sessionId);

        return choose('allow_once')(params) as Json;
      })
      .connect(createWebSocketStream(url, { WebSocket: WebSocket as Json, headers }));

    const { agent } = connection;

    trial.script([
      call('delegate', { task: 'Write it.' }),
      call('write_file', { path: 'a.txt', content: 'From the child.' }),
    ]);

    await agent.request('initialize', {
      protocolVersion: 1,
      clientCapabilities: { subagents: {} },
    });
    const { sessionId } = await agent.request('session/new', { cwd: trial.cwd, mcpServers: [] });
    const prompt = [{ type: 'text', text: 'Go.' } as const];
    const { stopReason } = await agent.request('session/prompt', { sessionId, prompt });

    connection.close();
    expect(stopReason).toBe('end_turn');
    expect(askers).toEqual([expect.not.stringContaining(sessionId)]);
    expect(trial.content('a.txt')).toBe('From the child.');
  });

  test('makes a private token, which no command gets and no result shows', async () => {
    const server = await servers.start({ env: { BERTH_TOKEN: undefined } });
    const file = join(trial.home, 'server-token');
    const token = readFileSync(file, 'utf8').trim();
    const socket = await dial(server.url, { headers: {} }, ['acp.v1', `bearer.${token}`]);
    const handlers = { 'session/request_permission': choose('reject_once') };
    const chat = await trial.open({ agent: await greet(socket, {}, handlers) });

    chat.agent.notify('$/ping', {});

    const { results } = await chat.turn([
      call('run_command', { command: `wc -c ${file}; cat ${file}` }),
    ]);

    expect(socket.protocol).toBe('acp.v1');
    expect(statSync(file).mode & 0o777).toBe(0o600);
    expect(results[0]).toContain('44');
    expect(JSON.stringify([results, chat.agent.received, server.output()])).not.toContain(token);
    expect(chat.agent.received.filter(({ error }) => error)).toEqual([]);
  });

  test("is its home's host, outlives bad frames, and finishes a turn whose client vanished", async () => {
    const { url } = await servers.start();
    const socket = await dial(url);
    const chat = await trial.open({ agent: await greet(socket) });

    socket.send('{"unfinished');
    socket.send(Buffer.from('{}'), { binary: true });
    void chat
      .turn([call('run_command', { command: `${WAIT}; echo "[$BERTH_TOKEN]"` })])
      .catch(() => {});
    await until(() => trial.exists('started'), 'the command');
    socket.terminate();

    const joined = await trial.reopen(chat, { args: ['acp', '--shared'] });

    trial.file('go', '');
    await until(() => joined.agent.text().includes('Done.'), 'the answer');

    expect(trial.model.requests.at(-1)!.results[0]).toContain('[]');
    expect(chat.agent.received.flatMap(({ error }) => error?.message ?? [])).toEqual([
      expect.stringContaining('not valid JSON'),
      expect.stringContaining('binary'),
    ]);
  });

  test('goes through a running host, asks a phone for a laptop that fell silent, and takes over', async () => {
    await trial.cli(['host', 'start']);

    const { url, child } = await servers.start();
    const socket = await dial(url);
    const ask = 'session/request_permission';
    const asleep = await greet(socket, {}, { [ask]: () => new Promise(() => {}) });
    const laptop = await trial.open({ agent: asleep, mode: 'default' });
    const turn = laptop.turn([call('write_file', { path: 'a.txt', content: 'Text.' })]);

    await until(() => asleep.calls(ask).length, 'the question');
    socket.pause();

    const agent = await greet(await dial(url), {}, { [ask]: choose('allow_once') });
    const phone = await trial.reopen(laptop, { agent });

    await until(() => trial.exists('a.txt'), "the phone's answer");
    socket.resume();
    expect(await turn).toMatchObject({ stopReason: 'end_turn', text: 'Done.' });
    expect(asleep.calls('$/cancel_request')).toHaveLength(1);

    await trial.cli(['host', 'stop']);
    expect(await phone.turn()).toMatchObject({ stopReason: 'end_turn' });
    expect(JSON.parse((await trial.cli(['host', 'status', '--json'])).stdout).pid).toBe(child.pid);
  });

  test('a turn works on one machine only', async () => {
    const { url } = await servers.start();
    const fs = { readTextFile: true, writeTextFile: true };
    const handlers = { 'fs/read_text_file': () => ({ content: "The editor's." }) };
    const read = [call('read_file', { path: 'a.txt' })];
    const mcpServers = [
      { name: 'own', command: '/usr/bin/touch', args: [trial.path('ran')], env: [] },
    ];

    trial.file('a.txt', "The server's.");

    // Commands would be the server's, so the files are too.
    const partial = await greet(await dial(url), { fs }, handlers);
    const onServer = await trial.open({ agent: partial });

    expect((await onServer.turn(read)).results[0]).toContain("The server's.");
    await expect(
      trial.open({ agent: partial, params: { cwd: trial.path('gone') } }),
    ).rejects.toThrow(/^On the server: cwd ".*gone" does not exist/);

    const whole = await greet(await dial(url), { fs, terminal: true }, handlers);
    const inEditor = await trial.open({ agent: whole, params: { mcpServers } });
    const { results, requests } = await inEditor.turn(read);

    expect(results[0]).toContain("The editor's.");
    expect(requests[0]!.toolNames).not.toContain('search');
    expect(trial.exists('ran')).toBe(false);

    // A session in use stays where it is.
    const visits = [
      await trial.reopen(onServer, { agent: whole }),
      await trial.reopen(inEditor, { agent: partial }),
    ];

    trial.file('b.txt', "The server's.");

    const other = [call('read_file', { path: 'b.txt' })];

    expect((await visits[0]!.turn(other)).results[0]).toContain("The server's.");
    expect((await visits[1]!.turn(other)).results[0]).toContain("The editor's.");
  });

  test('drains on SIGTERM, over TLS, and leaves no process behind', async () => {
    const { cert, key } = selfSigned();
    const args = ['--tls-cert', trial.file('c.pem', cert), '--tls-key', trial.file('k.pem', key)];
    const server = await servers.start({ args });
    const socket = await dial(server.url, { ca: cert });
    const closed = once(socket, 'close');
    const chat = await trial.open({ agent: await greet(socket) });
    const idle = await trial.open({ agent: chat.agent });

    const turn = chat.turn([
      call('run_command', { command: 'echo $$ > pid; exec sleep 600', background: true }),
      call('run_command', { command: `until [ -s pid ]; do sleep 0.05; done; ${WAIT}` }),
    ]);

    await until(() => trial.exists('started'), 'the command');
    server.child.kill('SIGTERM');
    await until(() => server.output().includes('Stopping'), 'the drain');

    await expect(dial(server.url, { ca: cert })).rejects.toThrow('503');
    await expect(idle.send('More.')).rejects.toMatchObject({ data: { code: 'draining' } });
    trial.file('go', '');

    expect(await turn).toMatchObject({ stopReason: 'end_turn', text: 'Done.' });
    expect((await closed)[0]).toBe(1001);
    expect(await server.exited).toEqual([0, null]);
    expect(stillRunning(pidsIn(trial.content('pid')))).toEqual([]);
  });

  test('says why it cannot start', async () => {
    const { port } = new URL(trial.model.url);
    const junk = trial.file('junk.pem', 'no certificate');

    const cases: [string[], number, RegExp, string?][] = [
      [['--listen', port], 1, /another program is listening there/],
      [['--listen', '0.0.0.0:0'], 2, /unencrypted.*--tls-cert.*--behind-proxy/],
      [['--tls-cert', junk, '--tls-key', junk], 2, /must name a certificate and its/],
      [['--listen', '0'], 1, /BERTH_TOKEN could be guessed/, 'sesame'],
    ];

    for (const [args, status, message, token = TOKEN] of cases) {
      const result = await trial.cli(['serve', ...args], { env: { BERTH_TOKEN: token } });

      expect(result).toEqual({ status, stdout: '', stderr: expect.stringMatching(message) });
      expect(result.stderr).not.toContain(token);
    }
  });
});

test('ws is not loaded unless it is used', async () => {
  const hook = trial.file(
    'hook.cjs',
    `const { _extensions: loaders } = require('node:module'), load = loaders['.js'];
     loaders['.js'] = (module, file) => (console.error(file), load(module, file));`,
  );
  const env = { NODE_OPTIONS: `--require ${hook}`, BERTH_TOKEN: TOKEN };
  const plain = await trial.cli(['run', 'Hello'], { env });
  const served = await trial.cli(['serve', '--listen', 'bad:'], { env });

  expect(readFileSync(join(dirname(BERTH), 'program.js'), 'utf8')).not.toContain(
    'Sec-WebSocket-Key',
  );
  expect(served.stderr).toMatch(/packages\/ws\.js[^]*--listen must be HOST:PORT/);
  expect(plain).toMatchObject({ status: 0, stderr: expect.not.stringContaining('ws.js') });
});

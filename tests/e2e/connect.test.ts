import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders } from 'node:http';
import type { AddressInfo } from 'node:net';
import { afterEach, describe, expect, test } from '@jest/globals';
import { Deferred } from '../../src/domain/base/async.js';
import { selfSigned } from '../adapters/models/certificate.js';
import { cardsIn, choose, type Json } from '../support/editor.js';
import { dial, greet, TOKEN, useServers } from '../support/served.js';
import { type Agent, call, type LaunchOptions, until, useTrial } from '../support/trial.js';

const trial = useTrial();
const servers = useServers(trial);

const env = { BERTH_TOKEN: TOKEN };
const ASK = 'session/request_permission';

/** A session through a bridge, a proxy and a server. */
async function connected(options: LaunchOptions & { mode?: string }) {
  const server = await servers.start();
  const proxy = await servers.proxy(server);
  const chat = await trial.open({ args: ['acp', '--connect', proxy.url], env, ...options });

  return { server, proxy, chat, agent: chat.agent };
}

/** The agent's words as the editor holds them. Version 2 can take a message back. */
function words({ received }: Agent) {
  const messages = new Map<string, string>();

  for (const { sessionUpdate, messageId, content } of received.map(
    (it) => it.params?.update ?? {},
  )) {
    if (sessionUpdate === 'agent_message') messages.set(messageId, '');
    if (sessionUpdate !== 'agent_message_chunk') continue;

    messages.set(messageId, (messages.get(messageId) ?? '') + content.text);
  }

  return [...messages.values()].join('');
}

/** Text that the model holds back half of. */
function paused(first: string, ...rest: Json[]) {
  const gate = new Deferred();

  async function* reply() {
    yield { text: first };
    await gate.promise;
    yield* rest;
  }

  return { reply: reply(), go: () => gate.resolve() };
}

/** How the prompt ended, in either version. */
const endOf = (sent: Promise<Json>) =>
  sent.then(
    ({ stopReason, error }) => error?.data.code ?? stopReason,
    ({ data }) => data.code,
  );

describe.each([1, 2] as const)('--connect in version %d', (protocol) => {
  afterEach(servers.stop);

  test('loses and doubles nothing, whether its link is resumed or replaced', async () => {
    const handlers = { [ASK]: choose('allow_once') };
    const { server, proxy, chat, agent } = await connected({ protocol, handlers, mode: 'default' });
    const write = (path: string) => call('write_file', { path, content: 'Text.' }) as Json[];
    const command = call('run_command', { command: 'touch b.txt; echo $((6 * 7))x' }) as Json[];
    const first = paused('One ', { text: 'two. ' }, ...write('a.txt'));
    const second = paused('Three ', { text: 'four. ' }, ...command);

    trial.script([first.reply, second.reply]);

    const ended = endOf(chat.send('Count.'));

    await until(() => words(agent) === 'One ');
    proxy.swallow();
    first.go();
    await until(() => trial.model.requests[0]!.sent > 2);
    proxy.cut();
    await until(() => words(agent) === 'One two. Three ', 'the resumed link');

    // Another client takes the session's questions over from the link that is cut off.
    proxy.goDown();
    second.go();

    const other = await trial.reopen(chat, {
      agent: await greet(await dial(server.url), {}, handlers),
    });

    await until(() => other.agent.text().includes('Done.'), 'the turn to end');
    proxy.forgetsLinks = true;
    proxy.cut(server);

    expect(await ended).toBe('end_turn');
    expect(words(agent)).toBe('One two. Three four. Done.');
    expect(agent.text('user_message_chunk')).toBe(protocol === 1 ? '' : 'Count.');
    expect(cardsIn(agent.received).map(({ status }) => status)).toEqual(['completed', 'completed']);
    expect(JSON.stringify(cardsIn(agent.received)[1].content)).toContain('42x');
    expect([agent, other.agent].map((it) => it.calls(ASK).length)).toEqual([1, 1]);
    expect(JSON.stringify(agent.received)).not.toContain('berth/place');
    expect(trial.model.requests).toHaveLength(3);
  });

  test('tells of a turn that died with its server, and carries on one that waited for an answer', async () => {
    const answers: Deferred<Json>[] = [];
    const handlers = { [ASK]: () => (answers.push(new Deferred()), answers.at(-1)!.promise) };
    const { server, proxy, chat, agent } = await connected({ protocol, handlers, mode: 'default' });
    const blank = await trial.open({ agent });

    trial.script([call('write_file', { path: 'a.txt', content: 'Text.' })]);
    const asking = endOf(chat.send('Write.'));
    await until(() => answers.length === 1, 'the question');

    const streaming = await trial.open({ agent });

    trial.script([[{ text: 'Half. ' }, { hang: true }]]);
    const dying = endOf(streaming.send('Talk.'));
    await until(() => words(agent) === 'Half. ');

    const shell = await trial.open({ agent });
    const running = endOf(shell.send('!touch started; while [ -e started ]; do sleep 0.05; done'));
    await until(() => trial.exists('started'), 'the command');

    await server.crash();
    proxy.cut(await servers.start());
    await until(() => answers.length === 2, 'the question again');

    // The late answer is to a dialog that was taken back.
    answers[0]!.resolve(choose('reject_once')(agent.calls(ASK)[0]));
    answers[1]!.resolve(choose('allow_once')(agent.calls(ASK)[1]));

    expect(await Promise.all([dying, running, asking])).toEqual([
      'interrupted',
      'interrupted',
      'end_turn',
    ]);
    expect(agent.calls('$/cancel_request')).toHaveLength(1);
    expect(words(agent)).toBe('Half. Done.');
    expect(agent.updates('tool_call')).toHaveLength(protocol === 1 ? 2 : 0);
    expect(trial.content('a.txt')).toBe('Text.');
    expect(trial.model.requests).toHaveLength(3);
    expect(await blank.turn()).toMatchObject({ stopReason: 'end_turn' });
  });
});

describe('--connect', () => {
  afterEach(servers.stop);

  test("uses the editor's files beside the server's disk on one machine, also across a cut", async () => {
    const read = new Deferred<Json>();
    const capabilities = { fs: { readTextFile: true, writeTextFile: true } };
    const handlers = { 'fs/read_text_file': () => read.promise };
    const { proxy, chat, agent } = await connected({ capabilities, handlers });

    trial.file('a.txt', 'Saved.');

    const turn = chat.turn([call('read_file', { path: 'a.txt' })]);

    await until(() => agent.calls('fs/read_text_file').length > 0, 'the read');
    proxy.cut();
    read.resolve({ content: 'Unsaved.' });

    const { results, requests } = await turn;

    expect(results[0]).toContain('Unsaved.');
    expect(requests[0]!.toolNames).toContain('search');
  });

  test('run finds the stored token for a server of its home, and for no other', async () => {
    const { cert, key } = selfSigned();
    const args = ['--tls-cert', trial.file('c.pem', cert), '--tls-key', trial.file('k.pem', key)];
    const unset = { BERTH_TOKEN: undefined, BERTH_MODEL: undefined, OPENAI_API_KEY: undefined };
    const own = { api: 'openai-chat', baseUrl: `${trial.model.url}/v1`, apiKeyEnv: 'OWN_KEY' };

    trial.configure({ providers: { own } });

    // It has no model, so the one that is asked for must come with the session.
    const { url } = await servers.start({
      args,
      env: { ...unset, OPENAI_BASE_URL: undefined, OWN_KEY: 'test' },
    });
    const heard: IncomingHttpHeaders[] = [];

    const foreign = createServer(({ headers }, response) => {
      heard.push(headers);
      response.writeHead(401).end();
    });

    await once(foreign.listen(0, '127.0.0.1'), 'listening');

    const elsewhere = `ws://127.0.0.1:${(foreign.address() as AddressInfo).port}`;
    const client = { NODE_EXTRA_CA_CERTS: trial.path('c.pem'), OWN_KEY: 'not-the-one-in-use' };
    const run = (to: string, more = {}) =>
      trial.cli(['run', '--connect', to, '--model', 'own/any', 'Hello'], {
        env: { ...client, ...more },
      });

    expect(await run(url)).toMatchObject({ status: 0, stdout: 'ok\n' });
    expect(trial.model.requests[0]!.headers.authorization).toBe('Bearer test');

    expect(await run(elsewhere).finally(() => foreign.close())).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(/^berth: The server at .* needs its token. Set BERTH_TOKEN/),
    });
    expect(heard.map(({ authorization }) => authorization)).toEqual([undefined]);

    const cases: [string, object, number, RegExp][] = [
      [url, { BERTH_TOKEN: 'sesame' }, 1, /refused the token/],
      [url, { NODE_EXTRA_CA_CERTS: undefined }, 1, /certificate is not trusted/],
      [elsewhere, {}, 1, /nothing is listening there/],
    ];

    for (const [to, more, status, message] of cases) {
      const result = await trial.cli(['acp', '--connect', to], { env: { ...client, ...more } });

      expect(result).toEqual({ status, stdout: '', stderr: expect.stringMatching(message) });
      expect(result.stderr).not.toContain('sesame');
    }
  });
});

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import type { Json } from '../support/editor.js';
import { oauthServers } from '../support/oauth-server.js';
import { BERTH, call, until, useTrial } from '../support/trial.js';

const trial = useTrial();
const startServer = oauthServers();

const linkIn = (text: string) => /http:[^\s>]*authorize[^\s>]*(?=[\s>])/.exec(text)?.[0];

async function configured() {
  const server = await startServer();

  trial.configure({ mcpServers: { tracker: { url: server.entry().url } } });

  return server;
}

test.each([1, 2] as const)(
  'an editor of version %i that opens pages is given the link, and told when it has served',
  async (protocol) => {
    await configured();

    const actions = ['decline', 'accept'];

    const chat = await trial.open({
      protocol,
      capabilities: { elicitation: { url: {} } },
      handlers: {
        'elicitation/create': ({ url }: Json) => {
          const action = actions.shift();
          if (action === 'accept') fetch(url).catch(() => {});

          return { action };
        },
      },
    });

    const { requests } = await chat.turn();

    for (const told of [JSON.stringify(chat.agent.received), requests[0].text])
      expect(told).toContain('/mcp login tracker');
    expect((await chat.turn([], '/mcp login tracker')).text).toContain('was not opened');
    expect((await chat.turn([], '/mcp login tracker')).text).toContain('connected, 2 tools');

    const { elicitationId } = chat.agent.calls('elicitation/create')[1];

    expect(chat.agent.calls('elicitation/complete')).toEqual([{ elicitationId }]);
  },
);

test('any other editor is shown the link as text, and no token is stored or sent to the model', async () => {
  const server = await configured();
  const chat = await trial.open({ env: { BERTH_LOG: 'debug' } });
  const login = chat.send('/mcp login tracker');

  await fetch((await until(() => linkIn(chat.agent.text())))!);
  await login;
  server.accessTokens.clear();

  const { results } = await chat.turn([call('mcp__tracker__whoami', {})]);

  await chat.agent.quit();

  const stored = readdirSync(trial.home, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile() && !entry.parentPath.endsWith('mcp-sign-ins'))
    .map((entry) => readFileSync(join(entry.parentPath, entry.name), 'utf8'));

  expect(results).toEqual(['You are [redacted]']);
  expect(server.issued).toHaveLength(4);
  for (const token of server.issued) expect(stored.join()).not.toContain(token);
});

test('a sign-in from the terminal reaches an open session, and is masked in one without the server', async () => {
  const server = await startServer();
  const { url } = server.entry();
  const chat = await trial.open({
    params: { mcpServers: [{ type: 'http', name: 'tracker', url, headers: [] }] },
  });
  const bystander = await trial.open();

  await chat.turn();

  const child = spawn(process.execPath, [BERTH, 'mcp', 'login', url], { env: trial.env });
  const exited = once(child, 'exit');
  let printed = '';

  child.stdout.on('data', (data) => (printed += data));
  await fetch((await until(() => linkIn(printed)))!);
  expect(await exited).toEqual([0, null]);

  const command = `cat ${trial.home}/mcp-sign-ins/*.json`;
  const { results } = await bystander.turn([call('run_command', { command })]);

  expect(results[0]).toMatch(/"accessToken": "\[redacted\]",\s+"refreshToken": "\[redacted\]"/);
  expect((await chat.turn()).requests[0].toolNames).toContain('mcp__tracker__whoami');
  expect((await trial.cli(['mcp', 'logout', url])).stdout).toContain('Signed out');
  expect((await trial.cli(['mcp', 'login', 'tracker'])).stderr).toContain('give its address');
});

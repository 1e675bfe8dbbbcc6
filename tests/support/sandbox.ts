import { execFileSync, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { describe } from '@jest/globals';
import { choose } from './editor.js';
import { realTerminals } from './terminal-editor.js';
import { call, type LaunchOptions, type Trial } from './trial.js';

const hasSandbox =
  spawnSync('bwrap', ['--unshare-all', '--ro-bind', '/', '/', 'true'], {
    env: { PATH: '/usr/bin:/bin' },
  }).status === 0;

if (!hasSandbox && process.env.BERTH_TEST_SANDBOX) {
  throw new Error('BERTH_TEST_SANDBOX is set, and bubblewrap does not work here.');
}

export const describeSandbox = (name: string, tests: () => void) =>
  (hasSandbox ? describe : describe.skip)(name, tests);

export const run = (command: string, more: object = {}) =>
  call('run_command', { command, ...more });

/** An editor that gives this answer to every request. */
export const answering = (kind: string): LaunchOptions => ({
  handlers: { 'session/request_permission': choose(kind) },
});

/** The same with terminals of its own, each a real process. */
export function withTerminals(
  kind: string,
  habits?: Parameters<typeof realTerminals>[0],
): LaunchOptions {
  const terminals = new Map();
  const handlers = { ...answering(kind).handlers };

  handlers['terminal/create'] = async (request) => {
    const terminal = realTerminals(habits);
    const { terminalId } = await terminal.create(request);

    terminals.set(terminalId, terminal);

    return { terminalId };
  };

  for (const method of ['output', 'wait_for_exit', 'kill', 'release']) {
    handlers[`terminal/${method}`] = ({ terminalId }) => terminals.get(terminalId)[method]();
  }

  return { capabilities: { terminal: true }, handlers };
}

export function git(trial: Trial, line: string, cwd = trial.cwd) {
  const args = `-c gc.auto=0 -c user.name=A -c user.email=a@example.com ${line}`.split(' ');

  return execFileSync('git', args, { cwd, env: trial.env, encoding: 'utf8', stdio: 'pipe' });
}

export function commit(trial: Trial, files: Record<string, string>) {
  for (const [name, text] of Object.entries(files)) trial.file(name, text);
  for (const line of ['init -q', 'add -Af', 'commit -qm first']) git(trial, line);
}

/** A server outside the sandbox, on loopback or at a socket's path. */
export async function outsideServer(path?: string) {
  const server = createServer((_, response) => {
    served.hits += 1;
    response.end('outside-answer');
  });

  await once(path ? server.listen(path) : server.listen(0, '127.0.0.1'), 'listening');

  const host = `127.0.0.1:${(server.address() as AddressInfo).port}`;
  const served = { hits: 0, host, close: () => void server.close().closeAllConnections() };

  return served;
}

import { type ChildProcessWithoutNullStreams, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { afterEach } from '@jest/globals';
import { quoteWord } from '../../../src/domain/base/text/format.js';
import { sanitize } from '../../../src/client/view/sanitizer.js';
import type { Json } from '../../support/editor.js';
import { BERTH, type Trial, until } from '../../support/trial.js';

const line = (words: string[]) => words.map(quoteWord).join(' ');

/** The `script` of util-linux gives a command a pseudo-terminal. */
export const HAS_PTY = /util-linux/.test(`${spawnSync('script', ['--version']).stdout}`);

export class ClientProcess {
  stdout = '';
  stderr = '';
  readonly status: Promise<number>;
  private seen = 0;

  constructor(readonly child: ChildProcessWithoutNullStreams) {
    child.stdout.setEncoding('utf8').on('data', (text) => (this.stdout += text));
    child.stderr.setEncoding('utf8').on('data', (text) => (this.stderr += text));
    child.stdin.on('error', () => {});
    this.status = once(child, 'close').then(([code]) => code);
  }

  type(keys: string) {
    this.child.stdin.write(keys);
  }

  /** Waits for text that comes after all that has been waited for so far. */
  async see(text: string) {
    const find = () => sanitize(this.stdout).indexOf(text, this.seen);

    await until(() => find() >= 0, JSON.stringify(text));
    this.seen = find() + text.length;
  }
}

/** Starts clients in a trial, and ends those that a failed test leaves. */
export function useClients(trial: Trial) {
  const clients: ClientProcess[] = [];

  afterEach(async () => {
    for (const client of clients.splice(0)) {
      client.child.kill();
      await client.status;
    }
  });

  function launch(command: string, args: string[], env = {}) {
    const child = spawn(command, args, { cwd: trial.cwd, env: { ...trial.env, ...env } });

    clients.push(new ClientProcess(child));

    return clients.at(-1)!;
  }

  return {
    piped: (args: string[]) => launch(process.execPath, [BERTH, ...args]),

    /**
     * Afterwards, the terminal shows whether its settings are as they were. With `resumes`, the
     * shell expects the client to be suspended once.
     */
    onTerminal(args: string[], { columns = 80, env = {}, resumes = false } = {}) {
      const command = line([process.execPath, BERTH, ...args]);
      const script = [
        `stty cols ${columns} rows 24; before=$(stty -g)`,
        resumes ? `set -m; ${command}; echo suspended; fg` : command,
        'code=$?; [ "$before" = "$(stty -g)" ] && echo restored; exit $code',
      ].join('\n');

      return launch('script', ['-qefc', script, '/dev/null'], { TERM: 'xterm', ...env });
    },
  };
}

/** The flags that start the scripted agent, and what it has heard. */
export function scriptedAgent(trial: Trial, script: Record<string, Json[][] | number | boolean>) {
  const path = trial.file(join(trial.root, 'script.json'), JSON.stringify(script));
  const program = resolve('tests/client/support/scripted-agent.js');

  const log = (): Json[] =>
    existsSync(`${path}.log`)
      ? readFileSync(`${path}.log`, 'utf8')
          .split('\n')
          .slice(0, -1)
          .map((entry) => JSON.parse(entry))
      : [];

  return {
    flags: ['--agent', line([process.execPath, program, path])],
    methods: () => log().map(({ method }) => method),
    heard: (method: string) =>
      log().flatMap((entry) => (entry.method === method ? [entry.params] : [])),
  };
}

export const say = (text: string, times = 1) => ({
  update: { sessionUpdate: 'agent_message_chunk', content: { type: 'text', text } },
  times,
});

export const offering = (agentCapabilities: Json, rest: Json = {}) => [
  [{ result: { protocolVersion: 1, agentCapabilities, ...rest } }],
];

export function isRunning(pid: number) {
  const state = spawnSync('ps', ['-o', 'stat=', '-p', `${pid}`], { encoding: 'utf8' }).stdout;

  return /^\s*[^Z\s]/.test(state);
}

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import type { AgentContext, CreateTerminalRequest } from '@agentclientprotocol/sdk/unstable';

type Handler = (params: never) => unknown;

/** The editor's end of a connection, reduced to its terminal methods. */
export class TerminalEditor {
  /** The methods called, in order and without their `terminal/` prefix. */
  readonly calls: string[] = [];
  readonly created: CreateTerminalRequest[] = [];

  constructor(readonly handlers: Record<string, Handler>) {}

  get client() {
    const request = async (method: string, params: never) => {
      const name = method.replace('terminal/', '');

      this.calls.push(name);
      if (name === 'create') this.created.push(params);

      return this.handlers[name]!(params);
    };

    return { request } as unknown as AgentContext;
  }
}

export function shellWords(words: readonly string[]) {
  return words.map((word) => `'${word.replaceAll("'", `'\\''`)}'`).join(' ');
}

interface Habits {
  readonly environment?: Record<string, string>;
  /** Changes what is spawned, as an editor does that wraps it in a shell of its own. */
  readonly wrap?: (words: string[]) => string[];
  readonly cwd?: string;
}

/** Terminal methods that run real processes, one at a time. */
export function realTerminals({ environment, wrap = (words) => words, cwd }: Habits = {}) {
  let output = '';
  let exitStatus: object | undefined;
  let exited: Promise<object>;
  let pid: number;

  const kill = () => {
    try {
      if (!exitStatus) process.kill(-pid, 'SIGKILL');
    } catch {
      // It ended meanwhile.
    }

    return {};
  };

  return {
    async create(request: CreateTerminalRequest) {
      const [file, ...args] = wrap([request.command, ...(request.args ?? [])]);
      const variables = Object.fromEntries((request.env ?? []).map((v) => [v.name, v.value]));
      const child = spawn(file!, args, {
        cwd: cwd ?? request.cwd!,
        env: { PATH: process.env.PATH, ...environment, ...variables },
        detached: true,
      });

      output = '';
      exitStatus = undefined;
      pid = child.pid!;
      child.stdout.setEncoding('utf8').on('data', (text) => (output += text));
      child.stderr.setEncoding('utf8').on('data', (text) => (output += text));
      exited = once(child, 'close').then(
        ([exitCode, signal]) => (exitStatus = { exitCode, signal }),
      );

      return { terminalId: `terminal-${pid}` };
    },
    output: () => ({ output, truncated: false, exitStatus }),
    wait_for_exit: () => exited,
    kill,
    release: kill,
  };
}

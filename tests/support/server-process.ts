import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { BERTH, type LaunchOptions, type Trial } from './trial.js';

export const TOKEN = 'made-up-token-for-tests';

export type Server = Awaited<ReturnType<typeof startServer>>;

/** `berth serve` on a free port of loopback. */
export async function startServer(
  trial: Trial,
  { args = [], env }: Pick<LaunchOptions, 'args' | 'env'> = {},
) {
  const child = spawn(process.execPath, [BERTH, 'serve', '--listen', '127.0.0.1:0', ...args], {
    cwd: trial.root,
    env: { ...trial.env, BERTH_TOKEN: TOKEN, ...env },
  });
  const exited = once(child, 'exit');
  let output = '';

  for (const pipe of [child.stdout, child.stderr]) pipe.on('data', (data) => (output += data));
  await Promise.race([once(child.stdout, 'data'), exited]);

  const [url, port] = /wss?:\S+:(\d+)\/acp/.exec(output) ?? [];
  if (!url) throw new Error(`The server did not start: ${output}`);

  return {
    child,
    exited,
    url,
    port: Number(port),
    output: () => output,

    /** The second signal ends the draining. */
    async stop() {
      child.kill('SIGTERM');
      child.kill('SIGINT');
      await exited;
    },

    async crash() {
      child.kill('SIGKILL');
      await exited;
    },
  };
}

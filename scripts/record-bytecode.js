// V8 compiles a function when it first runs, so the program is taken through one offline turn
// before its bytecode is stored.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Readable, Writable } from 'node:stream';
import { client, ndJsonStream } from '@agentclientprotocol/sdk';
import { build } from 'esbuild';

const TURN_MS = 60_000;

const RECORDER = `
  import { setFlagsFromString } from 'node:v8';
  import { loadProgram } from './src/cli/load-program.ts';

  const program = loadProgram(process.argv[2]);

  process.on('exit', () => {
    // Bytecode fits only the flags that it was stored under, and the program has changed this one.
    setFlagsFromString('--lazy-feedback-allocation');
    program.saveBytecode();
  });

  program.main(['acp'], '');
`;

function takeOneTurn(child, cwd) {
  const stream = ndJsonStream(Writable.toWeb(child.stdin), Readable.toWeb(child.stdout));

  return client()
    .onNotification('session/update', () => {})
    .connectWith(stream, async (agent) => {
      await agent.request('initialize', { protocolVersion: 1, clientCapabilities: {} });

      const { sessionId } = await agent.request('session/new', { cwd, mcpServers: [] });

      await agent.request('session/prompt', {
        sessionId,
        prompt: [{ type: 'text', text: 'read notes.txt' }],
      });
    });
}

export async function recordBytecode(outdir) {
  const folder = mkdtempSync(join(tmpdir(), 'berth-build-'));
  const outfile = join(folder, 'recorder.cjs');
  const env = { HOME: folder, BERTH_HOME: join(folder, 'home'), BERTH_MODEL: 'builtin/offline' };

  try {
    writeFileSync(join(folder, 'notes.txt'), 'Hello.\n');
    await build({
      stdin: { contents: RECORDER, resolveDir: '.' },
      outfile,
      bundle: true,
      platform: 'node',
    });

    const child = spawn(process.execPath, [outfile, outdir], {
      env,
      stdio: ['pipe', 'pipe', 'inherit'],
      timeout: TURN_MS,
    });
    const exited = once(child, 'exit');

    await takeOneTurn(child, folder).finally(() => {
      child.stdin.destroy();

      return exited;
    });
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

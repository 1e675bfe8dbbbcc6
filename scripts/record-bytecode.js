// V8 compiles a function when it first runs, so the program is taken through one offline turn
// and a load. Finding no bytecode, it stores its own as it exits, and that is shipped.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Readable, Writable } from 'node:stream';
import { client, ndJsonStream } from '@agentclientprotocol/sdk';

const TURN_MS = 60_000;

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
      await agent.request('session/load', { sessionId, cwd, mcpServers: [] });
    });
}

export async function recordBytecode(outdir) {
  const folder = mkdtempSync(join(tmpdir(), 'berth-build-'));
  const env = { HOME: folder, BERTH_HOME: join(folder, 'home'), BERTH_MODEL: 'builtin/offline' };

  try {
    writeFileSync(join(folder, 'notes.txt'), 'Hello.\n');

    const child = spawn(process.execPath, [join(outdir, 'berth.js'), 'acp'], {
      env,
      stdio: ['pipe', 'pipe', 'inherit'],
      timeout: TURN_MS,
    });
    const exited = once(child, 'exit');

    await takeOneTurn(child, folder).finally(() => {
      child.stdin.destroy();

      return exited;
    });

    const stored = join(env.BERTH_HOME, 'cache', `node-${process.versions.node}.bytecode`);

    // A copy would keep the private mode, and a shared install has other readers.
    writeFileSync(join(outdir, 'program.bytecode'), readFileSync(stored));
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

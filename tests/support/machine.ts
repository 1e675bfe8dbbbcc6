import assert from 'node:assert/strict';
import { join } from 'node:path';
import { editorOn, dial } from './served.js';
import { startServer } from './server-process.js';
import type { Trial } from './trial.js';

export type Machine = Awaited<ReturnType<typeof startMachine>>;

/** `berth serve` with a home of its own, and a client on it. The database knows it by `name`. */
export async function startMachine(
  trial: Trial,
  name: string,
  { store, limits = {}, env = {} }: { store: string; limits?: object; env?: object },
) {
  const home = join(trial.root, name);
  const address = new URL(store);

  address.searchParams.set('application_name', name);
  trial.file(join(home, 'config.json'), JSON.stringify({ store: address, mode: 'yolo', limits }));

  const server = await startServer(trial, { env: { ...env, BERTH_HOME: home } });
  const editor = editorOn(await dial(server.url));
  const { protocolVersion } = await editor.request('initialize', { protocolVersion: 1 });

  assert.equal(protocolVersion, 1);

  return { ...server, name, editor };
}

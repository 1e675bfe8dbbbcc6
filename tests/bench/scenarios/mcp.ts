import { type Trial, until } from '../../support/trial.js';
import { ratio } from '../figure.js';
import { programPath } from '../floors.js';
import { children } from '../gauges.js';
import { interleaved, timed } from '../timing.js';

export default async function* (trial: Trial, scale: number) {
  const servers = Array.from({ length: Math.ceil(3 * scale) }, (_, index) => ({
    name: `server${index}`,
    command: process.execPath,
    args: [programPath('mcp-server.js'), index % 3 ? 'willing' : 'mute'],
    env: [],
  }));

  const opening = (mcpServers: object[]) => async () => {
    const agent = await trial.launch();
    const ms = await timed(() => agent.request('session/new', { cwd: trial.cwd, mcpServers }));

    // Each has its watcher beside it.
    await until(() => children(agent) >= 2 * mcpServers.length, 'the servers to start');
    await agent.quit();

    return ms;
  };

  const label = `\`session/new\` with ${servers.length} servers, a third mute, against none`;
  yield ratio(label, await interleaved(9, [opening(servers), opening([])]), 1.2);
}

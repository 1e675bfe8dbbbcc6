import type { Limits } from '../../../../src/domain/base/limits.js';
import { createCore } from '../../../support/core.js';
import type { MemoryMcpServer, MemoryMcpTool } from '../../../support/memory-mcp.js';

export const says = (text: string) => ({ content: [{ type: 'text', text }] });
export const forever = () => new Promise<never>(() => {});
export const tool = (name: string, run: MemoryMcpTool['run'] = () => says('ok')) => ({ name, run });

/** A session with these servers. */
export async function withServers(
  servers: Record<string, MemoryMcpServer>,
  options: { mode?: string; limits?: Partial<Limits>; env?: Record<string, string> } = {},
) {
  const core = createCore(options.limits);
  const mcpServers = Object.entries(servers).map(([name, server]) =>
    core.mcp.add(name, server, options.env),
  );
  const chat = await core.open({ mcpServers });

  // The core imports this lazily, which takes longer than settling does.
  await import('../../../../src/domain/tools/mcp/server-group.js');
  await core.clock.settle();
  await chat.handle.configure('mode', options.mode ?? 'yolo');
  core.model.script = () => 'Done.';

  return {
    core,
    chat,
    mcpServers,
    offered: () =>
      core.model.requests
        .at(-1)!
        .tools.map(({ name }) => name)
        .filter((name) => name.startsWith('mcp__')),
    notices: () => chat.all('notice').map(({ notice }) => `${notice.title} ${notice.description}`),
    results: () =>
      chat
        .all('tool_finished')
        .map(({ status, content }) => `${status}: ${JSON.stringify(content)}`),
  };
}

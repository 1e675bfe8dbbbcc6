import { code, count } from '../../base/text/format.js';
import type { ServerLink } from '../../tools/mcp/server-link.js';
import type { ServerPool } from '../../tools/mcp/server-pool.js';
import type { ActionCommand } from './command.js';

const NONE =
  "This session has no MCP servers. Add them in the editor, or under `mcpServers` in Berth's `config.json`, and open a new session.";

const USAGE =
  '`/mcp reconnect` starts those afresh that are not connected, and `/mcp reconnect NAME` any one.';

const NAMED_TOOLS = 30;

function describe({ name, server, state, tools, prompts, resources, problem }: ServerLink): string {
  const subject = `- ${code(name)} (${server.transport})`;
  if (problem !== undefined) return `${subject}: ${state.phase}. ${code(problem)}`;

  const names = tools.slice(0, NAMED_TOOLS).map((tool) => code(tool.name));

  if (tools.length > NAMED_TOOLS) names.push('…');

  const offers = [
    prompts.length > 0 && count(prompts.length, 'prompt'),
    resources.resources.length > 0 &&
      `${resources.nextCursor ? 'over ' : ''}${count(resources.resources.length, 'resource')}`,
    count(tools.length, 'tool'),
  ];
  const summary = `${subject}: connected, ${offers.filter(Boolean).join(', ')}`;

  return names.length > 0 ? `${summary}: ${names.join(', ')}` : summary;
}

export function mcpCommand(pool: ServerPool): ActionCommand {
  return {
    name: 'mcp',
    description: 'Show the MCP servers, or reconnect them',
    hint: 'reconnect [NAME]',

    async run(args, { workspace, signal }) {
      const group = await pool.serversOf(workspace)?.start();
      if (!group) return NONE;

      const listing = (): string => `${group.links.map(describe).join('\n')}\n\n${USAGE}`;
      const [, isReconnect, name] = /^(reconnect)(?:\s+(.+))?$/is.exec(args) ?? [];
      if (!isReconnect) return listing();

      const chosen = group.links.filter((link) =>
        name ? link.name === name : link.state.phase !== 'ready',
      );
      if (name && chosen.length === 0) return `There is no server ${code(name)}.\n\n${listing()}`;

      await group.reconnect(chosen, signal);

      return listing();
    },
  };
}

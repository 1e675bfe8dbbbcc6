import { abortable } from '../../base/async.js';
import { Failure } from '../../base/failure.js';
import type { ServerPool } from '../../tools/mcp/server-pool.js';
import type { LiveCommands } from './command-registry.js';

/** The prompts of MCP servers as commands. Each client is served by its own servers only. */
export function serverPrompts(pool: ServerPool): LiveCommands {
  const awaitCommand: LiveCommands['awaitCommand'] = async (name, workspace, signal) => {
    const servers = pool.serversOf(workspace);
    const group = servers && (await abortable(servers.start(), signal));

    await group?.awaitPrompt(name, signal);
  };

  return {
    awaitCommand,

    commands: () =>
      pool.prompts().map(({ name, description, hint }) => ({
        name,
        description,
        hint,

        async expand(args, { workspace, signal }) {
          // The command may be known from another client's server, while this one's is starting.
          await awaitCommand(name, workspace, signal);

          const prompts = pool.serversOf(workspace)?.group?.prompts();
          const own = prompts?.findLast((prompt) => prompt.name === name);
          if (own) return own.get(args, signal);

          throw new Failure('invalid_input', `/${name} comes from another editor's MCP server.`);
        },
      })),
  };
}

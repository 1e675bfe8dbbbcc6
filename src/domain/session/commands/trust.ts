import type { ProjectTrust } from '../../agent/project-trust.js';
import type { ServerPool } from '../../tools/mcp/server-pool.js';
import type { ActionCommand } from './command.js';

const NOTHING =
  'There is nothing to trust: this project has no hooks in `.berth/config.json` and no servers in `.mcp.json`.';

const UNTIL = 'This holds until they change. `/grants` takes it back.';

/** An editor would cut more, and nobody would read it. */
const MOST_CHARACTERS = 60_000;

export function trustCommand(trust: ProjectTrust, pool: ServerPool): ActionCommand {
  return {
    name: 'trust',
    description: "Show the project's hooks and MCP servers, and ask whether they may run",

    async run(_args, { workspace, ask }) {
      const { describeOffers } = await import('./trust-listing.js');

      await trust.reread(workspace);

      const { trusted, untrusted: shown } = trust;

      if (shown.length === 0) {
        return trusted.length === 0
          ? NOTHING
          : `You trust these already. ${UNTIL}\n\n${describeOffers(trusted, workspace)}`;
      }

      const text = describeOffers(shown, workspace);

      if (text.length > MOST_CHARACTERS) {
        return `Nothing was trusted: what would run takes over ${MOST_CHARACTERS} characters, which is too much to show whole.`;
      }

      trust.markNamed(shown);

      const answer = await ask("Trust this project's hooks and MCP servers", {
        kind: 'permission',
        preview: [{ type: 'markdown', text }],
        options: [
          { id: 'allow_always', kind: 'allow_always', label: 'Trust these until they change' },
          { id: 'reject_once', kind: 'reject_once', label: 'Do not trust' },
        ],
      });

      if (answer.type !== 'selected' || answer.optionId !== 'allow_always') {
        return `Nothing was trusted, so none of this runs.\n\n${text}`;
      }

      await trust.trust(shown, workspace);
      await pool.serversOf(workspace)?.start();

      return `Trusted, and in use from now on. ${UNTIL}`;
    },
  };
}

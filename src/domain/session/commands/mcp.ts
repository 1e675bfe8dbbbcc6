import type { ClockPort } from '../../../ports/clock.js';
import type { PendingInteractions } from '../../agent/pending-interactions.js';
import { withChildAbort } from '../../base/async.js';
import { Failure, messageOf } from '../../base/failure.js';
import type { Limits } from '../../base/limits.js';
import { oneLine } from '../../base/text/cut.js';
import { code, count } from '../../base/text/format.js';
import type { ServerGroup } from '../../tools/mcp/server-group.js';
import type { ServerLink } from '../../tools/mcp/server-link.js';
import type { ServerPool } from '../../tools/mcp/server-pool.js';
import { signIn } from '../../tools/mcp/sign-in.js';
import type { ActionCommand, CommandContext } from './command.js';

interface McpCommandDependencies {
  readonly pool: ServerPool;
  readonly interactions: PendingInteractions;
  readonly clock: ClockPort;
  readonly limits: Limits;
}

const NONE =
  "This session has no MCP servers. Add them in the editor, or under `mcpServers` in Berth's `config.json`, and open a new session. Those of a project's `.mcp.json` start after `/trust`.";

const USAGE =
  '`/mcp reconnect` starts those afresh that are not connected, and `/mcp reconnect NAME` any one. `/mcp login NAME` signs in to one, and `/mcp logout NAME` out.';

const NO_SIGN_INS = 'The program that embeds Berth reaches MCP servers itself, and has no sign-in.';

const NAMED_TOOLS = 30;
const CAUSE_CHARACTERS = 600;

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

function causeOf(
  error: unknown,
  { secrets }: ServerLink,
  { signal, redactor }: CommandContext,
): string {
  signal.throwIfAborted();

  return code(oneLine(redactor.text(secrets.errors.text(messageOf(error))), CAUSE_CHARACTERS));
}

async function login(
  link: ServerLink,
  group: ServerGroup,
  context: CommandContext,
  { interactions, clock, limits }: McpCommandDependencies,
): Promise<string> {
  const { signIns } = group;
  if (!signIns) return NO_SIGN_INS;

  const message = `Open this page to sign in to the MCP server ${code(link.name)}.`;
  let endLink: (() => void) | undefined;

  try {
    const server = await link.usableServer();

    await withChildAbort(context.signal, (attempt) => {
      const decline = (): void => attempt.abort(new Failure('declined', 'The page was not opened'));

      const onLink = (url: string): void => {
        endLink = interactions.offerLink({ message, url }, context.recorder, decline);
      };

      return signIn(server, { signIns, clock, limits }, onLink, attempt.signal);
    });
  } catch (error) {
    return `Could not sign in to ${code(link.name)}. ${causeOf(error, link, context)}`;
  } finally {
    endLink?.();
  }

  await group.reconnect([link], context.signal);

  return `Signed in.\n\n${describe(link)}`;
}

async function logout(
  link: ServerLink,
  group: ServerGroup,
  context: CommandContext,
): Promise<string> {
  const { signIns } = group;
  if (!signIns) return NO_SIGN_INS;

  try {
    const wasSignedIn = await signIns.logout(await link.usableServer());
    if (!wasSignedIn) return `There was no sign-in to ${code(link.name)}.`;
  } catch (error) {
    return `Could not sign out of ${code(link.name)}. ${causeOf(error, link, context)}`;
  }

  await group.reconnect([link], context.signal);

  return `Signed out of ${code(link.name)}.`;
}

export function mcpCommand(dependencies: McpCommandDependencies): ActionCommand {
  return {
    name: 'mcp',
    description: 'Show the MCP servers, reconnect them, or sign in',
    hint: 'reconnect [NAME] | login NAME | logout NAME',

    async run(args, context) {
      const group = await dependencies.pool.serversOf(context.workspace)?.start();
      if (!group) return NONE;

      const listing = (): string => `${group.links.map(describe).join('\n')}\n\n${USAGE}`;
      const [, word = '', name] = /^(reconnect|login|logout)(?:\s+(.+))?$/is.exec(args) ?? [];
      const action = word.toLowerCase();
      const link = group.links.find((each) => each.name === name);

      if (name && !link) return `There is no server ${code(name)}.\n\n${listing()}`;
      if (link && action === 'login') return login(link, group, context, dependencies);
      if (link && action === 'logout') return logout(link, group, context);

      if (action === 'reconnect') {
        const chosen = link ? [link] : group.links.filter(({ state }) => state.phase !== 'ready');

        await group.reconnect(chosen, context.signal);
      } else {
        await group.followSignIns(context.signal);
      }

      return listing();
    },
  };
}

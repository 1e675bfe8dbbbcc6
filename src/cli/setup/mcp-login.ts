import { badUsage, EXIT } from '../../client/options.js';
import { mcpSignIns } from '../../composition/mcp-sign-ins.js';
import { Failure, messageOf } from '../../domain/base/failure.js';
import { signIn } from '../../domain/tools/mcp/sign-in.js';
import type { McpServer } from '../../ports/configuration.js';
import { stopOnSignals } from '../exit.js';
import { print } from '../output.js';

/** An address stands for the entry that has it, whose client and headers then apply. */
function serverOf(wanted: string, servers: readonly McpServer[]): McpServer {
  const server =
    servers.findLast(({ name }) => name === wanted) ??
    servers.findLast((entry) => 'url' in entry && entry.url === wanted);

  if (server) return server;

  if (/^https?:\/\//i.test(wanted) && URL.canParse(wanted)) {
    const { host, pathname } = new URL(wanted);
    const transport = /\/sse\/?$/.test(pathname) ? 'sse' : 'http';

    return { name: host, transport, url: wanted, headers: {} };
  }

  const names = servers.filter((entry) => 'url' in entry).map(({ name }) => `"${name}"`);
  const known = names.length > 0 ? ` It has ${names.join(', ')}.` : '';

  throw badUsage(
    `config.json has no MCP server "${wanted}" that is switched on.${known} For any other server, give its address.`,
  );
}

export async function login(wanted: string): Promise<void> {
  const services = await mcpSignIns(process.env);
  const server = await services.usable(serverOf(wanted, services.servers));
  const stop = new AbortController();

  const onLink = (url: string): void =>
    print(
      `To sign in to "${server.name}", open this page in a browser on this machine:\n\n${url}\n`,
    );

  stopOnSignals(() => stop.abort());

  try {
    await signIn(server, services, onLink, stop.signal);
    print(`Signed in to "${server.name}". Open sessions connect at their next turn.`);
  } catch (error) {
    const cause = services.redactor.text(messageOf(error));

    if (stop.signal.aborted) process.exitCode = EXIT.cancelled;
    else throw new Failure('mcp_failed', `Could not sign in to "${server.name}". ${cause}`);
  }
}

export async function logout(wanted: string): Promise<void> {
  const { servers, signIns, usable } = await mcpSignIns(process.env);
  const server = await usable(serverOf(wanted, servers));

  print(
    (await signIns.logout(server))
      ? `Signed out of "${server.name}".`
      : `There was no sign-in to "${server.name}".`,
  );
}

import { FileConfiguration } from '../adapters/local/config/file-configuration.js';
import { SystemClock } from '../adapters/local/system-clock.js';
import { login, logout } from '../adapters/mcp/login.js';
import { Failure } from '../domain/base/failure.js';
import { Redactor } from '../domain/base/text/redactor.js';
import { OFFLINE_MODEL } from '../domain/setup/model-name.js';
import type { SignInServices } from '../domain/tools/mcp/sign-in.js';
import { fillIn } from '../domain/tools/mcp/variables.js';
import type { Environment, McpServer } from '../ports/configuration.js';
import { remoteMcp } from './remote-mcp.js';

interface McpSignInServices extends SignInServices {
  readonly servers: readonly McpServer[];
  readonly redactor: Redactor;
  /** The entry with its variables filled in. Rejects if it has a problem. */
  readonly usable: (server: McpServer) => Promise<McpServer>;
}

/** What `berth mcp` works with. It opens no session, and needs no model. */
export async function mcpSignIns(environment: Environment): Promise<McpSignInServices> {
  const configuration = await new FileConfiguration().load({
    ...environment,
    BERTH_MODEL: OFFLINE_MODEL,
  });

  const { home, userHome, mcpServers, limits, secrets, childEnvironment } = configuration;
  const clock = new SystemClock();
  const redactor = new Redactor(secrets);
  const options = {
    clock,
    limits,
    encounters: new Map(),
    ...remoteMcp(home, environment, redactor),
  };

  return {
    servers: mcpServers,
    redactor,
    clock,
    limits,

    async usable(written) {
      // In a terminal, Berth already has what the login shell exports.
      const { server, secrets: values } = await fillIn(written, {
        folder: process.cwd(),
        userHome,
        own: environment,
        ofCommands: () => Promise.resolve(childEnvironment),
      });

      redactor.add(values);
      if (server.problem !== undefined) throw new Failure('configuration', server.problem);

      return server;
    },

    signIns: {
      login: (server, onLink, signal) => login(server, onLink, signal, options),
      logout: (server) => logout(server, options),
    },
  };
}

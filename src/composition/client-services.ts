import { FileConfiguration } from '../adapters/local/config/file-configuration.js';
import { decode } from '../adapters/local/files/encoding.js';
import { FileWriter } from '../adapters/local/files/file-writer.js';
import { LocalDisk } from '../adapters/local/files/local-disk.js';
import { LocalFileSystem } from '../adapters/local/files/local-file-system.js';
import { HistoryFile } from '../adapters/local/store/history-file.js';
import { SystemClock } from '../adapters/local/system-clock.js';
import { LocalTerminal } from '../adapters/local/terminal/local-terminal.js';
import { LoginEnvironment, LoginShell } from '../adapters/local/terminal/login-environment.js';
import type { ClientServices } from '../client/services.js';
import { Redactor } from '../domain/base/text/redactor.js';
import { filledServers } from '../domain/tools/mcp/variables.js';
import type { Environment } from '../ports/configuration.js';

/** The local adapters, as the terminal client serves them to an agent. */
export async function createClientServices(
  environment: Environment,
  { agent, cwd }: { readonly agent?: string; readonly cwd: string },
): Promise<ClientServices> {
  const configuration = await new FileConfiguration().load(environment);
  const { home, model, limits } = configuration;
  const clock = new SystemClock();
  const redactor = new Redactor(configuration.secrets);

  const login = new LoginEnvironment({
    shell: new LoginShell(configuration, clock),
    configuration,
    environment,
    mask: (secrets) => redactor.add(secrets),
  });

  // Berth reads the configuration itself.
  const servers =
    agent === undefined
      ? []
      : await filledServers(configuration, {
          folder: cwd,
          own: environment,
          ofCommands: (withKeys) => (withKeys ? login.all() : login.forPrograms()),
        });

  const writer = new FileWriter(home, clock);
  await writer.recover();

  // An agent sends the same variables with every command, so this stays small.
  const terminals = new Map<string, LocalTerminal>();

  return {
    clock,
    mcpServers: servers.filter(({ problem }) => problem === undefined),
    hasModel: model !== undefined,
    files: new LocalFileSystem(limits, writer),
    history: new HistoryFile(home),
    redactor,
    walk: (folder, signal) => new LocalDisk().walk(folder, signal),
    decode,

    terminal(given) {
      const key = JSON.stringify(given);
      const variables = {
        forCommands: async () => ({ ...(await login.forCommands()), ...given }),
      };
      const terminal = terminals.get(key) ?? new LocalTerminal({ variables, clock, limits });

      terminals.set(key, terminal);

      return terminal;
    },

    async dispose() {
      await Promise.all([...terminals.values()].map((terminal) => terminal.dispose()));
    },
  };
}

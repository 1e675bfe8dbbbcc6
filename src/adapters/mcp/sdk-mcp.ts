import { cancelled } from '../../domain/base/async.js';
import type { McpServer } from '../../ports/configuration.js';
import type { McpConnection, McpListener, McpPort, McpSignIns } from '../../ports/mcp.js';
import type { SdkConnection, SdkConnectionOptions } from './sdk-connection.js';

/** MCP through its official client, which is loaded when the first connection opens. */
export class SdkMcp implements McpPort {
  readonly signIns: McpSignIns = {
    login: async (server, onLink, signal) =>
      (await import('./login.js')).login(server, onLink, signal, this.options),

    logout: async (server) => (await import('./login.js')).logout(server, this.options),

    hasChanged: async (server) =>
      'url' in server &&
      this.options.encounters.has(server.name) &&
      (await import('./authorizer.js')).hasChanged(server, this.options),
  };

  private readonly options: SdkConnectionOptions;

  constructor(options: Omit<SdkConnectionOptions, 'encounters'>) {
    this.options = { ...options, encounters: new Map() };
  }

  connection(server: McpServer, listener: McpListener): McpConnection {
    let loaded: SdkConnection | undefined;
    let isClosed = false;

    const opened = (): SdkConnection => {
      if (!loaded) throw cancelled();

      return loaded;
    };

    return {
      open: async () => {
        const { SdkConnection } = await import('./sdk-connection.js');
        if (isClosed) throw cancelled();

        loaded = new SdkConnection(server, listener, this.options);

        return loaded.open();
      },

      listTools: async () => opened().listTools(),
      call: async (call, signal) => opened().call(call, signal),
      listPrompts: async () => opened().listPrompts(),
      getPrompt: async (name, values, signal) => opened().getPrompt(name, values, signal),
      listResources: async (cursor, signal) => opened().listResources(cursor, signal),
      readResource: async (uri, signal) => opened().readResource(uri, signal),

      close: async () => {
        isClosed = true;
        await loaded?.close();
      },
    };
  }
}

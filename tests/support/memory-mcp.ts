import { abortable, cancelled, onAbort, withChildAbort } from '../../src/domain/base/async.js';
import { Failure } from '../../src/domain/base/failure.js';
import type { McpServer } from '../../src/ports/configuration.js';
import type {
  McpCall,
  McpConnection,
  McpListener,
  McpPort,
  McpPrompt,
  McpPromptMessage,
  McpResource,
  McpResult,
  McpSignIns,
  McpTool,
} from '../../src/ports/mcp.js';

export interface MemoryMcpTool extends McpTool {
  /** Through `client` it logs, asks the user and announces changed tools. */
  run(call: McpCall, client: McpListener, signal: AbortSignal): McpResult | Promise<McpResult>;
}

export interface MemoryMcpServer {
  /** Read afresh for each listing. */
  tools: readonly MemoryMcpTool[];
  prompts?: readonly (McpPrompt & {
    get(values: Record<string, string>): McpPromptMessage[] | Promise<McpPromptMessage[]>;
  })[];
  /** Listed two to a page. */
  resources?: readonly (McpResource & { readonly text?: string; readonly blob?: string })[];
  readonly instructions?: string;

  /** Runs when a connection opens, which it can delay or fail. */
  start?(client: McpListener): unknown;
}

/** MCP servers that exist only in memory, found by name. */
export class MemoryMcp implements McpPort {
  /** Every call that reached a server. */
  readonly calls: McpCall[] = [];
  /** The server of each connection that is open or opening. */
  readonly connected = new Map<McpConnection, McpServer>();
  signIns?: McpSignIns;
  private readonly servers = new Map<string, MemoryMcpServer>();

  /** Returns the entry by which a session or a configuration names the server. */
  add(name: string, server: MemoryMcpServer, env: Record<string, string> = {}): McpServer {
    this.servers.set(name, server);

    return { name, transport: 'stdio', command: name, args: [], env };
  }

  connection(entry: McpServer, listener: McpListener): McpConnection {
    const life = new AbortController();

    const client: McpListener = {
      ...listener,
      onLost: (cause) => {
        if (!life.signal.aborted) listener.onLost(cause);
        life.abort(new Failure('mcp_failed', cause));
      },
    };

    const withServer = async <T>(work: (server: MemoryMcpServer) => T | Promise<T>): Promise<T> => {
      const server = this.servers.get(entry.name);

      life.signal.throwIfAborted();
      if (!server) throw new Failure('mcp_failed', `There is no program ${entry.name}`);

      return abortable(Promise.resolve(work(server)), life.signal);
    };

    const connection: McpConnection = {
      open: () =>
        withServer(async (server) => {
          this.connected.set(connection, entry);
          await server.start?.(client);

          return server.instructions;
        }),

      listTools: () =>
        withServer(({ tools }) =>
          tools.map(({ name, title, description, inputSchema }) => ({
            name,
            title,
            description,
            inputSchema,
          })),
        ),

      call: (call, signal) =>
        withServer(({ tools }) => {
          const tool = tools.find(({ name }) => name === call.tool);
          if (!tool) throw new Failure('mcp_failed', `Unknown tool ${call.tool}`);

          this.calls.push(call);

          return withChildAbort(signal, (own) =>
            abortable(Promise.resolve(tool.run(call, client, own.signal)), own.signal),
          );
        }),

      listPrompts: () =>
        withServer(({ prompts = [] }) => JSON.parse(JSON.stringify(prompts)) as McpPrompt[]),

      getPrompt: (name, values, signal) =>
        withServer(({ prompts }) =>
          abortable(
            Promise.resolve(prompts!.find((each) => each.name === name)!.get(values)),
            signal,
          ),
        ),

      listResources: (cursor = '0') =>
        withServer(({ resources = [] }) => {
          const end = Number(cursor) + 2;

          return {
            resources: resources.slice(Number(cursor), end),
            nextCursor: end < resources.length ? String(end) : undefined,
          };
        }),

      readResource: (uri) =>
        withServer(({ resources = [] }) => resources.filter((each) => each.uri === uri)),

      close: () => {
        life.abort(cancelled());

        return Promise.resolve();
      },
    };

    onAbort(life.signal, () => this.connected.delete(connection));

    return connection;
  }
}

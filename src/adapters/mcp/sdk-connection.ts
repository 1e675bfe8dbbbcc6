import {
  Client,
  METHOD_NOT_FOUND,
  ProtocolError,
  SseError,
  type Transport,
} from '@modelcontextprotocol/client';
import * as z from 'zod';
import { abortable, cancelled, withChildAbort } from '../../domain/base/async.js';
import { Failure } from '../../domain/base/failure.js';
import { isTooDeep, pruneDepth } from '../../domain/base/text/json.js';
import { approximateSize } from '../../domain/base/text/size.js';
import type { McpServer } from '../../ports/configuration.js';
import type { McpCall, McpConnection, McpListener, McpResult, McpTool } from '../../ports/mcp.js';
import type { ProgramPort } from '../../ports/program.js';
import { causeOfLoss, explain } from './explain.js';
import { RemoteChannel, type RemoteChannelOptions } from './remote-channel.js';
import { StdioTransport } from './stdio-transport.js';

export interface SdkConnectionOptions extends RemoteChannelOptions {
  readonly programs: ProgramPort;
  readonly version: string;
}

/** The longest that a timer can wait. Deadlines are the caller's. */
const NO_TIMEOUT = { timeout: 2 ** 31 - 1 };
const MOST_PAGES = 100;

// More lenient than the client's own schemas, under which one odd tool or block spoils the rest.
const Text = z.string().optional().catch(undefined);
const Tool = z.object({
  name: z.string().min(1),
  title: Text,
  description: Text,
  inputSchema: z.unknown().optional(),
});
const ToolPage = z.object({ tools: z.array(z.unknown()), nextCursor: Text });

const Result = z.object({
  content: z.array(z.unknown()).default([]),
  structuredContent: z.unknown().optional(),
  isError: z.boolean().optional().catch(undefined),
});

export class SdkConnection implements McpConnection {
  private readonly client: Client;
  private readonly life = new AbortController();
  private channel: StdioTransport | RemoteChannel | undefined;
  private closing: Promise<void> | undefined;
  private isOpen = false;
  private probing: Promise<void> | undefined;

  constructor(
    private readonly server: McpServer,
    private readonly listener: McpListener,
    private readonly options: SdkConnectionOptions,
  ) {
    this.client = new Client(
      { name: 'berth', version: options.version },
      { capabilities: { elicitation: { form: {} } } },
    );

    this.client.setNotificationHandler('notifications/tools/list_changed', () =>
      listener.onToolsChanged(),
    );
    this.client.onerror = (error) => this.noteError(error);

    // A registered handler would never see a URL or an odd form, and so could not decline them.
    this.client.fallbackRequestHandler = ({ method, params }, context) => {
      if (method !== 'elicitation/create') {
        throw new ProtocolError(METHOD_NOT_FOUND, 'Method not found');
      }

      return listener.onElicitation(params, context.mcpReq.signal);
    };
  }

  open(): Promise<string | undefined> {
    return this.whileAlive(async () => {
      const transport = await this.transport();
      const { onmessage: ownHandler } = transport;

      // The client calls this before its own handler, where a stack overflow would end the process.
      transport.onmessage = (message) => {
        if (isTooDeep(message)) pruneDepth(message);
        ownHandler?.(message);
      };

      await this.client.connect(transport, NO_TIMEOUT);
      this.isOpen = true;

      return this.client.getInstructions();
    });
  }

  listTools(): Promise<readonly McpTool[]> {
    return this.whileAlive(async () => {
      if (!this.client.getServerCapabilities()?.tools) return [];

      const pages: unknown[][] = [];
      let cursor: string | undefined;
      let size = 0;

      do {
        const params = cursor ? { cursor } : {};
        const page = await this.client.request(
          { method: 'tools/list', params },
          ToolPage,
          NO_TIMEOUT,
        );

        pages.push(page.tools);
        cursor = page.nextCursor;
        size += approximateSize(page);

        if (pages.length > MOST_PAGES || size > this.options.limits.mcpMessageBytes) {
          throw new Failure('mcp_failed', 'Its list of tools is too long');
        }
      } while (cursor);

      return pages.flat().flatMap((tool) => Tool.safeParse(tool).data ?? []);
    });
  }

  call(call: McpCall, signal: AbortSignal): Promise<McpResult> {
    const request = {
      method: 'tools/call',
      params: { name: call.tool, arguments: call.arguments },
    };

    // A signal of its own, so that a later abort of the caller's cancels nothing that has ended.
    return withChildAbort(signal, ({ signal: own }) =>
      this.whileAlive(async () => {
        try {
          return await this.client.request(request, Result, {
            ...NO_TIMEOUT,
            signal: own,
            onprogress: (progress) => call.onProgress(progress),
          });
        } catch (error) {
          // If the server has gone, that is the cause to give.
          if (this.probing) await abortable(this.probing, own);
          throw error;
        }
      }),
    );
  }

  close(): Promise<void> {
    this.life.abort(cancelled());

    return (this.closing ??= this.channel?.close() ?? Promise.resolve());
  }

  private async transport(): Promise<Transport> {
    const { server, listener, options } = this;
    const events = {
      onLog: (text: string) => listener.onLog(text),
      onLost: (cause: string) => this.lose(cause),
    };

    if (server.transport === 'stdio') {
      return (this.channel = new StdioTransport(server, events, options));
    }

    return (this.channel = new RemoteChannel(server, events.onLost, options)).transport();
  }

  private async whileAlive<T>(work: () => Promise<T>): Promise<T> {
    try {
      return await abortable(work(), this.life.signal);
    } catch (error) {
      throw explain(error);
    }
  }

  /** Over HTTP, a server that has gone and a passing hitch look alike until it is asked. */
  private noteError(error: Error): void {
    if (this.server.transport === 'stdio' || !this.isOpen) return;

    // The session of an SSE server lives and dies with its stream.
    if (error instanceof SseError) {
      // Only after this event does the stream set its timer to reconnect, which closing must clear.
      queueMicrotask(() => this.lose('Its event stream ended'));

      return;
    }

    this.probing ??= this.probe().finally(() => (this.probing = undefined));
  }

  private async probe(): Promise<void> {
    try {
      await this.client.ping();
    } catch (error) {
      if (!(error instanceof ProtocolError)) this.lose(causeOfLoss(error));
    }
  }

  private lose(cause: string): void {
    if (this.life.signal.aborted) return;

    this.listener.onLost(cause);
    this.life.abort(new Failure('mcp_failed', cause));
    this.close().catch(() => undefined);
  }
}

import {
  Client,
  METHOD_NOT_FOUND,
  ProtocolError,
  type RequestOptions,
  SdkHttpError,
  SseError,
  type Transport,
  type VersionNegotiationOptions,
  UnsupportedProtocolVersionError,
  type Tool as ToolDefinition,
} from '@modelcontextprotocol/client';
import * as z from 'zod';
import {
  abortable,
  cancelled,
  Deferred,
  sleep,
  waitAtMost,
  withChildAbort,
} from '../../domain/base/async.js';
import { Failure } from '../../domain/base/failure.js';
import { isTooDeep, listOf, pruneDepth } from '../../domain/base/text/json.js';
import { approximateSize } from '../../domain/base/text/size.js';
import type { McpServer } from '../../ports/configuration.js';
import type {
  McpCall,
  McpConnection,
  McpListener,
  McpPrompt,
  McpPromptMessage,
  McpResourcePage,
  McpResult,
  McpTool,
} from '../../ports/mcp.js';
import type { ProgramPort } from '../../ports/program.js';
import { causeOfLoss, explain, SIGN_IN_FAILURE } from './explain.js';
import { RemoteChannel, type RemoteChannelOptions } from './remote-channel.js';
import { StdioTransport } from './stdio-transport.js';

export interface SdkConnectionOptions extends RemoteChannelOptions {
  readonly programs: ProgramPort;
  readonly version: string;
}

/** The longest that a timer can wait. Deadlines are the caller's. */
const NO_TIMEOUT = { timeout: 2 ** 31 - 1 };
const MOST_PAGES = 100;

/** The first version without a greeting, in which each request says who is asking. */
const MODERN = '2026-07-28';

/** How long a server that has already answered once gets for what it may not know. */
const PATIENCE_MS = 2000;
const FIRST_PAUSE_MS = 250;
const LONGEST_PAUSE_MS = 60_000;

/** A stream of changes that lasted this long has worked, so the pauses start afresh. */
const STEADY_MS = 10_000;

// More lenient than the client's own schemas, under which one odd tool or block spoils the rest.
const Text = z.string().optional().catch(undefined);
const Flag = z.boolean().optional().catch(undefined);
const Tool = z.object({
  name: z.string().min(1),
  title: Text,
  description: Text,
  inputSchema: z.unknown().optional(),
});
const Prompt = z.object({
  name: z.string().min(1),
  title: Text,
  description: Text,
  arguments: z
    .array(z.object({ name: z.string().min(1), description: Text, required: Flag }))
    .catch([]),
});
const About = z.object({ name: Text, description: Text, mimeType: Text });
const Resource = About.extend({ uri: z.string() });
const Template = About.extend({ uriTemplate: z.string() }).transform(
  ({ uriTemplate, ...about }) => ({ ...about, uri: uriTemplate, isTemplate: true }),
);
const Page = z.looseObject({ nextCursor: Text });

const Contents = z.object({ contents: z.array(z.unknown()) });
const Messages = z.object({
  messages: z.array(
    z.object({ role: z.enum(['user', 'assistant']).catch('user'), content: z.unknown() }),
  ),
});

const Result = z.object({
  content: z.array(z.unknown()).default([]),
  structuredContent: z.unknown().optional(),
  isError: Flag,
});

function itemsOf<Item>(list: unknown, schema: z.ZodType<Item>): Item[] {
  return listOf(list).flatMap((item) => schema.safeParse(item).data ?? []);
}

function hasStatus(error: unknown, ...statuses: number[]): boolean {
  return error instanceof SdkHttpError && statuses.includes(error.status);
}

export class SdkConnection implements McpConnection {
  private client: Client;
  private readonly life = new AbortController();
  private program: StdioTransport | undefined;
  private channel: RemoteChannel | undefined;
  private definitions: readonly ToolDefinition[] = [];
  private closing: Promise<void> | undefined;
  private isOpen = false;
  /** Takes the exit of a program that is being greeted. */
  private earlyExit: Deferred<string> | undefined;
  /** Why the program first ended, while it is started once more. */
  private firstExit: string | undefined;
  private probing: Promise<void> | undefined;

  constructor(
    private readonly server: McpServer,
    private readonly listener: McpListener,
    private readonly options: SdkConnectionOptions,
  ) {
    this.client = this.createClient();
  }

  open(): Promise<string | undefined> {
    return this.whileAlive(async () => {
      await this.greet();
      this.isOpen = true;
      if (this.isModern) await this.subscribe();

      return this.client.getInstructions();
    });
  }

  listTools(): Promise<readonly McpTool[]> {
    return this.whileAlive(async () => {
      if (!this.client.getServerCapabilities()?.tools) return [];
      if (!this.isModern) return this.listAll('tools/list', 'tools', Tool);

      // The client leaves out tools whose arguments cannot be repeated in headers as they ask.
      const { tools } = await this.client.listTools({}, { ...NO_TIMEOUT, cacheMode: 'bypass' });

      this.checkSize('tools', approximateSize(tools));
      this.definitions = tools;

      return itemsOf(tools, Tool);
    });
  }

  call(call: McpCall, signal: AbortSignal): Promise<McpResult> {
    const params = { name: call.tool, arguments: call.arguments };

    return this.request(signal, async (own) => {
      const options: RequestOptions = { ...own, onprogress: (step) => call.onProgress(step) };
      if (!this.isModern)
        return this.client.request({ method: 'tools/call', params }, Result, options);

      // Given the definition, the client repeats no call. Without its output schema, it drops no result.
      const { inputSchema = { type: 'object' } } =
        this.definitions.find(({ name }) => name === call.tool) ?? {};
      const toolDefinition = { name: call.tool, inputSchema };

      return this.client.callTool(params, { ...options, toolDefinition });
    });
  }

  listPrompts(): Promise<readonly McpPrompt[]> {
    return this.whileAlive(async () =>
      this.client.getServerCapabilities()?.prompts
        ? this.listAll('prompts/list', 'prompts', Prompt)
        : [],
    );
  }

  async getPrompt(
    name: string,
    values: Readonly<Record<string, string>>,
    signal: AbortSignal,
  ): Promise<readonly McpPromptMessage[]> {
    const request = { method: 'prompts/get', params: { name, arguments: values } };
    const result = await this.request(signal, (own) => this.client.request(request, Messages, own));

    return result.messages;
  }

  listResources(cursor?: string, signal = new AbortController().signal): Promise<McpResourcePage> {
    return this.request(signal, async (own) => {
      if (!this.client.getServerCapabilities()?.resources) return { resources: [] };

      const request = { method: 'resources/list', params: cursor ? { cursor } : {} };
      const [page, templates] = await Promise.all([
        // Many servers have only one of the two kinds, and do not know the other's request.
        this.client.request(request, Page, own).catch((error: unknown) => {
          if (!(error instanceof ProtocolError && error.code === METHOD_NOT_FOUND)) throw error;
        }),
        cursor
          ? []
          : this.listAll('resources/templates/list', 'resourceTemplates', Template, own).catch(
              () => [],
            ),
      ]);

      return {
        resources: [...templates, ...itemsOf(page?.resources, Resource)],
        nextCursor: page?.nextCursor,
      };
    });
  }

  async readResource(uri: string, signal: AbortSignal): Promise<readonly unknown[]> {
    const request = { method: 'resources/read', params: { uri } };
    const result = await this.request(signal, (own) => this.client.request(request, Contents, own));

    return result.contents;
  }

  close(): Promise<void> {
    this.life.abort(cancelled());

    return (this.closing ??= this.program?.end() ?? this.channel?.close() ?? Promise.resolve());
  }

  private get isModern(): boolean {
    return this.client.getProtocolEra() === 'modern';
  }

  private createClient(versionNegotiation?: VersionNegotiationOptions): Client {
    const { listener, options } = this;

    const client = new Client(
      { name: 'berth', version: options.version },
      {
        capabilities: { elicitation: { form: {} } },
        versionNegotiation,
        logger: { warn: (text: unknown) => listener.onLog(`${String(text)}\n`) },
      },
    );

    client.setNotificationHandler('notifications/tools/list_changed', () =>
      listener.onToolsChanged(),
    );
    client.setNotificationHandler('notifications/prompts/list_changed', () =>
      listener.onPromptsChanged?.(),
    );
    client.setNotificationHandler('notifications/resources/list_changed', () =>
      listener.onResourcesChanged?.(),
    );
    client.onerror = (error) => this.noteError(error);

    // A registered handler would never see a URL or an odd form, and so could not decline them.
    client.fallbackRequestHandler = ({ method, params }, context) => {
      if (method !== 'elicitation/create') {
        throw new ProtocolError(METHOD_NOT_FOUND, 'Method not found');
      }

      return listener.onElicitation(params, context.mcpReq.signal);
    };

    // But only a registered one gets the questions that come inside a result.
    if (versionNegotiation) {
      client.setRequestHandler('elicitation/create', ({ params }, context) =>
        listener.onElicitation(params, context.mcpReq.signal),
      );
    }

    return client;
  }

  /** The old greeting goes first: old servers may die or fall silent at anything else. */
  private async greet(): Promise<void> {
    const { clock } = this.options;
    const startedAt = clock.now();

    this.earlyExit = new Deferred();

    const exit = await Promise.race([
      this.connect(this.server).catch((refusal: unknown) => this.connectOtherwise(refusal)),
      this.earlyExit.promise,
    ]).finally(() => (this.earlyExit = undefined));

    if (exit) await this.restartAsModern(exit, clock.now() - startedAt);
  }

  /** A program may have died of the old greeting. If this fails too, its first exit is the cause. */
  private async restartAsModern(exit: string, startMs: number): Promise<void> {
    const probe = { timeoutMs: 2 * startMs + PATIENCE_MS };

    await this.program?.end();
    this.program = undefined;
    this.firstExit = exit;
    this.client = this.createClient({ mode: { pin: MODERN }, probe });

    try {
      await this.connect(this.server);
      this.firstExit = undefined;
    } catch (error) {
      this.lose(error instanceof UnsupportedProtocolVersionError ? explain(error).message : exit);
      throw error;
    }
  }

  private async connect(server: McpServer): Promise<void> {
    const transport = await this.transport(server);
    const { onmessage: ownHandler } = transport;

    // The client calls this before its own handler, where a stack overflow would end the process.
    transport.onmessage = (message) => {
      if (isTooDeep(message)) pruneDepth(message);
      ownHandler?.(message);
    };

    await this.client.connect(transport, NO_TIMEOUT);
  }

  /** A server that refuses the greeting may speak only a newer version, or only an older transport. */
  private async connectOtherwise(refusal: unknown): Promise<void> {
    const { server } = this;
    if (!(refusal instanceof ProtocolError) && !hasStatus(refusal, 400, 404, 405)) throw refusal;

    const isAboutVersion = refusal instanceof UnsupportedProtocolVersionError;
    if (isAboutVersion && !refusal.supported.includes(MODERN)) throw refusal;

    const probe = server.transport === 'stdio' && !isAboutVersion ? { timeoutMs: PATIENCE_MS } : {};

    try {
      this.client = this.createClient({ mode: { pin: MODERN }, probe });
      await this.connect(server);
    } catch (error) {
      if (error instanceof UnsupportedProtocolVersionError) throw error;
      if (explain(error).code === SIGN_IN_FAILURE) throw error;
      if (server.transport !== 'http' || !hasStatus(refusal, 404, 405)) throw refusal;

      this.client = this.createClient();
      await this.connect({ ...server, transport: 'sse' }).catch(() => {
        throw refusal;
      });
    }
  }

  private async transport(server: McpServer): Promise<Transport> {
    const { listener, options, life } = this;
    const events = {
      onLost: (cause: string) => this.lose(cause),

      // One that fails again would only repeat itself.
      onLog: (text: string) => {
        if (this.firstExit === undefined) listener.onLog(text);
      },

      onExit: (cause: string) => {
        if (this.earlyExit) this.earlyExit.resolve(cause);
        else this.lose(this.firstExit ?? cause);
      },
    };

    if (this.channel) await this.channel.close();
    life.signal.throwIfAborted();

    if (server.transport === 'stdio') {
      return (this.program ??= new StdioTransport(server, events, options));
    }

    return (this.channel = new RemoteChannel(server, events.onLost, options)).transport();
  }

  /** A modern server announces changes only while it is asked to. Resolves once it has agreed. */
  private async subscribe(pauseMs = FIRST_PAUSE_MS): Promise<void> {
    const { listener, options, life } = this;
    const { tools, prompts, resources } = this.client.getServerCapabilities() ?? {};
    const filter = {
      toolsListChanged: tools?.listChanged,
      promptsListChanged: prompts?.listChanged,
      resourcesListChanged: resources?.listChanged,
    };
    if (!Object.values(filter).includes(true)) return;

    const startedAt = options.clock.now();
    const listening = this.client.listen(filter, NO_TIMEOUT);

    // Proxies end idle streams, and a change may fall in the gap.
    const renew = async (): Promise<void> => {
      await listening.then(
        ({ closed }) => closed,
        (error: unknown) => {
          // Only the server's own refusal is final.
          if (error instanceof ProtocolError) throw error;
        },
      );

      const pause = options.clock.now() - startedAt < STEADY_MS ? pauseMs : FIRST_PAUSE_MS;

      await sleep(options.clock, pause, life.signal);
      await this.subscribe(Math.min(2 * pause, LONGEST_PAUSE_MS));

      listener.onToolsChanged();
      listener.onPromptsChanged?.();
      listener.onResourcesChanged?.();
    };

    renew().catch(() => undefined);
    await waitAtMost(
      options.clock,
      PATIENCE_MS,
      listening.catch(() => undefined),
    );
  }

  private async listAll<Item>(
    method: string,
    key: string,
    schema: z.ZodType<Item>,
    options: RequestOptions = NO_TIMEOUT,
  ): Promise<Item[]> {
    const pages: Item[][] = [];
    let cursor: string | undefined;
    let size = 0;

    do {
      const params = cursor ? { cursor } : {};
      const page = await this.client.request({ method, params }, Page, options);

      pages.push(itemsOf(page[key], schema));
      cursor = page.nextCursor;
      size += approximateSize(page);
      this.checkSize(key, pages.length > MOST_PAGES ? Infinity : size);
    } while (cursor);

    return pages.flat();
  }

  private checkSize(kind: string, size: number): void {
    if (size > this.options.limits.mcpMessageBytes) {
      throw new Failure('mcp_failed', `Its list of ${kind} is too long`);
    }
  }

  private request<T>(
    signal: AbortSignal,
    send: (options: RequestOptions) => Promise<T>,
  ): Promise<T> {
    // A signal of its own, so that a later abort of the caller's cancels nothing that has ended.
    return withChildAbort(signal, ({ signal: own }) =>
      this.whileAlive(async () => {
        try {
          return await send({ ...NO_TIMEOUT, signal: own });
        } catch (error) {
          // If the server has gone, that is the cause to give.
          if (this.probing) await abortable(this.probing, own);
          throw error;
        }
      }),
    );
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
      await (this.isModern ? this.client.discover() : this.client.ping());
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

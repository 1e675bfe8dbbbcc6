import type { ClockPort } from '../../../ports/clock.js';
import type { FilledServer, McpServer } from '../../../ports/configuration.js';
import type {
  McpConnection,
  McpListener,
  McpPrompt,
  McpResourcePage,
  McpTool,
} from '../../../ports/mcp.js';
import { abortable, Deferred, reasonOf, waitAtMost, WorkInProgress } from '../../base/async.js';
import { Failure, messageOf } from '../../base/failure.js';
import { KIB, type Limits } from '../../base/limits.js';
import { head, oneLine, tail } from '../../base/text/cut.js';
import { Redactor } from '../../base/text/redactor.js';
import { isSecretName, looksLikeSecret } from '../../permissions/secrets.js';
import { isAbsolute } from '../../workspace/paths.js';
import type { McpSetup } from '../../workspace/workspace.js';

/** Shorter values, such as `1` or `on`, occur in any text. */
const SHORTEST = { inErrors: 4, credential: 8, setting: 12 };

/** Joined words, an e-mail address, a cloud's region, or a web address with no sign-in or query. */
const PLAIN_SETTING =
  /^(?:[a-z]+(?:[_,][a-z]+)+|[\w.+-]+@[a-z.-]+|[a-z]{2,8}-[a-z]+-?\d|https?:\/\/[\w.:-]+(?:\/[\w.-]{0,20})*)$/;

interface ServerSecrets {
  /** For causes of failure and error output, which can spare any value. */
  readonly errors: Redactor;
  /** For tools and results, which would be useless without paths, addresses and names. */
  readonly content: Redactor;
}

function mayBeSecret(value: string): boolean {
  if (value.length < SHORTEST.setting || isAbsolute(value)) return false;

  return looksLikeSecret(value) || !PLAIN_SETTING.test(value);
}

/** Keeps the values of a server's `env` or headers out of what it says. */
function secretsOf({ server, secrets }: FilledServer): ServerSecrets {
  const settings = Object.entries(
    server.transport === 'stdio' ? server.env : server.headers,
  ).flatMap(([name, value]) => {
    // A server repeats a token without its scheme, and a key of several lines line by line.
    const forms = [
      value,
      value.replace(/^(?:bearer|basic|token)\s+/i, ''),
      ...value.split(/\r?\n/),
    ];

    return forms.map((form) => ({ name, value: form.trim() }));
  });

  const telling = settings.filter(({ name, value }) => isSecretName(name) || mayBeSecret(value));

  return {
    errors: new Redactor([...secrets, ...settings.map(({ value }) => value)], SHORTEST.inErrors),
    content: new Redactor([...secrets, ...telling.map(({ value }) => value)], SHORTEST.credential),
  };
}

const KEPT_CHARACTERS = 16 * KIB;
const LINE_CHARACTERS = 300;

/** The end of a server's error output, kept to explain a failure. */
class ServerLog {
  private text = '';

  constructor(private readonly redactor: Redactor) {}

  add(text: string): void {
    this.text = tail(this.text + text, KEPT_CHARACTERS);
  }

  /** The cause, with the last line. A crash names its error some lines earlier, so that too. */
  explain(cause: string): string {
    const lines = this.redactor
      .text(this.text)
      .split(/[\r\n]+/)
      .filter((line) => line.trim() !== '');
    const error = lines.findLast((line) => /^\S*(?:error|exception)\b/i.test(line));
    const telling = [...new Set([error, lines.at(-1)])].filter((line) => line !== undefined);
    const sentence = oneLine(this.redactor.text(cause), 2 * LINE_CHARACTERS).replace(/[.…]?$/, '.');

    return telling.length === 0
      ? sentence
      : `${sentence} Its last output: ${telling.map((line) => oneLine(line, LINE_CHARACTERS)).join(' … ')}`;
  }
}

/** Of several with one name, the last stands. */
export function sortedByName<Item extends { readonly name: string }>(
  items: readonly Item[],
): Item[] {
  const byName = new Map(items.map((item) => [item.name, item]));

  return [...byName.values()].sort((a, b) => (a.name < b.name ? -1 : 1));
}

/** A server may announce a change whenever it is asked for a list. */
const MOST_LISTINGS = 5;

/** How long a server whose tools are known is waited for to list its prompts and resources. */
const OTHER_LISTS_MS = 2000;

const MOST_PROMPTS = 200;
const NO_RESOURCES: McpResourcePage = { resources: [] };

/** Keeps one list of one connection current. */
class Listing {
  /** The listing that is under way. It never rejects. */
  pending: Promise<void> | undefined;
  private changes = 0;
  private hasBegun = false;

  constructor(private readonly read: () => Promise<void>) {}

  begin(): Promise<void> {
    const listing = this.readUntilSteady();

    this.hasBegun = true;
    // If listing fails, the list stays as it was.
    this.pending = listing.catch(() => undefined).finally(() => (this.pending = undefined));

    return listing;
  }

  noteChange(): void {
    this.changes += 1;
    if (this.hasBegun && !this.pending) void this.begin();
  }

  private async readUntilSteady(): Promise<void> {
    for (let round = 0; round < MOST_LISTINGS; round += 1) {
      const changesBefore = this.changes;

      await this.read();
      if (this.changes === changesBefore) return;
    }
  }
}

/** A server that `failed` never got as far as its tools. One that `stopped` keeps them. */
export type ServerState =
  | { readonly phase: 'starting' | 'ready' }
  | { readonly phase: 'failed' | 'stopped'; readonly cause: string };

interface ServerLinkDependencies extends Pick<McpSetup, 'port' | 'fill'> {
  readonly clock: ClockPort;
  readonly limits: Limits;
  readonly onToolsChanged: () => void;
  readonly onPromptsChanged: () => void;
}

/** A session's hold on one server, through each of its connections. */
export class ServerLink {
  readonly name: string;
  /** With its variables filled in, once it has been started. */
  server: McpServer;
  secrets: ServerSecrets;
  state: ServerState = { phase: 'starting' };
  tools: readonly McpTool[] = [];
  prompts: readonly McpPrompt[] = [];
  /** The first page of them. */
  resources = NO_RESOURCES;
  instructions = '';

  private connection: McpConnection | undefined;
  private log: ServerLog;
  private starting = new Deferred();
  private listings: Partial<Record<'tools' | 'prompts' | 'resources', Listing>> = {};
  private isClosed = false;
  private readonly calls: Partial<Pick<McpListener, 'onElicitation'>>[] = [];
  private readonly closing = new WorkInProgress();

  constructor(
    readonly written: McpServer,
    private readonly dependencies: ServerLinkDependencies,
  ) {
    this.name = written.name;
    this.server = written;
    this.secrets = secretsOf({ server: written, secrets: [] });
    this.log = new ServerLog(this.secrets.errors);
  }

  /** Resolves once the server is no longer starting. */
  get started(): Promise<void> {
    return this.starting.promise;
  }

  /** Why the model cannot use the server as it is, if it cannot. */
  get problem(): string | undefined {
    if (this.state.phase === 'starting') return this.log.explain('It has not answered yet');

    return 'cause' in this.state ? this.state.cause : undefined;
  }

  /** A project's program runs outside the sandbox, and the model may since have edited its files. */
  get restartsItself(): boolean {
    return this.written.source?.owner !== 'project' || this.written.transport !== 'stdio';
  }

  get isInCall(): boolean {
    return this.calls.length > 0;
  }

  /** Whether the entry lets the model have this tool. */
  enables(tool: string): boolean {
    const { enabledTools = ['*'], disabledTools = [] } = this.written;
    const fits = (name: string): boolean =>
      name.endsWith('*') ? tool.startsWith(name.slice(0, -1)) : tool === name;

    return enabledTools.some(fits) && !disabledTools.some(fits);
  }

  /** The entry with its variables filled in. Rejects if it has a problem. */
  async usableServer(): Promise<McpServer> {
    const { server } = await this.dependencies.fill(this.written);
    if (server.problem !== undefined) throw new Failure('configuration', server.problem);

    return server;
  }

  /** Connects, in place of any earlier connection. */
  start(): void {
    if (this.isClosed) return;

    this.disconnect();
    if (this.state.phase !== 'starting') this.starting = new Deferred();

    const state = (this.state = { phase: 'starting' });
    const isLatest = (): boolean => this.state === state && !this.isClosed;

    const proceed = (filled: FilledServer): void => {
      if (!isLatest()) return;

      const { problem } = filled.server;

      if (problem === undefined) this.connect(filled);
      else this.fail(problem);
    };

    this.dependencies
      .fill(this.written)
      .then(proceed)
      .catch((error: unknown) => {
        if (isLatest()) this.fail(this.log.explain(messageOf(error)));
      });
  }

  /** A server that has stopped may be started again for a new call. No call is ever sent twice. */
  async request<Result>(
    send: (connection: McpConnection) => Promise<Result>,
    signal: AbortSignal,
    onElicitation?: McpListener['onElicitation'],
  ): Promise<Result> {
    if (this.state.phase === 'stopped' && this.restartsItself) this.start();
    await abortable(this.started, signal);

    const { connection } = this;

    if (!connection) {
      throw new Failure(
        'mcp_failed',
        `The MCP server "${this.name}" is not available, so nothing was run. ${this.problem ?? ''}`,
      );
    }

    const call = { onElicitation };

    this.calls.push(call);

    try {
      const result = await send(connection);
      const listing = this.listings.tools?.pending;

      // A call that changed the tools should be followed by a request that has them.
      if (listing) await abortable(listing, signal).catch(() => undefined);

      return result;
    } catch (error) {
      throw signal.aborted ? reasonOf(signal) : this.failureOf(connection, error);
    } finally {
      this.calls.splice(this.calls.indexOf(call), 1);
    }
  }

  async close(): Promise<void> {
    this.isClosed = true;
    this.disconnect();
    this.starting.resolve();
    await this.closing.ended();
  }

  private connect(filled: FilledServer): void {
    const { port, clock, limits } = this.dependencies;

    this.server = filled.server;
    this.secrets = secretsOf(filled);

    const log = (this.log = new ServerLog(this.secrets.errors));

    const connection: McpConnection = port.connection(this.server, {
      onLog: (text) => log.add(text),
      onToolsChanged: () => this.listings.tools?.noteChange(),
      onPromptsChanged: () => this.listings.prompts?.noteChange(),
      onResourcesChanged: () => this.listings.resources?.noteChange(),
      onLost: (cause) => this.lose(connection, cause),
      // The protocol does not say which call asks, so the latest is taken to.
      onElicitation: (params, signal) =>
        this.calls.at(-1)?.onElicitation?.(params, signal) ??
        Promise.resolve({ action: 'decline' }),
    });

    const unschedule = clock.schedule(limits.mcpStartSeconds * 1000, () =>
      this.lose(connection, `It did not answer within ${limits.mcpStartSeconds} s`),
    );

    this.connection = connection;

    this.open(connection)
      .finally(unschedule)
      .catch((error: unknown) => this.lose(connection, messageOf(error)));
  }

  private async open(connection: McpConnection): Promise<void> {
    // The old process may hold a port or a lock that the new one needs.
    await this.closing.ended();

    const instructions = this.secrets.content.text((await connection.open()) ?? '');

    if (connection === this.connection) await this.list(connection);
    if (connection !== this.connection) return;

    this.instructions = head(
      instructions.trim(),
      this.dependencies.limits.mcpDescriptionCharacters,
    );
    this.state = { phase: 'ready' };
    this.starting.resolve();
  }

  /** Only the tools are a must: a server may be slow or fail to list the rest. */
  private async list(connection: McpConnection): Promise<void> {
    const listing = <List>(
      read: () => Promise<List> | undefined,
      take: (list: List) => void,
    ): Listing =>
      new Listing(async () => {
        const list = await read();

        if (list && connection === this.connection) take(list);
      });

    const { tools, prompts, resources } = (this.listings = {
      tools: listing(
        () => connection.listTools(),
        (list) => this.setTools(list),
      ),
      prompts: listing(
        () => connection.listPrompts?.(),
        (list) => this.setPrompts(list),
      ),
      resources: listing(
        () => connection.listResources?.(),
        (page) => this.setResources(page),
      ),
    });

    const listed = tools.begin();
    const others = Promise.allSettled([prompts.begin(), resources.begin()]);

    await listed;
    await waitAtMost(this.dependencies.clock, OTHER_LISTS_MS, others);
  }

  private setPrompts(prompts: readonly McpPrompt[]): void {
    if (prompts.length + this.prompts.length === 0) return;

    this.prompts = sortedByName(prompts).slice(0, MOST_PROMPTS);
    this.dependencies.onPromptsChanged();
  }

  private setResources(page: McpResourcePage): void {
    this.resources = page;
    this.dependencies.onToolsChanged();
  }

  private setTools(tools: readonly McpTool[]): void {
    this.tools = sortedByName(tools.filter(({ name }) => this.enables(name)));
    this.dependencies.onToolsChanged();
  }

  private lose(connection: McpConnection, cause: string): void {
    if (connection === this.connection) this.fail(this.log.explain(cause));
  }

  private fail(cause: string): void {
    const phase = this.state.phase === 'ready' ? 'stopped' : 'failed';

    this.state = { phase, cause };

    if (phase === 'failed') {
      this.setTools([]);
      this.setPrompts([]);
      this.setResources(NO_RESOURCES);
    }

    this.disconnect();
    this.starting.resolve();
  }

  private disconnect(): void {
    if (this.connection) this.closing.add(this.connection.close());
    this.connection = undefined;
    this.listings = {};
  }

  private failureOf(connection: McpConnection, error: unknown): Failure {
    const subject = `The MCP server "${this.name}"`;

    return new Failure(
      'mcp_failed',
      connection === this.connection
        ? `${subject} failed the call: ${this.secrets.errors.text(messageOf(error))}`
        : `${subject} stopped during the call, which was not repeated and may have had its effect. ${this.problem ?? ''}`,
    );
  }
}

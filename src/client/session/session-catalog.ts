import type {
  McpCapabilities,
  McpServer as WireMcpServer,
  NewSessionRequest,
  SessionInfo,
} from '@agentclientprotocol/sdk/unstable';
import { Mode } from '../../domain/base/events/values.js';
import { Failure } from '../../domain/base/failure.js';
import type { McpServer } from '../../ports/configuration.js';
import type { AgentConnection } from '../agent/agent-connection.js';
import type { OpenedSession, Replies } from '../agent/agent-link.js';
import { CLIENT_LIMITS } from '../limits.js';
import type { ClientOptions } from '../options.js';

/** The agent's sessions in one folder, as far as the agent advertises each operation. */
export class SessionCatalog {
  constructor(
    private readonly connection: AgentConnection,
    private readonly options: Pick<ClientOptions, 'cwd' | 'allow' | 'connect' | 'model'>,
    private readonly mcpServers: readonly McpServer[],
  ) {}

  get canDelete(): boolean {
    return Boolean(this.connection.capabilities.sessionCapabilities?.delete);
  }

  get canReopen(): boolean {
    const { loadSession, sessionCapabilities } = this.connection.capabilities;

    return Boolean(loadSession) || Boolean(sessionCapabilities?.resume);
  }

  private get canList(): boolean {
    return Boolean(this.connection.capabilities.sessionCapabilities?.list);
  }

  create(): Promise<Replies['session/new']> {
    const { connect, model } = this.options;

    // A server does not have this process's environment, and may have no model of its own.
    const initial = connect !== undefined &&
      model !== undefined && {
        configOptions: [{ configId: 'model', type: 'id', value: model } as const],
      };

    return this.connection.request('session/new', { ...this.setup(), ...initial });
  }

  /** Berth goes on in `mode`, or else in no freer one than a new session has. */
  async reopen(sessionId: string, mode?: string): Promise<OpenedSession> {
    if (!this.canReopen) throw this.cannot('reopen');

    const method = this.connection.capabilities.loadSession ? 'session/load' : 'session/resume';

    return this.connection.request(method, { sessionId, ...this.setup(Mode.safeParse(mode).data) });
  }

  /** Newest first. */
  async list(): Promise<SessionInfo[]> {
    if (!this.canList) throw this.cannot('list');

    const { sessions } = await this.listed(this.options.cwd);

    return sessions.sort((a, b) => timeOf(b) - timeOf(a)).slice(0, CLIENT_LIMITS.listedSessions);
  }

  /** Editors open sessions that never get a prompt, and so no title: those come last. */
  async latest(): Promise<string> {
    const sessions = await this.list();
    const latest = sessions.find(({ title }) => title) ?? sessions[0];
    if (latest) return latest.sessionId;

    throw new Failure(
      'unknown_session',
      `There is no earlier session in ${this.options.cwd}. Leave out --continue to start one.`,
    );
  }

  async close(sessionId: string): Promise<void> {
    if (!this.connection.capabilities.sessionCapabilities?.close) return;

    await this.connection.request('session/close', { sessionId });
  }

  /** Lets go of a shared session. A plain close would stop its turn for everyone. */
  async detach(sessionId: string): Promise<void> {
    if (!this.connection.takes('berth/detach')) return;

    await this.connection.request('session/close', { sessionId, _meta: { 'berth/detach': true } });
  }

  async delete(sessionId: string): Promise<void> {
    if (!this.canDelete) throw this.cannot('delete');

    await this.connection.request('session/delete', { sessionId });
  }

  /** Whether the agent is sure not to have it, in any folder. Deleting it would succeed anyway. */
  async lacks(id: string): Promise<boolean> {
    if (!this.canList) return false;

    const { sessions, isWhole } = await this.listed(undefined);

    return isWhole && sessions.every(({ sessionId }) => sessionId !== id);
  }

  private async listed(
    cwd: string | undefined,
  ): Promise<{ sessions: SessionInfo[]; isWhole: boolean }> {
    const sessions: SessionInfo[] = [];
    let cursor: string | undefined;

    do {
      const page = await this.connection.request('session/list', { cwd, cursor });

      sessions.push(...page.sessions);
      cursor = page.sessions.length > 0 ? (page.nextCursor ?? undefined) : undefined;
    } while (cursor && sessions.length < CLIENT_LIMITS.listedSessions);

    return { sessions, isWhole: !cursor };
  }

  private setup(mode?: Mode): Pick<NewSessionRequest, 'cwd' | 'mcpServers' | '_meta'> {
    const { cwd, allow } = this.options;
    const transports = this.connection.capabilities.mcpCapabilities ?? {};

    return {
      cwd,
      mcpServers: this.mcpServers.flatMap((server) => toWire(server, transports)),
      ...(this.connection.takes('berth/permissions') && {
        _meta: { 'berth/permissions': { allow, resumeMode: mode ?? 'careful' } },
      }),
    };
  }

  private cannot(verb: string): Failure {
    return new Failure('unsupported', `${this.connection.name} cannot ${verb} sessions.`);
  }
}

function timeOf({ updatedAt }: SessionInfo): number {
  return Date.parse(updatedAt ?? '') || 0;
}

function toWire(server: McpServer, transports: McpCapabilities): WireMcpServer[] {
  const { name } = server;

  if (server.transport === 'stdio') {
    return [{ name, command: server.command, args: [...server.args], env: pairs(server.env) }];
  }

  if (!transports[server.transport]) return [];

  return [{ type: server.transport, name, url: server.url, headers: pairs(server.headers) }];
}

function pairs(record: Readonly<Record<string, string>>): { name: string; value: string }[] {
  return Object.entries(record).map(([name, value]) => ({ name, value }));
}

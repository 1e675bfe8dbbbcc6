import { randomUUID } from 'node:crypto';
import * as acp from '@agentclientprotocol/sdk/experimental/v2/unstable';
import {
  type AuthMethod,
  CreateElicitationResponse,
  type Stream,
} from '@agentclientprotocol/sdk/unstable';
import { abortable } from '../../../domain/base/async.js';
import { Failure } from '../../../domain/base/failure.js';
import { Recent } from '../../../domain/base/recent.js';
import type { ClockPort } from '../../../ports/clock.js';
import type {
  AgentDescription,
  AgentLink,
  ClientSide,
  Method,
  OpenedSession,
  Params,
  Replies,
} from '../agent-link.js';
import { permissionRequestOf } from './calls.js';
import { serversFor } from './mcp-servers.js';
import { Prompts } from './prompts.js';
import { commandsOf, optionsOf, UpdateReader } from './update-reader.js';

type Requests = { readonly [M in Method]: (params: Params<M>) => Promise<Replies[M]> };

interface Followed {
  readonly reader: UpdateReader;
  readonly prompts: Prompts;
}

/** Only `import()` loads this module, since v2's schema takes long to build. */
export class V2Link implements AgentLink {
  readonly connection: acp.ClientConnection;
  readonly canSteer = true;
  readonly canWithdraw = true;
  description: AgentDescription = {};
  private transports: acp.McpCapabilities = {};
  private readonly sessions = new Recent<Followed>();

  private readonly requests: Requests = {
    authenticate: ({ methodId }) => this.agent.request('auth/login', { methodId }),
    logout: () => this.agent.request('auth/logout', {}),
    'session/list': (params) => this.agent.request('session/list', params),
    'session/close': (params) => this.agent.request('session/close', params),
    'session/delete': (params) => this.agent.request('session/delete', params),
    'session/load': (params) => this.resume(params, { type: 'start' }),
    'session/resume': (params) => this.resume(params),
    'session/prompt': (params) => this.prompt(params),

    'session/new': async (params) => {
      const configOptions = params.configOptions?.flatMap(({ configId, value }) =>
        typeof value === 'string' ? [{ configId, type: 'id', value } as const] : [],
      );
      const reply = await this.agent.request('session/new', {
        ...this.setup(params),
        configOptions,
      });

      return { sessionId: reply.sessionId, ...opened(reply) };
    },

    'session/set_mode': () => Promise.reject(new Failure('unsupported', 'It has no modes.')),

    'session/set_config_option': async ({ sessionId, configId, value }) =>
      opened(
        await this.agent.request('session/set_config_option', {
          sessionId,
          configId,
          ...(typeof value === 'boolean' ? { type: 'boolean', value } : { type: 'id', value }),
        }),
      ),
  };

  constructor(
    stream: Stream,
    private readonly side: ClientSide,
    private readonly clock: ClockPort,
  ) {
    const { questions } = side;

    this.connection = acp
      .client({ name: 'berth' })
      .onNotification('session/update', ({ params }) => this.receive(params))
      .onNotification('auth/status_update', ({ params }) => side.noteAuth(params))
      .onRequest('session/request_permission', ({ params, signal }) => this.permit(params, signal))
      .onRequest('elicitation/create', ({ params, signal }) => this.answer(params, signal))
      .onNotification('elicitation/complete', ({ params }) =>
        questions.complete(params.elicitationId),
      )
      .connect(stream);
  }

  /** The stream answers this itself, with what the agent has said already. */
  async initialize(): Promise<void> {
    const request = { protocolVersion: 2, info: { name: 'berth', version: '' } };
    const reply = await this.agent.request('initialize', request);

    this.transports = reply.capabilities?.session?.mcp ?? {};
    this.description = describe(reply, this.side.wantsHistory);
  }

  request<M extends Method>(method: M, params: Params<M>): Promise<Replies[M]> {
    return this.requests[method](params);
  }

  extension(method: string, params: object): Promise<unknown> {
    return this.agent.request(method, params);
  }

  /** An agent takes a prompt at any time, and decides whether it steers. */
  steer(): Promise<boolean> {
    return Promise.resolve(false);
  }

  cancel(sessionId: string): Promise<void> {
    return this.agent.notify('session/cancel', { sessionId });
  }

  private get agent(): acp.ClientContext {
    return this.connection.agent;
  }

  private setup({
    cwd,
    mcpServers = [],
    _meta,
  }: Omit<Params<'session/resume'>, 'sessionId'>): acp.NewSessionRequest {
    return { cwd, mcpServers: serversFor(mcpServers, this.transports, cwd, this.side), _meta };
  }

  private async resume(
    params: Params<'session/resume'>,
    replayFrom?: acp.ReplayFrom,
  ): Promise<OpenedSession> {
    const { sessionId } = params;

    // A replay says everything again, this client's own messages included.
    this.sessions.delete(sessionId);

    return opened(
      await this.agent.request('session/resume', { sessionId, replayFrom, ...this.setup(params) }),
    );
  }

  private prompt({
    sessionId,
    prompt,
    _meta,
  }: Params<'session/prompt'>): Promise<Replies['session/prompt']> {
    const params = { sessionId, prompt, _meta, idempotencyKey: randomUUID() };
    const receipt = this.agent.request('session/prompt', params);

    return abortable(this.followed(sessionId).prompts.follow(receipt), this.connection.signal);
  }

  private async permit(
    params: acp.RequestPermissionRequest,
    signal: AbortSignal,
  ): Promise<acp.RequestPermissionResponse> {
    const request = permissionRequestOf(params);
    const { toolCallId, question } = request.toolCall;

    try {
      return await this.side.questions.permit(request, signal);
    } finally {
      if (question?.standsAlone) {
        this.side.receive(params.sessionId, [
          { sessionUpdate: 'tool_call_update', toolCallId, status: 'completed' },
        ]);
      }
    }
  }

  private async answer(
    params: acp.CreateElicitationRequest,
    signal: AbortSignal,
  ): Promise<acp.CreateElicitationResponse> {
    const response = await this.side.questions.answer(params, signal);
    if (CreateElicitationResponse.isAccept(response)) return response;

    return response.action === 'decline' ? { action: 'decline' } : { action: 'cancel' };
  }

  private receive({ sessionId, update }: acp.UpdateSessionNotification): void {
    const { reader, prompts } = this.followed(sessionId);
    const meant = prompts.take(update) ? [] : reader.read(update);

    this.side.receive(sessionId, meant, update);
  }

  private followed(sessionId: string): Followed {
    const known = this.sessions.get(sessionId);
    if (known) return known;

    const reader = new UpdateReader();
    const prompts = new Prompts(this.clock, (update) =>
      this.side.receive(sessionId, reader.read(update)),
    );

    this.sessions.set(sessionId, { reader, prompts });

    return { reader, prompts };
  }
}

function opened({ configOptions, availableCommands }: acp.ResumeSessionResponse): OpenedSession {
  return {
    configOptions: configOptions && optionsOf(configOptions),
    availableCommands: availableCommands && commandsOf(availableCommands),
  };
}

function describe(reply: acp.InitializeResponse, wantsHistory: boolean): AgentDescription {
  const { info, capabilities, authMethods = [], _meta } = reply;
  const { prompt, mcp, delete: deletion } = capabilities?.session ?? {};

  return {
    agentInfo: info,
    authMethods: authMethods.flatMap(authMethodsOf),
    agentCapabilities: {
      loadSession: wantsHistory,
      sessionCapabilities: { list: {}, resume: {}, close: {}, delete: deletion },
      promptCapabilities: { image: !!prompt?.image, embeddedContext: !!prompt?.embeddedContext },
      mcpCapabilities: { http: !!mcp?.http },
      auth: authMethods.length > 0 ? { logout: {} } : {},
    },
    _meta,
  };
}

/** A method of an unknown type cannot be followed. */
function authMethodsOf(method: acp.AuthMethod): AuthMethod[] {
  if (acp.AuthMethod.isAgent(method)) {
    const { methodId: id, name, description, _meta } = method;

    return [{ id, name, description, _meta }];
  }

  if (!acp.AuthMethod.isTerminal(method)) return [];

  const { methodId: id, env = [], ...rest } = method;

  return [{ ...rest, id, env: Object.fromEntries(env.map(({ name, value }) => [name, value])) }];
}

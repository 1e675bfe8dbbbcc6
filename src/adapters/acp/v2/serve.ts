import {
  agent,
  type AgentApp,
  assertSupportedMcpServers,
  RequestError,
} from '@agentclientprotocol/sdk/experimental/v2/unstable';
import type * as acp from '@agentclientprotocol/sdk/experimental/v2/unstable';
import { Failure, messageOf } from '../../../domain/base/failure.js';
import type { SessionView } from '../../../domain/view/attachment.js';
import { Connection } from '../../../domain/view/connection.js';
import type { OpenTarget } from '../../../ports/runtime.js';
import type { EditorCapabilities } from '../../../ports/update-sink.js';
import { AcpDialog } from '../dialog.js';
import {
  type AcpServer,
  type AcpServices,
  agentInfo,
  EXTENSIONS,
  handlersFor,
  type Request,
  serverOver,
  type Wire,
} from '../link.js';
import { parseSteering, STEERING_METHOD, toPromptParts, toTerms } from '../prompts.js';
import { forkOf, SessionRequests, withdrawalOf } from '../session-requests.js';
import { authMethods, SignIn } from '../sign-in.js';
import { type Cancellable, Cancellables } from './cancellables.js';
import { toError } from './errors.js';
import { toSubject } from './tool-calls.js';
import { toCommands, toConfigOptions, V2UpdateSink } from './update-sink.js';

/** Every client of this version shows all of it, and none has files or terminals to lend. */
const CAPABILITIES: EditorCapabilities = {
  terminal: false,
  displayTerminal: true,
  notices: true,
  compaction: true,
  subagents: true,
  cursors: true,
  states: true,
  replacement: true,
};

const MCP = { stdio: {}, http: {} };

/** All that serves one editor. */
interface Client {
  readonly connection: Connection;
  readonly sessions: SessionRequests;
  readonly signIn: SignIn;
  readonly cancellables: Cancellables;
  editor?: acp.InitializeRequest;
}

/** Serves ACP v2 to one editor. */
export function serve(wire: Wire, services: AcpServices): AcpServer {
  const { runtime, createAttachment, account, ids, redactor } = services;
  const link = createApp(() => client, wire, services).connect(wire.stream);

  const view = (sessionId: string): SessionView => {
    const { capabilities, info: clientInfo } = client.editor ?? {};
    const clientCapabilities = {
      elicitation: capabilities?.elicitation,
      _meta: capabilities?._meta,
    };

    return {
      sink: new V2UpdateSink(wire.transport, {
        sessionId,
        cancellables: client.cancellables,
        redactor,
      }),
      dialog: new AcpDialog(link.client, { clientCapabilities, clientInfo }, toSubject),
      capabilities: { ...CAPABILITIES, places: services.network?.isBridge },
    };
  };

  const connection = new Connection({
    runtime,
    createAttachment,
    view,
    client: {
      id: ids.next('client'),
      services: () => ({}),
      get environment() {
        return services.environment();
      },
    },
  });

  const client: Client = {
    connection,
    cancellables: new Cancellables(),
    sessions: new SessionRequests(connection, runtime, wire),
    signIn: new SignIn(
      account,
      (status) => link.client.notify('auth/status_update', status),
      services.network !== undefined,
    ),
  };

  return serverOver(link, connection);
}

function createApp(client: () => Client, wire: Wire, services: AcpServices): AgentApp {
  const handle = handlersFor(client, services.logger, (failure) => {
    const { code, message, data } = toError(failure);

    return new RequestError(code, message, data);
  });

  // The SDK tries its handlers in order, so the frequent ones come first.
  return agent({ name: 'berth' })
    .onRequest('session/prompt', handle(prompt))
    .onNotification('session/cancel', ({ params }) => client().connection.cancel(params.sessionId))
    .onRequest('initialize', ({ params }) => {
      client().editor = params;
      wire.agree();

      return initializeResponse(params, services);
    })
    .onRequest('session/new', handle(create))
    .onRequest('session/resume', handle(resume))
    .onRequest(
      'session/fork',
      handle(({ sessions }, request) => open(sessions, forkOf(request.params), request)),
    )
    .onRequest('tool_call/cancel', handle(cancel))
    .onRequest('terminal/cancel', handle(cancel))
    .onRequest('session/list', handle(list))
    .onRequest(
      'session/close',
      handle(({ sessions }, { params }) => sessions.close(params)),
    )
    .onRequest(
      'session/delete',
      handle(({ connection }, { params }) => connection.delete(params.sessionId)),
    )
    .onRequest(
      'session/set_title',
      handle(({ sessions }, { params }) => sessions.setTitle(params)),
    )
    .onRequest('session/set_config_option', handle(configure))
    .onRequest(
      'session/options',
      handle(async ({ sessions }, { params }) => ({
        configOptions: toConfigOptions(await sessions.options(params)),
      })),
    )
    .onRequest(
      STEERING_METHOD,
      parseSteering,
      handle(({ sessions }, request) => sessions.steer(request)),
    )
    .onRequest(
      'auth/login',
      handle(({ signIn }, { params }) => signIn.authenticate(params.methodId)),
    )
    .onRequest(
      'auth/logout',
      handle(({ signIn }) => signIn.logout()),
    )
    .onRequest(
      'auth/status',
      handle(({ signIn }) => signIn.status()),
    );
}

function prompt(
  { connection }: Client,
  request: Request<acp.PromptRequest>,
): Promise<acp.PromptResponse> {
  const { sessionId, prompt: blocks, idempotencyKey, _meta } = request.params;
  const options = {
    key: idempotencyKey ?? undefined,
    terms: toTerms(_meta),
    signal: withdrawalOf(request),
  };

  return connection.submit(sessionId, toPromptParts(blocks), options);
}

async function cancel(
  { connection, cancellables }: Client,
  { params }: Request<Cancellable>,
): Promise<void> {
  const id = 'terminalId' in params ? params.terminalId : params.toolCallId;

  connection.assertShown(params.sessionId);

  if (!cancellables.has(params)) {
    throw new Failure(
      'invalid_input',
      `${JSON.stringify(id)} cannot be cancelled: it is unknown, has not begun, or has ended.`,
    );
  }

  await connection.cancelCall(params.sessionId, id);
}

async function create(
  { sessions, signIn }: Client,
  request: Request<acp.NewSessionRequest>,
): Promise<acp.NewSessionResponse> {
  const response = await open(sessions, { kind: 'new' }, request);
  signIn.announceChange().catch(() => undefined);

  return response;
}

async function resume(
  { sessions }: Client,
  request: Request<acp.ResumeSessionRequest>,
): Promise<acp.ResumeSessionResponse> {
  const { sessionId, replayFrom } = request.params;

  if (replayFrom && replayFrom.type !== 'start') {
    throw new Failure(
      'invalid_input',
      `Berth cannot replay from a cursor of type ${JSON.stringify(replayFrom.type)}. Use "start".`,
    );
  }

  const target = { kind: 'existing', sessionId } as const;
  const { configOptions, availableCommands } = await open(
    sessions,
    target,
    request,
    Boolean(replayFrom),
  );

  return { configOptions, availableCommands };
}

async function open(
  sessions: SessionRequests,
  target: OpenTarget,
  request: Request<acp.NewSessionRequest>,
  replay = false,
): Promise<acp.NewSessionResponse> {
  try {
    assertSupportedMcpServers(request.params.mcpServers, MCP);
  } catch (error) {
    const advice = 'Give each server its own name, and an HTTP address or an absolute command.';

    throw new Failure('invalid_input', `${messageOf(error)}. ${advice}`);
  }

  const history = { replay, isKnown: target.kind === 'existing' };
  const { sessionId, options, commands } = await sessions.open(target, request, history);

  return {
    sessionId,
    configOptions: toConfigOptions(options),
    availableCommands: toCommands(commands),
  };
}

async function list(
  { sessions }: Client,
  { params }: Request<acp.ListSessionsRequest>,
): Promise<acp.ListSessionsResponse> {
  const { archived } = params;

  if (archived && archived !== 'exclude' && archived !== 'include') {
    throw new Failure('invalid_input', 'Berth archives no sessions. Leave out "archived".');
  }

  return sessions.list(params);
}

async function configure(
  { connection }: Client,
  { params }: Request<acp.SetSessionConfigOptionRequest>,
): Promise<acp.SetSessionConfigOptionResponse> {
  if (params.type !== 'id') {
    throw new Failure('invalid_input', 'Every option of Berth takes a value of type "id".');
  }

  const options = await connection.configure(
    params.sessionId,
    params.configId,
    String(params.value),
  );

  return { configOptions: toConfigOptions(options) };
}

function initializeResponse(
  { capabilities }: acp.InitializeRequest,
  { version, loginCommand }: AcpServices,
): acp.InitializeResponse {
  const methods = authMethods(
    { auth: { terminal: Boolean(capabilities?.auth?.terminal) } },
    loginCommand,
  );

  return {
    protocolVersion: 2,
    info: agentInfo(version),
    capabilities: {
      session: {
        prompt: { image: {}, embeddedContext: {} },
        mcp: MCP,
        fork: {},
        delete: {},
        title: {},
        options: {},
        additionalDirectories: {},
        systemPrompt: { mode: { override: {} } },
      },
      auth: { status: {} },
    },
    authMethods: methods.map(({ id: methodId, name, description, ...rest }) =>
      'args' in rest
        ? { type: 'terminal', methodId, name, description, args: rest.args }
        : { type: 'agent', methodId, name, description },
    ),
    _meta: EXTENSIONS,
  };
}

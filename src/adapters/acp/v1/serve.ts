import { agent, type AgentApp, RequestError } from '@agentclientprotocol/sdk/unstable';
import type * as acp from '@agentclientprotocol/sdk/unstable';
import type { Failure } from '../../../domain/base/failure.js';
import type { PromptEnd } from '../../../domain/view/attachment.js';
import { Connection } from '../../../domain/view/connection.js';
import type { OpenedSession } from '../../../ports/runtime.js';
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
import { parseSteering, STEERING_METHOD, toOutput, toPromptParts, toTerms } from '../prompts.js';
import { FOLLOW_METHOD, type FollowRequest, inputIdIn, parseFollow } from '../rejoining.js';
import { forkOf, SessionRequests, withdrawalOf } from '../session-requests.js';
import { authMethods, SignIn } from '../sign-in.js';
import { toUsage } from '../updates.js';
import { isWithdrawn, REQUEST_CANCELLED, toWireError } from '../wire-errors.js';
import { AcpEditor } from './editor.js';
import { SessionsWithoutModel } from './sessions-without-model.js';
import { MODE_OPTION, toConfigOptions } from './update-sink.js';

/** All that serves one editor. */
interface Client {
  readonly editor: AcpEditor;
  readonly connection: Connection;
  readonly sessions: SessionRequests;
  readonly signIn: SignIn;
  readonly withoutModel: SessionsWithoutModel;
}

/** Serves ACP v1 to one editor. */
export function serve(wire: Wire, services: AcpServices): AcpServer {
  const { runtime, createAttachment, account, ids } = services;

  // The handlers are needed to connect, and the client needs the link. No message comes in between.
  const link = createApp(() => client, wire, services).connect(wire.stream);
  const editor = new AcpEditor(ids.next('client'), link.client, wire, services);
  const connection = new Connection({
    runtime,
    createAttachment,
    client: editor,
    view: (id, settings) => editor.view(id, settings),
  });

  const sessions = new SessionRequests(connection, runtime, wire);

  const client: Client = {
    editor,
    connection,
    sessions,
    signIn: new SignIn(
      account,
      (status) => link.client.notify('auth/status_update', status),
      services.network !== undefined,
    ),
    withoutModel: new SessionsWithoutModel(connection, sessions, account),
  };

  return serverOver(link, connection);
}

function createApp(client: () => Client, wire: Wire, services: AcpServices): AgentApp {
  const handle = handlersFor(client, services.logger, toRequestError);

  // The SDK tries its handlers in order, so the frequent ones come first.
  return agent({ name: 'berth' })
    .onRequest('session/prompt', handle(prompt))
    .onNotification('session/cancel', ({ params }) => client().connection.cancel(params.sessionId))
    .onRequest('initialize', ({ params: { clientCapabilities = {}, clientInfo } }) => {
      client().editor.capabilities = clientCapabilities;
      client().editor.info = clientInfo;
      wire.agree();

      return initializeResponse(client().editor, services);
    })
    .onRequest(
      'session/new',
      handle(async ({ editor, sessions, signIn, withoutModel }, request) => {
        const opened = await (editor.habits.cannotSignIn
          ? withoutModel.create(request)
          : sessions.open({ kind: 'new' }, request));
        signIn.announceChange().catch(() => undefined);

        return { sessionId: opened.sessionId, ...toSettings(opened) };
      }),
    )
    .onRequest(
      'session/load',
      handle(({ sessions }, request) => reopen(sessions, request, { replay: true })),
    )
    .onRequest(
      'session/resume',
      handle(({ sessions }, request) => reopen(sessions, request, { replay: false })),
    )
    .onRequest(
      'session/fork',
      handle(async ({ sessions }, request) => {
        const opened = await sessions.open(forkOf(request.params), request);

        return { sessionId: opened.sessionId, ...toSettings(opened) };
      }),
    )
    .onRequest(
      'session/list',
      handle(({ sessions }, { params }) => sessions.list(params)),
    )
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
    .onRequest(
      'session/set_mode',
      handle(async ({ connection }, { params }) => {
        await connection.configure(params.sessionId, MODE_OPTION, params.modeId);
      }),
    )
    .onRequest(
      'session/set_config_option',
      handle(async ({ connection }, { params: { sessionId, configId, value } }) => ({
        configOptions: toConfigOptions(
          await connection.configure(sessionId, configId, String(value)),
        ),
      })),
    )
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
    .onRequest(FOLLOW_METHOD, parseFollow, handle(follow))
    .onRequest(
      'authenticate',
      handle(({ signIn }, { params }) => signIn.authenticate(params.methodId)),
    )
    .onRequest(
      'logout',
      handle(({ signIn }) => signIn.logout()),
    )
    .onRequest(
      'auth/status',
      handle(({ signIn }) => signIn.status()),
    );
}

function toRequestError(failure: Failure, signal: AbortSignal): RequestError {
  const wasWithdrawn = failure.code === 'cancelled' && isWithdrawn(signal);
  const { code, message, data } = toWireError(
    failure,
    wasWithdrawn ? REQUEST_CANCELLED : undefined,
  );

  return new RequestError(code, message, data);
}

async function prompt(
  { connection, withoutModel }: Client,
  request: Request<acp.PromptRequest>,
): Promise<acp.PromptResponse> {
  const { sessionId, prompt: blocks, _meta } = request.params;
  const parts = toPromptParts(blocks);
  const terms = toTerms(_meta);

  if (withoutModel.has(sessionId)) await withoutModel.giveModel(sessionId, request.signal);

  const named = { ...terms, inputId: inputIdIn(_meta) };

  return toResponse(await connection.prompt(sessionId, parts, withdrawalOf(request), named));
}

async function follow(
  { connection }: Client,
  request: Request<FollowRequest>,
): Promise<acp.PromptResponse> {
  const { sessionId, inputId } = request.params;

  return toResponse(await connection.follow(sessionId, inputId, withdrawalOf(request)));
}

function toResponse(end: PromptEnd): acp.PromptResponse {
  return { stopReason: end.stopReason, ...toUsage(end.usage), ...toOutput(end) };
}

async function reopen(
  sessions: SessionRequests,
  request: Request<acp.ResumeSessionRequest>,
  history: { readonly replay: boolean },
): Promise<acp.LoadSessionResponse> {
  const { sessionId } = request.params;

  return toSettings(await sessions.open({ kind: 'existing', sessionId }, request, history));
}

/** The mode is both an option and a thing of its own. */
function toSettings({ options }: OpenedSession): acp.LoadSessionResponse {
  const mode = options.find(({ id }) => id === MODE_OPTION);

  const modes = mode && {
    currentModeId: mode.value,
    availableModes: mode.choices.map(({ value, ...choice }) => ({ id: value, ...choice })),
  };

  return { modes, configOptions: toConfigOptions(options) };
}

function initializeResponse(
  { capabilities, habits }: AcpEditor,
  { version, loginCommand, network }: AcpServices,
): acp.InitializeResponse {
  return {
    protocolVersion: 1,
    agentInfo: agentInfo(version),
    agentCapabilities: {
      loadSession: true,
      promptCapabilities: { image: true, audio: false, embeddedContext: true },
      mcpCapabilities: { http: true, sse: true },
      sessionCapabilities: {
        list: {},
        fork: {},
        resume: {},
        close: {},
        delete: {},
        title: {},
        options: {},
        additionalDirectories: {},
        systemPrompt: { mode: { override: {} } },
      },
      auth: { ...(!network && { logout: {} }), status: {} },
    },
    authMethods: habits.cannotSignIn ? [] : authMethods(capabilities, loginCommand),
    _meta: EXTENSIONS,
  };
}

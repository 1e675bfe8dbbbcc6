import type { Readable, Writable } from 'node:stream';
import { agent, type AgentApp, type AgentRequestContext } from '@agentclientprotocol/sdk/unstable';
import type * as acp from '@agentclientprotocol/sdk/unstable';
import { onAbort } from '../../../domain/base/async.js';
import { Failure } from '../../../domain/base/failure.js';
import type { Redactor } from '../../../domain/base/text/redactor.js';
import { Connection, type AttachmentFactory } from '../../../domain/view/connection.js';
import type { AccountPort } from '../../../ports/account.js';
import type { IdPort } from '../../../ports/ids.js';
import type { LoggerPort } from '../../../ports/logger.js';
import type { RuntimePort } from '../../../ports/runtime.js';
import { LineTransport } from '../line-transport.js';
import { parseSteering, STEERING_METHOD } from '../prompts.js';
import { authMethods, type LoginCommand, SignIn } from '../sign-in.js';
import { presentError, toRequestError } from '../wire-errors.js';
import { AcpEditor, type AcpEditorOptions } from './editor.js';
import { SessionRequests } from './session-requests.js';

interface ServeAcpOptions extends AcpEditorOptions {
  readonly runtime: RuntimePort;
  readonly createAttachment: AttachmentFactory;
  readonly ids: IdPort;
  readonly logger: LoggerPort;
  readonly input: Readable;
  readonly output: Writable;
  readonly account: AccountPort;
  readonly redactor: Redactor;
  readonly version: string;
  /** Absent where Berth runs inside another program. */
  readonly loginCommand?: LoginCommand;
}

export interface AcpServer {
  /** Resolves once the connection has ended, from either side, and every session is detached. */
  readonly closed: Promise<void>;

  close(): Promise<void>;
}

/** All that serves one editor. */
interface Client {
  readonly editor: AcpEditor;
  readonly connection: Connection;
  readonly sessions: SessionRequests;
  readonly signIn: SignIn;
}

/** Serves ACP v1 to one editor over a pair of streams. */
export function serveAcp(options: ServeAcpOptions): AcpServer {
  const { input, output, runtime, createAttachment, account, ids, redactor } = options;

  const transport: LineTransport = new LineTransport({
    input,
    output,
    maxBytes: () => editor.limits.messageBytes,
    presentError: (error) => presentError(error, redactor),
  });

  // The handlers are needed to connect, and the client needs the link. No message comes in between.
  const link = createApp(() => client, options).connect(transport);
  const editor = new AcpEditor(ids.next('client'), link.client, transport, options);
  const connection = new Connection({
    runtime,
    createAttachment,
    client: editor,
    view: (id, settings) => editor.view(id, settings),
  });

  const client: Client = {
    editor,
    connection,
    sessions: new SessionRequests(connection, runtime, {
      whenAnswered: (id) => transport.whenAnswered(id),
      adoptLimits: (limits) => void (editor.limits = limits),
    }),
    signIn: new SignIn(account, (status) => link.client.notify('auth/status_update', status)),
  };

  // Detaching starts before the SDK fails its open requests, or those would count as refusals.
  const closed = new Promise<void>((resolve) => {
    onAbort(link.signal, () => resolve(connection.disconnect()));
  });

  return {
    closed,
    close: () => {
      link.close();

      return closed;
    },
  };
}

function createApp(client: () => Client, options: ServeAcpOptions): AgentApp {
  const handle =
    <Params, Result>(
      run: (client: Client, request: AgentRequestContext<Params>) => Promise<Result>,
    ) =>
    (request: AgentRequestContext<Params>): Promise<Result> =>
      answer(request, options.logger, () => run(client(), request));

  // The SDK tries its handlers in order, so the frequent ones come first.
  return agent({ name: 'berth' })
    .onRequest(
      'session/prompt',
      handle(({ sessions }, request) => sessions.prompt(request)),
    )
    .onNotification('session/cancel', ({ params }) => client().connection.cancel(params.sessionId))
    .onRequest('initialize', ({ params: { clientCapabilities = {}, clientInfo } }) => {
      client().editor.capabilities = clientCapabilities;
      client().editor.info = clientInfo;

      return initializeResponse(clientCapabilities, options);
    })
    .onRequest(
      'session/new',
      handle(async ({ sessions, signIn }, request) => {
        const response = await sessions.create(request);
        signIn.announceChange().catch(() => undefined);

        return response;
      }),
    )
    .onRequest(
      'session/load',
      handle(({ sessions }, request) => sessions.reopen(request, { replay: true })),
    )
    .onRequest(
      'session/resume',
      handle(({ sessions }, request) => sessions.reopen(request, { replay: false })),
    )
    .onRequest(
      'session/fork',
      handle(({ sessions }, request) => sessions.fork(request)),
    )
    .onRequest(
      'session/list',
      handle(({ sessions }, { params }) => sessions.list(params)),
    )
    .onRequest(
      'session/close',
      handle(({ connection }, { params }) => connection.close(params.sessionId)),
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
      handle(({ sessions }, { params }) => sessions.setMode(params)),
    )
    .onRequest(
      'session/set_config_option',
      handle(({ sessions }, { params }) => sessions.setOption(params)),
    )
    .onRequest(
      STEERING_METHOD,
      parseSteering,
      handle(({ sessions }, request) => sessions.steer(request)),
    )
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

async function answer<Result>(
  { method, signal }: AgentRequestContext<unknown>,
  logger: LoggerPort,
  run: () => Promise<Result>,
): Promise<Result> {
  logger.log('debug', 'Request', { method });

  try {
    return await run();
  } catch (error) {
    const { code, message } = Failure.from(error);
    const stack = error instanceof Error && !(error instanceof Failure) ? error.stack : undefined;

    logger.log(code === 'internal' ? 'error' : 'info', 'Request failed', {
      method,
      code,
      message,
      stack,
    });

    throw toRequestError(error, signal);
  }
}

/** The only version that Berth speaks, and so the answer to any that is asked for. */
const PROTOCOL_VERSION = 1;

function initializeResponse(
  editor: acp.ClientCapabilities,
  { version, loginCommand }: { readonly version: string; readonly loginCommand?: LoginCommand },
): acp.InitializeResponse {
  return {
    protocolVersion: PROTOCOL_VERSION,
    agentInfo: { name: 'berth', title: 'Berth', version },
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
        additionalDirectories: {},
        systemPrompt: { mode: { override: {} } },
      },
      auth: { logout: {}, status: {} },
    },
    authMethods: authMethods(editor, loginCommand),
    _meta: { steering: { supported: true }, 'berth/permissions': true, 'berth/reason': true },
  };
}

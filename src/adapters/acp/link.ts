import type * as acp from '@agentclientprotocol/sdk/unstable';
import { onAbort } from '../../domain/base/async.js';
import { Failure } from '../../domain/base/failure.js';
import type { Limits } from '../../domain/base/limits.js';
import type { Redactor } from '../../domain/base/text/redactor.js';
import type { AttachmentFactory, Connection } from '../../domain/view/connection.js';
import type { AccountPort } from '../../ports/account.js';
import type { ClockPort } from '../../ports/clock.js';
import type { Environment } from '../../ports/configuration.js';
import type { IdPort } from '../../ports/ids.js';
import type { LoggerPort } from '../../ports/logger.js';
import type { RuntimePort } from '../../ports/runtime.js';
import type { LoginCommand } from './sign-in.js';

/** Carries the JSON-RPC messages of one connection. */
export interface Transport {
  /** Ends with the connection. */
  readonly readable: ReadableStream<acp.AnyMessage>;

  /** Resolves once it has been written. */
  send(message: acp.AnyMessage): Promise<void>;

  /** These can overtake what waits in the SDK, so their sender must not depend on that order. */
  notify(method: string, notifications: readonly unknown[]): Promise<void>;

  /** Resolves once the response to the request is ahead of anything sent afterwards. */
  whenAnswered(requestId: acp.JsonRpcId): Promise<void>;
}

export interface TransportRules {
  /** Asked for each message, since the configuration is read only when a session opens. */
  readonly maxBytes: () => number;
  /** Sees every error on its way out, the SDK's own included. */
  readonly presentError: (error: acp.ErrorResponse) => acp.ErrorResponse;
}

/** What serving an editor needs, in any version. */
export interface AcpServices {
  readonly runtime: RuntimePort;
  readonly createAttachment: AttachmentFactory;
  readonly account: AccountPort;
  readonly environment: () => Environment;
  readonly clock: ClockPort;
  readonly ids: IdPort;
  readonly logger: LoggerPort;
  readonly limits: Limits;
  readonly redactor: Redactor;
  readonly version: string;
  /** Absent where Berth runs inside another program, or as a server. */
  readonly loginCommand?: LoginCommand;
  /** Present for a client of a server. */
  readonly network?: {
    /** True unless it is known to be on this machine. */
    readonly isElsewhere: boolean;
    /** It is Berth's own `--connect`, which comes back after a lost connection. */
    readonly isBridge: boolean;
  };
}

/** The connection, as one version's adapter is given it. */
export interface Wire {
  readonly stream: acp.Stream;
  readonly transport: Transport;
  /** The limits are those of the configuration that a session last opened with. */
  readonly current: { limits: Limits };
  /** Says that the editor is about to be told this version. */
  readonly agree: () => void;
}

export interface AcpServer {
  /** Resolves once the connection has ended, from either side, and every session is detached. */
  readonly closed: Promise<void>;

  close(): Promise<void>;
}

/** Holds the editor's sessions for as long as the SDK's link lasts. */
export function serverOver(
  link: { readonly signal: AbortSignal; close(): void },
  connection: Connection,
): AcpServer {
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

/** What the SDK's handlers are given in either version. */
export interface Request<Params> {
  readonly method: string;
  readonly params: Params;
  readonly requestId: acp.JsonRpcId;
  readonly signal: AbortSignal;
}

type Handle<Client> = <Params, Result>(
  run: (client: Client, request: Request<Params>) => Promise<Result>,
) => (request: Request<Params>) => Promise<Result>;

/** Makes handlers that log their requests, and fail as `refusal` says. */
export function handlersFor<Client>(
  client: () => Client,
  logger: LoggerPort,
  refusal: (failure: Failure, signal: AbortSignal) => Error,
): Handle<Client> {
  return (run) => async (request) => {
    const { method, signal } = request;

    logger.log('debug', 'Request', { method });

    try {
      return await run(client(), request);
    } catch (error) {
      const failure = Failure.from(error);
      const { code, message } = failure;
      const stack = error instanceof Error && !(error instanceof Failure) ? error.stack : undefined;

      logger.log(code === 'internal' ? 'error' : 'info', 'Request failed', {
        method,
        code,
        message,
        stack,
      });

      throw refusal(failure, signal);
    }
  };
}

export function agentInfo(version: string): { name: string; title: string; version: string } {
  return { name: 'berth', title: 'Berth', version };
}

export const EXTENSIONS = {
  steering: { supported: true },
  'berth/permissions': true,
  'berth/detach': true,
  'berth/reason': true,
  'berth/budget': true,
  'berth/outputSchema': true,
};

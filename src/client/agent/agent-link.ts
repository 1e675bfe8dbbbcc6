import type {
  AgentRequestParamsByMethod,
  AgentRequestResponsesByMethod,
  AuthStatusUpdateNotification,
  AvailableCommand,
  ClientApp,
  ClientConnection,
  ContentBlock,
  CreateElicitationRequest,
  CreateElicitationResponse,
  InitializeResponse,
  RequestPermissionRequest,
  RequestPermissionResponse,
} from '@agentclientprotocol/sdk/unstable';
import type { CallPatch, Update } from '../view/updates.js';

/** What the client asks of an agent. It has v1's names and shapes, whichever version is spoken. */
export interface Replies extends Pick<
  AgentRequestResponsesByMethod,
  'authenticate' | 'logout' | 'session/list' | 'session/close' | 'session/delete'
> {
  'session/new': OpenedSession & { readonly sessionId: string };
  'session/load': OpenedSession;
  'session/resume': OpenedSession;
  'session/set_mode': unknown;
  'session/set_config_option': unknown;
  /** It comes when the turn has ended. */
  'session/prompt': TurnEnd;
}

export interface TurnEnd {
  readonly stopReason: string;
  readonly _meta?: unknown;
}

export type Method = keyof Replies;
export type Params<M extends Method> = AgentRequestParamsByMethod[M];

export interface OpenedSession {
  readonly configOptions?: readonly unknown[] | null;
  readonly availableCommands?: readonly AvailableCommand[];
}

export type AgentDescription = Omit<InitializeResponse, 'protocolVersion'>;

/** One version of the protocol, spoken to one agent. Its requests fail as the SDK's do. */
export interface AgentLink {
  readonly connection: Pick<ClientConnection, 'signal' | 'closed' | 'close'>;
  readonly description: AgentDescription;
  /** Whether it takes input during a turn. */
  readonly canSteer: boolean;
  /** Whether it may withdraw text that it has streamed. */
  readonly canWithdraw: boolean;

  request<M extends Method>(method: M, params: Params<M>): Promise<Replies[M]>;
  /** A request that is no part of the protocol. */
  extension(method: string, params: object): Promise<unknown>;
  /** Adds to the running turn. False if that takes a prompt. */
  steer(sessionId: string, prompt: ContentBlock[]): Promise<boolean>;
  cancel(sessionId: string): Promise<void>;
}

export interface PermissionRequest extends Omit<RequestPermissionRequest, 'toolCall'> {
  readonly toolCall: CallPatch;
}

/** The user's part in what an agent asks. */
export interface Questions {
  permit(request: PermissionRequest, signal: AbortSignal): Promise<RequestPermissionResponse>;
  answer(
    request: CreateElicitationRequest,
    signal: AbortSignal,
  ): Promise<CreateElicitationResponse>;
  complete(elicitationId: string): void;
}

/** What a link calls when the agent speaks. */
export interface ClientSide {
  readonly questions: Questions;
  /** Whether a reopened session's history is of any use. */
  readonly wantsHistory: boolean;

  /** `sent` is the update as the agent put it, if these are what one update means. */
  receive(sessionId: string, updates: readonly Update[], sent?: object): void;
  noteAuth(status: AuthStatusUpdateNotification): void;
  warn(text: string): void;
  /** Adds the files and terminals that only v1 lets a client serve. */
  serve(app: ClientApp): void;
}

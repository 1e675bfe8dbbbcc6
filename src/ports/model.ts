import type { ContentPart } from '../domain/base/events/messages.js';
import type { Json, TokenUsage } from '../domain/base/events/values.js';

export interface ToolSpec {
  readonly name: string;
  readonly description: string;
  /** A JSON Schema of type `object`. */
  readonly parameters: Readonly<Record<string, unknown>>;
}

export interface ModelInfo {
  /** `provider/model`. */
  readonly id: string;
  readonly name: string;
  readonly contextWindow: number;
  /** How the user gets a larger window. With it, a session names one that is too small. */
  readonly windowRemedy?: string;
  readonly maxOutputTokens?: number;
  readonly images: boolean;
  /** The largest image that the provider takes, as base64. */
  readonly maxImageBytes?: number;
  /** The most images that one request may hold, and the most base64 of them all. */
  readonly maxImages?: number;
  readonly maxTotalImageBytes?: number;
  readonly refusesGif?: boolean;
  /** Whether a thought is valid only after the system prompt, tools and messages that it followed. */
  readonly bindsThinking?: boolean;
  /** Whether its tools' schemas must go without `maxItems` and large bounds. */
  readonly refusesBounds?: boolean;
  /** The values that each picker offers. None means that the model has no such setting. */
  readonly reasoningEfforts: readonly string[];
  readonly serviceTiers: readonly string[];
  readonly verbosities: readonly string[];
  /** US dollars for a million tokens of each kind. */
  readonly prices?: TokenUsage;
  /** The prices of a whole request whose input, cached or not, is above so many tokens. Ascending. */
  readonly longContextPrices?: readonly { readonly above: number; readonly prices: TokenUsage }[];
  /** What prices are multiplied by on each service tier. Any other costs the usual. */
  readonly tierPriceFactors?: Readonly<Record<string, number>>;
}

export type ModelBlock =
  | { readonly type: 'text' | 'thought'; readonly text: string; readonly opaque?: Json }
  | {
      readonly type: 'tool_call';
      readonly id: string;
      readonly name: string;
      /** The text of a JSON object. */
      readonly arguments: string;
      readonly opaque?: Json;
    };

export type ModelMessage =
  | { readonly role: 'user'; readonly content: readonly ContentPart[] }
  | { readonly role: 'assistant'; readonly blocks: readonly ModelBlock[] }
  | {
      readonly role: 'tool';
      readonly callId: string;
      readonly name: string;
      readonly content: readonly ContentPart[];
      readonly failed: boolean;
    };

/**
 * Valid as it stands: it starts with a user message, each call's result follows it, call ids are
 * unique and match `[A-Za-z0-9_-]{1,40}`, nothing is empty but a thought that has `opaque`, and
 * thoughts and `opaque` come only from the same model. Messages of one role may be neighbours.
 */
export interface ModelRequest {
  readonly model: string;
  readonly system: string;
  readonly messages: readonly ModelMessage[];
  readonly tools: readonly ToolSpec[];
  /** The same for all requests that share a prefix. */
  readonly cacheKey: string;
  readonly maxOutputTokens?: number;
  readonly reasoningEffort?: string;
  readonly serviceTier?: string;
  readonly verbosity?: string;
}

/** The whole reply. Its text and thoughts equal the deltas; a call's `id` may be empty. */
export interface ModelReply {
  readonly blocks: readonly ModelBlock[];
  readonly stop: 'end' | 'length' | 'refusal';
  /** With `refusal`: why, in the provider's words. */
  readonly reason?: string;
  /** With `length`: it was the window that ran out, not the limit on output. */
  readonly isWindowFull?: boolean;
  /** With `end`: the provider says that it stopped for a tool call, but sent none. */
  readonly lacksCall?: boolean;
  readonly usage?: TokenUsage;
  /** The size of the context after the reply, if `usage` is the sum of several requests. */
  readonly contextTokens?: number;
  /** What the provider says that it charged. */
  readonly costUsd?: number;
  /** The tier that the provider says it served the request on, which may not be the one asked for. */
  readonly serviceTier?: string;
}

export type ModelEvent =
  | { readonly type: 'text' | 'thought'; readonly text: string }
  /** More arguments for the reply's call number `index`, counting from 0. */
  | { readonly type: 'call'; readonly index: number; readonly name: string; readonly text: string }
  | { readonly type: 'done'; readonly reply: ModelReply };

/**
 * The models that one configuration can reach.
 *
 * Failures are typed: `auth_required`; `context_overflow` (with `data.window` if stated);
 * `images_unsupported`; `image_rejected` (with `data.excess` if their `count` or `bytes` are the
 * cause); `schema_rejected` (with `data.tool` if named); `signature_rejected`; `content_refused`,
 * by a filter; `safety_stop`, when the provider has stopped the whole conversation;
 * `request_rejected`, for no known reason; `model_unavailable`, which is retryable (with
 * `data.retryAfterMs` if stated); and `model_rejected` for the rest (with `data.affordableTokens`
 * if the credit covers a shorter reply).
 */
export interface ModelPort {
  /** Finds out, briefly, the choices that only a local server can name. Never rejects. */
  discover?(): Promise<void>;

  /** The models to offer in a picker. Contacts nobody. */
  choices(): readonly ModelInfo[];

  /** What is known without asking. Throws if the provider is unknown or has no credentials. */
  describe(model: string): ModelInfo;

  /** Like `describe`, but asks a local server, once, for what only it knows. */
  inspect(model: string, signal: AbortSignal): Promise<ModelInfo>;

  /**
   * Makes one request and never retries. It ends with `done` or throws; a cut stream throws. The
   * reply is read only as fast as it is pulled, and an abort closes the connection at once. Only a
   * server that objects to a field of its own API is asked again, in the form that it wants, and
   * one that pauses a reply is asked for the rest.
   */
  stream(request: ModelRequest, signal: AbortSignal): AsyncIterable<ModelEvent>;
}

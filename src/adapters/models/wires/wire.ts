import type { TokenUsage } from '../../../domain/base/events/values.js';
import { countOf, type JsonObject } from '../../../domain/base/text/json.js';
import type { ModelSettings, Provider } from '../../../ports/configuration.js';
import type { ModelInfo, ModelRequest } from '../../../ports/model.js';
import type { ReplyBuilder } from '../reply-builder.js';

/** The quirk that has a model asked through the Responses API, whatever its provider speaks. */
export const USE_RESPONSES = 'use_responses';

/** A JSON object from a server. */
export type Fields = Readonly<JsonObject>;

export interface WireCall {
  readonly request: ModelRequest;
  readonly provider: Provider;
  /** The model's id at the provider. */
  readonly name: string;
  readonly info: ModelInfo;
  /** What its server says of the model. */
  readonly served?: ModelSettings;
  /** What `quirkFor` has found out about this model's server so far. */
  readonly quirks: Set<string>;
  /** The provider's token, if this request continues a paused reply. */
  readonly continuation?: string;
}

export interface ReplyReader {
  /** Whether each line of the body is an event in JSON. */
  readonly takesLines?: boolean;

  /** Takes one event of the stream. Throws a `Refusal` if it tells of a failure. */
  read(event: Fields): void;

  /** Takes the `[DONE]` marker, on a wire where that alone ends a reply. */
  done?(): void;
}

/** One provider API: how a request is written and how its reply is read. */
export interface Wire {
  /** Below the base URL. */
  path(call: WireCall): string;

  /** To be sent as JSON, so members that are `undefined` are left out. */
  body(call: WireCall): object;

  reader(reply: ReplyBuilder): ReplyReader;

  /** Names a change that `body` can make to meet a server's objection to the JSON it was sent. */
  quirkFor?(objection: string, sent: string): string | undefined;
}

/** For providers whose count of the prompt includes its cached tokens. */
export function splitUsage(counts: {
  readonly prompt: unknown;
  readonly output: unknown;
  readonly cacheRead: unknown;
  readonly cacheWrite?: unknown;
  /** A part of `output`. */
  readonly thought?: unknown;
}): TokenUsage {
  const cacheRead = countOf(counts.cacheRead);
  const cacheWrite = countOf(counts.cacheWrite);
  const input = Math.max(0, countOf(counts.prompt) - cacheRead - cacheWrite);
  const output = countOf(counts.output);
  const thought = Math.min(output, countOf(counts.thought));

  return { input, output, cacheRead, cacheWrite, ...(thought > 0 && { thought }) };
}

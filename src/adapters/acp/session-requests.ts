import type * as acp from '@agentclientprotocol/sdk/unstable';
import * as z from 'zod';
import { onAbort } from '../../domain/base/async.js';
import { type CustomPrompt, Mode, type SettingOption } from '../../domain/base/events/values.js';
import { Failure, messageOf } from '../../domain/base/failure.js';
import { parseRule } from '../../domain/permissions/rule.js';
import type { Connection, OpenOptions } from '../../domain/view/connection.js';
import { isAbsolute } from '../../domain/workspace/paths.js';
import type { McpServer } from '../../ports/configuration.js';
import type {
  OpenedSession,
  OpenRequest,
  OpenTarget,
  OptionChoice,
  RuntimePort,
} from '../../ports/runtime.js';
import type { Request, Wire } from './link.js';
import {
  type AnyBlock,
  isBlock,
  STEERING_RESPONSES,
  type SteeringRequest,
  type SteeringResponse,
  toPromptParts,
  toTerms,
} from './prompts.js';
import { placeIn } from './rejoining.js';
import { isWithdrawn } from './wire-errors.js';

/** A server that has passed its version's schema. Only version 1 leaves out the type, for stdio. */
interface AnyServer {
  readonly name?: unknown;
  readonly type?: string;
}

type Pairs = readonly { readonly name: string; readonly value: string }[];

type Server = { readonly name: string } & (
  | {
      readonly type?: 'stdio';
      readonly command: string;
      readonly args?: string[];
      readonly env?: Pairs;
    }
  | { readonly type: 'http' | 'sse'; readonly url: string; readonly headers?: Pairs }
);

interface InitialOption {
  readonly configId: string;
  readonly type?: string;
  readonly value?: unknown;
}

interface SystemPrompt {
  readonly mode: string;
  readonly content: readonly AnyBlock[];
}

/** What new, load, resume and fork have in common. */
export interface SetupParams {
  readonly cwd: string;
  readonly additionalDirectories?: readonly string[];
  readonly mcpServers?: readonly AnyServer[];
  readonly configOptions?: readonly InitialOption[] | null;
  readonly systemPrompt?: SystemPrompt | null;
  readonly _meta?: Readonly<Record<string, unknown>> | null;
}

export function forkOf(params: { sessionId: string; cursorId?: string | null }): OpenTarget {
  return { kind: 'fork', sessionId: params.sessionId, cursorId: params.cursorId ?? undefined };
}

/** A lost connection aborts a request too, but it keeps the inbox and so is no cancel. */
export function withdrawalOf({ signal }: Request<unknown>): AbortSignal {
  const withdrawal = new AbortController();

  onAbort(signal, () => {
    if (isWithdrawn(signal)) withdrawal.abort();
  });

  return withdrawal.signal;
}

/** Turns the requests about sessions that both versions have into the connection's. */
export class SessionRequests {
  constructor(
    private readonly connection: Connection,
    private readonly runtime: RuntimePort,
    private readonly wire: Wire,
  ) {}

  async open(
    target: OpenTarget,
    { params, requestId, signal }: Request<SetupParams>,
    history: Pick<OpenOptions, 'replay' | 'isKnown'> = { replay: false },
  ): Promise<OpenedSession> {
    const opened = await this.connection.open(toOpenRequest(target, params), {
      ...history,
      place: placeIn(params._meta),
      announced: this.wire.transport.whenAnswered(requestId),
      signal,
    });

    this.wire.current.limits = opened.limits;

    return opened;
  }

  async list({
    cwd,
    cursor,
  }: Pick<acp.ListSessionsRequest, 'cwd' | 'cursor'>): Promise<acp.ListSessionsResponse> {
    if (typeof cwd === 'string' && !isAbsolute(cwd)) {
      throw new Failure(
        'invalid_input',
        `The folder ${JSON.stringify(cwd)} is relative. Give an absolute path as cwd, or none.`,
      );
    }

    // Zed asks for the list as soon as it has drawn a thread, and from then on takes its commands.
    this.connection.repeatCommands();

    const page = await this.runtime.list({ cwd: cwd ?? undefined, cursor: cursor ?? undefined });

    const sessions = page.sessions.map(({ sessionId, cwd, title, updatedAt }) => ({
      sessionId,
      cwd,
      title,
      updatedAt: new Date(updatedAt).toISOString(),
    }));

    return { sessions, nextCursor: page.nextCursor };
  }

  options({
    cwd,
    additionalDirectories,
    sessionId,
  }: acp.SessionOptionsRequest): Promise<readonly SettingOption[]> {
    return this.connection.options({
      cwd,
      additionalDirectories: additionalDirectories ?? [],
      sessionId: sessionId ?? undefined,
    });
  }

  close({ sessionId, _meta }: acp.CloseSessionRequest): Promise<void> {
    return _meta?.['berth/detach'] === true
      ? this.connection.detach(sessionId)
      : this.connection.close(sessionId);
  }

  async setTitle(params: acp.SetSessionTitleRequest): Promise<acp.SetSessionTitleResponse> {
    return { title: await this.connection.setTitle(params.sessionId, params.title) };
  }

  async steer({ params, signal }: Request<SteeringRequest>): Promise<SteeringResponse> {
    const { sessionId, prompt, onlyIfRunning } = params;
    const parts = toPromptParts(prompt);

    if (toTerms(params._meta)) {
      throw new Failure(
        'invalid_input',
        'Steering takes no budget and no output schema. Send them with session/prompt.',
      );
    }

    const admission = await this.connection.steer(sessionId, parts, { onlyIfRunning, signal });

    return STEERING_RESPONSES[admission];
  }
}

export function toOpenRequest(target: OpenTarget, params: SetupParams): OpenRequest {
  return {
    target,
    cwd: params.cwd,
    additionalDirectories: params.additionalDirectories ?? [],
    mcpServers: (params.mcpServers ?? []).map(toMcpServer),
    ...(params.systemPrompt && { customPrompt: toCustomPrompt(params.systemPrompt) }),
    ...(params.configOptions && { options: params.configOptions.map(toChoice) }),
    ...toPermissions(params._meta?.['berth/permissions']),
  };
}

/** An entry of another type than id gets a value that no option takes. It may still be a duplicate. */
function toChoice({ configId, type = 'id', value }: InitialOption): OptionChoice {
  return { optionId: configId, value: type === 'id' && typeof value === 'string' ? value : '' };
}

function toPermissions(given: unknown): Pick<OpenRequest, 'allow' | 'resumeMode'> {
  if (given === undefined) return {};

  const schema = z.strictObject({
    allow: z.array(z.string()).optional(),
    resumeMode: Mode.or(z.literal('careful')).optional(),
  });

  try {
    const permissions = schema.parse(given);
    permissions.allow?.forEach(parseRule);

    return permissions;
  } catch (error) {
    const mistake = error instanceof z.ZodError ? z.prettifyError(error) : messageOf(error);

    throw new Failure('invalid_input', `_meta["berth/permissions"] has a mistake. ${mistake}`);
  }
}

function isServer(server: AnyServer): server is Server {
  return [undefined, 'stdio', 'http', 'sse'].includes(server.type);
}

function toMcpServer(server: AnyServer): McpServer {
  const name = String(server.name);

  if (!isServer(server)) {
    const problem =
      'It uses the ACP transport, which Berth lacks. Offer it over stdio, HTTP or SSE.';

    return { name, transport: 'http', url: '', headers: {}, problem };
  }

  if ('command' in server) {
    const { command, args = [], env } = server;

    return { name, transport: 'stdio', command, args, env: byName(env) };
  }

  return { name, transport: server.type, url: server.url, headers: byName(server.headers) };
}

function byName(pairs: Pairs = []): Record<string, string> {
  return Object.fromEntries(pairs.map(({ name, value }) => [name, value]));
}

function toCustomPrompt({ mode, content }: SystemPrompt): CustomPrompt {
  if (mode !== 'append' && mode !== 'override') {
    throw new Failure(
      'invalid_input',
      `The system prompt's mode ${JSON.stringify(mode)} is unknown. Use "append" or "override".`,
    );
  }

  const texts = content.map((block) => {
    if (isBlock(block) && block.type === 'text') return block.text;

    throw new Failure(
      'invalid_input',
      `A system prompt cannot hold a block of type ${block.type}. Send text only.`,
    );
  });

  return { mode, text: texts.join('\n\n') };
}

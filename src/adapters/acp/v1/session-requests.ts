import type * as acp from '@agentclientprotocol/sdk/unstable';
import * as z from 'zod';
import { onAbort } from '../../../domain/base/async.js';
import { type CustomPrompt, Mode, type SettingOption } from '../../../domain/base/events/values.js';
import { Failure, messageOf } from '../../../domain/base/failure.js';
import type { Limits } from '../../../domain/base/limits.js';
import { parseRule } from '../../../domain/permissions/rule.js';
import type { Connection } from '../../../domain/view/connection.js';
import { isAbsolute } from '../../../domain/workspace/paths.js';
import type { McpServer } from '../../../ports/configuration.js';
import type { OpenRequest, OpenTarget, RuntimePort } from '../../../ports/runtime.js';
import {
  STEERING_RESPONSES,
  type SteeringRequest,
  type SteeringResponse,
  toPromptParts,
} from '../prompts.js';
import { isWithdrawn } from '../wire-errors.js';
import { toConfigOptions } from './update-sink.js';

const MODE_OPTION = 'mode';

type Request<Params> = acp.AgentRequestContext<Params>;

/** What opening a session needs of the link to the editor. */
interface Wire {
  whenAnswered(requestId: acp.JsonRpcId): Promise<void>;
  adoptLimits(limits: Limits): void;
}

function toModes(options: readonly SettingOption[]): acp.SessionModeState | undefined {
  const mode = options.find(({ id }) => id === MODE_OPTION);
  if (!mode) return undefined;

  return {
    currentModeId: mode.value,
    availableModes: mode.choices.map(({ value, ...choice }) => ({ id: value, ...choice })),
  };
}

/** Turns ACP's requests about sessions into the connection's, and their results back. */
export class SessionRequests {
  constructor(
    private readonly connection: Connection,
    private readonly runtime: RuntimePort,
    private readonly wire: Wire,
  ) {}

  create(request: Request<acp.NewSessionRequest>): Promise<acp.NewSessionResponse> {
    return this.open({ kind: 'new' }, request, false);
  }

  fork(request: Request<acp.ForkSessionRequest>): Promise<acp.ForkSessionResponse> {
    const { sessionId, cursorId } = request.params;

    return this.open({ kind: 'fork', sessionId, cursorId: cursorId ?? undefined }, request, false);
  }

  async reopen(
    request: Request<acp.ResumeSessionRequest>,
    { replay }: { readonly replay: boolean },
  ): Promise<acp.LoadSessionResponse> {
    const target = { kind: 'existing', sessionId: request.params.sessionId } as const;
    const { modes, configOptions } = await this.open(target, request, replay);

    return { modes, configOptions };
  }

  async list({ cwd, cursor }: acp.ListSessionsRequest): Promise<acp.ListSessionsResponse> {
    if (typeof cwd === 'string' && !isAbsolute(cwd)) {
      throw new Failure(
        'invalid_input',
        `The folder ${JSON.stringify(cwd)} is relative. Give an absolute path as cwd, or none.`,
      );
    }

    const page = await this.runtime.list({ cwd: cwd ?? undefined, cursor: cursor ?? undefined });

    const sessions = page.sessions.map(({ sessionId, cwd, title, updatedAt }) => ({
      sessionId,
      cwd,
      title,
      updatedAt: new Date(updatedAt).toISOString(),
    }));

    return { sessions, nextCursor: page.nextCursor };
  }

  async setTitle(params: acp.SetSessionTitleRequest): Promise<acp.SetSessionTitleResponse> {
    return { title: await this.connection.setTitle(params.sessionId, params.title) };
  }

  async setMode({ sessionId, modeId }: acp.SetSessionModeRequest): Promise<void> {
    await this.connection.configure(sessionId, MODE_OPTION, modeId);
  }

  async setOption(
    params: acp.SetSessionConfigOptionRequest,
  ): Promise<acp.SetSessionConfigOptionResponse> {
    const { sessionId, configId, value } = params;
    const options = await this.connection.configure(sessionId, configId, String(value));

    return { configOptions: toConfigOptions(options) };
  }

  async prompt({ params, signal }: Request<acp.PromptRequest>): Promise<acp.PromptResponse> {
    const parts = toPromptParts(params.prompt);
    const withdrawal = new AbortController();

    // A lost connection aborts the request too, but it keeps the inbox and so is no cancel.
    onAbort(signal, () => {
      if (isWithdrawn(signal)) withdrawal.abort();
    });

    const { stopReason } = await this.connection.prompt(params.sessionId, parts, withdrawal.signal);

    return { stopReason };
  }

  async steer({ params, signal }: Request<SteeringRequest>): Promise<SteeringResponse> {
    const { sessionId, prompt, onlyIfRunning } = params;
    const parts = toPromptParts(prompt);

    const admission = await this.connection.steer(sessionId, parts, { onlyIfRunning, signal });

    return STEERING_RESPONSES[admission];
  }

  private async open(
    target: OpenTarget,
    { params, requestId, signal }: Request<SetupParams>,
    replay: boolean,
  ): Promise<acp.NewSessionResponse> {
    const opened = await this.connection.open(toOpenRequest(target, params), {
      replay,
      announced: this.wire.whenAnswered(requestId),
      signal,
    });
    const { sessionId, options, limits } = opened;

    this.wire.adoptLimits(limits);

    return { sessionId, modes: toModes(options), configOptions: toConfigOptions(options) };
  }
}

/** What new, load, resume and fork have in common. */
type SetupParams = Omit<acp.ForkSessionRequest, 'sessionId' | 'cursorId'>;

function toOpenRequest(target: OpenTarget, params: SetupParams): OpenRequest {
  return {
    target,
    cwd: params.cwd,
    additionalDirectories: params.additionalDirectories ?? [],
    mcpServers: (params.mcpServers ?? []).map(toMcpServer),
    ...(params.systemPrompt && { customPrompt: toCustomPrompt(params.systemPrompt) }),
    ...toPermissions(params._meta?.['berth/permissions']),
  };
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

function toMcpServer(server: acp.McpServer): McpServer {
  const { name } = server;

  if ('command' in server) {
    const { command, args, env } = server;

    return { name, transport: 'stdio', command, args, env: byName(env) };
  }

  if (server.type === 'acp') {
    const problem =
      'It uses the ACP transport, which Berth lacks. Offer it over stdio, HTTP or SSE.';

    return { name, transport: 'http', url: '', headers: {}, problem };
  }

  return { name, transport: server.type, url: server.url, headers: byName(server.headers) };
}

function byName(pairs: readonly { name: string; value: string }[]): Record<string, string> {
  return Object.fromEntries(pairs.map(({ name, value }) => [name, value]));
}

function toCustomPrompt({ mode, content }: acp.SystemPrompt): CustomPrompt {
  if (mode !== 'append' && mode !== 'override') {
    throw new Failure(
      'invalid_input',
      `The system prompt's mode ${JSON.stringify(mode)} is unknown. Use "append" or "override".`,
    );
  }

  const texts = content.map((block) => {
    if (block.type === 'text') return block.text;

    throw new Failure(
      'invalid_input',
      `A system prompt cannot hold a block of type ${block.type}. Send text only.`,
    );
  });

  return { mode, text: texts.join('\n\n') };
}

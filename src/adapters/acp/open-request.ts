import type * as acp from '@agentclientprotocol/sdk/unstable';
import * as z from 'zod';
import { type CustomPrompt, Mode } from '../../domain/base/events/values.js';
import { Failure, messageOf } from '../../domain/base/failure.js';
import { parseRule } from '../../domain/permissions/rule.js';
import type { McpServer } from '../../ports/configuration.js';
import type { OpenRequest, OpenTarget } from '../../ports/runtime.js';

/** What new, load, resume and fork have in common. */
export type SetupParams = Omit<acp.ForkSessionRequest, 'sessionId'>;

export function toOpenRequest(target: OpenTarget, params: SetupParams): OpenRequest {
  if (typeof params.cursorId === 'string') {
    throw new Failure(
      'invalid_input',
      'Berth issues no cursors, and forks a session only as a whole. Leave out cursorId.',
    );
  }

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
    throw new Failure(
      'invalid_input',
      `The MCP server ${JSON.stringify(name)} uses the ACP transport, which Berth lacks. Offer it over stdio, HTTP or SSE.`,
    );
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

import type { McpResource, McpResourcePage, McpResult } from '../../../ports/mcp.js';
import { Failure } from '../../base/failure.js';
import { oneLine } from '../../base/text/cut.js';
import { stringOf } from '../../base/text/json.js';
import type { ServerTool } from './mcp-tool.js';
import type { ServerLink } from './server-link.js';

function lineOf({ uri, isTemplate, name, mimeType, description }: McpResource): string {
  const about = [name, mimeType, description].filter(Boolean).join('; ');

  return `${isTemplate ? 'Template: ' : ''}${uri}${about && ` (${oneLine(about, 300)})`}`;
}

function resultOf({ resources, nextCursor }: McpResourcePage): McpResult {
  const more = nextCursor ? [`There are more. List them with the cursor: ${nextCursor}`] : [];
  const text = [...resources.map(lineOf), ...more].join('\n') || 'There are no resources.';

  return { content: [{ type: 'text', text }] };
}

/** They count as the server's own tools, so that its rules, grants and masks hold for them. */
export function resourceTools({ name, tools, resources }: ServerLink): ServerTool[] {
  if (resources.resources.length === 0 && !resources.nextCursor) return [];

  const free = (wanted: string): string =>
    tools.some((tool) => tool.name === wanted) ? free(`mcp_${wanted}`) : wanted;

  return [
    {
      name: free('list_resources'),
      title: 'List resources',
      description: `Lists the documents and data that the server "${name}" offers, by URI.`,
      inputSchema: {
        type: 'object',
        properties: { cursor: { type: 'string', description: 'Only for a later page.' } },
      },

      async send(connection, { arguments: { cursor } }, signal) {
        const page = await connection.listResources?.(stringOf(cursor) || undefined, signal);

        return resultOf(page ?? { resources: [] });
      },
    },
    {
      name: free('read_resource'),
      title: 'Read a resource',
      description: `Reads a resource of the server "${name}". In a template, fill in each {part} first.`,
      inputSchema: { type: 'object', properties: { uri: { type: 'string' } }, required: ['uri'] },

      async send(connection, call, signal) {
        const uri = stringOf(call.arguments.uri);
        if (uri === '') throw new Failure('invalid_input', 'The argument "uri" is missing.');

        const contents = (await connection.readResource?.(uri, signal)) ?? [];

        return { content: contents.map((resource) => ({ type: 'resource', resource })) };
      },
    },
  ];
}

import * as z from 'zod';
import { viewFile } from '../files/view-file.js';
import { resolvePath } from '../workspace/paths.js';
import { describeFile, pathArgument } from './path-argument.js';
import { defineTool } from './tool.js';

export const readFileTool = defineTool({
  name: 'read_file',
  description: 'Read a text file, a page at a time, or look at an image.',
  kind: 'read',
  parallel: true,
  input: z.object({
    path: pathArgument.min(1),
    offset: z.coerce.number().int().min(0).optional().describe('First line, from 1'),
    limit: z.coerce.number().int().min(1).optional().describe('Number of lines'),
  }),

  describe: ({ path, offset }, { cwd }) => describeFile('Read', cwd, path, offset),

  async run({ path: given, offset = 1, limit }, { workspace, permissions, limits, signal }) {
    const path = resolvePath(workspace.cwd, given);
    await permissions.authorize({ type: 'read', path });

    const view = { path, line: Math.max(1, offset), lines: limit };
    const part = await viewFile(view, workspace, limits, signal);

    return part.type === 'text' ? { content: part.text } : { content: [part], display: [part] };
  },
});

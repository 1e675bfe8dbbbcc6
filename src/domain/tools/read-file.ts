import * as z from 'zod';
import { passageOf } from '../workspace/passages.js';
import { viewFile } from '../workspace/view-file.js';
import { describeFile, pathArgument, reading } from './file-calls.js';
import { defineTool } from './tool.js';

export const readFileTool = defineTool({
  name: 'read_file',
  description: 'Read a text file, a page at a time, or look at an image.',
  kind: 'read',
  parallel: true,
  input: z.object({
    path: pathArgument.min(1),
    offset: z.number().int().min(0).optional().describe('First line, from 1'),
    limit: z.number().int().min(1).optional().describe('Number of lines'),
    encoding: z.string().max(40).optional().describe('If not UTF-8'),
  }),

  describe: ({ path, offset }, workspace) => describeFile('Read', workspace, path, offset),

  action: (input, context) =>
    reading(input.path, context, async (path) => {
      const { workspace, encodings, redactor, limits, signal } = context;
      const realPath = (await workspace.disk?.realPath(path)) ?? path;
      const named = input.encoding ? { path: realPath, encoding: input.encoding } : undefined;
      const encoding = named?.encoding ?? encodings.get(realPath);
      const line = Math.max(1, input.offset ?? 1);

      const view = { path, line, lines: input.limit, encoding };
      const { content, lines } = await viewFile(view, workspace, limits, signal, (start) =>
        redactor.cutText(start),
      );

      if (content.type === 'image') return { content: [content], display: [content] };

      const isSeen = lines !== undefined && redactor.find(lines).length === 0;

      return {
        content: content.text,
        seen: isSeen ? passageOf(realPath, lines, line) : undefined,
        named,
      };
    }),
});

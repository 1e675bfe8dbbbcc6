import * as z from 'zod';
import type { LocalDiskPort } from '../../ports/local-disk.js';
import { isFailure } from '../base/failure.js';
import { spelt } from '../workspace/meant-path.js';
import { pageOf } from '../workspace/page-cutter.js';
import { passageOf } from '../workspace/passages.js';
import { displayPath, resolvePath } from '../workspace/paths.js';
import { viewFile } from '../workspace/view-file.js';
import { type FileView, rangeOf, withDirections } from '../workspace/view-page.js';
import { describeFile, pathArgument, pathFrom, reading } from './file-calls.js';
import { defineTool, type ToolContext, type ToolResult } from './tool.js';

/** In the place of an encoding, it asks for a notebook's JSON. */
const RAW = 'raw';

/** One entry a line, paged as text is. Only those on the page are looked at. */
async function listFolder(
  view: FileView,
  disk: LocalDiskPort,
  context: ToolContext,
): Promise<string> {
  const { workspace, fileRules, limits } = context;
  const isHidden = await fileRules.hiddenBelow(view.path);
  const pathOf = (name: string): string => resolvePath(view.path, name);
  const names = (await disk.list(view.path)).filter((name) => !isHidden(pathOf(name)));
  if (names.length === 0) return `[${displayPath(workspace.cwd, view.path)} is an empty folder.]`;

  const { line, lines, bytes } = rangeOf(view, limits);
  const wanted = names.slice(line - 1, line - 1 + Math.min(lines, limits.foundFiles));

  const entries = await Promise.all(
    wanted.map(async (name) => {
      const kind = await disk.kindOf(pathOf(name)).catch(() => undefined);

      return `${/[\r\n]/.test(name) ? JSON.stringify(name) : name}${kind === 'folder' ? '/' : ''}\n`;
    }),
  );

  const page = pageOf(entries.join(''), { line: 1, lines, bytes });
  const end = line + page.lines > names.length ? 'file' : 'range';

  return withDirections({ ...page, end, total: names.length }, view, context);
}

async function readFile(
  view: FileView,
  remarks: readonly string[],
  context: ToolContext,
): Promise<ToolResult> {
  const { workspace, encodings, redactor, limits, signal } = context;
  const realPath = (await workspace.disk?.realPath(view.path)) ?? view.path;
  const named = view.encoding ? { path: realPath, encoding: view.encoding } : undefined;
  const encoding = named?.encoding ?? encodings.get(realPath);

  const { content, lines, note } = await viewFile(
    { ...view, encoding },
    { workspace, limits, signal, mend: (start) => redactor.cutText(start) },
  );
  const notes = note ? [note, ...remarks] : remarks;

  if (content.type === 'image') {
    const texts = notes.map((text) => ({ type: 'text', text }) as const);

    return { content: [...texts, content], display: [content] };
  }

  const isSeen = lines !== undefined && redactor.find(lines).length === 0;

  return {
    content: [content.text, ...notes].join('\n'),
    seen: isSeen ? passageOf(realPath, lines, view.line) : undefined,
    named,
  };
}

export const readFileTool = defineTool({
  name: 'read_file',
  description:
    'Read a text file, PDF or notebook, a page at a time; look at an image; list a folder.',
  kind: 'read',
  parallel: true,
  input: z.object({
    path: pathArgument.min(1),
    offset: z.number().int().min(0).optional().describe('First line (PDF: page), from 1'),
    limit: z.number().int().min(1).optional().describe('Number of lines (PDF: pages)'),
    encoding: z.string().max(40).optional().describe('If not UTF-8'),
  }),

  describe: ({ path, offset }, workspace) => describeFile('Read', workspace, path, offset),

  action: ({ path: given, offset = 1, limit, encoding }, context) =>
    reading(given, context, async (path) => {
      const { cwd, disk } = context.workspace;
      const form = encoding === RAW ? { isRaw: true } : { encoding };
      const view = { path, line: Math.max(1, offset), lines: limit, ...form };

      const isAsGiven = path === pathFrom(given, context.workspace);
      const remarks = isAsGiven ? [] : [`[Its true name is ${spelt(displayPath(cwd, path))}.]`];

      try {
        return await readFile(view, remarks, context);
      } catch (error) {
        // Asking first would cost every read of a file another look at the disk.
        if (!disk || isFailure(error, 'timeout')) throw error;
        if ((await disk.kindOf(path)) !== 'folder') throw error;

        return { content: [await listFolder(view, disk, context), ...remarks].join('\n') };
      }
    }),
});

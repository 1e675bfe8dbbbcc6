import { access } from 'node:fs/promises';
import { RequestError, type ClientApp } from '@agentclientprotocol/sdk/unstable';
import { isAbsolute, isInside } from '../../domain/workspace/paths.js';
import type { FileSystemPort } from '../../ports/file-system.js';
import { answering } from '../agent/agent-errors.js';

/** Answers the agent's file reads and writes. */
export function serveFiles(app: ClientApp, files: FileSystemPort, cwd: string): void {
  app.onRequest('fs/read_text_file', ({ params: { path, line, limit }, signal }) =>
    answering(async () => {
      const text = await files.read(absolute(path), signal);
      if (text === undefined) throw RequestError.resourceNotFound(path);

      const start = skipLines(text, 0, (line ?? 1) - 1);
      const end = typeof limit === 'number' ? skipLines(text, start, limit) : text.length;

      return { content: text.slice(start, end) };
    }),
  );

  app.onRequest('fs/write_text_file', ({ params: { path, content }, signal }) =>
    answering(async () => {
      // The write would make the project's folder again, if that was moved.
      if (isInside(cwd, absolute(path))) await access(cwd);
      await files.write(path, content, signal);

      return {};
    }),
  );
}

export function absolute(path: string): string {
  if (isAbsolute(path)) return path;

  throw RequestError.invalidParams(undefined, `${JSON.stringify(path)} is not an absolute path`);
}

function skipLines(text: string, from: number, count: number): number {
  let offset = from;

  for (let skipped = 0; skipped < count && offset < text.length; skipped += 1) {
    const lineEnd = text.indexOf('\n', offset);
    offset = lineEnd < 0 ? text.length : lineEnd + 1;
  }

  return offset;
}

import type { AgentContext } from '@agentclientprotocol/sdk/unstable';
import * as z from 'zod';
import { reasonOf } from '../../domain/base/async.js';
import { Failure, messageOf } from '../../domain/base/failure.js';
import { oneLine } from '../../domain/base/text/cut.js';
import { jsonToShow } from '../../domain/base/text/json.js';
import { pageOf } from '../../domain/workspace/page-cutter.js';
import type { FileSystemPort, Page, PageRange } from '../../ports/file-system.js';
import { INVALID_PARAMS, NOT_FOUND } from './wire-errors.js';

const REASON_CHARACTERS = 500;

/** Lines past a page show that the file goes on, even if the editor drops the last one's ending. */
const SPARE_LINES = 2;

/** The protocol counts lines in 32 bits. */
const LAST_LINE = 0xffff_ffff;

function errorReply(error: unknown): { readonly code?: number; readonly data?: unknown } {
  return z.object({ code: z.number(), data: z.unknown().optional() }).safeParse(error).data ?? {};
}

function failureOf(error: unknown, action: string, signal: AbortSignal): Failure {
  if (signal.aborted) return reasonOf(signal);

  const { code, data } = errorReply(error);
  const details = data === undefined || data === null ? '' : ` ${jsonToShow(data)}`;
  const reason = oneLine(messageOf(error) + details, REASON_CHARACTERS);

  return code === undefined
    ? new Failure('editor_failed', `The editor failed to ${action}: ${reason}`, { cause: error })
    : new Failure('editor_refused', `The editor refused to ${action}: ${reason}`, { cause: error });
}

/** The editor's files, exactly as it serves them. `chooseFiles` guards against its habits. */
export class AcpFileSystem implements FileSystemPort {
  constructor(
    private readonly client: AgentContext,
    private readonly sessionId: string,
  ) {}

  read(path: string, signal: AbortSignal): Promise<string | undefined> {
    return this.readText({ path }, signal);
  }

  async readPage(path: string, range: PageRange, signal: AbortSignal): Promise<Page | undefined> {
    const limit = range.lines + SPARE_LINES;
    const text = await this.readText(
      { path, line: Math.min(range.line, LAST_LINE), limit },
      signal,
    );
    if (text === undefined) return undefined;

    // More lines than were asked for mean that the editor sent the whole file.
    const { total: sent = 0, ...page } = pageOf(text, { ...range, line: 1 });
    if (sent > limit) return pageOf(text, range);

    const hasEnded = sent > 0 && sent <= range.lines;

    return hasEnded ? { ...page, total: range.line - 1 + sent } : page;
  }

  async write(path: string, content: string, signal: AbortSignal): Promise<void> {
    try {
      signal.throwIfAborted();

      await this.client.request(
        'fs/write_text_file',
        { sessionId: this.sessionId, path, content },
        { cancellationSignal: signal, stopWaitingOnCancel: true },
      );
    } catch (error) {
      throw failureOf(error, `write ${path}`, signal);
    }
  }

  private async readText(
    request: { readonly path: string; readonly line?: number; readonly limit?: number },
    signal: AbortSignal,
  ): Promise<string | undefined> {
    try {
      signal.throwIfAborted();

      const reply: unknown = await this.client.request(
        'fs/read_text_file',
        { sessionId: this.sessionId, ...request },
        { cancellationSignal: signal, stopWaitingOnCancel: true },
      );

      const content = z.object({ content: z.string() }).safeParse(reply).data?.content;
      if (content === undefined) throw new Error('its answer held no text.');

      return content;
    } catch (error) {
      const { code } = errorReply(error);

      if (code === NOT_FOUND) return undefined;
      // Zed's answer for a line past the end.
      if (code === INVALID_PARAMS && (request.line ?? 1) > 1) return '';

      throw failureOf(error, `read ${request.path}`, signal);
    }
  }
}

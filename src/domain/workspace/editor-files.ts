import type { ClockPort } from '../../ports/clock.js';
import type { FileSystemPort, Page, PageRange } from '../../ports/file-system.js';
import type { LocalDiskPort, SavedText } from '../../ports/local-disk.js';
import type { EditorServices } from '../../ports/runtime.js';
import { sleep, withDeadline } from '../base/async.js';
import { Failure, isFailure } from '../base/failure.js';
import type { Limits } from '../base/limits.js';
import { digest } from '../base/text/digest.js';
import {
  BYTE_ORDER_MARK,
  keepEndings,
  REPLACEMENT_CHARACTER,
  toLf,
  withoutMark,
} from './line-endings.js';
import { pageOf, readPage } from './page-cutter.js';
import { isInside } from './paths.js';

/** What the editor and the disk held when a file was last read. Absence has no fingerprint. */
interface LastRead {
  readonly saved: string | undefined;
  readonly buffer: string | undefined;
  /** The editor passes the byte-order mark along as text, so it expects it back. */
  readonly showsMark: boolean;
  readonly isLossy: boolean;
}

/**
 * - `current`: the buffer can be trusted, unsaved edits and all.
 * - `deleted`: the file is gone, and the buffer holds nothing but its last text.
 * - `stale`: the file changed on disk, and the buffer did not.
 * - `diverged`: both changed, in different ways.
 */
type BufferState = 'current' | 'deleted' | 'stale' | 'diverged';

/** Leaves out what editors change as they load a file. */
function fingerprint(text: string | undefined): string | undefined {
  return text === undefined ? undefined : digest(toLf(withoutMark(text)).trimEnd());
}

function isLossy(buffer: string | undefined, saved: SavedText | undefined): boolean {
  if (!buffer?.includes(REPLACEMENT_CHARACTER)) return false;

  return !(saved?.text.includes(REPLACEMENT_CHARACTER) && !saved.isLossy);
}

/** The editor may know the encoding of a file that is not UTF-8, and then the two never agree. */
function differs(buffer: string | undefined, saved: SavedText | undefined): boolean {
  return !saved?.isLossy && fingerprint(buffer) !== fingerprint(saved?.text);
}

const RETRY_MS = 200;

interface FileChoices {
  readonly editor: EditorServices['files'];
  readonly local: FileSystemPort;
  readonly disk?: LocalDiskPort;
  readonly clock: ClockPort;
  readonly limits: Limits;
}

type Options = FileChoices & { readonly editor: NonNullable<FileChoices['editor']> };

function refused(path: string): Failure {
  return new Failure(
    'editor_refused',
    `The editor refused to open ${path}, although it is on the disk. Editors often open only files in the project.`,
  );
}

export class BufferConflict extends Failure {
  /** `isClean` says that the buffer holds only text that was once saved. */
  constructor(
    path: string,
    readonly isClean: boolean,
  ) {
    super(
      'file_conflict',
      `Conflict: ${path} changed on disk, but the editor holds another version of it. Ask the user to reload or save it in the editor, then read it again.`,
    );
  }
}

function unsafeEncoding(path: string): Failure {
  return new Failure(
    'lossy_text',
    `${path} was not changed: it seems not to be UTF-8, and saving it through this editor would destroy some of its characters. Change it with a command, or convert it to UTF-8 first.`,
  );
}

/** `text` with the saved file's line endings, if the editor hid them. */
function withSavedEndings(text: string, saved: SavedText | undefined): string {
  return saved?.text.includes('\r') && !text.includes('\r') ? keepEndings(saved.text, text) : text;
}

/**
 * Files through an editor, guarded against its habits. The disk is only ever compared with: its
 * text is not returned, and it is written only if the editor does not write.
 */
class EditorFiles implements FileSystemPort {
  private readonly lastReads = new Map<string, LastRead>();
  private readonly openedAt: number;

  constructor(private readonly options: Options) {
    this.openedAt = options.clock.now();
  }

  async read(path: string, signal: AbortSignal, encoding?: string): Promise<string | undefined> {
    const { editor, local, clock, limits } = this.options;
    if (!editor.reads) return local.read(path, signal, encoding);

    const giveUpAt = clock.now() + limits.staleBufferSeconds * 1000;

    for (;;) {
      const saved = await this.saved(path);
      const buffer = await this.ask(path, signal, (inTime) => editor.port.read(path, inTime));
      if (buffer === undefined) await this.assertAbsent(path);

      const hasTime = clock.now() < giveUpAt;
      const mayLag = hasTime && (await this.isFreshAndUnseen(path)) && differs(buffer, saved);
      const state = mayLag ? 'stale' : this.observe(path, buffer, saved);

      if (state === 'deleted') return undefined;
      if (state === 'current') return buffer === undefined ? undefined : withoutMark(buffer);
      if (!hasTime)
        throw new BufferConflict(path, fingerprint(buffer) === this.lastReads.get(path)?.saved);

      await sleep(clock, RETRY_MS, signal);
    }
  }

  async readPage(
    path: string,
    range: PageRange,
    signal: AbortSignal,
    encoding?: string,
  ): Promise<Page | undefined> {
    const { editor, local, disk } = this.options;
    if (!editor.reads) return readPage(local, path, range, signal, encoding);

    // Only whole texts can be compared with the disk, which also says if the file is small enough.
    if (disk) {
      try {
        const text = await this.read(path, signal);
        if (text === undefined) return undefined;
        if (encoding !== undefined) await this.checkDecoding(path, text, encoding);

        return pageOf(text, range);
      } catch (error) {
        if (!isFailure(error, 'file_too_large')) throw error;
      }
    }

    const page = await this.ask(path, signal, (inTime) =>
      readPage(editor.port, path, range, inTime),
    );
    if (!page) await this.assertAbsent(path);

    return page && { ...page, text: withoutMark(page.text) };
  }

  async checkWritable(path: string): Promise<void> {
    // An editor that cannot be read gives no sign of how it would save another encoding.
    const saved = this.options.editor.reads ? undefined : await this.saved(path);
    const mayRecode = saved !== undefined && (saved.isLossy || saved.encoding !== 'utf-8');

    if (this.lastReads.get(path)?.isLossy || mayRecode) throw unsafeEncoding(path);
  }

  async write(path: string, text: string, signal: AbortSignal, encoding?: string): Promise<void> {
    const { editor, local } = this.options;

    await this.checkWritable(path);

    const saved = await this.saved(path);
    if (!editor.writes) return local.write(path, withSavedEndings(text, saved), signal, encoding);

    const sent = this.lastReads.get(path)?.showsMark ? BYTE_ORDER_MARK + text : text;

    await this.send(path, sent, signal);
    this.lastReads.delete(path);

    const mended = saved && (await this.withLostForm(path, sent, saved));
    if (mended !== undefined && mended !== sent) await this.send(path, mended, signal);
  }

  /**
   * Tells unsaved edits from a buffer that has missed a change on disk, by what was seen before.
   * Only a `current` buffer is remembered, so a conflict lasts until it is resolved.
   */
  private observe(
    path: string,
    buffer: string | undefined,
    saved: SavedText | undefined,
  ): BufferState {
    const now: LastRead = {
      saved: fingerprint(saved?.text),
      buffer: fingerprint(buffer),
      showsMark: buffer?.startsWith(BYTE_ORDER_MARK) ?? false,
      isLossy: isLossy(buffer, saved),
    };

    const last = this.lastReads.get(path);

    if (last && last.saved !== now.saved && now.buffer !== now.saved && (saved || buffer)) {
      if (!saved && now.buffer === last.saved) return 'deleted';
      if (now.buffer === last.buffer || now.buffer === last.saved) return 'stale';
      if (!saved?.isLossy) return 'diverged';
    }

    this.lastReads.delete(path);
    this.lastReads.set(path, now);

    const [oldest = path] = this.lastReads.keys();
    if (this.lastReads.size > this.options.limits.watchedFiles) this.lastReads.delete(oldest);

    return 'current';
  }

  /**
   * Some editors hide CRLF or the byte-order mark and put it back when they save; others hide it
   * and lose it. Only the disk tells them apart, so what was lost takes a second write.
   */
  private async withLostForm(path: string, sent: string, before: SavedText): Promise<string> {
    if (!before.hasMark && !before.text.includes('\r')) return sent;

    const after = await this.saved(path);
    if (!after) return sent;

    const text = after.text.includes('\r') ? sent : withSavedEndings(sent, before);

    return before.hasMark && !after.hasMark ? BYTE_ORDER_MARK + withoutMark(text) : text;
  }

  /**
   * Without an earlier read, a buffer that lags looks like one with unsaved edits. So a file that
   * was only just written during this session gives the editor its time to notice.
   */
  private async isFreshAndUnseen(path: string): Promise<boolean> {
    const { disk, clock, limits } = this.options;
    const modifiedAt = this.lastReads.get(path) ? undefined : await disk?.modifiedAt?.(path);
    const since = Math.max(this.openedAt, clock.now() - limits.staleBufferSeconds * 1000);

    return modifiedAt !== undefined && modifiedAt > since;
  }

  /** ACP cannot name an encoding, so all that can be done is to see whether the editor agrees. */
  private async checkDecoding(path: string, buffer: string, encoding: string): Promise<void> {
    const [word = ''] = /\P{ASCII}+/u.exec((await this.saved(path, encoding))?.text ?? '') ?? [];
    if (buffer.includes(word)) return;

    throw new Failure(
      'lossy_text',
      `The editor decodes ${path} itself, and not as ${encoding}. Ask the user to reopen it in that encoding, or use a command such as iconv on it.`,
    );
  }

  private send(path: string, text: string, signal: AbortSignal): Promise<void> {
    return this.ask(path, signal, (inTime) => this.options.editor.port.write(path, text, inTime));
  }

  private async assertAbsent(path: string): Promise<void> {
    if (await this.options.disk?.kindOf(path)) throw refused(path);
  }

  /** Refuses what no editor should be asked for. A file that only the editor may read is let by. */
  private async saved(path: string, encoding?: string): Promise<SavedText | undefined> {
    try {
      return await this.options.disk?.readSaved(path, this.options.limits.editBytes, encoding);
    } catch (error) {
      if (isFailure(error, 'file_access')) return undefined;

      throw error;
    }
  }

  private ask<T>(
    path: string,
    signal: AbortSignal,
    request: (inTime: AbortSignal) => Promise<T>,
  ): Promise<T> {
    const { clock, limits } = this.options;
    const seconds = limits.editorFileSeconds;

    const failure = (): Failure =>
      new Failure(
        'timeout',
        `The editor did not answer about ${path} within ${seconds} s. A write may still happen, so read the file before changing it again.`,
      );

    return withDeadline({ clock, ms: seconds * 1000, signal, failure }, request);
  }
}

/** A session's files. What the editor declares goes to it, and never to the disk instead. */
export function chooseFiles({ editor, ...rest }: FileChoices): FileSystemPort {
  return editor?.reads || editor?.writes ? new EditorFiles({ editor, ...rest }) : rest.local;
}

interface OwnFiles {
  readonly local: FileSystemPort;
  /** Berth's home and the user's skills. */
  readonly folders: readonly string[];
  readonly roots: readonly string[];
  /** The sessions' files, which are Berth's even where a root holds them. */
  readonly sessions?: string;
}

/** Berth's own files are no part of the project, so an editor is not asked for them. */
export function withOwnFiles(
  project: FileSystemPort,
  { local, folders, roots, sessions }: OwnFiles,
): FileSystemPort {
  if (project === local) return local;

  const holderOf = (path: string): FileSystemPort => {
    const holds = (folder: string): boolean => isInside(folder, path);
    if (sessions !== undefined && holds(sessions)) return local;

    return folders.some(holds) && !roots.some(holds) ? local : project;
  };

  return {
    read: (path, ...rest) => holderOf(path).read(path, ...rest),
    readPage: (path, ...rest) => readPage(holderOf(path), path, ...rest),
    write: (path, ...rest) => holderOf(path).write(path, ...rest),
    checkWritable: async (path) => holderOf(path).checkWritable?.(path),
  };
}

import type { Recorder } from '../base/events/recorder.js';
import { Failure, isFailure } from '../base/failure.js';
import type { Redactor } from '../base/text/redactor.js';
import { describeChange } from './file-change.js';
import { binaryFile, changedMeanwhile } from './file-failures.js';
import { looksBinary } from './file-type.js';
import { isInside } from './paths.js';
import type { Workspace } from './workspace.js';

export interface FileAccess {
  readonly workspace: Pick<
    Workspace,
    'cwd' | 'roots' | 'files' | 'locks' | 'disk' | 'entries' | 'checkpoints'
  >;
  readonly recorder: Recorder;
  readonly redactor: Redactor;
  readonly signal: AbortSignal;
}

/** What a file holds after a write. */
export type WriteOutcome =
  | { readonly type: 'exact' | 'tidied'; readonly text: string }
  /** Someone else has changed it already, or reading it does not show the write at all. */
  | { readonly type: 'changed' | 'unconfirmed' };

const WORD = /[\p{L}\p{N}]+/gu;

/** Editors add imports on saving, and turn `let` into `const`. */
const FORMATTERS_OWN = /^(?:import|from|use|using)\b.*|^\s*"[\w./-]+"$|\bconst\b/gm;

/** A formatter moves and drops words. Any other that is new was typed by the user. */
function addsNoWords(written: string, found: string): boolean {
  const spare = new Map<string, number>();
  for (const [word] of written.matchAll(WORD)) spare.set(word, (spare.get(word) ?? 0) + 1);

  for (const [word] of found.replace(FORMATTERS_OWN, '').matchAll(WORD)) {
    const left = spare.get(word);
    if (!left) return false;

    spare.set(word, left - 1);
  }

  return true;
}

/** A file that is about to be changed. */
export class TextFile {
  constructor(
    readonly path: string,
    readonly realPath: string,
    readonly encoding: string | undefined,
    private readonly access: FileAccess,
  ) {}

  /** Keeps every agent, session and process from writing it until the work is done. */
  hold<T>(work: () => Promise<T>): Promise<T> {
    return this.access.workspace.locks.hold(this.realPath, this.access.signal, work);
  }

  /**
   * Undefined if there is no such file. For a missing one, some editors give empty text and some an
   * error; the disk settles both.
   */
  async read(): Promise<string | undefined> {
    const { path, encoding } = this;
    const { files, disk } = this.access.workspace;
    const isAbsent = async (): Promise<boolean> => disk !== undefined && !(await disk.kindOf(path));

    try {
      const text = await files.read(path, this.access.signal, encoding);
      if (text !== undefined && looksBinary(text)) throw binaryFile(path);

      return text === '' && (await isAbsent()) ? undefined : text;
    } catch (error) {
      if (isFailure(error, 'editor_refused') && (await isAbsent())) return undefined;

      throw error;
    }
  }

  /** Rejects as `file_changed`, with nothing written, unless the file still holds `before`. */
  async replace(before: string | undefined, text: string): Promise<WriteOutcome> {
    const { path, encoding } = this;
    const { workspace, signal } = this.access;
    const { files } = workspace;

    await this.checkRoots();

    if (files.replace) {
      await files.replace(path, { before, text, encoding }, signal);

      return { type: 'exact', text };
    }

    if ((await this.read()) !== before) throw changedMeanwhile(path);
    await files.write(path, text, signal, encoding);

    return this.confirm(before, text);
  }

  /** A write makes the folders that it needs, which must not bring back a project that was moved. */
  async checkRoots(): Promise<void> {
    const { roots, disk } = this.access.workspace;
    if (!disk) return;

    for (const root of roots.filter((each) => isInside(each, this.path))) {
      if (await disk.kindOf(root)) continue;

      throw new Failure(
        'file_access',
        `Nothing was written, because the folder ${root} is gone. Ask the user to open the project where it now is.`,
      );
    }
  }

  /** Reads the file back, and records what an editor tidied in it so that undo knows. */
  private async confirm(before: string | undefined, written: string): Promise<WriteOutcome> {
    const { workspace, recorder, redactor, signal } = this.access;
    const text = await workspace.files
      .read(this.path, signal, this.encoding)
      .catch(() => undefined);

    if (text === written) return { type: 'exact', text };
    if (text === undefined || text === (before ?? '')) return { type: 'unconfirmed' };

    const change = addsNoWords(written, text) && describeChange(this.path, written, text, redactor);
    if (!change) return { type: 'changed' };

    await recorder.record([{ type: 'file_changed', change: { ...change, role: 'tidied' } }]);

    return { type: 'tidied', text };
  }
}

// What hooks do to a file that has just been edited counts as part of that edit.
import type { Passage } from '../../base/events/file-change.js';
import { labelled, type Recorder } from '../../base/events/recorder.js';
import type { SessionEvent } from '../../base/events/session-event.js';
import { KIB } from '../../base/limits.js';
import { codeList, fence } from '../../base/text/format.js';
import type { ToolContext } from '../../tools/tool.js';
import { BufferConflict } from '../../workspace/editor-files.js';
import { describeChange } from '../../workspace/file-change.js';
import { toLf } from '../../workspace/line-endings.js';
import { firstUnseenLine, passageOf } from '../../workspace/passages.js';
import { displayPath } from '../../workspace/paths.js';
import { TextFile } from '../../workspace/text-file.js';

const MOST_NAMED = 20;

/** Beyond this, the model is better off reading the file. */
const MOST_DIFF_CHARACTERS = 8 * KIB;
const MOST_CHANGED_LINES = 400;

/** Tells the model of the files that hooks have changed. Empty if there are none. */
export function noteOnChanged(paths: readonly string[], cwd: string): string {
  const names = paths.map((path) => displayPath(cwd, path));

  return names.length === 0
    ? ''
    : `Hooks changed ${codeList(names, MOST_NAMED)}. Read those before you edit them.`;
}

async function diffOf(before: string, after: string): Promise<string | undefined> {
  const { structuredPatch } = await import('diff');
  const options = { context: 1, maxEditLength: MOST_CHANGED_LINES };

  const diff = structuredPatch('', '', toLf(before), toLf(after), '', '', options)
    ?.hunks.flatMap(({ newStart, lines }) => [`@@ line ${newStart} @@`, ...lines])
    .join('\n');

  return diff !== undefined && diff.length <= MOST_DIFF_CHARACTERS ? diff : undefined;
}

interface Aftermath {
  /** For the model. Some may be empty. */
  readonly notes: readonly string[];
  /** What the model now knows of the file. */
  readonly seen: Passage | undefined;
}

export class EditedFile {
  /** What the hooks' checkpoints have recorded. */
  private readonly recorded = new Set<string>();
  private readonly name: string;

  private constructor(
    private readonly file: TextFile,
    private readonly context: ToolContext,
  ) {
    this.name = displayPath(context.workspace.cwd, file.path);
  }

  static async at(path: string, context: ToolContext): Promise<EditedFile> {
    const real = (await context.workspace.disk?.realPath(path)) ?? path;

    return new EditedFile(new TextFile(path, real, context.encodings.get(real), context), context);
  }

  /** Runs hooks while nobody else writes the file. `seen` is what the model knew of it before. */
  follow(
    seen: Passage | undefined,
    run: (recorder: Recorder) => Promise<void>,
  ): Promise<Aftermath> {
    const { file, context } = this;

    return file.hold(async () => {
      const before = await file.read();
      const unsaved = await this.noteOnUnsaved(before);

      await run({
        ...labelled(context.recorder, {}),
        record: (events, options) =>
          context.recorder.record(
            events.map((each) => this.see(each)),
            options,
          ),
      });

      const after = await this.readAfterHooks().catch(() => undefined);
      const others = [...this.recorded].filter((path) => !this.isAt(path));
      const notes = [unsaved, noteOnChanged(others, context.workspace.cwd)];
      if (after === before) return { notes, seen };

      if (others.length === this.recorded.size) await this.record(before, after);

      const told = await this.tell(before, after, seen);

      return { notes: [...told.notes, ...notes], seen: told.seen };
    });
  }

  private isAt(path: string | undefined): boolean {
    return path === this.file.path || path === this.file.realPath;
  }

  /** Where a checkpoint cannot cover the file, `record` does. */
  private see(event: SessionEvent): SessionEvent {
    if (event.type !== 'command_changed_files') return event;

    for (const { path } of event.changes) this.recorded.add(path);

    return { ...event, uncovered: event.uncovered.filter(({ path }) => !this.isAt(path)) };
  }

  private async savedText(): Promise<string | undefined> {
    const { workspace, limits } = this.context;
    const { path, encoding } = this.file;

    return (await workspace.disk?.readSaved(path, limits.editBytes, encoding))?.text;
  }

  private async noteOnUnsaved(buffer = ''): Promise<string> {
    const { files, disk } = this.context.workspace;
    if (files.replace || !disk) return '';

    const saved = await this.savedText().catch(() => buffer);

    return toLf(saved ?? '').trim() === toLf(buffer).trim()
      ? ''
      : `The editor has not saved ${this.name}, so hooks found its older text on the disk.`;
  }

  /** An editor that does not notice the change is given it, unless the user has typed since. */
  private async readAfterHooks(): Promise<string | undefined> {
    const { file, context } = this;

    try {
      return await file.read();
    } catch (error) {
      const saved = error instanceof BufferConflict && error.isClean && (await this.savedText());
      if (typeof saved !== 'string') throw error;

      await context.workspace.files.write(file.path, saved, context.signal, file.encoding);

      return file.read();
    }
  }

  private async record(before: string | undefined, after: string | undefined): Promise<void> {
    const { recorder, redactor, signal } = this.context;
    const { path, encoding } = this.file;
    if (signal.aborted && after === undefined) return;

    const change = after !== undefined && describeChange(path, before, after, redactor);
    const uncovered = [{ path, reason: 'a hook changed it in a way that could not be recorded' }];

    await recorder.record([
      change
        ? { type: 'file_changed', change: { ...change, ...(encoding && { encoding }) } }
        : { type: 'command_changed_files', changes: [], uncovered },
    ]);
  }

  /** With the text that it knew and the whole change, the model knows the new text. */
  private async tell(before = '', after?: string, seen?: Passage): Promise<Aftermath> {
    if (after === undefined) {
      return {
        notes: [`Hooks then removed ${this.name}, or left it unreadable.`],
        seen: undefined,
      };
    }

    const knew = seen !== undefined && firstUnseenLine(before, [seen]) === undefined;
    const isPlain = this.context.redactor.find(after).length === 0;

    // A model may edit a file that it was never allowed to read.
    const diff = knew && isPlain ? await diffOf(before, after) : undefined;

    if (diff === undefined) {
      const note = `Hooks then changed ${this.name}, so read it before editing it again.`;

      return { notes: [note], seen: undefined };
    }

    return {
      notes: [`Hooks then changed ${this.name}:\n${fence(diff || 'Only its line endings.')}`],
      seen: passageOf(this.file.realPath, after),
    };
  }
}

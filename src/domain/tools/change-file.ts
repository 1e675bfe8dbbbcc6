import { reasonOf } from '../base/async.js';
import type { Display } from '../base/events/cards.js';
import type { FileChange } from '../base/events/file-change.js';
import { Failure, isFailure } from '../base/failure.js';
import { utf8Length } from '../base/text/size.js';
import { isSecretFile } from '../permissions/secrets.js';
import { describeChange } from '../workspace/file-change.js';
import { changedMeanwhile, fileTooLarge, wouldBeBinary } from '../workspace/file-failures.js';
import { looksBinary } from '../workspace/file-type.js';
import { firstUnseenLine, passageOf } from '../workspace/passages.js';
import { displayPath } from '../workspace/paths.js';
import { showChange } from '../workspace/show-change.js';
import { type WriteOutcome, TextFile } from '../workspace/text-file.js';
import type { Prepared, ToolContext, ToolResult } from './tool.js';

interface Revision {
  readonly text: string;
  /** For the model, once it is written. A revision made again must come to the same summary. */
  readonly summary: string;
  /** The model gave all of the text, and not only a part. */
  readonly isWhole?: boolean;
}

export interface FileEdit {
  /** Whether it can be made again on a file that changed meanwhile, and keep that change. */
  readonly merges: boolean;

  /** `before` is undefined if the file is absent. Throws if the edit does not fit. */
  revise(before: string | undefined, file: TextFile): Revision | Promise<Revision>;
}

interface Plan extends Revision {
  readonly before: string | undefined;
  readonly change: FileChange;
}

/** How often an edit is made afresh because the file was saved at the last moment. */
const ATTEMPTS = 3;

const OUTCOME_NOTES: Readonly<Record<WriteOutcome['type'], string>> = {
  exact: '',
  tidied: ' The editor reformatted it on saving, so read it before editing it again.',
  changed: ' It has changed again since, so read it before editing it.',
  unconfirmed: ' The write was accepted, but reading the file back does not show it.',
};

/** The first line of a file's text that the model has not seen as it now is, if there is one. */
export function unseenLineOf(
  file: TextFile,
  text: string,
  context: ToolContext,
): number | undefined {
  const passages = context
    .passages()
    .filter(({ path }) => path === file.realPath || path === file.path);

  return firstUnseenLine(text, passages);
}

/** Works out an edit and its diff. Running it writes it so that it can be undone. */
export async function prepareChange(
  path: string,
  edit: FileEdit,
  context: ToolContext,
): Promise<Prepared> {
  const realPath = (await context.workspace.disk?.realPath(path)) ?? path;
  const file = new TextFile(path, realPath, context.encodings.get(realPath), context);
  const change = new Change(edit, file, context);
  const shown = await change.firstPlan();
  const preview = await change.show(shown);

  return { preview: () => preview, run: () => change.make(shown, preview) };
}

class Change {
  private readonly name: string;

  constructor(
    private readonly edit: FileEdit,
    private readonly file: TextFile,
    private readonly context: ToolContext,
  ) {
    this.name = displayPath(context.workspace.cwd, file.path);
  }

  async make(shown: Plan, preview: readonly Display[]): Promise<ToolResult> {
    const { file, context } = this;
    const { plan, outcome } = await file.hold(() => this.apply(shown, ATTEMPTS));
    if (!outcome) return { content: `${this.name} already has this text.` };

    const isKnown = plan.isWhole || unseenLineOf(file, plan.before ?? '', context) === undefined;
    const known = isKnown && 'text' in outcome ? outcome.text : undefined;

    return {
      content: plan.summary + OUTCOME_NOTES[outcome.type],
      display: plan === shown ? preview : await this.show(plan),
      seen: known === undefined ? undefined : { ...passageOf(file.realPath, known), isOwn: true },
      written: file.path,
    };
  }

  show({ before, text }: Plan): Promise<readonly Display[]> {
    const { redactor, limits } = this.context;
    const { path, realPath } = this.file;
    const masked = before && redactor.text(before);
    const isSecret = isSecretFile(path) || isSecretFile(realPath);

    return showChange(path, masked, redactor.text(text), limits.diffCharacters, isSecret);
  }

  /** Throws if the edit does not fit this text, or makes of it what may not be written. */
  private async planOn(before: string | undefined): Promise<Plan> {
    const { file, context } = this;
    const { path, realPath, encoding } = file;
    const { editBytes } = context.limits;
    const revision = await this.edit.revise(before, file);

    if (utf8Length(revision.text) > editBytes) throw fileTooLarge(path, editBytes);
    if (looksBinary(revision.text)) throw wouldBeBinary(path);
    context.checkUnmasked(revision.text, before);
    if (before === undefined) context.checkUnmasked(path);

    const change = describeChange(path, before, revision.text, context.redactor);
    const details = { ...(realPath !== path && { realPath }), ...(encoding && { encoding }) };
    if (change) return { ...revision, before, change: { ...change, ...details } };

    throw new Failure(
      'masked_text',
      `${this.name} was not changed: that would remove or alter a secret in it, which undo could not bring back. Edit only the text around it, or ask the user to change it.`,
    );
  }

  async firstPlan(): Promise<Plan> {
    const { file, context } = this;

    try {
      const before = await file.hold(() => file.read());
      await context.workspace.files.checkWritable?.(file.path);

      return await this.planOn(before);
    } catch (error) {
      if (context.signal.aborted || isFailure(error, 'unseen_text')) throw error;

      // Why an edit does not fit tells something of the file, so it takes the right to read it.
      return context.perform({
        accesses: [{ type: 'read', path: file.path }],
        run: () => Promise.reject(Failure.from(error)),
      });
    }
  }

  /** The plan for the file as it is now, since approval can take long. */
  private async currentPlan(shown: Plan): Promise<Plan> {
    const before = await this.file.read();
    if (before === shown.before) return shown;

    const plan = this.edit.merges ? await this.planOn(before).catch(() => undefined) : undefined;
    if (plan?.summary === shown.summary) return plan;

    throw changedMeanwhile(this.name);
  }

  private async apply(
    shown: Plan,
    attempts: number,
  ): Promise<{ plan: Plan; outcome?: WriteOutcome }> {
    const plan = await this.currentPlan(shown);
    if (plan.text === plan.before) return { plan };

    try {
      return { plan, outcome: await this.write(plan) };
    } catch (error) {
      if (attempts > 1 && isFailure(error, 'file_changed')) return this.apply(shown, attempts - 1);

      throw error;
    }
  }

  /** The change is on record first, so that neither a crash nor a cancel can lose its undo. */
  private async write({ before, text, change }: Plan): Promise<WriteOutcome> {
    const { recorder, signal } = this.context;

    if (signal.aborted) throw reasonOf(signal);
    await recorder.record([{ type: 'file_changed', change }], { sync: true });

    try {
      return await this.file.replace(before, text);
    } catch (error) {
      if (await this.surelyFailed(before, Failure.from(error))) {
        const withdrawal = { ...change, removed: '', inserted: '', laterSpans: undefined };

        await recorder.record([
          { type: 'file_changed', change: { ...withdrawal, role: 'abandoned' } },
        ]);
      }

      throw error;
    }
  }

  /** A write that was only given up on may still take effect. */
  private async surelyFailed(before: string | undefined, { code }: Failure): Promise<boolean> {
    if (code === 'file_changed') return true;
    if (this.context.signal.aborted || code === 'timeout') return false;

    return this.file.read().then(
      (text) => text === before,
      () => false,
    );
  }
}

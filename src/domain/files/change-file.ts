import { reasonOf } from '../async/abort.js';
import type { FileChange } from '../events/file-change.js';
import { Failure } from '../failure.js';
import { utf8Length } from '../text/size.js';
import type { ToolContext, ToolResult } from '../tools/tool.js';
import { displayPath } from '../workspace/paths.js';
import { describeChange } from './file-change.js';
import { fileTooLarge, wouldBeBinary } from './file-failures.js';
import { checkKeysSurvive } from './hidden-keys.js';
import { looksBinary } from './looks-binary.js';
import { asOnlyWriter } from './one-writer.js';
import { showChange } from './show-change.js';
import { confirmWrite, readForChange, type Landing } from './stored-text.js';

interface Revision {
  readonly text: string;
  /** For the model, once it is written. A revision made again must come to the same summary. */
  readonly summary: string;
}

interface FileEdit {
  readonly path: string;
  /** Whether it can be made again on a file that changed meanwhile, and keep that change. */
  readonly merges: boolean;

  /** `before` is undefined if the file is absent. Throws if the edit does not fit. */
  revise(before: string | undefined): Revision | Promise<Revision>;
}

interface Plan extends Revision {
  readonly before: string | undefined;
}

const LANDING_NOTES: Readonly<Record<Landing, string>> = {
  exact: '',
  tidied: ' The editor reformatted it on saving, so read it before editing it again.',
  unconfirmed: ' The write was accepted, but reading the file back does not show it.',
};

/** Shows an edit, gets it allowed, and writes it so that it can be undone. */
export async function changeFile(edit: FileEdit, context: ToolContext): Promise<ToolResult> {
  const { path } = edit;
  const { permissions, limits, workspace } = context;

  await permissions.precheck({ type: 'edit', path });

  const shown = await firstPlan(edit, context);
  const preview = await showChange(path, shown.before, shown.text, limits.diffCharacters);

  await permissions.authorize({ type: 'edit', path }, preview);

  return asOnlyWriter(workspace.files, path, async () => {
    const plan = await currentPlan(edit, shown, context);

    if (plan.text === plan.before) {
      return { content: `${displayPath(workspace.cwd, path)} already has this text.` };
    }

    await write(path, plan, context);

    const landing = await confirmWrite(path, plan.before, plan.text, context);

    return {
      content: plan.summary + LANDING_NOTES[landing],
      display:
        plan === shown
          ? preview
          : await showChange(path, plan.before, plan.text, limits.diffCharacters),
    };
  });
}

/** Throws if the edit does not fit this text, or makes of it what may not be written. */
async function planOn(
  before: string | undefined,
  edit: FileEdit,
  { limits, redactor }: ToolContext,
): Promise<Plan> {
  const revision = await edit.revise(before);

  if (utf8Length(revision.text) > limits.editBytes) throw fileTooLarge(edit.path, limits.editBytes);
  if (looksBinary(revision.text)) throw wouldBeBinary(edit.path);
  checkKeysSurvive(edit.path, before ?? '', revision.text, redactor);

  return { ...revision, before };
}

async function firstPlan(edit: FileEdit, context: ToolContext): Promise<Plan> {
  try {
    const before = await readForChange(edit.path, context);
    await context.workspace.files.checkWritable?.(edit.path);

    return await planOn(before, edit, context);
  } catch (error) {
    // Why an edit does not fit tells something of the file, so it takes the right to read it.
    if (!context.signal.aborted) {
      await context.permissions.authorize({ type: 'read', path: edit.path });
    }

    throw error;
  }
}

/** The plan for the file as it is now, since approval can take long. */
async function currentPlan(edit: FileEdit, shown: Plan, context: ToolContext): Promise<Plan> {
  const before = await readForChange(edit.path, context);
  if (before === shown.before) return shown;

  const plan = edit.merges ? await planOn(before, edit, context).catch(() => undefined) : undefined;
  if (plan?.summary === shown.summary) return plan;

  throw new Failure(
    'file_conflict',
    `${displayPath(context.workspace.cwd, edit.path)} changed while the edit was waiting, so nothing was written. Read it again.`,
  );
}

/** The change is on record first, so that neither a crash nor a cancel can lose its undo. */
async function write(path: string, { before, text }: Plan, context: ToolContext): Promise<void> {
  const { workspace, recorder, signal } = context;

  const encoding = await encodingToRestore(path, before, context);
  const change: FileChange = {
    ...describeChange(path, before, text),
    ...(encoding && { encoding }),
  };

  if (signal.aborted) throw reasonOf(signal);
  await recorder.record([{ type: 'file_changed', change }], { sync: true });

  try {
    await workspace.files.write(path, text, signal);
  } catch (error) {
    if (await surelyFailed(path, before, Failure.from(error), context)) {
      const withdrawal = { ...change, removed: '', inserted: '', role: 'abandoned' } as const;

      await recorder.record([{ type: 'file_changed', change: withdrawal }]);
    }

    throw error;
  }
}

/** A write that was only given up on may still land. */
async function surelyFailed(
  path: string,
  before: string | undefined,
  failure: Failure,
  context: ToolContext,
): Promise<boolean> {
  if (context.signal.aborted || failure.code === 'timeout') return false;

  return readForChange(path, context).then(
    (text) => text === before,
    () => false,
  );
}

async function encodingToRestore(
  path: string,
  before: string | undefined,
  { workspace, limits }: ToolContext,
): Promise<string | undefined> {
  if (before === undefined || !/[\u0080-\uffff]/.test(before)) return undefined;

  const saved = await workspace.disk?.readSaved(path, limits.editBytes).catch(() => undefined);

  return saved?.encoding === 'utf-8' ? undefined : saved?.encoding;
}

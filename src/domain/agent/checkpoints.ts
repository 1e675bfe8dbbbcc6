import type {
  Checkpoint,
  CheckpointScope,
  Doomed,
  FoundChanges,
  Gap,
} from '../../ports/checkpoints.js';
import { Sequencer } from '../base/async.js';
import type { UncoveredChange } from '../base/events/file-change.js';
import { count } from '../base/text/format.js';
import type { CallPermissions } from '../permissions/access.js';
import { holdsPrivateKey, isSecretFile } from '../permissions/secrets.js';
import type { Action, ToolContext } from '../tools/tool.js';
import { isInside } from '../workspace/paths.js';
import type { FileAccess } from '../workspace/text-file.js';

/** Entries of one record that say what is not covered. The rest are counted. */
const MOST_UNCOVERED = 100;

type Call = Pick<ToolContext, 'workspace' | 'signal' | 'recorder' | 'redactor' | 'fileRules'>;
type Judge = Pick<CallPermissions, 'onlyLooks'>;
type Declared = Pick<Action, 'accesses'>;

/** The half of the step that follows the job. It never rejects. */
export type AfterRun = () => Promise<void>;

/** The time during which at least one command runs. */
interface Watch {
  readonly checkpoint: Checkpoint;
  readonly roots: readonly string[];
  readonly commands: Call[];
}

/** Its byte-order mark, read as UTF-8. PowerShell writes such files. */
const UTF16_MARK = '\uFFFD\uFFFD';

const NOTHING: FoundChanges = { changes: [], uncovered: [], gaps: [] };

/** Whether an action may change files in ways that only a checkpoint can find. */
async function needsCheckpoint({ accesses }: Declared, judge?: Judge): Promise<boolean> {
  for (const access of accesses) {
    if (access.type === 'command' && !(await judge?.onlyLooks?.(access))) return true;
  }

  return false;
}

function bounded(uncovered: readonly UncoveredChange[]): UncoveredChange[] {
  const rest = uncovered.length - MOST_UNCOVERED;
  if (rest <= 0) return [...uncovered];

  return [...uncovered.slice(0, MOST_UNCOVERED), { reason: count(rest, 'more file') }];
}

async function scopeOf({ workspace, fileRules, redactor }: Call): Promise<CheckpointScope> {
  const { roots } = workspace;
  const hidden = await Promise.all(
    roots.map(async (root) => ({ root, hides: await fileRules.hiddenBelow(root) })),
  );

  const isMasked = (text: string): boolean => redactor.find(text).length > 0;

  return {
    roots,
    // A path that is masked in its record would be restored under the wrong name.
    isPrivate: (path) =>
      isSecretFile(path) ||
      isMasked(path) ||
      hidden.some(({ root, hides }) => isInside(root, path) && hides(path)),

    holdsSecret: (content) => {
      const text = content.startsWith(UTF16_MARK) ? content.replaceAll('\0', '') : content;

      return isMasked(text) || holdsPrivateKey(text);
    },
  };
}

/** What a call's checkpoint could not bring back. Its one line is judged several times over. */
export function coverageFor(
  call: () => Call,
): (doomed: readonly Doomed[]) => Promise<Gap | undefined> {
  const answers = new Map<string, Promise<Gap | undefined>>();

  const find = async (doomed: readonly Doomed[]): Promise<Gap | undefined> =>
    call().workspace.checkpoints?.firstUncovered(await scopeOf(call()), doomed, call().signal);

  return (doomed) => {
    const key = JSON.stringify(doomed);
    const answer = answers.get(key) ?? find(doomed);
    answers.set(key, answer);

    return answer;
  };
}

/**
 * The checkpoint step of a session's calls. While commands run, the start and the end of each
 * command and edit record what has changed since the last of those. So every change is on record
 * once and in order, however they overlap. What changes while none runs is the user's.
 */
export class Checkpoints {
  private readonly steps = new Sequencer();
  /** The real paths of each edit under way, which records its own change. */
  private readonly edits = new Set<readonly string[]>();
  private readonly toldReasons = new Set<string>();
  private watch?: Watch;

  async beforeRun(action: Declared, call: Call, judge?: Judge): Promise<AfterRun | undefined> {
    if (await needsCheckpoint(action, judge)) {
      const goesOn = action.accesses.some((each) => each.type === 'command' && each.background);
      if (!goesOn) return this.beforeCommand(call);

      const uncovered = [{ reason: 'a background command was started' }];

      return () => this.record({ ...NOTHING, uncovered }, call);
    }

    const paths = action.accesses.flatMap((access) => (access.type === 'edit' ? access.path : []));

    return paths.length > 0 ? this.beforeEdit(paths, call) : undefined;
  }

  private async beforeCommand(call: Call): Promise<AfterRun> {
    const { checkpoints, roots, disk } = call.workspace;

    const noteGaps = (paths: readonly string[], reason: string): Promise<void> =>
      this.record({ ...NOTHING, gaps: paths.map((path) => ({ path, reason })) }, call);

    if (!checkpoints) {
      const reason = disk
        ? 'the program that runs Berth has its own files, terminal or store'
        : 'the folder is not on this machine';

      return () => noteGaps(roots, reason);
    }

    const watch = await this.steps.run(async () => {
      await this.advance();

      this.watch ??= {
        checkpoint: await checkpoints.take(await scopeOf(call), call.signal),
        roots,
        commands: [],
      };
      this.watch.commands.push(call);

      return this.watch;
    });

    return () =>
      this.steps.run(async () => {
        const others = roots.filter((root) => !watch.roots.includes(root));

        await this.advance(call);
        await noteGaps(others, 'a command with other folders was running');

        watch.commands.splice(watch.commands.indexOf(call), 1);
        if (watch.commands.length > 0) return;

        this.watch = undefined;
        await watch.checkpoint.close();
      });
  }

  private async beforeEdit(given: readonly string[], { workspace }: Call): Promise<AfterRun> {
    const paths = await Promise.all(
      given.map(async (path) => (await workspace.disk?.realPath(path).catch(() => path)) ?? path),
    );

    return this.beforeWrite(paths, workspace);
  }

  /** Keeps what Berth itself writes at these real paths out of every running command's changes. */
  async beforeWrite(
    paths: readonly string[],
    workspace: FileAccess['workspace'],
  ): Promise<AfterRun> {
    await this.steps.run(async () => {
      await this.advance();
      this.edits.add(paths);
      await workspace.checkpoints?.noteEdit(paths);
    });

    return () =>
      this.steps.run(async () => {
        // Again, for another session's command that has started meanwhile.
        await workspace.checkpoints?.noteEdit(paths);
        await this.advance();
        this.edits.delete(paths);
      });
  }

  private async advance(call = this.watch?.commands[0]): Promise<void> {
    if (!this.watch || !call) return;

    await this.record(await this.watch.checkpoint.advance([...this.edits].flat()), call);
  }

  private async record(found: FoundChanges, { recorder }: Call): Promise<void> {
    const missed = found.gaps.map(({ path, reason }) => ({
      reason: `no checkpoint was taken of ${path}, because ${reason}`,
    }));
    const uncovered = bounded([...missed, ...found.uncovered]);
    if (found.changes.length + uncovered.length === 0) return;

    for (const { path, reason } of found.gaps) {
      if (this.toldReasons.has(reason)) continue;

      this.toldReasons.add(reason);
      recorder.emit({
        type: 'notice',
        notice: {
          severity: 'info',
          title: `/undo covers edits in ${path}, but not what commands change there.`,
          description: `No checkpoint was taken, because ${reason}.`,
        },
      });
    }

    // If the log cannot be written, storing the call's result says so.
    await recorder
      .record([{ type: 'command_changed_files', changes: [...found.changes], uncovered }])
      .catch(() => undefined);
  }
}

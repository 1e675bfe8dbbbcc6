// The hooks' steps of a call and of a turn: which of them run, and who hears what they say.
import type { Hook } from '../../../ports/configuration.js';
import type { IdPort } from '../../../ports/ids.js';
import type { Card } from '../../base/events/cards.js';
import type { Recorder } from '../../base/events/recorder.js';
import type { SessionEvent } from '../../base/events/session-event.js';
import { AdvisedFailure, messageOf } from '../../base/failure.js';
import { oneLine } from '../../base/text/cut.js';
import { code, paragraphs } from '../../base/text/format.js';
import type { Redactor } from '../../base/text/redactor.js';
import type { Access } from '../../permissions/access.js';
import type { PermissionGate } from '../../permissions/permission-gate.js';
import type { ShellCommands } from '../../tools/terminal/shell-commands.js';
import type { ToolContext, ToolResult } from '../../tools/tool.js';
import { displayPath } from '../../workspace/paths.js';
import { pathsChangedBy } from '../../workspace/timeline.js';
import type { Caller } from '../agent-run.js';
import { type CallResult, textOf } from '../call-result.js';
import type { PlannedCall } from '../planned-call.js';
import type { SessionState } from '../session-state.js';
import { EditedFile, noteOnChanged } from './edited-file.js';
import { ruleOfHook } from './hook-rule.js';
import { HookRun, type Occasion } from './hook-run.js';

const MOST_EXTENSIONS = 3;
const QUOTED_CHARACTERS = 200;

interface HooksDependencies {
  readonly state: SessionState;
  readonly gate: PermissionGate;
  readonly commands: ShellCommands;
  readonly ids: IdPort;
  readonly redactor: Redactor;
  readonly hooksInUse: () => readonly Hook[];
  /** Takes a hook's command along the route of a call, and stores neither its start nor its end. */
  readonly perform: (
    call: PlannedCall,
    caller: Caller,
    by: 'hook' | 'guard',
  ) => Promise<CallResult>;
}

interface GuardedCall {
  readonly toolName: string;
  readonly input: string;
  readonly accesses: readonly Access[];
}

interface EndingTurn {
  /** The last record before it. */
  readonly startSeq: number;
  /** How often hooks have made it go on. */
  readonly extensions: number;
}

interface HookFailure {
  readonly name: string;
  /** Its output and how it ended. */
  readonly text: string;
  /** False if it hung, was missing or could not be started. */
  readonly hasWorked: boolean;
  /** It did not work the last time either, and that has been said. */
  readonly isKnown: boolean;
}

function reportOf({ name, text, hasWorked, isKnown }: HookFailure): string {
  if (isKnown) return '';

  return hasWorked
    ? `The user's ${name} failed:\n${text}`
    : `The user's ${name} did not work, so it has checked nothing:\n${text}`;
}

/** The card of a hook, which appears only once there is something to show or to ask. */
class QuietCard implements Recorder {
  private isShown = false;

  constructor(
    private readonly card: Card,
    private readonly recorder: Recorder,
  ) {}

  record(events: readonly SessionEvent[], options?: { readonly sync?: boolean }): Promise<void> {
    const asks = events.some(
      (event) => event.type === 'interaction_requested' && event.interaction.stage !== 'ended',
    );

    return this.recorder.record([...(asks ? this.start() : []), ...events], options);
  }

  emit(event: SessionEvent): void {
    if (event.type !== 'tool_progress') this.recorder.emit(event);
  }

  onJoin(listener: () => void): () => void {
    return this.recorder.onJoin(listener);
  }

  onInput(listener: () => void): () => void {
    return this.recorder.onInput(listener);
  }

  room(signal: AbortSignal): Promise<void> {
    return this.recorder.room(signal);
  }

  async end(result: CallResult, hasNews: boolean): Promise<void> {
    if (hasNews || this.isShown) await this.recorder.record([...this.start(), result]);
  }

  private start(): SessionEvent[] {
    if (this.isShown) return [];

    this.isShown = true;

    return [{ type: 'tool_called', card: this.card }];
  }
}

export class Hooks {
  /** Those that did not work when they last ran. */
  private readonly broken = new Set<string>();

  constructor(private readonly dependencies: HooksDependencies) {}

  /** Throws if a hook refuses. `passed` is the call's, so that no hook is asked the same twice. */
  async beforeTool(call: GuardedCall, passed: Set<string>, caller: Caller): Promise<void> {
    const { toolName, input, accesses } = call;

    for (const access of accesses.length > 0 ? accesses : [{ type: 'internal' } as const]) {
      const file = 'path' in access ? access.path : undefined;

      for (const hook of await this.matching('before_tool', toolName, [access], caller)) {
        const key = JSON.stringify([hook, file]);
        if (passed.has(key)) continue;

        const failure = await this.run(hook, { toolName, file, input }, caller);
        caller.signal.throwIfAborted();

        if (failure) {
          const fact = failure.hasWorked
            ? `The ${failure.name} refused this, so it was not done.`
            : `The ${failure.name} could not check this, so it was not done.`;

          throw new AdvisedFailure('permission_denied', fact, `It said:\n${failure.text}`);
        }

        passed.add(key);
      }
    }
  }

  /** The edit's result, with what the model must know of its hooks. The edit stands in any case. */
  async afterEdit(
    { card, arguments: input }: PlannedCall,
    result: ToolResult,
    caller: Caller,
    context: ToolContext,
  ): Promise<ToolResult> {
    const { written: file, content } = result;
    if (file === undefined || typeof content !== 'string') return result;

    const occasion = { toolName: card.name, file, input };
    const reports: string[] = [];

    try {
      const hooks = await this.matching('after_edit', card.name, edits([file]), caller);
      if (hooks.length === 0) return result;

      const edited = await EditedFile.at(file, context);

      const { notes, seen } = await edited.follow(result.seen, async (recorder) => {
        const failures = await this.runAll(hooks, occasion, { ...caller, recorder });

        reports.push(...failures.map(reportOf));
      });

      return { ...result, seen, content: paragraphs(content, ...notes, ...reports) };
    } catch (error) {
      reports.push(`The after_edit hooks were not all run: ${messageOf(error)}`);

      return { ...result, content: paragraphs(content, ...reports) };
    }
  }

  /** Runs the hooks of a turn's end. Resolves to whether the model is to go on. */
  async extendsTurn({ startSeq, extensions }: EndingTurn, caller: Caller): Promise<boolean> {
    const { state, hooksInUse } = this.dependencies;
    const { recorder, signal, client } = caller;

    // A hook may change files, and the model could mend nothing.
    if (state.settings.mode === 'plan') return false;

    const isNarrowed = hooksInUse().some(({ on, match }) => on === 'turn_end' && match);
    const changed = isNarrowed ? await this.changedSince(startSeq) : [];
    const hooks = await this.matching('turn_end', 'edit_file', edits(changed), caller);

    const before = state.history.watermark;
    const failures = await this.runAll(hooks, {}, caller);
    signal.throwIfAborted();

    const hasFailed = failures.some(({ hasWorked }) => hasWorked);
    const goesOn = hasFailed && extensions < MOST_EXTENSIONS;

    const text = paragraphs(
      noteOnChanged(await this.changedSince(before), client.workspace.cwd),
      ...failures.map(reportOf),
      goesOn && 'Mend this before you finish, or say why it should stay as it is.',
    );

    if (text !== '') await recorder.record([{ type: 'context_note', text }]);

    if (hasFailed && !goesOn) {
      const title = `A turn_end hook still fails after ${MOST_EXTENSIONS} more tries, so the turn ends.`;

      recorder.emit({ type: 'notice', notice: { severity: 'warning', title } });
    }

    return goesOn;
  }

  private async changedSince(seq: number): Promise<string[]> {
    const paths = new Set<string>();

    for await (const record of this.dependencies.state.history.records({ after: seq })) {
      for (const path of pathsChangedBy(record)) paths.add(path);
    }

    return [...paths];
  }

  /** The hooks without a `match`, and those that one of the accesses falls under. */
  private async matching(
    moment: Hook['on'],
    toolName: string,
    accesses: readonly Access[],
    { client: { workspace } }: Caller,
  ): Promise<Hook[]> {
    const { gate, hooksInUse } = this.dependencies;
    const found: Hook[] = [];

    for (const hook of hooksInUse().filter(({ on }) => on === moment)) {
      const rule = ruleOfHook(hook);
      let matches = rule === undefined;

      for (const access of accesses) {
        if (rule) matches ||= await gate.fallsUnder(rule, access, { toolName, workspace });
      }

      if (matches) found.push(hook);
    }

    return found;
  }

  private async runAll(
    hooks: readonly Hook[],
    occasion: Occasion,
    caller: Caller,
  ): Promise<HookFailure[]> {
    if (hooks.length === 0) return [];

    const { recorder, signal } = caller;
    const runId = this.dependencies.ids.next('hooks');
    const failures: HookFailure[] = [];

    // On record first, so that the next load knows of them if this process dies.
    await recorder.record([{ type: 'hooks_started', runId }], { sync: !signal.aborted });

    for (const hook of hooks) {
      const failure = await this.run(hook, occasion, caller);
      if (failure) failures.push(failure);
    }

    await recorder.record([{ type: 'hooks_ended', runId }]);

    return failures;
  }

  /** Undefined if it succeeds or is cancelled. */
  private async run(
    hook: Hook,
    occasion: Occasion,
    caller: Caller,
  ): Promise<HookFailure | undefined> {
    const { ids, commands, redactor, perform } = this.dependencies;
    const run = new HookRun(hook, occasion, commands);
    // Masked before it is cut, which could leave half of a secret.
    const line = oneLine(redactor.text(hook.run), QUOTED_CHARACTERS);
    const name = `${hook.on} hook ${code(line)}`;
    const { file } = occasion;
    const subject =
      file === undefined ? '' : ` on ${displayPath(caller.client.workspace.cwd, file)}`;

    const card: Card = {
      callId: ids.next('hook'),
      name: 'hook',
      kind: 'other',
      title: `Hook ${hook.on}${subject}: ${line}`,
      locations: file === undefined ? [] : [{ path: file }],
    };

    const recorder = new QuietCard(card, caller.recorder);

    const result = await perform(
      { card, arguments: '', parallel: false, action: (context) => run.action(context) },
      { ...caller, recorder },
      hook.on === 'before_tool' ? 'guard' : 'hook',
    );

    const { hasWorked, hasOutput } = run;
    const key = JSON.stringify(hook);
    const isCancelled = caller.signal.aborted;
    const isKnown = !hasWorked && this.broken.has(key);
    const hasFailed = result.status !== 'completed' && !isCancelled;

    if (hasWorked) this.broken.delete(key);
    else if (hasFailed) this.broken.add(key);

    await recorder.end(result, (hasFailed || hasOutput) && !isKnown && !isCancelled);

    return hasFailed ? { name, text: textOf(result.content), hasWorked, isKnown } : undefined;
  }
}

function edits(paths: readonly string[]): Access[] {
  return paths.map((path) => ({ type: 'edit', path }));
}

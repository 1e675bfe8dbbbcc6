import { abortable } from '../base/async.js';
import type { ToolCallBlock } from '../base/events/messages.js';
import type { SessionEvent } from '../base/events/session-event.js';
import type { Settings, StopReason } from '../base/events/values.js';
import type { Limits } from '../base/limits.js';
import type { Briefing } from '../model/context/briefing.js';
import type { ModelStep, StepResult } from '../model/model-step.js';
import { infoIfUsable } from '../setup/options.js';
import type { Tool } from '../tools/tool.js';
import type { Toolbox } from '../tools/toolbox.js';
import type { AgentRun } from './agent-run.js';
import { LoopDetector } from './loop-detector.js';
import { planCall, type PlannedCall } from './planned-call.js';
import type { PendingCalls } from './loose-ends.js';
import type { SessionState } from './session-state.js';
import type { ToolRunner } from './tool-runner.js';

interface TurnLoopDependencies {
  readonly sessionId: string;
  readonly state: SessionState;
  readonly toolbox: Toolbox;
  readonly briefing: Briefing;
  readonly modelStep: ModelStep;
  readonly toolRunner: ToolRunner;
  readonly limits: Limits;
}

interface LoopResult {
  readonly stopReason: StopReason;
  /** The text of the last reply. */
  readonly text: string;
  /** The JSON of the value that was demanded. */
  readonly output?: string;
}

const STOP_REASONS = { length: 'max_tokens', refusal: 'refusal' } as const;

/** Asks the model, runs its calls, and asks again, until it has nothing more to do. */
export class TurnLoop {
  constructor(private readonly dependencies: TurnLoopDependencies) {}

  /** Rejects with the signal's reason when it is aborted. */
  async run(run: AgentRun, continuation?: PendingCalls): Promise<LoopResult> {
    const { state, toolbox, toolRunner, limits } = this.dependencies;
    const loops = new LoopDetector(limits.repeatedCalls);
    const turn = { startSeq: state.history.watermark, extensions: 0 };
    let text = '';

    try {
      await toolbox.prepare(run.signal, run.client.workspace);
    } finally {
      // Also after a cancel, since these calls have cards that must end.
      if (continuation) {
        const { calls, announcedCallIds } = continuation;

        await toolRunner.run(this.plan(run, calls), run, { announcedCallIds });
      }
    }

    for (let requests = 0; requests < limits.turnRequests; requests += 1) {
      if (run.whileHeld) await run.whileHeld();
      run.signal.throwIfAborted();
      if (run.shouldStop?.()) return { stopReason: 'end_turn', text };

      const reply = await this.askModel(run, requests === 0);
      text = reply.text;

      if (reply.calls.length > 0 && reply.stop !== 'refusal') {
        const calls = this.plan(run, reply.calls, reply.stop === 'length');
        const loop = loops.note(calls, await toolRunner.run(calls, run));

        if (loop) return stopLooping(run, text, loop);
      } else if (reply.stop !== 'end') {
        return { stopReason: STOP_REASONS[reply.stop], text };
      } else if (run.agent.inbox.isEmpty) {
        // A subagent's work is checked when its parent's turn ends.
        const hooks = run.agent.id === undefined && (await toolRunner.hooksFor('turn_end'));

        if (hooks && (await hooks.extendsTurn(turn, run))) {
          turn.extensions += 1;
          continue;
        }

        if (hasInput(run)) continue;

        const demand = run.demand?.();
        const output = demand && (await demand.take(text, run.recorder, run.signal));
        if (demand && (output === undefined || hasInput(run))) continue;

        run.sealed?.();

        return { stopReason: 'end_turn', text, output };
      }
    }

    return stopLooping(run, text, `the turn reached ${limits.turnRequests} model requests`);
  }

  private async askModel(run: AgentRun, isFirst: boolean): Promise<StepResult> {
    const { sessionId, state, modelStep } = this.dependencies;
    const { agent, client, recorder, signal } = run;
    const settings = run.model ? { ...state.settings, model: run.model } : state.settings;

    await recorder.room(signal);
    await this.catchUp(run, settings, isFirst);

    // A provider's stop of any agent ends the work of all.
    state.main.conversation.requireOpen();
    agent.conversation.requireOpen();

    const demand = run.demand?.();

    return modelStep.run({
      cacheKey: agent.id ?? sessionId,
      conversation: agent.conversation,
      model: client.model,
      settings,
      tools: this.toolsOf(run),
      recorder,
      signal,
      purse: state.budgets.purseOf(state.budgets.idsOf(agent.id)),
      isAnswer: demand && ((text) => demand.isMetBy(text, signal)),
      mayRetry: () => run.mayRetry?.() ?? true,
      onOutput: () => run.producedOutput?.(),
    });
  }

  /** Puts what has changed, and what waits in the inbox, into the model's history. */
  private async catchUp(run: AgentRun, settings: Settings, isFirst: boolean): Promise<void> {
    const { state, briefing, toolbox } = this.dependencies;

    const isOffered = (name: string): boolean =>
      this.toolsOf(run).some((tool) => tool.name === name);

    // A model that cannot be used is for its request to report, once the input is taken.
    const window = infoIfUsable(run.client.model, settings.model)?.contextWindow ?? Infinity;
    const notes = toolbox.notes(run.client.workspace, window);

    const updating = briefing.update({
      conversation: run.agent.conversation,
      workspace: run.client.workspace,
      settings,
      customPrompt: state.customPrompt,
      role: run.role,
      extras: notes.filter(({ tool }) => !tool || isOffered(tool)),
      arriving: run.agent.inbox.entries,
      refresh: isFirst,
      keepsPlan: settings.mode === 'plan' && !isOffered('exit_plan_mode'),
      warn: (title) =>
        run.recorder.emit({ type: 'notice', notice: { severity: 'warning', title } }),
    });

    // It reads the project's instructions, from a disk that may hang.
    const events: SessionEvent[] = await abortable(updating, run.signal);
    run.signal.throwIfAborted();

    const { entryIds } = run.agent.inbox;

    if (entryIds.length > 0) {
      run.taking?.(entryIds);
      events.push({ type: 'input_taken', entryIds });
    }

    await run.recorder.record(events);
    run.signal.throwIfAborted();
  }

  private plan(run: AgentRun, calls: readonly ToolCallBlock[], wasCut = false): PlannedCall[] {
    const { workspace } = run.client;
    const offered = this.toolsOf(run);
    const known = this.dependencies.toolbox.known(workspace, run.ownTools);

    return calls.map((call) => {
      const named = known.find(({ name }) => name === call.name && (run.mayUse?.(name) ?? true));

      return planCall(call, { tools: named ? [named] : offered, workspace, wasCut });
    });
  }

  private toolsOf(run: AgentRun): Tool[] {
    return this.dependencies.toolbox
      .offered(run.client.workspace, run.ownTools)
      .filter(({ name }) => run.mayUse?.(name) ?? true);
  }
}

/** A function, because the compiler takes the inbox for unchanged across an `await`. */
function hasInput({ agent }: AgentRun): boolean {
  return !agent.inbox.isEmpty;
}

function stopLooping(run: AgentRun, text: string, reason: string): LoopResult {
  run.signal.throwIfAborted();
  run.recorder.emit({
    type: 'notice',
    notice: {
      severity: 'warning',
      title: `Stopped: ${reason}.`,
      description: 'Send a message to go on.',
    },
  });

  return { stopReason: 'max_turn_requests', text };
}

import type { ClockPort } from '../../ports/clock.js';
import type { ModelInfo, ModelPort, ModelReply, ModelRequest } from '../../ports/model.js';
import { abortable, waitAtMost } from '../base/async.js';
import type { ToolCallBlock } from '../base/events/messages.js';
import type { Settings } from '../base/events/values.js';
import type { LearnedLimits } from '../base/events/saved-state.js';
import { Failure } from '../base/failure.js';
import { smallWindow } from '../setup/small-window.js';
import type { Purse } from './budgets.js';
import { Compaction } from './compaction.js';
import { buildRequest, type BuiltRequest, windowOf } from './context/request.js';
import { contextTokens, formatTokens, piecesTokens } from './context/tokens.js';
import {
  metered,
  type ModelDependencies,
  usageOf,
  warn,
  withinCredit,
  withRetries,
} from './model-call.js';
import { statedWindow } from './remedies.js';
import { showReply, type StreamedReply, type StreamWork } from './show-reply.js';
import { flawIn, type RecoveryWork, StepRecovery } from './step-recovery.js';
import { inputTokens, seemsCut, totalTokens } from './usage.js';

/** How long the first reply's usage waits for a local server to name its window. */
const WAIT_AFTER_REPLY_MS = 250;

/** Up to this size, a request is sent at once: it fits any window that is worth working in. */
const SMALL_REQUEST_TOKENS = 8000;

interface Asker {
  readonly model: ModelPort;
  readonly settings: Settings;
  readonly signal: AbortSignal;
  readonly purse?: Purse;
}

/** What their servers say of a session's models, asked for when it delays the user least. */
class ServedModels {
  private readonly known = new Map<string, ModelInfo>();
  /** The models that were asked about after a reply. */
  private readonly settled = new Set<string>();

  constructor(private readonly clock: ClockPort) {}

  infoOf({ model, settings }: Asker): ModelInfo {
    return this.known.get(settings.model) ?? model.describe(settings.model);
  }

  /** Whether the request might overflow a window that is not known yet. Some servers cut it silently. */
  mustAskBefore({ settings, purse }: Asker, requestTokens: number): boolean {
    const { model: id } = settings;

    // Only its server may know its prices.
    if (purse?.needsPrices && !this.known.has(id)) return true;

    return requestTokens > SMALL_REQUEST_TOKENS && !this.known.has(id) && !this.settled.has(id);
  }

  async ask({ model, settings: { model: id }, signal }: Asker): Promise<void> {
    this.known.set(id, await model.inspect(id, signal));
  }

  /** Asks after the first reply: that delays no output, and by then the model is loaded. */
  async afterReply(asker: Asker): Promise<void> {
    const { settings, signal } = asker;
    if (this.settled.has(settings.model)) return;

    this.settled.add(settings.model);
    const asking = this.ask(asker).catch(() => signal.aborted && this.doubt(asker));

    await waitAtMost(this.clock, WAIT_AFTER_REPLY_MS, abortable(asking, signal));
  }

  /** Has the server asked again after its next reply, as it may be restarted with another window. */
  doubt({ settings }: Asker): void {
    this.settled.delete(settings.model);
  }
}

/** The least that a reply is allowed when the window is nearly full. */
const LEAST_OUTPUT_TOKENS = 4096;

export interface Step extends StreamWork, RecoveryWork {
  readonly cacheKey: string;
  /** Whether a text is the answer that was asked for, however much it looks like a call. */
  readonly isAnswer?: (text: string) => Promise<boolean>;
}

export interface StepResult {
  readonly calls: readonly ToolCallBlock[];
  readonly stop: ModelReply['stop'];
  readonly text: string;
}

/** Some providers count the longest possible reply against the window. */
function withOutputLimit({ request, info }: BuiltRequest, size: number): ModelRequest {
  const room = Math.max(LEAST_OUTPUT_TOKENS, Math.floor(info.contextWindow - size * 1.05));

  return room < (info.maxOutputTokens ?? 0) ? { ...request, maxOutputTokens: room } : request;
}

/** Has the reply stored with the digest of what its thinking is bound to. */
function withPrefix(streamed: StreamedReply, { prefix }: BuiltRequest): StreamedReply {
  const events = streamed.events.map((event) =>
    prefix && event.type === 'assistant_message' ? { ...event, prefix } : event,
  );

  return { ...streamed, events };
}

/** Gets one reply from the model, whatever it takes. A session and its subagents share one. */
export class ModelStep {
  private readonly served: ServedModels;
  private readonly warned = new Set<string>();

  constructor(private readonly dependencies: ModelDependencies) {
    this.served = new ServedModels(dependencies.clock);
  }

  async run(step: Step): Promise<StepResult> {
    const recovery = new StepRecovery(this.dependencies, step, () => this.build(step));

    for (;;) {
      const { built, size } = await this.prepare(step, recovery);
      const request = withOutputLimit(built, size);
      let streamed: StreamedReply;

      try {
        streamed = await this.ask(step, request, built.info);
      } catch (error) {
        const failure = Failure.from(error);

        if (failure.code === 'context_overflow') await this.noteOverflow(step, failure);
        await recovery.afterFailure(built, failure);
        continue;
      }

      const { reply, blocks } = streamed;

      await recovery.afterReply();
      await this.store(step, request, size, withPrefix(streamed, built));

      const calls = blocks.filter((block) => block.type === 'tool_call');

      if (reply.reason) {
        const reason = this.dependencies.redactor.text(reply.reason);

        warn(step.recorder, `${request.model} refused to answer`, reason);
      }

      // Calls must get their results first. The next step then finds the window full.
      if (reply.isWindowFull && calls.length === 0) {
        await recovery.afterFullWindow(reply, size);
        continue;
      }

      const flaw = flawIn(reply, request, recovery.hasMetFlaw);
      const text = blocks.map((block) => (block.type === 'text' ? block.text : '')).join('');

      if (!flaw || (await step.isAnswer?.(text))) return { calls, stop: reply.stop, text };

      await recovery.afterFlaw(flaw);
    }
  }

  private ask(step: Step, request: ModelRequest, info: ModelInfo): Promise<StreamedReply> {
    const { dependencies } = this;

    return withinCredit(
      request,
      (asked) =>
        withRetries(dependencies, step, () =>
          metered(step, info, asked, (noteOutput) => {
            const onOutput = (): void => {
              noteOutput();
              step.onOutput();
            };

            return showReply(dependencies, { ...step, onOutput }, asked);
          }),
        ),
      (tokens) => {
        if (!this.isFirstTime(step, 'low credit')) return;

        warn(
          step.recorder,
          'The credit is running low',
          `It covers a reply of ${tokens} tokens from ${request.model}, so replies are limited to what is left. Add credit to lift that.`,
        );
      },
    );
  }

  private build(step: Step, learned?: LearnedLimits): BuiltRequest {
    const tools = step.tools.map((tool) => tool.spec());

    return buildRequest({ ...step, tools, learned, info: this.served.infoOf(step) });
  }

  private async prepare(
    step: Step,
    recovery: StepRecovery,
  ): Promise<{ built: BuiltRequest; size: number }> {
    let built = this.build(step, recovery.assumed);
    const compaction = new Compaction(this.dependencies, step, built);
    let { size } = compaction;

    if (this.served.mustAskBefore(step, size)) {
      await this.served.ask(step);
      this.nameSmallWindow(step);

      return this.prepare(step, recovery);
    }

    // A summary that the budget refuses would count as failed, and put the next one off.
    step.purse?.check(built.info);

    if (!recovery.hasOverflowed && (await compaction.ifNearlyFull())) {
      built = this.build(step, recovery.assumed);
      size = contextTokens(step.conversation, built.request);
    }

    const { omittedImages, crowdedImages } = built;
    const reason = omittedImages.at(-1);

    if (reason && this.isFirstTime(step, `${omittedImages.length} images`)) {
      const description = `${step.settings.model} gets a note in its place: ${reason}.`;

      warn(step.recorder, 'An image was left out', description);
    }

    if (crowdedImages > 0 && this.isFirstTime(step, `${crowdedImages} older images`)) {
      const description = `One request cannot hold them all, so ${step.settings.model} gets notes in place of the oldest ${crowdedImages}.`;

      warn(step.recorder, 'Older images were left out', description);
    }

    return { built, size };
  }

  private async store(
    step: Step,
    request: ModelRequest,
    size: number,
    { reply, blocks, events }: StreamedReply,
  ): Promise<void> {
    await this.served.afterReply(step);

    const info = this.served.infoOf(step);
    const event = { ...usageOf(step, info, request, reply), model: request.model };
    const { usage } = event;
    const isMeasured = usage && inputTokens(usage) > 0;
    const used = isMeasured
      ? (reply.contextTokens ?? totalTokens(usage))
      : size + piecesTokens(blocks);
    const window = windowOf(step.conversation, info);

    await step.recorder.record([...events, { ...event, context: { used, window } }]);
    this.nameSmallWindow(step);

    if (usage && seemsCut(request, usage) && this.isFirstTime(step, 'cut input')) {
      warn(
        step.recorder,
        'The server seems to cut its input',
        `About ${formatTokens(size)} tokens were sent and it counted ${inputTokens(usage)}, so the model may miss instructions. ${info.windowRemedy ?? 'Raise its context window.'}`,
      );
    }
  }

  /** A window may be too small for even the first request, and then no reply ever tells of it. */
  private async noteOverflow(step: Step, failure: Failure): Promise<void> {
    await this.served.ask(step);
    this.served.doubt(step);
    this.nameSmallWindow(step, statedWindow(failure));
  }

  private nameSmallWindow(step: Step, stated = Infinity): void {
    const info = this.served.infoOf(step);
    const small = smallWindow(Math.min(stated, info.contextWindow), info);
    if (!small || !info.windowRemedy || !this.isFirstTime(step, 'small window')) return;

    const description = `${info.id} holds ${small.detail}. ${small.remedy}`;

    warn(step.recorder, "The model's window is small", description);
  }

  private isFirstTime({ settings }: Step, warning: string): boolean {
    const key = `${settings.model} ${warning}`;
    const isFirst = !this.warned.has(key);
    this.warned.add(key);

    return isFirst;
  }
}

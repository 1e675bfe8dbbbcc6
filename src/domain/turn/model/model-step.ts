import type { ModelReply, ModelRequest } from '../../../ports/model.js';
import type { ToolCallBlock } from '../../events/messages.js';
import type { Settings } from '../../events/values.js';
import { Failure, isFailure } from '../../failure.js';
import type { Conversation } from '../context/conversation.js';
import { buildRequest, windowOf, type BuiltRequest } from '../context/request.js';
import { fixedTokens, formatTokens, piecesTokens } from '../context/tokens.js';
import { Compaction } from './compaction.js';
import { emptyReplyFailure, isEmptyReply, nudgeAfter } from './empty-reply.js';
import { replyText } from './read-reply.js';
import {
  assuming,
  remedyFor,
  statedWindow,
  suspectsIn,
  windowFrom,
  type Guess,
  type Remedy,
} from './remedies.js';
import { warn, withRetries, type ModelDependencies } from './retry.js';
import { ServedModels } from './served-models.js';
import { showReply, type StreamedReply, type StreamWork } from './show-reply.js';
import { inputTokens, seemsCut, totalTokens, usageEvent } from './usage.js';

/** The least that a reply is allowed when the window is nearly full. */
const LEAST_OUTPUT_TOKENS = 4096;

export interface Step extends StreamWork {
  readonly cacheKey: string;
  readonly conversation: Conversation;
  readonly settings: Settings;
}

export interface StepResult {
  readonly calls: readonly ToolCallBlock[];
  readonly stop: ModelReply['stop'];
  readonly text: string;
}

/** What has been tried for one step, so that no remedy is tried without end. */
interface Attempts {
  readonly remedies: Set<string>;
  overflows: number;
  emptyReplies: number;
  /** Those still to be tried. The first shapes the next request. */
  guesses?: Guess[];
}

/** Some providers count the longest possible reply against the window. */
function withOutputLimit({ request, info }: BuiltRequest, size: number): ModelRequest {
  const room = Math.max(LEAST_OUTPUT_TOKENS, Math.floor(info.contextWindow - size * 1.05));

  return room < (info.maxOutputTokens ?? 0) ? { ...request, maxOutputTokens: room } : request;
}

/** Gets one reply from the model, whatever it takes. A session and its subagents share one. */
export class ModelStep {
  private readonly served: ServedModels;
  private readonly warned = new Set<string>();

  constructor(private readonly dependencies: ModelDependencies) {
    this.served = new ServedModels(dependencies.clock);
  }

  async run(step: Step): Promise<StepResult> {
    const attempts: Attempts = { remedies: new Set(), overflows: 0, emptyReplies: 0 };

    for (;;) {
      const { request, size } = await this.prepare(step, attempts);
      let streamed: StreamedReply;

      try {
        streamed = await withRetries(this.dependencies, step, () =>
          showReply(this.dependencies, step, request),
        );
      } catch (error) {
        await this.recover(step, request, Failure.from(error), attempts);
        continue;
      }

      const { reply, blocks } = streamed;
      const guess = attempts.guesses?.splice(0)[0];

      if (guess) await this.adopt(step, guess.remedy, guess.failure);
      await this.store(step, request, size, streamed);

      if (!isEmptyReply(reply)) {
        const calls = blocks.filter((block) => block.type === 'tool_call');

        return { calls, stop: reply.stop, text: replyText(reply) };
      }

      await this.askAgain(step, reply, attempts);
    }
  }

  private build(step: Step, guess?: Guess): BuiltRequest {
    const tools = step.tools.map((tool) => tool.spec());
    const learned = guess && assuming(step.conversation.limitsOf(step.settings.model), guess);

    return buildRequest({ ...step, tools, learned, info: this.served.infoOf(step) });
  }

  private async prepare(
    step: Step,
    attempts: Attempts,
  ): Promise<{ request: ModelRequest; size: number }> {
    const guess = attempts.guesses?.[0];
    let built = this.build(step, guess);
    let compaction = new Compaction(this.dependencies, step, built);

    if (this.served.mustAskBefore(step, compaction.size)) {
      await this.served.ask(step);

      return this.prepare(step, attempts);
    }

    if (attempts.overflows === 0 && (await compaction.ifNearlyFull())) {
      built = this.build(step, guess);
      compaction = new Compaction(this.dependencies, step, built);
    }

    const { omittedImages } = built;
    const reason = omittedImages.at(-1);

    if (reason && this.isFirstTime(step, `${omittedImages.length} images`)) {
      const description = `${step.settings.model} gets a note in its place: ${reason}.`;

      warn(step.recorder, 'An image was left out', description);
    }

    return { request: withOutputLimit(built, compaction.size), size: compaction.size };
  }

  /** Changes the history so that the next request can succeed, or else throws. */
  private async recover(
    step: Step,
    request: ModelRequest,
    failure: Failure,
    attempts: Attempts,
  ): Promise<void> {
    const remedy = remedyFor(failure, request);

    if (remedy && !attempts.remedies.has(remedy.limit)) {
      attempts.remedies.add(remedy.limit);
      await this.adopt(step, remedy, failure);
    } else if (failure.code === 'context_overflow') {
      attempts.overflows += 1;
      this.served.doubt(step);
      await this.makeRoom(step, failure, attempts.overflows);
    } else if (failure.code === 'request_rejected') {
      attempts.guesses =
        attempts.guesses?.slice(1) ?? suspectsIn(request).map((remedy) => ({ remedy, failure }));

      if (attempts.guesses.length === 0) throw failure;
    } else {
      throw failure;
    }
  }

  private async adopt(step: Step, { limit, warning }: Remedy, failure: Failure): Promise<void> {
    const { recorder, settings } = step;

    await recorder.record([{ type: 'model_limit_learned', model: settings.model, limit }]);
    if (warning) warn(recorder, warning, failure.message);
  }

  private async makeRoom(step: Step, failure: Failure, round: number): Promise<void> {
    const refused = this.build(step);
    const { id: model, contextWindow } = refused.info;
    const tokens = windowFrom(failure, new Compaction(this.dependencies, step, refused).size);
    const isHopeless =
      round > this.dependencies.limits.compactionRounds ||
      (statedWindow(failure) ?? Infinity) <= fixedTokens(refused.request);

    if (!isHopeless && tokens !== undefined && tokens < contextWindow) {
      await step.recorder.record([{ type: 'model_limit_learned', model, limit: 'window', tokens }]);
    }

    try {
      const compaction = new Compaction(this.dependencies, step, this.build(step));
      if (!isHopeless && (await compaction.afterOverflow(round))) return;
    } catch (error) {
      if (!isFailure(error, 'context_overflow')) throw error;
    }

    throw new Failure(
      'context_overflow',
      `${failure.message} Compacting cannot make the request fit. Raise the server's context window, pick a model with a larger one, turn off MCP servers, or start afresh with /clear.`,
      { data: failure.data },
    );
  }

  private async store(
    step: Step,
    request: ModelRequest,
    size: number,
    { reply, blocks, events }: StreamedReply,
  ): Promise<void> {
    await this.served.afterReply(step);

    const info = this.served.infoOf(step);
    const event = { ...usageEvent(info, reply), model: request.model };
    const { usage } = event;
    const used = usage && inputTokens(usage) > 0 ? totalTokens(usage) : size + piecesTokens(blocks);
    const window = windowOf(step.conversation, info);

    await step.recorder.record([...events, { ...event, context: { used, window } }]);

    if (usage && seemsCut(request, usage) && this.isFirstTime(step, 'cut input')) {
      warn(
        step.recorder,
        'The server seems to cut its input',
        `About ${formatTokens(size)} tokens were sent and it counted ${inputTokens(usage)}, so the model may miss instructions. Raise its context window: OLLAMA_CONTEXT_LENGTH for Ollama, -c for llama.cpp, the context length in LM Studio.`,
      );
    }
  }

  private async askAgain(step: Step, reply: ModelReply, attempts: Attempts): Promise<void> {
    attempts.emptyReplies += 1;

    if (attempts.emptyReplies > this.dependencies.limits.emptyReplyRetries || !step.mayRetry()) {
      throw emptyReplyFailure(step.settings.model, reply);
    }

    await step.recorder.record([{ type: 'context_note', text: nudgeAfter(reply) }]);
  }

  private isFirstTime({ settings }: Step, warning: string): boolean {
    const key = `${settings.model} ${warning}`;
    const isFirst = !this.warned.has(key);
    this.warned.add(key);

    return isFirst;
  }
}

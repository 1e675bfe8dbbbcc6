import type { ModelReply, ModelRequest } from '../../ports/model.js';
import type { Settings } from '../base/events/values.js';
import { Failure, isFailure } from '../base/failure.js';
import { tail } from '../base/text/cut.js';
import { Compaction, type CompactionWork } from './compaction.js';
import type { LearnedLimits } from './context/learned-limits.js';
import type { BuiltRequest } from './context/request.js';
import { contextTokens, fixedTokens } from './context/tokens.js';
import { type ModelDependencies, warn } from './model-call.js';
import {
  assuming,
  type Guess,
  type Remedy,
  remedyFor,
  statedWindow,
  suspectsIn,
  windowFrom,
} from './remedies.js';

const CALL_MARKUP = /<\/?(?:tool_call|function|invoke)\b|<[|｜]tool|\[TOOL_CALLS\]/;

/** Whether a reply claims to be complete but holds neither an answer nor a call. */
export function isEmptyReply({ blocks, stop }: ModelReply): boolean {
  return (
    stop === 'end' &&
    blocks.every(
      (block) => block.type === 'thought' || (block.type === 'text' && !block.text.trim()),
    )
  );
}

function callsWhileThinking({ blocks }: ModelReply): boolean {
  return blocks.some(
    (block) => block.type === 'thought' && CALL_MARKUP.test(tail(block.text, 4000)),
  );
}

/** What the model is told before it is asked again. */
function nudgeAfter(reply: ModelReply): string {
  return callsWhileThinking(reply)
    ? 'You wrote a tool call inside your reasoning, where it does not run. End your reasoning, then make the call.'
    : 'Your reply was empty. Carry on with the task, or give the user your answer.';
}

function emptyReplyFailure(model: string, reply: ModelReply): Failure {
  const message = callsWhileThinking(reply)
    ? `${model} writes its tool calls inside its reasoning, where they cannot run. Check the server's chat template and tool-call parser, or pick another model.`
    : `${model} sent an empty reply. Try again, or pick another model.`;

  return new Failure('model_unavailable', message, { retryable: true });
}

export interface RecoveryWork extends CompactionWork {
  readonly settings: Settings;
}

/** Changes the history so that a step's next request can succeed. No remedy is tried without end. */
export class StepRecovery {
  private readonly tried = new Set<Remedy['limit']>();
  private overflows = 0;
  private emptyReplies = 0;
  /** Those still to be tried. The first shapes the next request. */
  private guesses: Guess[] | undefined;

  constructor(
    private readonly dependencies: ModelDependencies,
    private readonly work: RecoveryWork,
    /** The step's request as the history stands. */
    private readonly build: () => BuiltRequest,
  ) {}

  get hasOverflowed(): boolean {
    return this.overflows > 0;
  }

  /** The limits to build the next request with, while a guess is on trial. */
  get assumed(): LearnedLimits | undefined {
    const { conversation, settings } = this.work;
    const guess = this.guesses?.[0];

    return guess && assuming(conversation.limitsOf(settings.model), guess);
  }

  /** Throws if nothing is left to try. */
  async afterFailure(request: ModelRequest, failure: Failure): Promise<void> {
    const remedy = remedyFor(failure, request);

    if (remedy && !this.tried.has(remedy.limit)) {
      this.tried.add(remedy.limit);
      await this.adopt(remedy, failure);
    } else if (failure.code === 'context_overflow') {
      this.overflows += 1;
      await this.makeRoom(failure);
    } else if (failure.code === 'request_rejected') {
      this.guesses =
        this.guesses?.slice(1) ?? suspectsIn(request).map((remedy) => ({ remedy, failure }));

      if (this.guesses.length === 0) throw failure;
    } else {
      throw failure;
    }
  }

  /** Keeps the guess that was on trial, since it has helped. */
  async afterReply(): Promise<void> {
    const guess = this.guesses?.splice(0)[0];

    if (guess) await this.adopt(guess.remedy, guess.failure);
  }

  /** Throws if the model has been asked often enough. */
  async afterEmptyReply(reply: ModelReply): Promise<void> {
    const { recorder, settings, mayRetry } = this.work;

    this.emptyReplies += 1;

    if (this.emptyReplies > this.dependencies.limits.emptyReplyRetries || !mayRetry()) {
      throw emptyReplyFailure(settings.model, reply);
    }

    await recorder.record([{ type: 'context_note', text: nudgeAfter(reply) }]);
  }

  private async adopt({ limit, warning }: Remedy, failure: Failure): Promise<void> {
    const { recorder, settings } = this.work;

    await recorder.record([{ type: 'model_limit_learned', model: settings.model, limit }]);
    if (warning) warn(recorder, warning, failure.message);
  }

  private async makeRoom(failure: Failure): Promise<void> {
    const { dependencies, work } = this;
    const { request, info } = this.build();
    const tokens = windowFrom(failure, contextTokens(work.conversation, request));
    const isHopeless =
      this.overflows > dependencies.limits.compactionRounds ||
      (statedWindow(failure) ?? Infinity) <= fixedTokens(request);

    if (isHopeless) throw cannotFit(failure);

    if (tokens !== undefined && tokens < info.contextWindow) {
      await work.recorder.record([
        { type: 'model_limit_learned', model: info.id, limit: 'window', tokens },
      ]);
    }

    try {
      const compaction = new Compaction(dependencies, work, this.build());
      if (await compaction.afterOverflow(this.overflows)) return;
    } catch (error) {
      if (!isFailure(error, 'context_overflow')) throw error;
    }

    throw cannotFit(failure);
  }
}

function cannotFit({ message, data }: Failure): Failure {
  return new Failure(
    'context_overflow',
    `${message} Compacting cannot make the request fit. Raise the server's context window, pick a model with a larger one, turn off MCP servers, or start afresh with /clear.`,
    { data },
  );
}

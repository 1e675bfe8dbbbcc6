import type { ModelReply, ModelRequest } from '../../ports/model.js';
import type { Settings } from '../base/events/values.js';
import type { LearnedLimits } from '../base/events/saved-state.js';
import { Failure, isFailure } from '../base/failure.js';
import { Compaction, type CompactionWork } from './compaction.js';
import type { BuiltRequest } from './context/request.js';
import { contextTokens, fixedTokens } from './context/tokens.js';
import { type ModelDependencies, replyText, warn } from './model-call.js';
import {
  assuming,
  blamesImages,
  fewerImages,
  type Guess,
  type Remedy,
  remedyFor,
  statedWindow,
  suspectsIn,
  windowFrom,
} from './remedies.js';
import { totalTokens } from './usage.js';
import { announcesWork, writesCall } from './written-call.js';

/** Why a reply is of no use, although the request was in order. */
interface Flaw {
  /** What the model is told before it is asked again. */
  readonly nudge: string;
  /** What the user is told meanwhile, if they saw the reply. */
  readonly warning?: string;
  /** For when the model has been asked often enough. */
  readonly failure: Failure;
}

const CHECK_PARSER =
  "Check the server's chat template and tool-call parser (--jinja for llama.cpp, --tool-call-parser for vLLM), or pick a model that calls tools.";

const GO_ON =
  'Your reply was cut off because the context window was full. There is room now: go on from where it stopped.';

function writtenCall(model: string, where: 'text' | 'reasoning'): Flaw {
  return {
    nudge:
      where === 'text'
        ? 'You wrote a tool call as text, so nothing ran. Make it as a real tool call, or give the user your answer.'
        : 'You wrote a tool call inside your reasoning, where it does not run. End your reasoning, then make the call.',
    warning: `${model} wrote a tool call in its ${where}, so nothing ran.`,
    failure: new Failure(
      'model_rejected',
      `${model} writes its tool calls in its ${where}, where they cannot run. ${CHECK_PARSER}`,
    ),
  };
}

function lostCall(model: string): Flaw {
  const warning = `${model} stopped for a tool call that did not arrive, so nothing ran.`;

  return {
    nudge: 'Your tool call did not arrive. Make it again, or give the user your answer.',
    warning,
    failure: new Failure('model_rejected', `${warning} ${CHECK_PARSER}`),
  };
}

function emptyReply(model: string): Flaw {
  const message = `${model} sent an empty reply. Try again, or pick another model.`;

  return {
    nudge: 'Your reply was empty. Carry on with the task, or give the user your answer.',
    failure: new Failure('model_unavailable', message, { retryable: true }),
  };
}

function repeatingReply(model: string, failure: Failure): Flaw {
  return {
    nudge:
      'Your reply kept repeating one passage, so it was cut off and discarded, and none of its calls ran. Take the next step another way. If the repetition is wanted, generate it with a command.',
    warning: `${model} kept repeating one passage, so its reply was cut off.`,
    failure,
  };
}

/** What is wrong with a reply that claims to be complete, but holds neither an answer nor a call. */
export function flawIn(
  reply: ModelReply,
  { model, tools }: ModelRequest,
  isRetry: boolean,
): Flaw | undefined {
  if (reply.stop !== 'end' || reply.blocks.some(({ type }) => type === 'tool_call')) {
    return undefined;
  }

  const text = replyText(reply).trim();
  if (writesCall(text, tools)) return writtenCall(model, 'text');

  const isAnswer = text !== '' && !announcesWork(text);
  if (!isAnswer && writesCall(replyText(reply, 'thought'), tools)) {
    return writtenCall(model, 'reasoning');
  }

  if (text === '') return emptyReply(model);

  // Some servers mark a plain answer so, which must not fail the turn.
  return reply.lacksCall && !isRetry ? lostCall(model) : undefined;
}

/** After this many in one step, it goes on without any image. */
const MOST_IMAGE_REFUSALS = 8;

export interface RecoveryWork extends CompactionWork {
  readonly settings: Settings;
}

/** Changes the history so that a step's next request can succeed. No remedy is tried without end. */
export class StepRecovery {
  private readonly tried = new Set<string>();
  private imageRefusals = 0;
  private overflows = 0;
  private flaws = 0;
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

  get hasMetFlaw(): boolean {
    return this.flaws > 0;
  }

  /** The limits to build the next request with, while a guess is on trial. */
  get assumed(): LearnedLimits | undefined {
    const { conversation, settings } = this.work;
    const guess = this.guesses?.[0];

    return guess && assuming(conversation.limitsOf(settings.model), guess);
  }

  /** Throws if nothing is left to try. */
  async afterFailure(built: BuiltRequest, failure: Failure): Promise<void> {
    const { request } = built;
    const remedy = remedyFor(failure, built);
    const attempt = `${remedy?.limit} ${remedy?.tool}`;

    if (remedy && !this.tried.has(attempt)) {
      this.tried.add(attempt);
      await this.adopt(remedy, failure);
    } else if (blamesImages(failure, built)) {
      const worthKeeping = ++this.imageRefusals < MOST_IMAGE_REFUSALS ? built.sentImages : [];

      this.guesses = [{ remedy: fewerImages(failure, worthKeeping), failure }];
    } else if (failure.code === 'context_overflow') {
      this.overflows += 1;
      await this.makeRoom(failure);
    } else if (failure.code === 'reply_repeats') {
      await this.afterFlaw(repeatingReply(request.model, failure));
    } else if (failure.code === 'request_rejected' || failure.code === 'schema_rejected') {
      this.guesses =
        this.guesses?.slice(1) ?? suspectsIn(failure, built).map((remedy) => ({ remedy, failure }));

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

  /** Makes room for the rest of a reply that filled the window. Throws if there is none. */
  async afterFullWindow({ usage }: ModelReply, requestTokens: number): Promise<void> {
    const window = usage ? totalTokens(usage) : 0;
    const message = `The reply of ${this.work.settings.model} filled its window.`;
    // A count below the request's own size is not that of a full window.
    const data = window > requestTokens ? { window } : undefined;

    this.overflows += 1;
    await this.makeRoom(new Failure('context_overflow', message, { data }));
    await this.work.recorder.record([{ type: 'context_note', text: GO_ON }]);
  }

  /** Throws if the model has been asked often enough. */
  async afterFlaw({ nudge, warning, failure }: Flaw): Promise<void> {
    const { recorder, mayRetry } = this.work;

    this.flaws += 1;
    if (this.flaws > this.dependencies.limits.emptyReplyRetries || !mayRetry()) throw failure;

    if (warning) warn(recorder, 'Asking the model again', warning);
    await recorder.record([{ type: 'context_note', text: nudge }]);
  }

  private async adopt({ warning, ...lesson }: Remedy, failure: Failure): Promise<void> {
    const { recorder, settings } = this.work;

    await recorder.record([{ type: 'model_limit_learned', model: settings.model, ...lesson }]);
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

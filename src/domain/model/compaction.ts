import type { ModelInfo } from '../../ports/model.js';
import { reasonOf } from '../base/async.js';
import type { ContentPart } from '../base/events/messages.js';
import type { InputItem, NoteItem } from '../base/events/saved-state.js';
import { Failure, isSafetyStop } from '../base/failure.js';
import { cutMiddle } from '../base/text/cut.js';
import { skillNamedIn } from '../tools/use-skill.js';
import { carriedNotes, needsCarrying } from './context/carried-notes.js';
import type { Conversation } from './context/conversation.js';
import { hasCalls, type Item, textOf, textPart } from './context/items.js';
import type { BuiltRequest } from './context/request.js';
import {
  CHARACTERS_PER_TOKEN,
  contextTokens,
  fixedTokens,
  itemTokens,
  messageTokens,
  sum,
  textTokens,
} from './context/tokens.js';
import type { ModelDependencies, ModelWork } from './model-call.js';
import { summarise } from './summarise.js';

interface KeepBudget {
  /** For recent work. */
  readonly recentTokens: number;
  /** For what the model has yet to answer, which is kept whole or not at all. */
  readonly unansweredTokens: number;
  /** For the skills and the subfolders' instructions that are in use. */
  readonly carriedCharacters: number;
}

interface CompactionPlan {
  /** What the summary will stand for. */
  readonly older: readonly Item[];
  /** The part of the user's request that is among `older`, or was compacted before. */
  readonly request: readonly InputItem[];
  readonly carried: NoteItem[];
  readonly keepFromSeq: number;
}

/** Where the newest input, or else the newest results, begin. */
function unansweredFrom(items: readonly Item[]): number {
  const last = items.findLastIndex((item) => item.kind === 'reply' && !item.interrupted);
  const input = items.findLastIndex((item) => item.kind === 'input');
  const reply = items[last];

  if (input > last) return input;

  return reply?.kind === 'reply' && hasCalls(reply) ? last : items.length;
}

/** Splits a history between items, and so never between a call and its result. */
function planCompaction(conversation: Conversation, budget: KeepBudget): CompactionPlan {
  const { items } = conversation;
  const unanswered = unansweredFrom(items);
  const fits = sum(items.slice(unanswered), itemTokens) <= budget.unansweredTokens;
  let keepFromSeq = (items.at(-1)?.seq ?? 0) + 1;
  let tokens = 0;

  for (let index = items.length - 1; index >= 0; index -= 1) {
    const item = items[index];
    if (!item || item.kind === 'summary') break;

    tokens += itemTokens(item);
    if (tokens > budget.recentTokens && !(fits && index >= unanswered)) break;

    keepFromSeq = item.seq;
  }

  return {
    older: items.filter((item) => item.seq < keepFromSeq && !conversation.isStanding(item)),
    request: conversation.request.filter((item) => item.seq < keepFromSeq),
    carried: carriedNotes(items, keepFromSeq, budget.carriedCharacters),
    keepFromSeq,
  };
}

/** However small the window, a history of this many tokens is worth trying to send. */
const LEAST_ROOM = 2000;

/** Bounds for a summary, and the least that is kept of a request, in characters. */
const SHORTEST_TEXT = 2000;
const LONGEST_SUMMARY = 16_000;

/** The part of the budget that the request may take. */
const REQUEST_SHARE = 0.4;

/** The part of the room that skills and subfolders' instructions may go on taking. */
const CARRIED_SHARE = 0.25;

/** The growth, as a part of the window, that is worth another compaction. */
const WORTHWHILE_SHARE = 0.05;

const REFUSED_PROMPT = 'The user sent a prompt that was too long for you, and was told so.';

export interface CompactionWork extends ModelWork {
  readonly conversation: Conversation;
}

interface Sizes {
  readonly before: number;
  readonly after: number;
}

/** A skill that the user called for is not said twice. */
function requestText({ request, carried }: CompactionPlan): string {
  const told = (part: ContentPart): ContentPart => {
    const text = textOf([part]);
    const skill = skillNamedIn(text);
    const isCarried = skill !== undefined && carried.some((note) => note.text.endsWith(text));

    return isCarried ? textPart(`Follow the skill "${skill}", as it is given above.`) : part;
  };

  return request.map((item) => textOf(item.content.map(told))).join('\n\n');
}

/** One attempt to shorten the history behind a request. */
export class Compaction {
  /** Tokens in the request. */
  readonly size: number;
  private readonly info: ModelInfo;
  private readonly fixed: number;
  /** Tokens that the history may take. */
  private readonly room: number;

  constructor(
    private readonly dependencies: ModelDependencies,
    private readonly work: CompactionWork,
    private readonly built: BuiltRequest,
  ) {
    const usable = (built.info.contextWindow * dependencies.limits.compactAtPercent) / 100;

    this.info = built.info;
    this.size = contextTokens(work.conversation, built.request);
    this.fixed = fixedTokens(built.request);
    this.room = Math.max(LEAST_ROOM, usable - this.fixed);
  }

  /** Compacts if the window is nearly full. After a failure the request may still fit. */
  async ifNearlyFull(): Promise<boolean> {
    if (this.size - this.fixed <= this.room) return false;

    const worthwhile = this.info.contextWindow * WORTHWHILE_SHARE;
    const failedAt = this.work.conversation.compactionFailedAt;
    if (failedAt !== undefined && this.size < failedAt + worthwhile) return false;

    // Only the provider's refusal is reason enough to cut what the model has yet to read.
    const plan = this.plan(Infinity);
    const fresh = plan.older.filter((item) => item.kind !== 'summary');
    if (sum(fresh, itemTokens) < worthwhile) return false;

    try {
      await this.run(plan);

      return true;
    } catch (error) {
      const failure = Failure.from(error);

      // To go on after a safety stop would send the same history in another form.
      if (this.work.signal.aborted || failure.code === 'storage' || isSafetyStop(failure))
        throw error;

      return false;
    }
  }

  /** Compacts after the provider refused the request. Undefined if nothing more can go. */
  afterOverflow(round: number): Promise<Sizes> | undefined {
    const gentle = this.plan(this.room, this.budget());
    if (round === 1 && gentle.older.length > 0) return this.run(gentle);

    const isSmall = this.historyTokens() * CHARACTERS_PER_TOKEN <= 2 * SHORTEST_TEXT;
    const thorough = this.plan(0, this.budget());

    return isSmall || thorough.older.length === 0 ? undefined : this.run(thorough);
  }

  /** Compacts because the user asked, with what they want kept. Undefined if there is no history. */
  onRequest(focus: string): Promise<Sizes> | undefined {
    const plan = this.plan(0);

    return plan.older.length > 0 ? this.run(plan, focus) : undefined;
  }

  private historyTokens(): number {
    return sum(this.built.request.messages, messageTokens);
  }

  /** Shares are taken of this, so that a history also shrinks when the window is not known. */
  private budget(): number {
    return Math.min(this.room, this.historyTokens());
  }

  private plan(unansweredTokens: number, room = this.room): CompactionPlan {
    const { limits } = this.dependencies;

    return planCompaction(this.work.conversation, {
      recentTokens: Math.min(limits.compactionKeepTokens, this.budget() / 4),
      unansweredTokens,
      carriedCharacters: Math.min(
        limits.instructionCharacters,
        Math.floor(room * CARRIED_SHARE * CHARACTERS_PER_TOKEN),
      ),
    });
  }

  private async run(plan: CompactionPlan, focus = ''): Promise<Sizes> {
    const { recorder, signal, conversation } = this.work;
    conversation.requireOpen();

    const compactionId = this.dependencies.ids.next('compaction');
    const finished = {
      type: 'compaction_finished',
      compactionId,
      tokensBefore: this.size,
    } as const;
    const isRefused = this.wouldCutPrompt(plan);
    let summary: string;

    recorder.emit({ type: 'compaction_started', compactionId });

    try {
      const request = isRefused ? REFUSED_PROMPT : this.requestOf(plan);

      summary = [await this.summaryOf(plan, focus), request].join('\n\n').trim();
    } catch (error) {
      const failure = signal.aborted ? reasonOf(signal) : Failure.from(error);
      const status = signal.aborted ? 'cancelled' : 'failed';
      await recorder.record([{ ...finished, status, error: failure.message }]);

      throw failure;
    }

    const { keepFromSeq, carried } = plan;
    const older = new Set(plan.older);
    const kept = conversation.items.filter(
      (item) => item.seq >= keepFromSeq || !(older.has(item) || needsCarrying(item)),
    );
    const tokensAfter = this.fixed + textTokens(summary) + sum([...carried, ...kept], itemTokens);
    await recorder.record([
      {
        ...finished,
        status: 'completed',
        summary,
        keepFromSeq,
        tokensAfter,
        ...(carried.length > 0 && { carried }),
      },
    ]);

    if (!isRefused) return { before: this.size, after: tokensAfter };

    throw new Failure(
      'prompt_too_long',
      `The prompt is too long for ${this.info.id}, so nothing was done with it. Put long text in a file, which the model can read in parts.`,
    );
  }

  private async summaryOf({ older, request }: CompactionPlan, focus: string): Promise<string> {
    if (older.every((item) => item.kind === 'input' && request.includes(item))) return '';

    return summarise(this.dependencies, this.work, {
      items: older,
      info: this.info,
      cacheKey: this.built.request.cacheKey,
      characters: Math.min(LONGEST_SUMMARY, this.characters(0.15)),
      focus,
    });
  }

  /** A model that acted on a prompt without its middle would do something else than was asked. */
  private wouldCutPrompt(plan: CompactionPlan): boolean {
    const newest = this.work.conversation.items.findLast(
      (item) => item.kind === 'input' || (item.kind === 'reply' && !item.interrupted),
    );
    const isUnread = plan.request.some((item) => item === newest);

    return isUnread && requestText(plan).length > this.characters(REQUEST_SHARE);
  }

  /** The request is carried over in the user's own words, not left to the summary. */
  private requestOf(plan: CompactionPlan): string {
    const kept = cutMiddle(requestText(plan), this.characters(REQUEST_SHARE));

    return kept && `The request that you are working on:\n\n${kept}`;
  }

  private characters(share: number): number {
    return Math.max(SHORTEST_TEXT, Math.floor(this.budget() * share * CHARACTERS_PER_TOKEN));
  }
}

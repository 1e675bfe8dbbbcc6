import { gapNotice, Gaps } from '../../domain/agent/gaps.js';
import { isActive } from '../../domain/agent/history.js';
import { loadState } from '../../domain/agent/load-state.js';
import type { PromptPart } from '../../domain/base/events/messages.js';
import type { StoredEvent } from '../../domain/base/events/session-event.js';
import type { Outcome } from '../../domain/base/events/values.js';
import type { Limits } from '../../domain/base/limits.js';
import { parseJson } from '../../domain/base/text/json.js';
import { GuardedStore } from '../../domain/runtime/guarded-store.js';
import { textOfParts } from '../../domain/session/going-back/prompts.js';
import type { Engine } from './engine.js';
import { EventTranslator } from './event-translator.js';
import type { HistoryEvent } from './events.js';
import { countIn, OwnWork } from './own-work.js';

type Prompt = Extract<HistoryEvent, { type: 'prompt' }>;

function promptOf(messageId: string, parts: readonly PromptPart[], at: number): Prompt {
  return { type: 'prompt', messageId, text: textOfParts(parts), at };
}

/** Gives for each record the events that a loop over its turn got. */
class Retelling {
  private readonly translator: EventTranslator;
  /** A prompt is told once it leaves the inbox, so that it breaks into no reply. */
  private readonly waiting = new Map<string, Prompt>();
  private readonly open = new Map<string, OwnWork>();
  /** What the present turn has taken from the inbox. */
  private readonly taken: string[] = [];
  /** The last prompt with an output schema. A turn's value is no other's. */
  private askerId: string | undefined;
  private owners: readonly OwnWork[] = [];
  /** The start of a message whose end may never have been stored. */
  private deltas: StoredEvent[] = [];
  private readonly told: HistoryEvent[] = [];

  constructor(limits: Limits) {
    this.translator = new EventTranslator((event) => {
      for (const work of this.owners) {
        if (event.type === 'text') work.addText(event.messageId, event.text);
      }

      this.told.push(event);
    }, limits);
  }

  take(record: StoredEvent): HistoryEvent[] {
    if (record.agentId === undefined) this.follow(record);

    if (record.type !== 'message_delta') {
      this.owners = [...this.open.values()].filter((work) => work.follow(record));
      this.translator.take(record);
      countIn(this.owners, record);
    }

    return this.told.splice(0);
  }

  /** What is still under way: a reply, and those prompts that are in the inbox. */
  rest(entryIds: readonly string[]): HistoryEvent[] {
    for (const delta of this.deltas) this.translator.take(delta);
    this.release(entryIds);

    return this.told.splice(0);
  }

  private follow(record: StoredEvent): void {
    switch (record.type) {
      case 'input_queued': {
        const { id, source, parts, outputSchema } = record.entry;

        if (outputSchema) this.askerId = id;
        if (source === 'user') this.waiting.set(id, promptOf(id, parts, record.at));
        break;
      }
      case 'input_discarded':
        if (record.hidden) for (const id of record.entryIds) this.waiting.delete(id);
        this.release(record.entryIds);
        break;
      case 'input_taken':
        this.release(record.entryIds);
        this.taken.push(...record.entryIds);
        break;
      case 'command_entered':
        this.begin(promptOf(record.inputId, record.parts, record.at));
        break;
      case 'message_delta':
        this.deltas.push(record);
        break;
      case 'assistant_message':
        this.deltas = [];
        break;
      case 'input_settled':
        this.settle(record.inputId, record.outcome);
        break;
      case 'turn_ended':
        // A prompt whose turn went on in a later process has no record of its own end.
        for (const inputId of this.taken.splice(0)) this.settle(inputId, record.outcome);
        break;
      case 'turn_started':
        // A goal whose process died, or a prompt whose end was rewound, is never settled.
        this.taken.length = 0;
        for (const [id, work] of this.open) if (work.endsWithTurn) this.open.delete(id);
        break;
      default:
    }
  }

  private release(entryIds: readonly string[]): void {
    for (const prompt of entryIds.flatMap((id) => this.waiting.get(id) ?? [])) {
      this.waiting.delete(prompt.messageId);
      this.begin(prompt);
    }
  }

  private begin(prompt: Prompt): void {
    this.open.set(prompt.messageId, new OwnWork(prompt.messageId));
    this.told.push(prompt);
  }

  private settle(inputId: string, outcome: Outcome): void {
    const work = this.open.get(inputId);
    if (!work) return;

    this.open.delete(inputId);

    if ('failure' in outcome) {
      const description = outcome.failure.message;

      this.told.push({ type: 'notice', severity: 'error', title: 'The turn failed', description });
    } else {
      const json = inputId === this.askerId ? outcome.output : undefined;
      const output = json === undefined ? {} : { output: parseJson(json) };

      this.told.push({ type: 'done', ...work.result(outcome.stopReason), ...output });
    }
  }
}

/** A session's active history, read without owning it. */
export async function* storedHistory(
  sessionId: string,
  { store: given, clock, limits }: Engine['adapters'],
): AsyncIterable<HistoryEvent> {
  const store = new GuardedStore(given, clock, () => limits);
  const { state } = await loadState((query) => store.pages(sessionId, query), limits);
  const { skipped, watermark } = state.history;
  const retelling = new Retelling(limits);
  const gaps = new Gaps();
  let damaged = 0;

  // What its owner has added since may have been rewound by now.
  for await (const page of store.pages(sessionId, { upTo: watermark, omitsState: true })) {
    damaged += page.damagedRecords;
    gaps.follow(page.events);

    for (const record of page.events) if (isActive(record, skipped)) yield* retelling.take(record);
  }

  yield* retelling.rest(state.main.inbox.entryIds);

  // A damaged record leaves a gap too, unless it was the last.
  const lost = Math.max(damaged, gaps.missing);
  if (lost > 0) yield { type: 'notice', ...gapNotice(lost) };
}

import type { Passage } from '../../base/events/file-change.js';
import type { ContentPart, InboxEntry, PromptPart } from '../../base/events/messages.js';
import type { InputItem, LearnedLimits, SavedConversation } from '../../base/events/saved-state.js';
import type { EventOf, SessionEvent, StoredEvent } from '../../base/events/session-event.js';
import type { FailureInfo, Outcome } from '../../base/events/values.js';
import { Failure, wasRefused } from '../../base/failure.js';
import { fence } from '../../base/text/format.js';
import { parseFileUri } from '../../workspace/file-uri.js';
import { passageOf } from '../../workspace/passages.js';
import type { FileView } from '../../workspace/view-page.js';
import { needsCarrying } from './carried-notes.js';
import {
  hasCalls,
  type Item,
  noteText,
  outputInstruction,
  type ReplyItem,
  textOf,
  textPart,
} from './items.js';
import { learn, NOTHING_LEARNED } from './learned-limits.js';
import { resultBudget } from './tokens.js';

/** A drive letter or a host. The stored URI has to speak for itself, since `cwd` can change. */
const WINDOWS_URI = /^file:(?:\/+[a-z](?::|%3a)|\/\/(?!localhost\/)[^/])/i;

function viewOf(uri: string): FileView | undefined {
  return parseFileUri(uri, WINDOWS_URI.test(uri) ? 'C:\\' : '/');
}

/** The path that a URI names and, for a selection, its lines. */
function placeOf(uri: string): string {
  const { path = uri, line, lines = 1 } = viewOf(uri) ?? {};
  if (line === undefined) return path;

  return `${path} (${lines === 1 ? `line ${line}` : `lines ${line}-${line + lines - 1}`})`;
}

function attached(uri: string, text: string): ContentPart {
  return textPart(`Attached: ${placeOf(uri)}\n${fence(text)}`);
}

export function partContent(part: PromptPart): ContentPart[] {
  if (part.type === 'text' || part.type === 'image') return [part];
  if (part.type === 'mention') return [attached(part.uri, part.text)];
  if (part.content?.type === 'text') return [attached(part.uri, part.content.text)];

  if (part.content) {
    const note = part.note ? `\n${part.note}` : '';

    return [textPart(`Attached: ${placeOf(part.uri)}${note}`), part.content];
  }

  return [textPart(`Linked: ${placeOf(part.uri)}\n${part.note ?? 'It was not read.'}`)];
}

function labelOf({ source, from }: InboxEntry): string | undefined {
  switch (source) {
    case 'user':
      return undefined;
    case 'agent':
      return `[Message from the agent ${JSON.stringify(from ?? 'unnamed')}]`;
    case 'background':
      return `[Report from background work${from ? ` ${JSON.stringify(from)}` : ''}]`;
    case 'goal':
      return '[Automatic message about the goal that the user set]';
  }
}

function expandedParts({ parts, expansion }: InboxEntry): readonly PromptPart[] {
  if (expansion === undefined) return parts;

  const command = parts.findIndex((part) => part.type === 'text');

  return command < 0 ? [textPart(expansion), ...parts] : parts.with(command, textPart(expansion));
}

/** An inbox entry as the model gets it. */
function entryContent(entry: InboxEntry): ContentPart[] {
  const content = expandedParts(entry).flatMap(partContent);
  const label = labelOf(entry);

  if (entry.outputSchema) content.push(textPart(noteText(outputInstruction(entry.outputSchema))));

  return label === undefined ? content : [textPart(label), ...content];
}

/** The lines of files that an entry shows the model. */
function entryPassages({ parts }: InboxEntry): Passage[] {
  return parts.flatMap((part) => {
    if (part.type !== 'mention' && part.type !== 'link') return [];

    const view = viewOf(part.uri);
    const shown = part.type === 'mention' ? part : part.content;

    return view && shown && 'text' in shown ? [passageOf(view.path, shown.text, view.line)] : [];
  });
}

/** The files and folders that an entry attaches. */
export function pathsIn({ parts }: InboxEntry): string[] {
  return parts.flatMap((part) =>
    part.type === 'mention' || part.type === 'link' ? (viewOf(part.uri)?.path ?? []) : [],
  );
}

type SavedItem = SavedConversation['items'][number];

function savedItem(item: Item): SavedItem {
  if (item.kind !== 'reply') return item;

  return { ...item, results: [...item.results].map(([callId, result]) => ({ callId, result })) };
}

function restoredItem(item: SavedItem): Item {
  if (item.kind !== 'reply') return item;

  return { ...item, results: new Map(item.results.map(({ callId, result }) => [callId, result])) };
}

type Stored<Type extends SessionEvent['type']> = EventOf<Type> & { readonly seq: number };

const REFUSED_TASK: FailureInfo = {
  code: 'content_refused',
  message: "The provider refused this subagent's work, so it is not sent again.",
  retryable: false,
};

const DROPPED_WORK =
  'A turn that the provider refused was removed here. Tools had already run in it, so files may have changed since you last saw them.';

/** One agent's model context, folded from its stored events. Any of them may be missing. */
export class Conversation {
  private history: Item[] = [];
  private readonly digests = new Map<string, string>();
  /** The `seq` of the latest note on each topic. */
  private readonly latestNotes = new Map<string, number>();
  private readonly learned = new Map<string, LearnedLimits>();
  private lastReply?: ReplyItem;
  /** By the id of the call that named them. */
  private paths = new Map<string, readonly string[]>();
  private openInput: InputItem[] = [];
  /** Whether the last reply was an answer. It closes the input only if it is not asked for again. */
  private isAnswered = false;
  private turnStart?: { readonly seq: number; readonly history: readonly Item[] };
  private prompt?: { readonly seq: number; readonly text: string };
  private measurement?: { readonly seq: number; readonly tokens: number };
  private failedCompaction?: number;
  private window?: number;
  private stop?: FailureInfo;

  static from(saved: SavedConversation): Conversation {
    const conversation = new Conversation();

    conversation.restore(saved);

    return conversation;
  }

  get items(): readonly Item[] {
    return this.history;
  }

  get systemPrompt(): { readonly seq: number; readonly text: string } | undefined {
    return this.prompt;
  }

  /** The input that is being worked on, also if a compaction has removed it from `items`. */
  get request(): readonly InputItem[] {
    return this.openInput;
  }

  /** The digest of what the model was last told, by topic. */
  get told(): ReadonlyMap<string, string> {
    return this.digests;
  }

  /** The files and folders that the calls of the last reply named. */
  get touched(): ReadonlySet<string> {
    return new Set([...this.paths.values()].flat());
  }

  /** The size of the context after the last reply, unless the history has shrunk since. */
  get measured(): { readonly seq: number; readonly tokens: number } | undefined {
    return this.measurement;
  }

  /** The size at which the last compaction failed, if it did. */
  get compactionFailedAt(): number | undefined {
    return this.failedCompaction;
  }

  /** The lines of files that the model had before it, or wrote, when it made its last reply. */
  passages(): Passage[] {
    const budget = resultBudget(this.window ?? Infinity);

    return this.history.flatMap((item) => {
      if (item.kind !== 'reply') return item.kind === 'input' ? (item.seen ?? []) : [];

      return [...item.results.values()].flatMap(({ seen, content }) => {
        const wasSent = item !== this.lastReply && textOf(content).length <= budget;

        return seen && (wasSent || seen.isOwn) ? [seen] : [];
      });
    });
  }

  /** Throws if the provider has stopped the conversation. Only clearing it lifts that. */
  requireOpen(): void {
    if (this.stop) throw Failure.fromInfo(this.stop);
  }

  /** Takes note of how work for this conversation ended, its own or a subagent's. */
  heed(outcome: Outcome): void {
    if ('failure' in outcome && outcome.failure.code === 'safety_stop') this.stop = outcome.failure;
  }

  limitsOf(model: string): LearnedLimits {
    return this.learned.get(model) ?? NOTHING_LEARNED;
  }

  /** Whether the item is the latest word on a topic. No summary stands for those. */
  isStanding(item: Item): boolean {
    return item.kind === 'note' && this.latestNotes.get(item.topic ?? '') === item.seq;
  }

  save(): SavedConversation {
    const { isAnswered, prompt, measurement, failedCompaction } = this;

    return {
      items: this.history.map(savedItem),
      request: [...this.openInput],
      topics: [...this.latestNotes].map(([topic, seq]) => ({
        topic,
        seq,
        digest: this.digests.get(topic) ?? '',
      })),
      learned: [...this.learned].map(([model, limits]) => ({ model, limits })),
      lastReplySeq: this.lastReply?.seq,
      callPaths: [...this.paths].map(([callId, paths]) => ({ callId, paths: [...paths] })),
      isAnswered,
      prompt,
      measurement,
      failedCompaction,
      window: this.window,
      stop: this.stop,
    };
  }

  /** `removed` is what the event took out of the agent's inbox. */
  apply(event: StoredEvent, removed: readonly InboxEntry[]): void {
    switch (event.type) {
      case 'input_taken':
        this.takeInput(removed, event.seq);
        break;
      case 'turn_started':
        this.turnStart = { seq: event.seq, history: this.history };
        break;
      case 'turn_ended':
        this.endTurn(event);
        break;
      case 'input_settled':
        // A side question is no turn.
        this.heed(event.outcome);
        break;
      case 'subagent_ended':
        // A subagent has no turns, so the refused part cannot be left out.
        if (wasRefused(event.outcome)) this.stop = REFUSED_TASK;
        break;
      case 'system_prompt':
        this.prompt = { seq: event.seq, text: event.text };
        break;
      case 'context_note':
        this.addNote(event);
        break;
      case 'assistant_message':
        if (!event.discarded) this.addReply(event);
        break;
      case 'tool_called':
        this.touch(event);
        break;
      case 'tool_finished':
        this.addResult(event);
        break;
      case 'usage_reported':
        this.measure(event);
        break;
      case 'compaction_finished':
        this.compact(event);
        break;
      case 'model_limit_learned':
        this.learned.set(event.model, learn(this.limitsOf(event.model), event));
        break;
      case 'context_cleared':
        this.clear();
        break;
    }
  }

  private restore(saved: SavedConversation): void {
    this.history = saved.items.map(restoredItem);
    this.openInput = [...saved.request];
    this.lastReply = this.replyAt(saved.lastReplySeq);
    this.paths = new Map(saved.callPaths?.map(({ callId, paths }) => [callId, paths]));
    this.isAnswered = saved.isAnswered;
    this.prompt = saved.prompt;
    this.measurement = saved.measurement;
    this.failedCompaction = saved.failedCompaction;
    this.window = saved.window;
    this.stop = saved.stop;

    for (const { model, limits } of saved.learned) this.learned.set(model, limits);

    for (const { topic, seq, digest } of saved.topics) {
      this.latestNotes.set(topic, seq);
      this.digests.set(topic, digest);
    }
  }

  private takeInput(entries: readonly InboxEntry[], seq: number): void {
    const content = entries.flatMap(entryContent);
    if (content.length === 0) return;

    const item: InputItem = { kind: 'input', seq, content, seen: entries.flatMap(entryPassages) };
    this.history.push(item);
    if (this.isAnswered) this.openInput = [];
    this.isAnswered = false;
    this.openInput.push(item);
  }

  private endTurn({ outcome, seq }: Stored<'turn_ended'>): void {
    const start = this.turnStart;
    this.heed(outcome);

    if (wasRefused(outcome) && start) {
      const hasWorked = this.history.some(
        (item) => item.seq > start.seq && item.kind === 'reply' && item.results.size > 0,
      );

      this.replaceHistory([
        ...start.history.filter((item) => item.seq < start.seq),
        ...this.history.filter((item) => item.seq > start.seq && this.isStanding(item)),
      ]);
      if (hasWorked) this.history.push({ kind: 'note', seq, text: DROPPED_WORK });
    }

    this.turnStart = undefined;
    this.openInput = [];
  }

  /** A note without text records what the system prompt already says. */
  private addNote({ text, topic, digest, seq }: Stored<'context_note'>): void {
    if (text !== '') this.history.push({ kind: 'note', seq, text, topic });
    if (!topic) return;

    this.latestNotes.set(topic, seq);
    this.digests.set(topic, digest ?? '');
  }

  private addReply(event: Stored<'assistant_message'>): void {
    const { model, blocks, interrupted = false, prefix, seq } = event;
    const previous = this.history.at(-1);

    // The request was made again without the broken reply, so that is no part of the history.
    if (previous?.kind === 'reply' && previous.interrupted) this.history.pop();

    this.lastReply = { kind: 'reply', seq, model, blocks, interrupted, prefix, results: new Map() };
    this.history.push(this.lastReply);
    this.paths.clear();

    const isAnswer = blocks.some((block) => block.type === 'text' && block.text.trim() !== '');
    this.isAnswered = isAnswer && !interrupted && !hasCalls(this.lastReply);
  }

  private touch({ card, commandId }: Stored<'tool_called'>): void {
    // The user's own commands are no work of the model's.
    if (commandId !== undefined) return;

    const paths = card.locations.map(({ path }) => path);

    this.paths.set(card.callId, card.command ? [...paths, card.command.cwd] : paths);
  }

  /** A repeated result, or one that comes after the next reply, would rewrite what was sent. */
  private addResult({ callId, status, content, seen, seq }: Stored<'tool_finished'>): void {
    const reply = this.lastReply;
    if (!reply || reply.results.has(callId)) return;

    // It may have been stopped because that disk hangs, and the next turn must not wait there too.
    if (status === 'cancelled' || status === 'interrupted') this.paths.delete(callId);

    if (reply.blocks.some((block) => block.type === 'tool_call' && block.callId === callId)) {
      reply.results.set(callId, { seq, content, failed: status !== 'completed', seen });
    }
  }

  private measure({ model, usage, context, seq }: Stored<'usage_reported'>): void {
    if (!context) return;

    this.measurement = { seq, tokens: context.used };
    this.window = context.window;

    // The server took more than it once refused, so its window has been raised.
    const { window, ...others } = this.limitsOf(model);
    if (usage && window !== undefined && context.used > window) this.learned.set(model, others);
  }

  private compact(event: Stored<'compaction_finished'>): void {
    const { status, summary, keepFromSeq = event.seq, carried = [] } = event;

    if (status === 'failed') this.failedCompaction = event.tokensBefore;
    if (status !== 'completed' || summary === undefined) return;

    const standing = this.history.filter((item) => item.seq < keepFromSeq && this.isStanding(item));

    for (const { topic } of standing.filter(needsCarrying)) {
      this.latestNotes.delete(topic);
      if (!carried.some((note) => note.topic === topic)) this.digests.delete(topic);
    }

    for (const { topic, seq } of carried.filter(needsCarrying)) {
      this.latestNotes.set(topic, seq);
      this.digests.set(topic, this.digests.get(topic) ?? '');
    }

    this.replaceHistory([
      ...standing.filter((item) => !needsCarrying(item)),
      ...carried,
      { kind: 'summary', seq: keepFromSeq - 1, text: summary },
      ...this.history.filter((item) => item.seq >= keepFromSeq),
    ]);
  }

  private clear(): void {
    this.replaceHistory([]);
    this.prompt = undefined;
    this.stop = undefined;
    this.turnStart = undefined;
    this.openInput = [];
    this.paths.clear();
    this.digests.clear();
    this.latestNotes.clear();
    this.learned.clear();
  }

  private replaceHistory(items: Item[]): void {
    this.history = items;
    this.lastReply = this.replyAt(this.lastReply?.seq);
    this.measurement = undefined;
    this.failedCompaction = undefined;
  }

  private replyAt(seq: number | undefined): ReplyItem | undefined {
    return this.history.filter((item) => item.kind === 'reply').find((item) => item.seq === seq);
  }
}

import type {
  CardContent,
  CardHeader,
  EditorCapabilities,
  Emit,
  FinalStatus,
  Update,
} from '../../../ports/update-sink.js';
import type { Card, ToolProgress } from '../../base/events/cards.js';
import type { Interaction } from '../../base/events/interactions.js';
import type { AssistantBlock } from '../../base/events/messages.js';
import type { EventOf } from '../../base/events/session-event.js';
import { Failure } from '../../base/failure.js';
import { DEFAULT_LIMITS, type Limits } from '../../base/limits.js';
import { Recent } from '../../base/recent.js';
import { approximateSize } from '../../base/text/size.js';
import { headerOf, resultContent } from './card-content.js';
import { type CardEnding, type CardOrigin, digestOf, LiveCard } from './live-card.js';

type Result = Pick<
  EventOf<'tool_finished'>,
  'callId' | 'status' | 'display' | 'contentOmitted' | 'exit'
>;

interface FinishedCard {
  /** The digest of its content. */
  readonly shown: string;
  readonly status: FinalStatus;
  /** Kept only where a request may take its place. */
  readonly content?: readonly CardContent[];
}

/** Room for what the card of a background command says. */
const KEPT_CHARACTERS = 2000;

const CONFINED = '  # in the sandbox';

const NOTES = {
  completed: '',
  failed: '',
  cancelled: 'Cancelled.',
  interrupted: 'Interrupted: the call has no result.',
};

function placeholder(name = 'tool', kind: CardHeader['kind'] = 'other'): CardHeader {
  return { name, kind, title: name, locations: [] };
}

function withFailureMark(header: CardHeader, { status, exit }: Result): CardHeader {
  if (header.kind !== 'execute' || status === 'completed') return header;

  const cause = exit?.code ? ` with exit code ${exit.code}` : '';

  return { ...header, title: `${header.title}  # ${status}${cause}` };
}

/**
 * Gives each call one card. Its start and its end go out at once; what happens in between waits
 * for `publish`, which the owner calls at a bounded rate.
 */
export class ToolResultProjector {
  /** History has no terminals, and is past being refused for its size. */
  isReplaying = false;

  private readonly open = new Map<string, LiveCard>();
  private readonly changed = new Set<LiveCard>();
  /** For at least a whole turn's cards. */
  private readonly finished: Recent<FinishedCard>;
  /** The open permission requests on cards that are running or finished, by interaction. */
  private readonly requests = new Map<string, { callId: string; agentId?: string }>();
  /** The names of calls that a model has made, in case one ends before it starts. */
  private readonly names = new Recent<string>();
  private cardsInTurn = 0;
  private characters = 0;

  constructor(
    private readonly emit: Emit,
    private readonly capabilities: EditorCapabilities,
    private readonly limits: Limits,
  ) {
    this.finished = new Recent(Math.max(limits.turnCards, DEFAULT_LIMITS.turnCards));
  }

  get hasChanges(): boolean {
    return this.changed.size > 0;
  }

  isOpen(callId: string): boolean {
    return this.open.has(callId);
  }

  knows(callId: string): boolean {
    return this.open.has(callId) || this.finished.has(callId);
  }

  startTurn(): void {
    this.cardsInTurn = 0;
  }

  preview({ callId, name, kind, text }: EventOf<'tool_preview'>, origin: CardOrigin = {}): void {
    // A display terminal can only come with a new card, and that needs the whole call.
    if (kind === 'execute' && this.feedsTerminals) return;

    const card = this.cardOf(callId, origin, placeholder(name, kind));
    if (card && !card.isIntroduced) this.change(card, () => card.body.addArguments(text));
  }

  /** A message is complete. Previews of calls that it does not hold will never become calls. */
  expect(blocks: readonly AssistantBlock[], origin: CardOrigin = {}): void {
    for (const block of blocks) {
      if (block.type === 'tool_call' && !this.knows(block.callId)) {
        this.names.set(block.callId, block.name);
      }
    }

    const made = new Set(blocks.map((block) => block.type === 'tool_call' && block.callId));

    this.endOpen(
      (card) =>
        !card.isIntroduced &&
        card.status === 'pending' &&
        card.origin.owner === origin.owner &&
        !made.has(card.callId),
    );
  }

  start(call: Card, origin: CardOrigin = {}): void {
    const header = headerOf(call, this.limits);
    const card = this.cardOf(call.callId, origin, header);
    if (!card || card.isIntroduced) return;

    const isBare = !card.isAnnounced && card.status === 'pending';
    if (call.command && isBare && this.feedsTerminals) card.useDisplayTerminal(call.command.cwd);

    card.isIntroduced = true;
    card.header = header;
    this.change(card, () => card.body.endArguments());
    this.send(card);
  }

  progress(callId: string, progress: ToolProgress, origin: CardOrigin = {}): void {
    const card = this.cardOf(callId, origin);
    if (!card) return;

    const { running, output, display } = progress;
    const terminalId = this.capabilities.terminal ? progress.terminalId : undefined;
    if (running || output) card.status = 'in_progress';

    this.change(card, () => {
      card.body.endArguments();
      if (display) card.body.setDisplay(display);
      if (output) card.body.addOutput(output);
      if (terminalId !== undefined) card.body.embedTerminal(terminalId);
    });

    if (terminalId === undefined) return;

    // The editor forgets a terminal on release, so the card must have it before then.
    this.send(card);

    // Zed heads a terminal with Berth's wrapper until a title follows, and shows nothing beside it.
    const { title } = card.header;
    card.header = { ...card.header, title: progress.isConfined ? title + CONFINED : title };
    this.send(card);
  }

  /** A request replaces its card's content in the editor, so the card takes the same. */
  ask({ id, card: call, request, stage }: Interaction, origin: CardOrigin = {}): void {
    this.start(call, origin);

    const card = this.open.get(call.callId);
    if (!card || request.kind === 'other') return;
    if (request.kind === 'question') {
      card.markOverwritten({ header: true });
      return;
    }

    const diffs = request.preview.filter(({ type }) => type === 'diff');
    if (diffs.length > 0) this.change(card, () => card.body.setDisplay(diffs));

    if (this.changed.has(card)) this.send(card);
    if (request.preview.length > diffs.length) card.markOverwritten({ header: false });
    if (stage === undefined || this.isReplaying) return;

    card.status = 'in_progress';
    this.requests.set(id, { callId: call.callId, agentId: card.origin.agentId });
  }

  /** A request from what a call left running. It borrows the card, and does not reopen it. */
  askAfterEnd({ id, card, request }: Interaction, { agentId }: CardOrigin): void {
    const { callId } = card;
    if (this.isReplaying) return;

    if (!this.knows(callId)) {
      const header = headerOf(card, this.limits);
      const ended = { status: 'completed', content: [] } as const;

      this.finished.set(callId, { ...ended, shown: digestOf([]) });
      this.emit({ type: 'card_opened', agentId, callId, header, ...ended });
    }

    if (request.kind !== 'other') this.requests.set(id, { callId, agentId });
  }

  /** Gives a card back what a request took: its content, and its status whatever the answer was. */
  settle(interactionId: string): void {
    const place = this.requests.get(interactionId);
    this.requests.delete(interactionId);
    if (!place || this.isAsked(place.callId)) return;

    const card = this.open.get(place.callId);
    const { status, content } = this.finished.get(place.callId) ?? {};

    if (card) {
      card.markAnswered();
      this.send(card);
    } else if (status) {
      // Apart, since an editor refuses all of an update that names a terminal which is gone.
      if (content) this.emit({ type: 'card_changed', ...place, content });
      this.emit({ type: 'card_changed', ...place, status });
    }
  }

  settleAll(): void {
    for (const interactionId of this.requests.keys()) this.settle(interactionId);
  }

  linkSubagent(callId: string, agentId: string): void {
    const card = this.open.get(callId);

    if (card) this.change(card, () => card.body.linkSubagent(agentId));
  }

  finish(result: Result, origin: CardOrigin = {}): void {
    const card = this.cardOf(result.callId, origin);
    const display = result.contentOmitted ? [] : result.display;
    const { status } = result;
    if (!card) {
      this.correct({ ...result, display }, origin);
      return;
    }

    this.characters -= card.body.size;
    card.body.endArguments();
    if (display.length > 0) card.body.setResult(display, result.exit !== undefined);

    // Zed marks a command as failed only on its terminal, which a replay does not have.
    if (this.isReplaying && this.capabilities.terminal && this.capabilities.displayTerminal) {
      card.header = withFailureMark(card.header, result);
    }

    const isExplained = status === 'cancelled' && display.length > 0;
    this.end(card, { status, note: isExplained ? '' : NOTES[status], exit: result.exit });
  }

  /** Ends the chosen cards as interrupted. A preview that nobody has seen just goes. */
  endOpen(isChosen: (card: LiveCard) => boolean): void {
    for (const card of this.open.values()) {
      if (!isChosen(card)) continue;

      this.characters -= card.body.size;
      card.body.endArguments();

      if (card.isAnnounced || card.status !== 'pending') {
        this.end(card, { status: 'interrupted', note: NOTES.interrupted });
      } else {
        this.open.delete(card.callId);
        this.changed.delete(card);
      }
    }
  }

  /** Sends a snapshot of each card that has changed. */
  publish(): void {
    for (const card of this.changed) this.send(card);
  }

  private get feedsTerminals(): boolean {
    return this.capabilities.displayTerminal && !this.capabilities.terminal && !this.isReplaying;
  }

  /** The call's open card, made if need be. A finished call has none. */
  private cardOf(callId: string, origin: CardOrigin, header?: CardHeader): LiveCard | undefined {
    if (this.knows(callId)) return this.open.get(callId);

    const { turnCards } = this.limits;
    if (this.cardsInTurn >= turnCards) this.refuse(`${turnCards} tool cards`, turnCards);

    const known = header ?? placeholder(this.names.get(callId));
    const card = new LiveCard(callId, known, origin, this.limits);

    this.names.delete(callId);
    this.open.set(callId, card);
    this.cardsInTurn += 1;

    return card;
  }

  private change(card: LiveCard, apply: () => void): void {
    const { cardCharacters, turnCardCharacters } = this.limits;
    const before = card.body.size;

    apply();
    this.characters += card.body.size - before;
    this.changed.add(card);

    // What is too large to keep goes out now.
    if (card.body.size > cardCharacters) this.send(card);

    if (card.body.size > before && this.characters > turnCardCharacters) {
      this.refuse(`${turnCardCharacters} characters of live tool output`, turnCardCharacters);
    }
  }

  private send(card: LiveCard): void {
    const before = card.body.size;

    this.changed.delete(card);
    for (const update of card.snapshot()) this.emitAroundRequest(update);
    this.characters += card.body.size - before;
  }

  private end(card: LiveCard, ending: CardEnding): void {
    const { callId, header } = card;
    const { status, exit } = ending;
    const content = card.content(ending);
    const goesOn = header.kind === 'execute' && status === 'completed' && exit === undefined;
    const keeps = this.isAsked(callId) || (goesOn && approximateSize(content) <= KEPT_CHARACTERS);

    // A background command's request outlasts its call, so that end is shown after the answer.
    for (const update of card.snapshot(ending)) {
      if (goesOn) this.emitAroundRequest(update);
      else this.emit(update);
    }

    this.changed.delete(card);
    this.open.delete(callId);
    this.finished.set(callId, { shown: card.shown, status, ...(keeps && { content }) });
  }

  private isAsked(callId: string): boolean {
    return [...this.requests.values()].some((request) => request.callId === callId);
  }

  /** New content would hide what an open request is about, and a status would end it. */
  private emitAroundRequest(update: Update): void {
    if (update.type !== 'card_changed' || !this.isAsked(update.callId)) {
      this.emit(update);
    } else if (update.terminalOutput || update.terminalExit) {
      this.emit({ ...update, status: undefined, content: undefined });
    }
  }

  private correct({ callId, status, display }: Result, origin: CardOrigin): void {
    const content = resultContent(display, this.limits);
    const shown = digestOf(content);
    if (content.length === 0 || shown === this.finished.get(callId)?.shown) return;

    this.finished.set(callId, { shown, status });
    this.emit({ type: 'card_changed', agentId: origin.agentId, callId, status, content });
  }

  private refuse(what: string, limit: number): void {
    if (this.isReplaying) return;

    throw new Failure(
      'tool_presentation_capacity',
      `The turn needs more than ${what}, which is more than can be shown. Send a prompt to go on.`,
      { data: { limit } },
    );
  }
}

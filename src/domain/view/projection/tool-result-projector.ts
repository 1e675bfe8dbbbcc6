import type { CardHeader, EditorCapabilities, Emit } from '../../../ports/update-sink.js';
import type { Card, ToolProgress } from '../../base/events/cards.js';
import type { InteractionRequest } from '../../base/events/interactions.js';
import type { AssistantBlock } from '../../base/events/messages.js';
import type { EventOf } from '../../base/events/session-event.js';
import { Failure } from '../../base/failure.js';
import { DEFAULT_LIMITS, type Limits } from '../../base/limits.js';
import { Recent } from '../../base/recent.js';
import { headerOf, resultContent } from './card-content.js';
import { type CardEnding, type CardOrigin, digestOf, LiveCard } from './live-card.js';

type Result = Pick<
  EventOf<'tool_finished'>,
  'callId' | 'status' | 'display' | 'contentOmitted' | 'exit'
>;

const NOTES = {
  completed: '',
  failed: '',
  cancelled: 'Cancelled.',
  interrupted: 'Interrupted: the call has no result.',
};

function placeholder(name = 'tool', kind: CardHeader['kind'] = 'other'): CardHeader {
  return { name, kind, title: name, locations: [] };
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
  /** The digest of each finished card's content, for at least a whole turn's cards. */
  private readonly finished: Recent<string>;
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

    // The editor forgets a terminal on release, so the card must have it before then.
    if (terminalId !== undefined) this.send(card);
  }

  /** A request replaces its card's content in the editor, so the card takes the same. */
  ask(call: Card, request: InteractionRequest, origin: CardOrigin = {}): void {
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
    card.snapshot().forEach(this.emit);
    this.characters += card.body.size - before;
  }

  private end(card: LiveCard, ending: CardEnding): void {
    this.changed.delete(card);
    card.snapshot(ending).forEach(this.emit);
    this.open.delete(card.callId);
    this.finished.set(card.callId, card.shown);
  }

  private correct({ callId, status, display }: Result, origin: CardOrigin): void {
    const content = resultContent(display, this.limits);
    const shown = digestOf(content);
    if (content.length === 0 || shown === this.finished.get(callId)) return;

    this.finished.set(callId, shown);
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

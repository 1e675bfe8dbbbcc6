import type { ContentChunk, Notice, PlanUpdateContent } from '@agentclientprotocol/sdk/unstable';
import { cutMiddle } from '../../domain/base/text/cut.js';
import { Recent } from '../../domain/base/recent.js';
import { CLIENT_LIMITS } from '../limits.js';
import type { Display, TextStream } from './display.js';
import { firstRows, hang, noColour, streamedText } from './layout.js';
import { MarkdownStream, renderMarkdown } from './markdown.js';
import { OpenCards } from './open-cards.js';
import { sanitize, Sanitizer } from './sanitizer.js';
import { describeCompaction, describeRetry, renderPlan } from './status-text.js';
import type { Update } from './updates.js';

type Block = 'message' | 'card' | 'note' | 'other';
type Speaker = 'user' | 'agent' | 'thought';
type Tone = 'info' | 'warning' | 'error';

interface Message {
  readonly speaker: Speaker;
  readonly id?: string | null;
  readonly sanitizer: Sanitizer;
  readonly stream: TextStream;
}

const TONES = { info: 'dim', warning: 'yellow', error: 'red' } as const;
const USER_ROWS = 20;
const USER_CHARACTERS = 8000;

/** Shows what happens in a session. Every text from the agent is made safe on its way through. */
export class Transcript {
  readonly cards: OpenCards;
  private message?: Message;
  private lastBlock?: Block;
  private postponed?: string;
  /** Who spoke in each message that has been shown. */
  private readonly speakers = new Recent<Speaker>();
  /** The turn's answers by id, while they are held back. */
  private held?: Map<string, string>;
  private heldCharacters = 0;
  private diversion?: TextStream;

  constructor(
    private readonly display: Display,
    cwd: string,
  ) {
    this.cards = new OpenCards(display, cwd, (rows) => this.print(rows, 'card'));
  }

  /** Shows answers only when their turn ends, so that nothing withdrawn is ever among them. */
  holdAnswers(): void {
    this.held = new Map();
  }

  show(update: Update): void {
    switch (update.sessionUpdate) {
      case 'user_message_chunk':
        this.append('user', update);
        break;
      case 'agent_message_chunk':
        if (this.held) this.hold(this.held, update);
        else this.append('agent', update);
        break;
      case 'message_withdrawn':
        this.withdraw(update.messageId);
        break;
      case 'activity':
        if (!update.isWorking) this.endMessage();
        this.display.refresh();
        break;
      case 'terminal':
        this.cards.changeTerminal(update);
        break;
      case 'agent_thought_chunk':
        this.append('thought', update);
        break;
      case 'tool_call':
        this.endMessage();
        this.cards.begin(update);
        break;
      case 'tool_call_update':
        this.cards.update(update);
        break;
      case 'plan':
        this.block(renderPlan(update.entries, this.display));
        break;
      case 'plan_update':
        this.showPlan(update.plan);
        break;
      case 'notice':
        this.showNotice(update);
        break;
      case 'compaction_update':
        this.note(describeCompaction(update), update.error ? 'warning' : 'info');
        break;
      case 'session_info_update':
        this.note(describeRetry(update._meta), 'warning');
        break;
      default:
        this.display.refresh();
    }
  }

  /** A remark beside the conversation. */
  note(text: string | undefined, tone: Tone = 'info'): void {
    if (text === undefined) return;

    const { width, paint } = this.display;
    const rows = hang('', sanitize(text), width).map((row) => paint(TONES[tone], row));

    this.print(rows, 'note');
  }

  /** A remark that, in piped output, must not break into a reply which is still streaming. */
  noteAfterMessage(text: string): void {
    if (this.message && !this.display.isLive) this.postponed = text;
    else this.note(text);
  }

  /** Markdown that stands by itself. Returns its rows. */
  document(markdown: string): string[] {
    const rows = renderMarkdown(sanitize(markdown), this.display);

    this.block(rows);

    return rows;
  }

  /** What the user has just typed. */
  echo(text: string): void {
    this.print(this.userRows(sanitize(text)), 'other');
  }

  block(rows: readonly string[]): void {
    this.endMessage();
    this.print(rows, 'other');
  }

  /** What the agent says during `work`, which is not shown. */
  async divert(work: () => Promise<unknown>): Promise<string> {
    let said = '';

    this.endMessage();
    this.diversion = { push: (text) => (said += text), end: () => undefined, pending: () => [] };

    await work().finally(() => {
      this.diversion = undefined;
      this.endMessage();
    });

    return said;
  }

  endMessage(): void {
    const { message, postponed } = this;

    this.message = undefined;
    this.postponed = undefined;
    message?.stream.end();
    this.note(postponed);
  }

  endTurn({ keepsCards = false } = {}): void {
    this.releaseAnswers();
    this.endMessage();
    if (!keepsCards) this.cards.interrupt();
    this.cards.catchUp();
  }

  /** The rows that may still change. */
  pending(spinner: string): string[] {
    return [...(this.message?.stream.pending() ?? []), ...this.cards.pending(spinner)];
  }

  private print(rows: readonly string[], kind: Block): void {
    if (rows.length === 0) return;

    // An answer goes on afterwards, in the same code block if it was in one.
    if (this.message?.speaker !== 'agent') this.endMessage();
    else if (this.display.isLive) this.message.stream.end();

    if (kind === 'other' || kind !== this.lastBlock) this.display.separate();
    this.lastBlock = kind;
    this.display.print(rows);
  }

  private hold(held: Map<string, string>, { content, messageId }: ContentChunk): void {
    const id = messageId ?? '';
    const text = streamedText(content);

    this.endMessage();
    held.set(id, (held.get(id) ?? '') + text);
    this.heldCharacters += text.length;
    if (this.heldCharacters <= CLIENT_LIMITS.heldAnswerCharacters) return;

    this.releaseAnswers();
    this.held = undefined;
  }

  private releaseAnswers(): void {
    for (const [messageId, text] of this.held ?? []) {
      if (text !== '') this.append('agent', { messageId, content: { type: 'text', text } });
    }

    this.held?.clear();
    this.heldCharacters = 0;
  }

  private withdraw(id: string): void {
    if (this.held?.has(id)) this.held.set(id, '');

    const speaker = this.speakers.get(id);
    if (!speaker) return;

    this.speakers.delete(id);
    this.endMessage();
    if (speaker === 'agent') this.note('The agent has withdrawn that message.', 'warning');
  }

  private append(speaker: Speaker, { content, messageId: id }: ContentChunk): void {
    if (this.message?.speaker !== speaker || this.message.id !== id) {
      this.endMessage();
      this.display.separate();
      this.message = { speaker, id, sanitizer: new Sanitizer(), stream: this.open(speaker) };
      if (id) this.speakers.set(id, speaker);
    }

    const text = streamedText(content);

    if (this.lastBlock !== 'message') this.display.separate();
    this.lastBlock = 'message';
    this.message.stream.push(this.message.sanitizer.push(text));
    this.display.refresh();
  }

  private open(speaker: Speaker): TextStream {
    if (speaker === 'agent') return this.diversion ?? this.display.openAnswer();

    return speaker === 'thought' ? this.openThought() : this.openUserMessage();
  }

  private openThought(): TextStream {
    const { display } = this;
    const dim = (rows: readonly string[]): string[] => rows.map((row) => display.paint('dim', row));
    const look = { width: display.width, paint: noColour };
    const stream = new MarkdownStream(look, (rows) => display.print(dim(rows)));

    return {
      push: (text) => stream.push(text),
      end: () => stream.end(),
      pending: () => dim(stream.pending()),
    };
  }

  private openUserMessage(): TextStream {
    let said = '';

    return {
      push: (text) => (said = cutMiddle(said + text, USER_CHARACTERS)),
      end: () => this.display.print(this.userRows(said)),
      pending: () => this.userRows(said),
    };
  }

  private userRows(text: string): string[] {
    const { width, paint } = this.display;
    const rows = hang('› ', cutMiddle(text.trim(), USER_CHARACTERS), width);

    return firstRows(rows, USER_ROWS, noColour).map((row) => paint('bold', row));
  }

  private showPlan(plan: PlanUpdateContent): void {
    if (plan.type === 'items') this.block(renderPlan(plan.entries, this.display));
    else this.document(plan.content);
  }

  private showNotice({ severity, title, description }: Notice): void {
    const tone = severity === 'error' || severity === 'warning' ? severity : 'info';

    this.note(description ? `${title}\n${description}` : title, tone);
  }
}

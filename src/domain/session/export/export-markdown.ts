import { structuredPatch } from 'diff';
import { Gaps } from '../../agent/gaps.js';
import { isActive } from '../../agent/history.js';
import type { Card, Display } from '../../base/events/cards.js';
import type { PromptPart } from '../../base/events/messages.js';
import type { SeqRange } from '../../base/events/saved-state.js';
import type { EventOf, StoredEvent } from '../../base/events/session-event.js';
import { oneLine } from '../../base/text/cut.js';
import { code, fence, markedLines } from '../../base/text/format.js';
import { isSecretFile } from '../../permissions/secrets.js';

const FENCE = /^( {0,3})(`{3,}(?=[^`]*$)|~{3,})(.*)$/s;

/** Plain text as one line of Markdown that means nothing else. */
function escapeMarkdown(text: string): string {
  return text.replace(/\s+/g, ' ').replace(/[\\`*_[\]<>#|~&]/g, '\\$&');
}

function quote(markdown: string): string {
  return markdown.trimEnd().replace(/^/gm, '> ');
}

/** A message that was cut off inside a code block must not swallow what follows it. */
export function closeFences(markdown: string): string {
  let open: { readonly indent: string; readonly marks: string } | undefined;

  for (const line of markdown.split(/\r?\n/)) {
    const [, indent = '', marks, rest = ''] = FENCE.exec(line) ?? [];
    if (marks === undefined) continue;

    if (!open) open = { indent, marks };
    else if (marks.startsWith(open.marks) && rest.trim() === '') open = undefined;
  }

  return markdown.trimEnd() + (open ? `\n${open.indent}${open.marks}` : '');
}

/** The cost of a diff grows with the square of the lines that differ. */
const MOST_CHANGED_LINES = 2000;

function diffLines(oldText: string, newText: string): string[] {
  const options = { context: 3, maxEditLength: MOST_CHANGED_LINES };
  const patch = structuredPatch('', '', oldText, newText, undefined, undefined, options);

  return patch
    ? patch.hunks.flatMap(({ lines }, index) => (index === 0 ? lines : ['@@', ...lines]))
    : [...markedLines('-', oldText), ...markedLines('+', newText)];
}

/** One piece of a card as Markdown. Empty if it shows nothing. */
function showDisplay(display: Display): string {
  switch (display.type) {
    case 'text':
      return display.text.trim() && fence(display.text);
    case 'markdown':
      return display.text.trim() && quote(display.text);
    case 'image':
      return `An image (${code(display.mimeType)})`;
    case 'diff':
      if ((display.oldText ?? '') === display.newText) return code(display.path);

      // An export is an ordinary file, which the model or a commit could pick up.
      if (isSecretFile(display.path)) return `${code(display.path)} (not shown, because secret)`;

      return `${code(display.path)}\n\n${fence(diffLines(display.oldText ?? '', display.newText).join('\n'), 'diff')}`;
  }
}

export interface ExportOptions {
  readonly title?: string;
  readonly sessionId?: string;
  /** What rewinds took out, which is therefore not missing. */
  readonly skipped?: readonly SeqRange[];
}

const TITLE_CHARACTERS = 200;

const MISSING =
  "_Earlier records are missing here, because a session's log was removed or damaged._";

function showPart(part: PromptPart): string {
  switch (part.type) {
    case 'text':
      return fence(part.text, 'text');
    case 'image':
      return `Attached: an image (${code(part.mimeType)})`;
    default:
      return `Attached: ${code(part.uri)}`;
  }
}

function showCard(card: Card, result: EventOf<'tool_finished'> | undefined): string {
  const status = result?.status ?? 'unfinished';
  const title = code(oneLine(card.title, TITLE_CHARACTERS));
  const shown: readonly Display[] = result?.display ?? [];

  return [
    `**Tool:** ${title}${status === 'completed' ? '' : ` (${status})`}`,
    ...shown.map(showDisplay).filter(Boolean),
  ].join('\n\n');
}

/** Makes the transcript's blocks, each under the heading of whoever is speaking. */
class Document {
  private blocks: string[] = [];
  private readonly gaps = new Gaps();
  private readonly results = new Map<string, EventOf<'tool_finished'>>();
  /** Text that was streamed and never completed, as a crash leaves it. */
  private readonly unfinished = new Map<string, string>();
  private readonly hiddenEntries = new Set<string>();
  /** The cards that were shown without a result. Each is shown again if that still comes. */
  private readonly running = new Map<string, Card>();
  private speaker: string | undefined;

  constructor(private readonly skipped: readonly SeqRange[]) {}

  /** The blocks for the next stretch of records. Those from a gap on wait until it is certain. */
  *blocksOf(events: readonly StoredEvent[]): Iterable<string> {
    this.lookAhead(events);

    for (const event of events) {
      this.markGapBefore(event);

      if (event.agentId === undefined) this.show(event);
      if (!this.gaps.isInDoubt) yield* this.rest();
    }
  }

  rest(): string[] {
    return this.blocks.splice(0);
  }

  private markGapBefore(event: StoredEvent): void {
    const { gaps } = this;
    const { missing } = gaps;
    const previous = { seq: event.seq - 1 };

    if (!isActive(previous, this.skipped)) gaps.skipTo(previous.seq);
    gaps.follow([event]);

    if (gaps.missing > missing) this.blocks.push(MISSING);
    if (gaps.missing < missing) this.blocks = this.blocks.filter((block) => block !== MISSING);
  }

  private lookAhead(events: readonly StoredEvent[]): void {
    for (const each of [this.results, this.unfinished, this.hiddenEntries]) each.clear();

    for (const event of events) {
      if (event.type === 'tool_finished') this.results.set(event.callId, event);
      if (event.type === 'assistant_message') this.unfinished.delete(event.messageId);

      if (event.type === 'input_discarded' && event.hidden) {
        for (const id of event.entryIds) this.hiddenEntries.add(id);
      }

      if (event.type === 'message_delta' && event.channel === 'text') {
        const before = this.unfinished.get(event.messageId) ?? '';

        this.unfinished.set(
          event.messageId,
          before + event.text.slice(Math.max(0, before.length - event.offset)),
        );
      }
    }
  }

  private show(event: StoredEvent): void {
    switch (event.type) {
      case 'input_queued':
        if (event.entry.source === 'user' && !this.hiddenEntries.has(event.entry.id)) {
          this.add('User', event.entry.parts.map(showPart));
        }
        break;
      case 'command_entered':
        this.add('User', event.parts.map(showPart));
        break;
      case 'message_delta':
        this.say(closeFences(this.unfinished.get(event.messageId) ?? ''));
        this.unfinished.delete(event.messageId);
        break;
      case 'assistant_message':
        this.showMessage(event);
        break;
      case 'aside':
        this.say(closeFences(event.text));
        break;
      case 'tool_called':
        this.showCall(event.card);
        break;
      case 'tool_finished':
        this.showCall(this.running.get(event.callId));
        break;
      case 'plan_updated':
        this.showPlan(event);
        break;
      case 'compaction_finished':
        if (event.status === 'completed') this.say('_The context was compacted._');
        break;
      case 'turn_ended':
        this.showEnd(event);
        break;
      default:
    }
  }

  private showMessage({ blocks }: EventOf<'assistant_message'>): void {
    for (const block of blocks) {
      if (block.type === 'tool_call' || block.text.trim() === '') continue;

      this.say(
        block.type === 'text' ? closeFences(block.text) : quote(`**Thinking**\n\n${block.text}`),
      );
    }
  }

  private showCall(card: Card | undefined): void {
    if (!card) return;

    const result = this.results.get(card.callId);

    if (result) this.running.delete(card.callId);
    else this.running.set(card.callId, card);

    this.say(showCard(card, result));
  }

  private showPlan({ entries }: EventOf<'plan_updated'>): void {
    const lines = entries.map(
      ({ content, status }) =>
        `- [${status === 'completed' ? 'x' : ' '}] ${escapeMarkdown(content)}`,
    );

    this.say(lines.join('\n'));
  }

  private showEnd({ outcome }: EventOf<'turn_ended'>): void {
    if ('failure' in outcome) this.say(`**Failed:** ${escapeMarkdown(outcome.failure.message)}`);
    else if (outcome.stopReason === 'cancelled') this.say('_Cancelled._');
  }

  private say(block: string): void {
    if (block.trim() !== '') this.add('Berth', [block]);
  }

  private add(speaker: string, blocks: readonly string[]): void {
    if (speaker !== this.speaker) this.blocks.push(`## ${speaker}`);

    this.speaker = speaker;
    for (const block of blocks) this.blocks.push(block);
  }
}

/** What the user saw of a session, as pieces of Markdown. Nothing that only the model got is in it. */
export async function* exportMarkdown(
  stretches: AsyncIterable<readonly StoredEvent[]>,
  { title, sessionId, skipped = [] }: ExportOptions = {},
): AsyncIterable<string> {
  const document = new Document(skipped);

  yield `# ${escapeMarkdown(title || 'Untitled session')}\n`;
  if (sessionId) yield `\nSession ${code(sessionId)}\n`;

  for await (const events of stretches) {
    for (const block of document.blocksOf(events)) yield `\n${block}\n`;
  }

  for (const block of document.rest()) yield `\n${block}\n`;
}

import type { Diff } from '@agentclientprotocol/sdk/unstable';
import { structuredPatch, type StructuredPatchHunk } from 'diff';
import * as z from 'zod';
import { cutMiddle, tail } from '../../domain/base/text/cut.js';
import { count, markedLines } from '../../domain/base/text/format.js';
import { jsonToShow } from '../../domain/base/text/json.js';
import { displayPath } from '../../domain/workspace/paths.js';
import type { Card } from './card.js';
import {
  clip,
  expandTabs,
  firstRows,
  hang,
  label,
  type Look,
  narrowed,
  noColour,
  type Style,
  wrap,
} from './layout.js';
import { renderMarkdown } from './markdown.js';
import { reveal, sanitize } from './sanitizer.js';
import type { TerminalTail, TerminalTails } from './terminal-tails.js';
import type { FileChange } from './updates.js';

const MARGIN = '  ';
const LIVE_ROWS = 5;
const RESULT_ROWS = 8;
const DIFF_ROWS = 60;
const RESULT_CHARACTERS = 8000;

const CommandInput = z.object({ command: z.string() });

const RESTING_MARKS: Partial<Record<Card['status'], string>> = { pending: '○', paused: '‖' };
const STOPS: Partial<Record<Card['status'], string>> = {
  interrupted: 'Interrupted.',
  cancelled: 'Cancelled.',
  left: 'Not finished when this client left the session.',
};

const OPERATIONS = new Map([
  ['add', 'new'],
  ['delete', 'deleted'],
  ['move', 'moved'],
  ['copy', 'copied'],
  ['modify', ''],
]);

const STYLES: Readonly<Record<string, Style>> = { '+': 'green', '-': 'red' };
const LONGEST_COMPARISON_MS = 500;

/** Where the two sides start, if they are only a part of the file. */
const Excerpt = z
  .object({ oldLine: z.int().positive(), newLine: z.int().positive() })
  .catch({ oldLine: 1, newLine: 1 });

/** Draws cards: briefly while they run and when they end, and whole when they need approval. */
export class CardView {
  constructor(
    private readonly look: Look,
    private readonly cwd: string,
    private readonly tails: TerminalTails,
  ) {}

  heading(card: Pick<Card, 'title'>, mark: string): string[] {
    const title = label(withoutCodeMarks(card.title));

    return hang(`${mark} `, title, this.look.width);
  }

  running(card: Card, spinner: string): string[] {
    const { paint, width } = this.look;
    const rest = RESTING_MARKS[card.status];
    const mark = rest ? paint('dim', rest) : paint('cyan', spinner);
    const [title = ''] = this.heading(card, mark);

    const output = this.terminalsOf(card).flatMap((terminal) => terminal.last(LIVE_ROWS).lines);
    const text = sanitize(tail(card.text, RESULT_CHARACTERS / 4)).split('\n');
    const lines = output.length > 0 ? output : text.filter((line) => !/^(`{3,}\w*)?$/.test(line));

    const note = output.length > 0 ? this.note(card).slice(0, 1) : [];

    return [clip(title, width), ...note, ...this.output(lines.slice(-LIVE_ROWS))];
  }

  finished(card: Card): string[] {
    const { paint } = this.look;
    const isDone = card.status === 'completed';
    const otherMark = card.status === 'left' ? paint('cyan', '▸') : paint('red', '✗');
    const mark = isDone ? paint('green', '✓') : otherMark;
    const diffs = card.wasPresented || !isDone ? [] : this.diffs(card);
    const terminals = this.terminalsOf(card);
    const hasShownAll = card.text === card.presentedText || terminals.some((t) => t.lineCount > 0);
    const isSelfEvident = isDone && (card.kind === 'read' || hasShownAll);
    const result = isSelfEvident ? [] : this.result(card);
    const hasNote = isSelfEvident && terminals.length > 0 && card.text !== card.presentedText;
    const stop = STOPS[card.status];

    return [
      ...this.heading(card, mark),
      ...indent(card.wasPresented ? [] : this.remarks(card)),
      // The user has asked for what a card of `/diff` shows.
      ...indent(card.name === 'diff' ? diffs : firstRows(diffs, DIFF_ROWS, paint)),
      ...terminals.flatMap((terminal) => this.lastOutput(terminal)),
      ...(hasNote ? this.note(card) : []),
      ...(result.length > 0 ? result : terminals.flatMap((terminal) => this.ending(terminal))),
      ...this.output(stop ? [card.wasRejected ? 'Rejected.' : stop] : []),
    ];
  }

  /** What a terminal has printed since its card ended, if anything. */
  lateOutput(terminal: TerminalTail): string[] {
    const title = terminal.endedTitle;
    const output = this.lastOutput(terminal);
    if (title === undefined || output.length === 0) return [];

    const heading = this.heading({ title }, this.look.paint('dim', '↳'));

    return [...heading, ...output, ...this.ending(terminal)];
  }

  /** Everything that the user is asked to approve, with nothing cut or hidden. */
  whole(card: Card): string[] {
    const { paint, width } = this.look;
    const title = withoutCodeMarks(card.title);
    const text = repeats(card.text, title) ? '' : reveal(card.text);
    const rows = [
      ...this.question(card),
      ...this.remarks(card),
      ...this.input(card, text),
      ...this.diffs(card),
    ];

    // Read as Markdown, a bare command would lose its asterisks and backslashes.
    const isBare = card.kind === 'execute' && text !== '' && !text.includes('```');
    const body = isBare
      ? text.split('\n').flatMap((line) => wrap(line, this.inner.width, 'code'))
      : renderMarkdown(text, this.inner);

    return [...hang(paint('yellow', '? '), reveal(title), width), ...indent([...rows, ...body])];
  }

  /** Lines of a command's output, one row each. */
  output(lines: readonly string[]): string[] {
    const { width, paint } = this.inner;

    return indent(lines.map((line) => paint('dim', clip(expandTabs(line), width))));
  }

  terminalsOf(card: Card): TerminalTail[] {
    return [...card.terminalIds].map((id) => this.tails.of(id));
  }

  private get inner(): Look {
    return narrowed(this.look, MARGIN.length);
  }

  private lastOutput(terminal: TerminalTail): string[] {
    const { lines, skipped } = terminal.last(RESULT_ROWS);

    return this.output(skipped > 0 ? [`… ${count(skipped, 'earlier line')}`, ...lines] : lines);
  }

  private ending({ exitStatus }: TerminalTail): string[] {
    const { exitCode, signal } = exitStatus ?? {};
    const ending = signal ? `Ended by ${label(signal)}.` : exitCode && `Exit code ${exitCode}.`;

    return indent(ending ? [this.look.paint('red', ending)] : []);
  }

  /** What a card says beside its terminal. */
  private note(card: Card): string[] {
    return card.prose === '' ? [] : this.result(card, card.prose);
  }

  private result(card: Card, said = card.text || rawFailure(card)): string[] {
    const { width, paint } = this.inner;
    const text = sanitize(cutMiddle(said, RESULT_CHARACTERS));
    const rows = renderMarkdown(text, { width, paint: noColour });

    // A command's verdict is at its end.
    const shown =
      card.kind === 'execute'
        ? firstRows(rows.toReversed(), RESULT_ROWS, noColour).reverse()
        : firstRows(rows, RESULT_ROWS, noColour);

    return indent(shown.map((row) => paint('dim', row)));
  }

  private diffs(card: Card): string[] {
    const diffs = card.content.filter((item) => item.type === 'diff');

    const compared = [...new Set(diffs.map(({ path }) => path))].map((path) => ({
      path,
      operation: 'modify',
      hunks: diffs.filter((diff) => diff.path === path).flatMap(placedHunks),
    }));

    return [...compared, ...card.content.filter((item) => item.type === 'file_change')].flatMap(
      (change) => renderDiff(change, this.cwd, this.inner),
    );
  }

  /** What a request says in its own words, unless the card says it anyway. */
  private question({ question, title, text }: Card): string[] {
    if (!question) return [];

    const { width } = this.inner;
    const { description, cwd = this.cwd } = question;
    const isNew = (words: string): boolean => !title.includes(words) && !text.includes(words);

    return [
      ...(isNew(question.title) ? hang('', reveal(question.title), width) : []),
      ...(description && isNew(description) ? renderMarkdown(reveal(description), this.inner) : []),
      ...(cwd === this.cwd ? [] : hang('', `In ${reveal(cwd)}`, width)),
    ];
  }

  private remarks(card: Card): string[] {
    const { width, paint } = this.inner;

    return [...card.remarks]
      .flatMap((remark) => hang('', reveal(remark), width))
      .map((row) => paint('yellow', row));
  }

  /** The command or the arguments, unless the card shows them anyway. */
  private input({ rawInput, title, content, question }: Card, text: string): string[] {
    const command = question?.command ?? CommandInput.safeParse(rawInput).data?.command;
    if (command === undefined && (rawInput === undefined || content.length > 0)) return [];

    const input = reveal(command ?? jsonToShow(rawInput, 2));
    const isInTitle = reveal(withoutCodeMarks(title)).includes(input);
    if (isInTitle || text.includes(`\n${input}\n\`\`\``)) return [];

    return input.split('\n').flatMap((line) => wrap(line, this.inner.width, 'code'));
  }
}

/** Some agents give the cause of a failure only as the call's raw output. */
function rawFailure({ status, rawOutput, terminalIds }: Card): string {
  if (status !== 'failed' || rawOutput === undefined || terminalIds.size > 0) return '';

  return typeof rawOutput === 'string' ? rawOutput : jsonToShow(rawOutput);
}

/** Whether the text is only the title again, in a code block. */
function repeats(text: string, title: string): boolean {
  return /^`{3,}\w*\n(.*)\n`{3,}$/.exec(text)?.[1] === title;
}

function withoutCodeMarks(title: string): string {
  return title.replace(/^`([^`]+)`$/, '$1');
}

function indent(rows: readonly string[]): string[] {
  return rows.map((row) => MARGIN + row);
}

function placedHunks({ oldText, newText, _meta }: Diff): StructuredPatchHunk[] {
  const { oldLine, newLine } = Excerpt.parse(_meta?.['berth/excerpt']);

  return hunksOf(withLineFeeds(oldText ?? ''), withLineFeeds(newText)).map((hunk) => ({
    ...hunk,
    oldStart: hunk.oldStart + oldLine - 1,
    newStart: hunk.newStart + newLine - 1,
  }));
}

/** A change as numbered, coloured lines under the file's name. */
function renderDiff(
  { path, operation, oldPath, hunks }: Omit<FileChange, 'type'>,
  cwd: string,
  look: Look,
): string[] {
  const { paint } = look;
  const lines = hunks.flatMap((hunk) => hunk.lines);
  const tally = (sign: string): string => sign + String(lines.filter((l) => l[0] === sign).length);

  const origin = oldPath === undefined ? '' : ` from ${displayPath(cwd, oldPath)}`;
  const remark = (OPERATIONS.get(operation) ?? operation) + origin;
  const name = reveal(displayPath(cwd, path) + (remark && ` (${remark})`));
  const counts = ` ${paint('green', tally('+'))} ${paint('red', tally('-'))}`;
  const heading = hunks.length > 0 ? name + counts : name;
  const last = hunks.at(-1);
  const digits = String(
    last ? Math.max(last.oldStart, last.newStart) + last.lines.length : 0,
  ).length;

  return [
    ...wrap(heading, look.width),
    ...hunks.flatMap((hunk, index) => [
      ...(index > 0 ? [paint('dim', '⋮')] : []),
      ...renderHunk(hunk, digits, look),
    ]),
  ];
}

function withLineFeeds(text: string): string {
  return text.replaceAll('\r\n', '\n');
}

function hunksOf(before: string, after: string): StructuredPatchHunk[] {
  const options = { context: 2, timeout: LONGEST_COMPARISON_MS };
  const isComparable = before !== '' && after !== '';
  const patch = isComparable ? structuredPatch('', '', before, after, '', '', options) : undefined;
  if (patch) return patch.hunks;

  const lines = [...markedLines('-', before), ...markedLines('+', after)];

  return [{ oldStart: 1, oldLines: 0, newStart: 1, newLines: 0, lines }];
}

function renderHunk(hunk: StructuredPatchHunk, digits: number, { width, paint }: Look): string[] {
  let oldNumber = hunk.oldStart;
  let newNumber = hunk.newStart;

  return hunk.lines.flatMap((line) => {
    const sign = line.charAt(0);
    if (sign === '\\') return [];

    const number = String(sign === '-' ? oldNumber : newNumber);
    if (sign !== '+') oldNumber += 1;
    if (sign !== '-') newNumber += 1;

    return wrap(reveal(line.slice(1)), width - digits - 3, 'code').map((row, index) => {
      const gutter = paint('dim', (index === 0 ? number : '').padStart(digits));

      return `${gutter} ${paint(STYLES[sign] ?? 'dim', `${sign} ${row}`)}`;
    });
  });
}

// Holds a bounded part of what a search finds, and lays it out for the model.
import type { SearchMatch } from '../../ports/local-disk.js';
import { head, tail } from '../base/text/cut.js';
import { count } from '../base/text/format.js';
import { utf8Length } from '../base/text/size.js';
import type { PathTest } from '../permissions/access.js';
import { displayPath } from '../workspace/paths.js';
import { cutNote, Firsts, type Tally } from './search-scope.js';
import type { ToolContext } from './tool.js';

const BINARIES_NAMED = 5;

interface FileHits {
  readonly path: string;
  /** Its first matching lines and their context, fit to show. */
  readonly lines: SearchMatch[];
  characters: number;
  held: number;
  total: number;
}

interface Layout {
  /** Lines of context. */
  readonly around: number;
  /** A path stands once above its lines, not before each. */
  readonly hasHeadings: boolean;
}

/** The text round a long line's match. A secret that a cut would split is masked whole. */
function excerpt({ text, column = 0 }: SearchMatch, { redactor, limits }: ToolContext): string {
  const width = limits.searchLineCharacters;
  if (text.length <= width) return text;

  const lead = Math.max(Math.floor(width / 4), width - (text.length - column));
  let start = column - tail(text.slice(0, column), lead).length;
  let end = start + head(text.slice(start), width).length;

  for (const [first, last] of redactor.find(text)) {
    if (first < start && start < last) start = first;
    if (first < end && end < last) end = last;
  }

  return `${start > 0 ? '…' : ''}${redactor.text(text.slice(start, end))}${end < text.length ? '…' : ''}`;
}

/** How many matches each file shows: one each in turn, so that none crowds out the others. */
function sharesOf(files: readonly FileHits[], most: number): number[] {
  const shares = files.map(() => 0);

  for (
    let round = 1, left = most;
    left > 0 && files.some(({ held }) => held >= round);
    round += 1
  ) {
    for (const [index, { held }] of files.entries()) {
      if (held < round || left === 0) continue;

      shares[index] = round;
      left -= 1;
    }
  }

  return shares;
}

export class Hits implements Tally<SearchMatch> {
  /** Matching lines. */
  total = 0;

  readonly files: Firsts<FileHits>;

  /** A matching line goes on beyond what is shown, perhaps with more matches. */
  hasLongLine = false;

  private readonly binaries = new Firsts(BINARIES_NAMED);

  /** A file's lines come together, so each file is judged once. */
  private current?: { readonly hits: FileHits; readonly isIncluded: boolean };

  constructor(
    private readonly includes: PathTest,
    private readonly most: number,
    private readonly layout: Layout,
    private readonly context: ToolContext,
  ) {
    this.files = new Firsts(most);
  }

  add(match: SearchMatch): void {
    const { path, kind } = match;

    if (this.current?.hits.path !== path) {
      const hits = { path, lines: [], characters: 0, held: 0, total: 0 };

      this.current = { hits, isIncluded: this.includes(path) };
    }

    const { hits, isIncluded } = this.current;
    if (!isIncluded) return;

    if (kind === 'binary') {
      this.binaries.add({ path });
      return;
    }

    if (!kind) {
      if (hits.total === 0) this.files.add(hits);
      hits.total += 1;
      this.total += 1;
    }

    const hasRoom = hits.held === 0 || hits.characters < this.context.limits.readBytes;
    if (hits.total > this.most || !hasRoom) return;

    const text = excerpt(match, this.context);

    this.hasLongLine ||= !kind && text !== match.text && text.endsWith('…');
    hits.lines.push({ ...match, text });
    hits.characters += text.length;
    hits.held = hits.total;
  }

  /** As many matches as the limits allow, and the note for that. */
  listing(isWhole: boolean): { text: string; note: string } {
    const files = this.files.sorted();

    for (let most = this.most; ; most = Math.floor(most * 0.8)) {
      const shares = sharesOf(files, most);
      const blocks = files.flatMap((file, index) => this.blockOf(file, shares[index] ?? 0));
      const text = blocks.join(this.layout.hasHeadings ? '\n\n' : '\n');
      if (most > 1 && utf8Length(text) > this.context.limits.readBytes) continue;

      const shown = shares.reduce((sum, share) => sum + share, 0);
      const total = `${count(this.total, 'matching line')} in ${count(this.files.total, 'file')}`;

      return { text, note: isWhole && shown === this.total ? '' : cutNote(shown, total, isWhole) };
    }
  }

  binariesNote(): string {
    const { total } = this.binaries;
    const names = this.binaries.sorted().map(({ path }) => this.nameOf(path));
    const others = total > names.length ? ` and ${total - names.length} more` : '';

    return total === 0
      ? ''
      : `Matches in binary data are not shown: ${names.join(', ')}${others}. To see them, run grep -a.`;
  }

  private nameOf(path: string): string {
    return displayPath(this.context.workspace.cwd, path);
  }

  /** Empty if the file has no share. */
  private blockOf({ path, lines, total }: FileHits, share: number): string[] {
    const matches = lines.filter(({ kind }) => !kind);
    const last = matches[share - 1];
    if (!last) return [];

    const { around, hasHeadings } = this.layout;
    const name = this.nameOf(path);
    const until = Math.min(last.line + around + 1, matches[share]?.line ?? Infinity);
    const rows = hasHeadings ? [name] : [];

    for (const [index, { line, text, kind }] of lines.entries()) {
      if (line >= until) break;
      if (around > 0 && line > (lines[index - 1]?.line ?? line) + 1) rows.push('--');

      rows.push(hasHeadings ? `${line}${kind ? '-' : ':'}${text}` : `${name}:${line}:${text}`);
    }

    if (total > share && this.files.total > 1) rows.push(`[+${total - share} more]`);

    return [rows.join('\n')];
  }
}

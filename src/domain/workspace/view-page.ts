// What the views of text, folders, notebooks and PDFs have in common.
import type { Page, PageRange } from '../../ports/file-system.js';
import type { ContentPart } from '../base/events/messages.js';
import type { Limits } from '../base/limits.js';
import { count } from '../base/text/format.js';
import { hasNotebookName } from './file-type.js';
import { displayPath } from './paths.js';
import type { Workspace } from './workspace.js';

export interface FileView {
  readonly path: string;
  /** The first line, counting from 1. In a PDF, this and `lines` count pages. */
  readonly line?: number;
  readonly lines?: number;
  readonly encoding?: string;
  /** A notebook is shown as its JSON. */
  readonly isRaw?: boolean;
}

export interface Viewer {
  readonly workspace: Pick<Workspace, 'cwd' | 'files' | 'disk' | 'decoder'>;
  readonly limits: Limits;
  readonly signal: AbortSignal;
  /** For the start of a text that had to be cut. */
  readonly mend?: (start: string) => string;
}

export interface ViewResult {
  readonly content: ContentPart;
  /** The lines in `content`, if they are exactly the file's. */
  readonly lines?: string;
  /** How `content` differs from the file. */
  readonly note?: string;
}

export function textView(text: string): ViewResult {
  return { content: { type: 'text', text: text.toWellFormed() } };
}

export function rangeOf(
  { line = 1, lines = Infinity }: Pick<FileView, 'line' | 'lines'>,
  limits: Limits,
): PageRange {
  return { line, lines: Math.min(lines, limits.readLines), bytes: limits.readBytes };
}

/** A page that says which lines of how many it holds and how to go on, unless it holds them all. */
export function withDirections(
  { text, lines, end, total }: Page,
  { path, line = 1, isRaw }: FileView,
  { workspace, mend = (start) => start }: Viewer,
): string {
  if (lines === 0) {
    const has = total === undefined ? '' : `${count(total, 'line')}, so `;

    return `[${displayPath(workspace.cwd, path)} has ${has}no line ${line}. Read from a smaller offset.]`;
  }

  if (end === 'file' && line === 1) return text;

  const last = line + lines - 1;
  const known = end === 'file' ? last : total;
  const ofAll = known === undefined ? 'of a long file' : `of ${known}`;
  const form = isRaw && hasNotebookName(path) ? ', encoding="raw"' : '';
  const onward = last === known ? '' : ` Go on with read_file, offset=${last + 1}${form}.`;

  return end === 'long_line'
    ? `${mend(text)}\n\n[Line ${line} ${ofAll} is too long and was cut; a command can show the rest of it.${onward}]`
    : `${text}\n[Lines ${line}-${last} ${ofAll}.${onward}]`;
}

// Building a document blocks the process, so a page is first trimmed to what can be read.
import type { Limits } from '../../../domain/base/limits.js';
import { head } from '../../../domain/base/text/cut.js';

const UNREADABLE_START = /<!--|<(script|style|svg|template|noscript)(?=[\s>])/gi;
const BLANKS = /(?:\s|&nbsp;){2,}/g;
const LONGEST_BLANKS = 120;

/** The converter's time grows with the square of a run of blanks. */
function shortened(blanks: string): string {
  return blanks.replaceAll('&nbsp;', '\u00a0').slice(-LONGEST_BLANKS);
}

function withoutUnreadable(html: string): string {
  const start = new RegExp(UNREADABLE_START);
  const kept: string[] = [];
  let from = 0;

  for (let found = start.exec(html); found; found = start.exec(html)) {
    const name = found[1];
    const end = new RegExp(name ? `^<svg[^>]*/>|</${name}\\s*>` : '-->', 'i');
    const closing = end.exec(html.slice(found.index));

    kept.push(html.slice(from, found.index));
    from = closing ? found.index + closing.index + closing[0].length : html.length;
    start.lastIndex = from;
  }

  return kept.join('') + html.slice(from);
}

/** The page without scripts, styles, drawings and comments, and within the limits. */
export function readableHtml(page: string, limits: Limits): { html: string; truncated: boolean } {
  const whole = withoutUnreadable(page);
  const html = head(whole, limits.fetchHtmlCharacters).replace(BLANKS, shortened);
  let count = 0;

  for (const { index } of html.matchAll(/<[a-z/]/gi)) {
    count += 1;
    if (count > limits.fetchHtmlTags) return { html: html.slice(0, index), truncated: true };
  }

  return { html, truncated: whole.length > limits.fetchHtmlCharacters };
}

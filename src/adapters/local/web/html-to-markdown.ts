import { runInNewContext } from 'node:vm';
import TurndownService from 'turndown';
import type { Limits } from '../../../domain/base/limits.js';
import { head } from '../../../domain/base/text/cut.js';
import { fence } from '../../../domain/base/text/format.js';
import type { PageText } from '../../../ports/web.js';

/** As much of an element as the rules need. */
interface HtmlElement {
  readonly nodeName: string;
  readonly nodeValue: string | null;
  readonly childNodes: ArrayLike<HtmlElement>;
  readonly childElementCount: number;
  readonly previousElementSibling: HtmlElement | null;
  readonly firstElementChild: HtmlElement | null;
  readonly nextSibling: HtmlElement | null;
  readonly parentNode: HtmlElement;

  getAttribute(name: string): string | null;
}

type Rule = (content: string, element: HtmlElement) => string;

const BLOCK_START = /(?=<(?:p|div|br|li|tr|pre|h[1-6])[\s/>])/i;
const BASE = /<base\s[^<>]*?href\s*=\s*["']?([^\s"'<>]+)/i;

// Building a document blocks the process, so a page is first trimmed to what can be read.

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
function readableHtml(page: string, limits: Limits): { html: string; truncated: boolean } {
  const whole = withoutUnreadable(page);
  const html = head(whole, limits.fetchHtmlCharacters).replace(BLANKS, shortened);
  let count = 0;

  for (const { index } of html.matchAll(/<[a-z/]/gi)) {
    count += 1;
    if (count > limits.fetchHtmlTags) return { html: html.slice(0, index), truncated: true };
  }

  return { html, truncated: whole.length > limits.fetchHtmlCharacters };
}

function flattened(text: string): string {
  return text.replace(/\s+/g, ' ').trim();
}

/** An address that can be fetched in its turn, if there is one. */
function target(reference: string | null, page: URL): string | undefined {
  if (!reference || reference.startsWith('#') || !URL.canParse(reference, page.href)) return;

  const { href } = new URL(reference, page);

  return /^(?:https?|mailto):/.test(href) ? href.replaceAll(')', '%29') : undefined;
}

/** Highlighters often end a line with `<br>` or make it a `<div>`, with no newline in the text. */
function codeIn({ nodeName, childNodes, nodeValue, nextSibling }: HtmlElement): string {
  if (nodeName === 'BR') return '\n';

  const text = nodeValue ?? Array.from(childNodes, codeIn).join('');
  const isEnded = text.endsWith('\n') || nextSibling?.nodeValue?.startsWith('\n');

  return nodeName === 'DIV' && !isEnded ? `${text}\n` : text;
}

const codeBlock: Rule = (_content, pre) => {
  const classes = [pre, pre.firstElementChild].map((element) => element?.getAttribute('class'));
  const language = /\blang(?:uage)?-([\w+-]+)/.exec(classes.join(' '))?.[1];

  return `\n\n${fence(codeIn(pre), language)}\n\n`;
};

const tableCell: Rule = (content) => ` ${flattened(content).replaceAll('|', '\\|')} |`;

const tableRow: Rule = (content, row) => {
  const section = row.parentNode;
  const isFirst =
    !row.previousElementSibling &&
    !/^T(?:HEAD|BODY)$/.test(section.previousElementSibling?.nodeName ?? '');

  return `\n|${content}\n${isFirst ? `|${' --- |'.repeat(row.childElementCount)}\n` : ''}`;
};

function converterFor(page: URL): TurndownService {
  const converter = new TurndownService({ headingStyle: 'atx', bulletListMarker: '-' });

  const link: Rule = (content, anchor) => {
    const href = target(anchor.getAttribute('href'), page);

    return href && content.trim() ? `[${flattened(content)}](${href})` : content;
  };

  const image: Rule = (_content, img) => {
    const text = flattened(img.getAttribute('alt') ?? '');

    return text && `![${text}](${target(img.getAttribute('src'), page) ?? ''})`;
  };

  const rules: Record<string, Rule> = {
    title: (content) => `\n\n# ${content}\n\n`,
    a: link,
    img: image,
    pre: codeBlock,
    'th td': tableCell,
    tr: tableRow,
    'thead tbody tfoot': (content) => content,
  };

  for (const [tags, replacement] of Object.entries(rules)) {
    const names = tags.toUpperCase().split(' ');
    const filter = (element: HtmlElement): boolean => names.includes(element.nodeName);

    converter.addRule(tags, { filter, replacement });
  }

  // A model reads this, and would take escapes for part of a name.
  converter.escape = (text) => text;

  return converter;
}

/** Node refuses to run a script with a longer one. */
const LONGEST_TIMEOUT_MS = 2 ** 32 - 1;

/** The conversion blocks the process, and only a script's timeout can interrupt it. */
function withinSeconds(seconds: number, convert: () => string): string {
  const timeout = Math.min(Math.max(1, Math.ceil(seconds * 1000)), LONGEST_TIMEOUT_MS);

  return String(runInNewContext('convert()', { convert }, { timeout }));
}

function plainWords(html: string): string {
  return html
    .split(BLOCK_START)
    .map((block) => flattened(block.replace(/<[^<>]*>/g, ' ')))
    .filter((line) => line !== '')
    .join('\n');
}

/** A page as Markdown, with absolute links. */
export function htmlToMarkdown(page: string, url: URL, limits: Limits): PageText {
  const { html, truncated } = readableHtml(page, limits);
  const base = target(BASE.exec(html)?.[1] ?? null, url);
  const converter = converterFor(base ? new URL(base) : url);

  try {
    const text = withinSeconds(limits.fetchHtmlSeconds, () => converter.turndown(html));

    return { text, truncated };
  } catch {
    // Markup too deep or too tangled for the converter. The words are still worth having.
    return { text: plainWords(html), truncated };
  }
}

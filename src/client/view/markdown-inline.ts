import type { Paint } from './palette.js';

const SPAN = new RegExp(
  [
    /\\(?<escaped>[!-/:-@[-`{-~])/,
    /(?<!`)(?<ticks>`{1,8})(?!`)(?<code>.{0,500}?[^`])\k<ticks>(?!`)/,
    /\*\*(?<bold>[^\s*](?:.{0,500}?\S)??)\*\*(?!\*)/,
    /(?<![\w*])(?<mark>[*_])(?<italic>[^\s*_](?:[^*_]{0,500}[^\s*_])?)\k<mark>(?![\w*])/,
    /~~(?<struck>[^~]{1,500})~~/,
    /!?\[(?<words>[^[\]]{1,300})\]\((?<target>[^\s()]{1,1000})\)/,
  ]
    .map(({ source }) => source)
    .join('|'),
  'g',
);

/** Styles the code, emphasis and links of one line. Marks that nothing closes stay as they are. */
export function renderInline(line: string, paint: Paint): string {
  let rendered = '';
  let offset = 0;

  for (const match of line.matchAll(SPAN)) {
    rendered += line.slice(offset, match.index) + renderSpan(match.groups ?? {}, paint);
    offset = match.index + match[0].length;
  }

  return rendered + line.slice(offset);
}

function renderSpan(span: Partial<Record<string, string>>, paint: Paint): string {
  const { escaped, code, bold, italic, struck, words = '', target = '' } = span;

  if (escaped) return escaped;
  if (code) return paint('cyan', code.replace(/^ (.+) $/, '$1'));
  if (bold) return paint('bold', renderInline(bold, paint));
  if (italic) return paint('italic', renderInline(italic, paint));
  if (struck) return paint('strikethrough', renderInline(struck, paint));

  const link = paint('underline', renderInline(words, paint));

  return words === target ? link : `${link} ${paint('dim', `(${target})`)}`;
}

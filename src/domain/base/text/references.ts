// Finds the `@path` words of a Markdown text. Only the disk can tell which of them are files.

const FENCE = /^[\s>]*(?:(?:[-*+]|\d+[.)])\s+)?(`{3,}(?=[^`]*$)|~{3,})(.*)$/s;

/** A code span ends within its paragraph. */
const SPAN_OR_COMMENT = /(?<!`)(`+)(?!`)(?:(?!\n\s*\n)[^])*?(?<!`)\1(?!`)|<!--[^]*?(?:-->|$)/g;

/** Not the middle of an address, a version or a word. */
const REFERENCE = /(?<![\w/@\\+=%])@((?:\\ |[^\s<>"`|\]“”，。；：、！？（）]){1,1024})/g;
const ENDING = /(?:['’]s)?[.,;:!?)}'’*_…]*$/;

/** No package, decorator or person is named like this. */
const PATH_FORM = /^(?:\.\.?|~)[\\/]|\.(?:md|mdc|mdx|markdown|txt|rst)$/i;

function withoutFences(text: string): string {
  let open: string | undefined;

  const lines = text.split('\n').map((line) => {
    const [, marks, rest = ''] = FENCE.exec(line) ?? [];
    if (open === undefined && marks === undefined) return line;

    if (open === undefined) open = marks;
    else if (marks?.startsWith(open) && rest.trim() === '') open = undefined;

    return '';
  });

  return lines.join('\n');
}

/** Each once, in order, and none from code or comments. */
export function referencesIn(text: string): string[] {
  if (!text.includes('@')) return [];

  const prose = withoutFences(text).replace(SPAN_OR_COMMENT, ' ');

  const names = [...prose.matchAll(REFERENCE)].map(([, name = '']) =>
    name.replace(/#.*/, '').replace(ENDING, '').replaceAll('\\ ', ' '),
  );

  return [...new Set(names)].filter((name) => name !== '' && !name.includes('\0'));
}

/** Whether it is a mistake if there is no such file. */
export function isMeantAsFile(reference: string): boolean {
  return PATH_FORM.test(reference);
}

/** `1 line`, `2 lines`. */
export function count(amount: number, noun: string): string {
  return `${amount} ${noun}${amount === 1 ? '' : 's'}`;
}

/** The texts that say something, with a blank line between them. */
export function paragraphs(...texts: (string | false | undefined)[]): string {
  return texts.filter(Boolean).join('\n\n');
}

function backticksBeyond(text: string, least: number): string {
  let longest = 0;
  for (const [run] of text.matchAll(/`+/g)) longest = Math.max(longest, run.length);

  return '`'.repeat(Math.max(least, longest + 1));
}

/** A code block that nothing in the text can close. */
export function fence(text: string, language = ''): string {
  const marks = backticksBeyond(text, 3);

  return `${marks}${language}\n${text}${text.endsWith('\n') ? '' : '\n'}${marks}`;
}

/** Inline code that nothing in the text can close. */
export function code(text: string): string {
  const marks = backticksBeyond(text, 1);
  const padding = marks.length > 1 ? ' ' : '';

  return marks + padding + text.replace(/[\r\n]+/g, ' ') + padding + marks;
}

/** Every line of the text behind `mark`, as one side of a diff that was not worked out. */
export function markedLines(mark: string, text: string): string[] {
  if (text === '') return [];

  const lines = text.replace(/\n$/, '').split('\n');

  return lines.map((line) => mark + line);
}

/** The first few names, each as code, and a count of the rest. */
export function codeList(names: readonly string[], most: number): string {
  const rest = names.length - most;

  return names.slice(0, most).map(code).join(', ') + (rest > 0 ? ` and ${rest} more` : '');
}

/** One word of a POSIX shell that means exactly this text. */
export function quoteWord(word: string): string {
  return /^[\w@%+:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}

const PLAIN_WORD = /^[\w@%+:,./-]+$/;

/** One word of a POSIX shell that means exactly this text. */
export function quoteWord(word: string): string {
  return PLAIN_WORD.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}

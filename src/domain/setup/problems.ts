const MOST_AT_ONCE = 10;

/** What is wrong with the files that set a session up. The user hears of each thing once. */
export class Problems {
  private readonly told = new Set<string>();

  /** Those that are yet to be told, and a pointer in place of very many. */
  newAmong(warnings: readonly string[]): string[] {
    const news = [...new Set(warnings)].filter((warning) => !this.told.has(warning));

    for (const warning of news) this.told.add(warning);

    const { length } = news.splice(MOST_AT_ONCE);

    return length > 0 ? [...news, `/doctor lists ${length} more problems with such files.`] : news;
  }
}

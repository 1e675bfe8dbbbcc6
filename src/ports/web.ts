export interface WebPage {
  readonly type: 'page';
  readonly status: number;
  /** HTML as Markdown; any other text as it is. */
  readonly text: string;
  /** The page was too large, and this is its start. */
  readonly truncated: boolean;
}

export interface WebRedirect {
  readonly type: 'redirect';
  /** As the server gave it, so it may be relative. */
  readonly location: string;
}

export type WebResponse = WebPage | WebRedirect;

export interface WebPort {
  /**
   * Makes one request, bounded in size and time. It follows no redirect, since the next host may
   * need permission. An error status is an answer; no answer, or one that is not text, rejects.
   */
  get(url: string, signal: AbortSignal): Promise<WebResponse>;
}

export type PageText = Pick<WebPage, 'text' | 'truncated'>;

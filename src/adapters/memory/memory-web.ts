import { reasonOf } from '../../domain/base/async.js';
import { Failure } from '../../domain/base/failure.js';
import type { WebPort, WebResponse } from '../../ports/web.js';

/** A web of the pages that it is given. Any other address cannot be reached. */
export class MemoryWeb implements WebPort {
  /** Every address that was asked for, oldest first. */
  readonly requests: string[] = [];

  private readonly responses = new Map<string, WebResponse>();

  page(url: string, text: string, status = 200): this {
    this.responses.set(new URL(url).href, { type: 'page', status, text, truncated: false });

    return this;
  }

  redirect(url: string, location: string): this {
    this.responses.set(new URL(url).href, { type: 'redirect', location });

    return this;
  }

  get(url: string, signal: AbortSignal): Promise<WebResponse> {
    if (signal.aborted) return Promise.reject(reasonOf(signal));

    this.requests.push(url);
    const response = this.responses.get(new URL(url).href);

    return response
      ? Promise.resolve(response)
      : Promise.reject(new Failure('fetch_failed', `Could not fetch ${url}: nothing answers.`));
  }
}

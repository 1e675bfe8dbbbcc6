import { withDeadline } from '../../../domain/base/async.js';
import { Failure } from '../../../domain/base/failure.js';
import type { Limits } from '../../../domain/base/limits.js';
import type { ClockPort } from '../../../ports/clock.js';
import type { Environment } from '../../../ports/configuration.js';
import type { WebPort, WebResponse } from '../../../ports/web.js';

interface HttpWebOptions {
  /** For its proxy variables. */
  readonly environment: Environment;
  readonly limits: Limits;
  readonly clock: ClockPort;
}

/** The real web. It keeps no connection and no cookie, and loads nothing before the first fetch. */
export class HttpWeb implements WebPort {
  constructor(private readonly options: HttpWebOptions) {}

  get(url: string, signal: AbortSignal): Promise<WebResponse> {
    const { environment, limits, clock } = this.options;

    const failure = (): Failure =>
      new Failure(
        'timeout',
        `${url} did not answer in full within ${limits.fetchSeconds} s. Try again later, or try another address.`,
      );

    return withDeadline(
      { clock, ms: limits.fetchSeconds * 1000, signal, failure },
      async (deadline) => {
        const { download } = await import('./download.js');

        return download(new URL(url), environment, limits, deadline);
      },
    );
  }
}

// What can go wrong on a wire, as plain facts. `explain.ts` words them, and loads only when needed.
import type { IncomingHttpHeaders } from 'node:http';

/** The provider said no: with a status, or inside a stream that began well. */
export class Refusal extends Error {
  constructor(
    /** The error as the provider gave it, parsed if it was JSON. */
    readonly body: unknown,
    readonly status?: number,
    readonly headers: IncomingHttpHeaders = {},
  ) {
    super(typeof body === 'string' ? body : JSON.stringify(body));
  }
}

export type Breakage =
  | { readonly kind: 'cut' | 'garbled' | 'endless' }
  | { readonly kind: 'not_a_stream'; readonly start: string }
  | { readonly kind: 'silent'; readonly limit: 'modelFirstByteSeconds' | 'modelIdleSeconds' };

/** The reply did not arrive as a reply should. */
export class BrokenStream extends Error {
  constructor(readonly breakage: Breakage) {
    super(breakage.kind);
  }
}

/** For a reply that the provider gave up, with a stop reason in place of an error. */
export function abandoned(reason: string, explanation = ''): Refusal {
  const message = `The reply ended with ${reason}. ${explanation}`.trim();

  return new Refusal({ error: { code: reason, message } });
}

/** Bedrock says that a token has expired with a 403, and Google with a 400. */
export function isStaleKey({ status = 0, message }: Refusal): boolean {
  const hasExpired = /(?:token|key|signature|credential).{0,60}expired|expired.?token/i;

  return status === 401 || ([400, 403].includes(status) && hasExpired.test(message));
}

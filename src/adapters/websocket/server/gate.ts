import { createHash, timingSafeEqual } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import { isIP } from 'node:net';
import { unescape } from 'node:querystring';
import { isLoopback, withoutBrackets } from '../addresses.js';

/** A browser can set no header, so it offers the token as a subprotocol. */
const TOKEN_PROTOCOL = 'bearer.';

export interface Refusal {
  readonly status: number;
  readonly reason: string;
}

/** Digests have one length, so comparing them tells nothing of the token's. */
function digestOf(text: string): Buffer {
  return createHash('sha256').update(text).digest();
}

export function protocolsOf({ headers }: IncomingMessage): string[] {
  return (headers['sec-websocket-protocol'] ?? '').split(',').map((name) => name.trim());
}

export function holdsToken(protocol: string): boolean {
  return protocol.startsWith(TOKEN_PROTOCOL);
}

function tokensOf(request: IncomingMessage): string[] {
  const inHeader = /^bearer +(\S+)$/i.exec(request.headers.authorization ?? '')?.[1];
  const offered = protocolsOf(request).find(holdsToken)?.slice(TOKEN_PROTOCOL.length);

  // A subprotocol cannot hold such characters as base64's `/` and `=`, so they come percent-encoded.
  return [inHeader, offered, offered && unescape(offered)].flatMap((token) => token ?? []);
}

/** Some libraries send the address that they dial. A name could be a foreign page's, pointed here. */
function isOwnOrigin(origin: string, { headers }: IncomingMessage): boolean {
  if (!URL.canParse(origin)) return false;

  const { host, hostname } = new URL(origin);

  return host === headers.host && (isLoopback(hostname) || isIP(withoutBrackets(hostname)) !== 0);
}

/** Decides who gets in. */
export class Gate {
  private readonly expected: Buffer;

  constructor(
    token: string,
    private readonly origins: readonly string[],
  ) {
    this.expected = digestOf(token);
  }

  refusalOf(request: IncomingMessage): Refusal | undefined {
    const { origin } = request.headers;

    if (origin !== undefined && !this.origins.includes(origin) && !isOwnOrigin(origin, request)) {
      return { status: 403, reason: 'Pages of this origin are not let in. See --allow-origin.' };
    }

    if (tokensOf(request).some((token) => timingSafeEqual(digestOf(token), this.expected))) {
      return undefined;
    }

    return {
      status: 401,
      reason:
        'The token is missing or wrong. Send it as "Authorization: Bearer TOKEN", or as the subprotocol "bearer.TOKEN".',
    };
  }
}

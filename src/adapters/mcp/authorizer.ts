import {
  computeScopeUnion,
  discoverAuthorizationServerMetadata,
  extractWWWAuthenticateParams,
  type FetchLike,
  OAuthError,
  type OAuthTokens,
  refreshAuthorization,
} from '@modelcontextprotocol/client';
import { waitAtMost, withDeadline } from '../../domain/base/async.js';
import { Failure } from '../../domain/base/failure.js';
import type { Limits } from '../../domain/base/limits.js';
import { oneLine } from '../../domain/base/text/cut.js';
import type { ClockPort } from '../../ports/clock.js';
import { explain, SIGN_IN_FAILURE } from './explain.js';
import { type Http, type RemoteServer, withOAuthFetch } from './http.js';
import { type SignIn, type SignInFile, StoredSignIn, tokenFields } from './stored-sign-in.js';

/** What a server says with a refusal about how to sign in. */
export type Challenge = ReturnType<typeof extractWWWAuthenticateParams>;

/** What a session's latest connection to a server has met with. */
interface Encounter {
  /** The sign-in that it began with. */
  readonly signInId: string | undefined;
  challenge?: Challenge;
}

export interface AuthorizerOptions {
  readonly http: Http;
  readonly signInFile: (name: string) => SignInFile;
  /** By the server's name. */
  readonly encounters: Map<string, Encounter>;
  readonly clock: ClockPort;
  readonly limits: Limits;
}

const RENEWAL_SECONDS = 30;

/** How long closing waits for a renewal, whose answer may hold the only refresh token that works. */
const LAST_RENEWAL_MS = 3000;

/** After these, the refresh token is of no more use. */
const FINAL_REFUSALS = new Set(['invalid_grant', 'invalid_client', 'unauthorized_client']);

export function hasOwnAuthorization({ headers }: RemoteServer): boolean {
  return Object.keys(headers).some((name) => name.toLowerCase() === 'authorization');
}

export function isStepUp(challenge: Challenge | undefined): boolean {
  return challenge?.error === 'insufficient_scope';
}

export async function hasChanged(
  server: RemoteServer,
  options: AuthorizerOptions,
): Promise<boolean> {
  const signIn = await new StoredSignIn(server, options.signInFile).read();

  return signIn?.id !== options.encounters.get(server.name)?.signInId;
}

/**
 * Puts the stored token on one connection's requests, and renews it. The client's own provider is
 * not used for this, since at a refusal it would register and start a sign-in unasked.
 */
export class Authorizer {
  private readonly stored: StoredSignIn;
  private encounter: Encounter | undefined;
  private renewal: Promise<SignIn | undefined> | undefined;

  constructor(
    private readonly server: RemoteServer,
    private readonly options: AuthorizerOptions,
  ) {
    this.stored = new StoredSignIn(server, options.signInFile);
  }

  /** Only a request that was turned away for its token is sent again, once, with a newer one. */
  async send(
    url: URL,
    init: RequestInit | undefined,
    fetch: (init?: RequestInit) => Promise<Response>,
  ): Promise<Response> {
    if (url.origin !== new URL(this.server.url).origin) return fetch(init);

    const sendWith = (signIn: SignIn | undefined): Promise<Response> => {
      const headers = new Headers(init?.headers);
      if (signIn) headers.set('authorization', `Bearer ${signIn.accessToken}`);

      return fetch({ ...init, headers });
    };

    // Ending a session is not worth a renewal that closing would have to wait for.
    if (init?.method === 'DELETE') return sendWith(await this.stored.read());

    const signIn = await this.current();
    let response = await sendWith(signIn);

    if (response.status === 401 && signIn) {
      await response.body?.cancel();

      const renewed = await this.renew(signIn);
      if (renewed && renewed.accessToken !== signIn.accessToken) response = await sendWith(renewed);
    }

    const challenge = extractWWWAuthenticateParams(response);

    if (response.status === 401 || (response.status === 403 && isStepUp(challenge))) {
      await response.body?.cancel();
      throw await this.refusal(challenge, signIn);
    }

    return response;
  }

  async close(): Promise<void> {
    if (this.renewal) await waitAtMost(this.options.clock, LAST_RENEWAL_MS, this.renewal);
  }

  /** Read for each request, since any process may renew or remove it. */
  private async current(): Promise<SignIn | undefined> {
    const { encounters, clock } = this.options;
    const signIn = await this.stored.read();

    if (!this.encounter) {
      this.encounter = { signInId: signIn?.id };
      encounters.set(this.server.name, this.encounter);
    }

    if (!signIn?.refreshToken || clock.now() < (signIn.renewAt ?? Infinity)) return signIn;

    // The old token may still work.
    return this.renew(signIn).catch(() => signIn);
  }

  /** A refresh token may work only once, so whoever comes second takes the first one's result. */
  private renew(spent: SignIn): Promise<SignIn | undefined> {
    return (this.renewal ??= this.stored
      .update((signIn) =>
        signIn.accessToken === spent.accessToken ? this.refreshed(signIn) : signIn,
      )
      .finally(() => (this.renewal = undefined)));
  }

  private async refreshed(signIn: SignIn): Promise<SignIn> {
    const { http, clock } = this.options;
    const { refreshToken } = signIn;
    if (!refreshToken) return signIn;

    const deadline = {
      clock,
      ms: RENEWAL_SECONDS * 1000,
      // Not the request's: once the refresh token is sent, its successor must be stored.
      signal: new AbortController().signal,
      failure: () => new Failure('timeout', `There was no answer within ${RENEWAL_SECONDS} s`),
    };

    try {
      const tokens = await withDeadline(deadline, (signal) =>
        withOAuthFetch(this.server, http, signal, (fetch) =>
          this.refresh(signIn, refreshToken, fetch),
        ),
      );

      return { ...signIn, ...tokenFields(tokens, clock.now()) };
    } catch (error) {
      if (error instanceof OAuthError && FINAL_REFUSALS.has(error.code)) {
        return { ...signIn, refreshToken: undefined };
      }

      throw new Failure(
        SIGN_IN_FAILURE,
        `Its sign-in could not be renewed. ${explain(error).message}. Try again later, or ${this.remedy}`,
      );
    }
  }

  /** At the authorization server that gave the token, whichever the server names by now. */
  private async refresh(
    signIn: SignIn,
    refreshToken: string,
    fetchFn: FetchLike,
  ): Promise<OAuthTokens> {
    const { authorizationServer, clientId, clientSecret, clientAuthMethod, resource } = signIn;
    const { oauth } = this.server;

    const metadata = await discoverAuthorizationServerMetadata(authorizationServer, {
      fetchFn,
      skipIssuerValidation: true,
    });

    if (metadata?.issuer !== signIn.issuer) {
      throw new Error('Its authorization server no longer names the issuer that gave the token');
    }

    return refreshAuthorization(authorizationServer, {
      metadata,
      clientInformation: {
        client_id: clientId,
        client_secret:
          (oauth?.clientId === clientId ? oauth.clientSecret : undefined) ?? clientSecret,
        token_endpoint_auth_method: clientAuthMethod,
      },
      refreshToken,
      resource,
      fetchFn,
    });
  }

  private get remedy(): string {
    return `run \`/mcp login ${this.server.name}\``;
  }

  /** Keeps what the server asked for, for the sign-in that the user may now start. */
  private async refusal(challenge: Challenge, signIn: SignIn | undefined): Promise<Failure> {
    const { damage } = this.stored;
    const failure = (message: string): Failure => new Failure(SIGN_IN_FAILURE, message);

    if (this.encounter) this.encounter.challenge = challenge;

    if (damage) return failure(`${damage} To sign in again, ${this.remedy}`);

    if (!signIn) {
      return failure(
        `It wants the user to sign in: ${this.remedy}, or give it a token in its headers`,
      );
    }

    if (!isStepUp(challenge)) {
      return failure(`Its sign-in has expired or was revoked. To sign in again, ${this.remedy}`);
    }

    // Stored, since that sign-in may be made from a terminal.
    await this.stored.update((now) => ({
      ...now,
      wantedScope: computeScopeUnion(now.scope, now.wantedScope, challenge.scope),
    }));

    const scope = challenge.scope ? ` (${oneLine(challenge.scope, 200)})` : '';

    return failure(
      `It needs wider access${scope} than the user has granted. To grant it, ${this.remedy}`,
    );
  }
}

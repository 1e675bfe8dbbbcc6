import { randomUUID } from 'node:crypto';
import {
  auth,
  computeScopeUnion,
  discoverAuthorizationServerMetadata,
  extractWWWAuthenticateParams,
  type FetchLike,
  fetchToken,
  IssuerMismatchError,
  type OAuthClientMetadata,
  type OAuthClientProvider,
  type OAuthDiscoveryState,
  OAuthError,
  RegistrationRejectedError,
  type StoredOAuthClientInformation,
  validateAuthorizationResponseIssuer,
} from '@modelcontextprotocol/client';
import { abortable, reasonOf } from '../../domain/base/async.js';
import { Failure } from '../../domain/base/failure.js';
import type { ClockPort } from '../../ports/clock.js';
import type { McpServer } from '../../ports/configuration.js';
import {
  type AuthorizerOptions,
  type Challenge,
  hasOwnAuthorization,
  isStepUp,
} from './authorizer.js';
import { CallbackListener } from './callback-listener.js';
import { explain } from './explain.js';
import { type RemoteServer, withOAuthFetch } from './http.js';
import { type SignIn, StoredSignIn, tokenFields } from './stored-sign-in.js';

/** Holds one sign-in for the client in memory, so that one that fails changes nothing stored. */
class Attempt implements OAuthClientProvider {
  link: URL | undefined;
  private client: StoredOAuthClientInformation | undefined;
  private discovery: OAuthDiscoveryState | undefined;
  private resource: string | undefined;
  private verifier = '';

  /** The client would warn on the console, of things that it then throws. */
  readonly sdkLogger = { warn: (): void => undefined };

  constructor(
    private readonly server: RemoteServer,
    readonly redirectUrl: string,
    readonly state: () => string,
  ) {
    const { clientId, clientSecret } = server.oauth ?? {};

    if (clientId) this.client = { client_id: clientId, client_secret: clientSecret };
  }

  get clientMetadata(): OAuthClientMetadata {
    const methods =
      this.discovery?.authorizationServerMetadata?.token_endpoint_auth_methods_supported;

    return {
      client_name: 'Berth',
      redirect_uris: [this.redirectUrl],
      grant_types: ['authorization_code', 'refresh_token'],
      response_types: ['code'],
      token_endpoint_auth_method: ['none', 'client_secret_basic', 'client_secret_post'].find(
        (method) => methods?.includes(method) ?? true,
      ),
    };
  }

  clientInformation(): StoredOAuthClientInformation | undefined {
    return this.client;
  }

  saveClientInformation(client: StoredOAuthClientInformation): void {
    this.client = client;
  }

  discoveryState(): OAuthDiscoveryState | undefined {
    return this.discovery;
  }

  saveDiscoveryState(discovery: OAuthDiscoveryState): void {
    this.discovery = discovery;
  }

  saveResourceUrl(resource: string): void {
    this.resource = resource;
  }

  codeVerifier(): string {
    return this.verifier;
  }

  saveCodeVerifier(verifier: string): void {
    this.verifier = verifier;
  }

  tokens(): undefined {
    return undefined;
  }

  saveTokens(): void {
    // The client is only asked for the link. `redeem` gets the tokens.
  }

  redirectToAuthorization(link: URL): void {
    this.link = link;
  }

  /** The code in the browser's answer. Even a refusal is believed only of the right issuer. */
  private codeIn(answer: URLSearchParams): string {
    const metadata = this.discovery?.authorizationServerMetadata;
    const code = answer.get('code');
    const error = answer.get('error') ?? 'nothing';

    validateAuthorizationResponseIssuer({
      iss: answer.get('iss') ?? undefined,
      expectedIssuer: metadata?.issuer,
      issParameterSupported: metadata?.authorization_response_iss_parameter_supported === true,
    });

    if (!code) throw new OAuthError(error, answer.get('error_description') ?? error);

    return code;
  }

  /** Not by `auth`, which sends a refused code again, and then reports only that it is spent. */
  async redeem(answer: URLSearchParams, fetchFn: FetchLike, clock: ClockPort): Promise<SignIn> {
    const { client, discovery, resource } = this;
    if (!client || !discovery) throw new Error('It offers no sign-in with OAuth');

    const granted = await fetchToken(this, discovery.authorizationServerUrl, {
      metadata: discovery.authorizationServerMetadata,
      resource,
      authorizationCode: this.codeIn(answer),
      iss: answer.get('iss') ?? undefined,
      fetchFn,
    });

    return {
      id: randomUUID(),
      origin: new URL(this.server.url).origin,
      authorizationServer: discovery.authorizationServerUrl,
      issuer: discovery.authorizationServerMetadata?.issuer,
      resourceMetadata: discovery.resourceMetadataUrl,
      resource,
      clientId: client.client_id,
      clientSecret: client.client_secret,
      clientAuthMethod:
        'token_endpoint_auth_method' in client ? client.token_endpoint_auth_method : undefined,
      scope: granted.scope ?? this.link?.searchParams.get('scope') ?? undefined,
      ...tokenFields(granted, clock.now()),
    };
  }

  /** Why no link came about, with the remedy. */
  explain(error: unknown): unknown {
    // The server describes another address than its own, which no registration would mend.
    if (this.discovery?.resourceMetadata && !this.resource) return error;

    const metadata = this.discovery?.authorizationServerMetadata;
    const isRejected = error instanceof RegistrationRejectedError;
    const needsClient = metadata && !this.client && (isRejected || !metadata.registration_endpoint);

    if (needsClient) {
      const cause = isRejected ? `HTTP status ${error.status}` : 'it names no address for that';

      return new Error(
        `Its authorization server does not let Berth register (${cause}). Register a client there, and put its clientId and callbackPort under "oauth" in the server's entry`,
      );
    }

    return isRejected
      ? new Error('It offers no sign-in with OAuth. If it needs a token, put that in its headers')
      : error;
  }
}

/** Makes a request without a token, to hear how the server wants its users to sign in. */
async function askForChallenge(server: RemoteServer, fetch: FetchLike): Promise<Challenge> {
  const accept = 'application/json, text/event-stream';
  const url = new URL(server.url);

  const request: RequestInit =
    server.transport === 'sse'
      ? { headers: { accept } }
      : {
          method: 'POST',
          headers: { accept, 'content-type': 'application/json' },
          body: JSON.stringify({ jsonrpc: '2.0', id: 0, method: 'tools/list' }),
        };

  const first = await fetch(url, request);
  // Many servers first add a slash to the address.
  const moved = new URL(first.headers.get('location') ?? '', url);
  const isMoved = moved.origin === url.origin && moved.href !== url.href;
  const response = isMoved ? await fetch(moved, request) : first;

  await Promise.all([first, response].map(async ({ body }) => body?.cancel()));

  return extractWWWAuthenticateParams(response);
}

/** What to ask for, and where the server describes its sign-in. */
async function termsOf(
  server: RemoteServer,
  earlier: SignIn | undefined,
  met: Challenge | undefined,
  fetch: FetchLike,
): Promise<Pick<Challenge, 'scope' | 'resourceMetadataUrl'>> {
  const challenge = met && !isStepUp(met) ? met : await askForChallenge(server, fetch);
  const known = earlier?.resourceMetadata;

  return {
    resourceMetadataUrl:
      challenge.resourceMetadataUrl ??
      met?.resourceMetadataUrl ??
      (known ? new URL(known) : undefined),
    scope: computeScopeUnion(
      server.oauth?.scopes?.join(' ') ?? challenge.scope,
      earlier?.wantedScope,
      isStepUp(met) ? met?.scope : undefined,
    ),
  };
}

/**
 * Under MCP 2025-03-26 the metadata lies at the server's root, whatever path its issuer has. The
 * client refuses that. It is taken if the issuer has the server's own origin, or else `error` stands.
 */
async function olderDiscovery(
  server: RemoteServer,
  fetchFn: FetchLike,
  error: unknown,
): Promise<OAuthDiscoveryState> {
  const root = new URL('/', server.url).href;
  if (!(error instanceof IssuerMismatchError) || error.expected !== root) throw error;

  const metadata = await discoverAuthorizationServerMetadata(root, {
    fetchFn,
    skipIssuerValidation: true,
  });
  if (!metadata?.issuer.startsWith(root)) throw error;

  return { authorizationServerUrl: root, authorizationServerMetadata: metadata };
}

function remote(server: McpServer): RemoteServer {
  if ('url' in server) return server;

  throw new Failure(
    'mcp_failed',
    'It has no address. A program takes its keys from "env" in its entry',
  );
}

/** The client's OAuth, from discovery to tokens. Each sign-in registers anew, with its own port. */
export async function login(
  entry: McpServer,
  onLink: (url: string) => void,
  signal: AbortSignal,
  { http, signInFile, encounters, clock }: AuthorizerOptions,
): Promise<void> {
  const server = remote(entry);

  if (hasOwnAuthorization(server)) {
    throw new Failure(
      'mcp_failed',
      'Its entry has an Authorization header. To sign in, remove that',
    );
  }

  const stored = new StoredSignIn(server, signInFile);
  const listener = new CallbackListener();

  const run = async (fetchFn: FetchLike): Promise<SignIn> => {
    const met = encounters.get(server.name)?.challenge;
    const terms = await termsOf(server, await stored.read(), met, fetchFn);
    const request = { serverUrl: server.url, fetchFn, ...terms };
    const redirectUrl = await listener.listen(server.oauth?.callbackPort);
    const attempt = new Attempt(server, redirectUrl, () => listener.state);

    try {
      await auth(attempt, request).catch(async (error: unknown) => {
        attempt.saveDiscoveryState(await olderDiscovery(server, fetchFn, error));
        await auth(attempt, request);
      });
    } catch (error) {
      throw attempt.explain(error);
    }

    const { link } = attempt;

    // An editor would hand any other kind of link to the program that is registered for it.
    if (link?.protocol !== 'https:' && link?.protocol !== 'http:') {
      throw new Error('The address of its sign-in page does not start with http:// or https://');
    }

    signal.throwIfAborted();
    onLink(link.href);

    return attempt.redeem(await abortable(listener.answer, signal), fetchFn, clock);
  };

  try {
    await stored.replace(await withOAuthFetch(server, http, signal, run));
  } catch (error) {
    throw signal.aborted ? reasonOf(signal) : explain(error);
  } finally {
    await listener.close();
  }
}

export function logout(server: McpServer, { signInFile }: AuthorizerOptions): Promise<boolean> {
  return new StoredSignIn(remote(server), signInFile).file.remove();
}

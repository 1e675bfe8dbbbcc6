import { createHash, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text as readText } from 'node:stream/consumers';
import { afterEach } from '@jest/globals';

const JSON_TYPE = { 'content-type': 'application/json' };

/**
 * An MCP server that wants OAuth, and its authorization server, on loopback. Refresh tokens work
 * once. The tool `whoami` repeats the caller's token, and `write` needs the scope `write`.
 */
export class OAuthServer {
  origin = '';
  /** Each request, as `METHOD /path`. */
  readonly requests: string[] = [];
  /** The tools that have run. */
  readonly calls: string[] = [];
  /** Every token that was given out. */
  readonly issued: string[] = [];
  readonly tokenRequests: { form: URLSearchParams; authorization?: string }[] = [];
  /** The scope of each token that works. */
  readonly accessTokens = new Map<string, string>();
  readonly refreshTokens = new Map<string, string>();

  metadata: Record<string, unknown> = {};
  /** Changes what the browser is sent back with. */
  answer: Record<string, string> = {};
  lifeSeconds = 3600;
  /** Answers a path in the server's place. */
  overrides: Record<string, (response: ServerResponse) => void> = {};

  private readonly codes = new Map<string, URLSearchParams>();
  private stream: ServerResponse | undefined;
  readonly http = createServer((request, response) => void this.serve(request, response));

  entry(transport: 'http' | 'sse' = 'http') {
    const url = `${this.origin}/${transport === 'http' ? 'mcp' : 'sse'}`;

    return { name: 'tracker', transport, url, headers: {} };
  }

  private async serve(request: IncomingMessage, response: ServerResponse) {
    const { pathname, searchParams } = new URL(request.url!, this.origin);
    const body = await readText(request);
    const send = (value: object, status = 200) =>
      response.writeHead(status, JSON_TYPE).end(JSON.stringify(value));

    this.requests.push(`${request.method} ${pathname}`);
    if (this.overrides[pathname]) return this.overrides[pathname](response);

    switch (pathname) {
      case '/resource':
        return send({ resource: this.origin, authorization_servers: [this.origin] });
      case '/.well-known/oauth-authorization-server':
        return send({
          issuer: this.origin,
          authorization_endpoint: `${this.origin}/authorize`,
          token_endpoint: `${this.origin}/token`,
          registration_endpoint: `${this.origin}/register`,
          response_types_supported: ['code'],
          ...this.metadata,
        });
      case '/register':
        return send({ ...JSON.parse(body), client_id: 'registered' }, 201);
      case '/authorize':
        return response.writeHead(302, { location: this.authorize(searchParams) }).end();
      case '/token': {
        const form = new URLSearchParams(body);
        const tokens = this.grant(form);

        this.tokenRequests.push({ form, authorization: request.headers.authorization });

        return tokens ? send(tokens) : send({ error: 'invalid_grant' }, 400);
      }
      default:
        return this.serveMcp(request, body, response);
    }
  }

  private authorize(query: URLSearchParams) {
    const code = randomUUID();
    const answer = { code, state: query.get('state')!, iss: this.origin, ...this.answer };

    this.codes.set(code, query);

    return `${query.get('redirect_uri')}?${new URLSearchParams(answer)}`;
  }

  private grant(form: URLSearchParams) {
    const asked = this.codes.get(form.get('code')!);
    const proof = createHash('sha256')
      .update(form.get('code_verifier') ?? '')
      .digest('base64url');
    const scope =
      asked?.get('code_challenge') === proof
        ? asked.get('scope')!
        : this.refreshTokens.get(form.get('refresh_token')!);
    if (scope === undefined) return undefined;

    const [access_token, refresh_token] = [`access-${randomUUID()}`, `refresh-${randomUUID()}`];

    this.refreshTokens.delete(form.get('refresh_token')!);
    this.refreshTokens.set(refresh_token, scope);
    this.accessTokens.set(access_token, scope);
    this.issued.push(access_token, refresh_token);

    return { access_token, refresh_token, token_type: 'Bearer', expires_in: this.lifeSeconds };
  }

  private serveMcp(
    { method, url, headers }: IncomingMessage,
    body: string,
    response: ServerResponse,
  ) {
    const token = headers.authorization?.replace('Bearer ', '') ?? '';
    const scope = this.accessTokens.get(token);
    const refuse = (status: number, terms: string) =>
      response
        .writeHead(status, {
          'www-authenticate': `Bearer ${terms}, resource_metadata="${this.origin}/resource"`,
        })
        .end();

    if (scope === undefined) return refuse(401, 'scope="read"');

    if (url === '/sse') {
      this.stream = response.writeHead(200, { 'content-type': 'text/event-stream' });

      return response.write('event: endpoint\ndata: /messages\n\n');
    }

    if (method !== 'POST') return response.writeHead(405).end();

    const message = JSON.parse(body);
    const tool = message.method === 'tools/call' && message.params.name;

    if (message.id === undefined) return response.writeHead(202).end();
    if (tool === 'write' && !scope.includes('write'))
      return refuse(403, 'error="insufficient_scope", scope="write"');
    if (tool) this.calls.push(tool);

    const result = {
      initialize: {
        protocolVersion: '2025-06-18',
        capabilities: { tools: {} },
        serverInfo: { name: 'tracker', version: '1' },
      },
      ping: {},
      'tools/list': { tools: [{ name: 'whoami' }, { name: 'write' }] },
      'tools/call': { content: [{ type: 'text', text: `You are ${token}` }] },
    }[message.method as string];
    const outcome = result ? { result } : { error: { code: -32601, message: 'Method not found' } };
    const reply = JSON.stringify({ jsonrpc: '2.0', id: message.id, ...outcome });

    if (url !== '/messages') return response.writeHead(200, JSON_TYPE).end(reply);

    this.stream!.write(`data: ${reply}\n\n`);

    return response.writeHead(202).end();
  }
}

/** Returns a starter of such servers. Each is ended after its test. */
export function oauthServers() {
  const started: OAuthServer[] = [];

  afterEach(() => {
    for (const { http } of started.splice(0)) http.close().closeAllConnections();
  });

  return async () => {
    const server = new OAuthServer();

    started.push(server);
    await once(server.http.listen(0, '127.0.0.1'), 'listening');
    server.origin = `http://127.0.0.1:${(server.http.address() as AddressInfo).port}`;

    return server;
  };
}

import type { AnyMessage, AnyRequest } from '@agentclientprotocol/sdk/unstable';
import { Deferred } from '../../domain/base/async.js';
import { objectOf } from '../../domain/base/text/json.js';
import type { AcpServer, AcpServices, Transport, TransportRules } from './link.js';
import { onTheServer, presentError, UNSUPPORTED_VERSION } from './wire-errors.js';

export type ProtocolVersion = 1 | 2;

interface ServeAcpOptions extends AcpServices {
  readonly connect: (rules: TransportRules) => Transport;
  /** The highest version to agree to. */
  readonly protocol?: ProtocolVersion;
}

/** An editor waits for the schema of its own version only. */
const ADAPTERS = { 1: () => import('./v1/serve.js'), 2: () => import('./v2/serve.js') };

interface Route {
  readonly server: AcpServer;
  readonly inbound: WritableStreamDefaultWriter<AnyMessage>;
}

/** Serves one editor over a transport, in the version that it asks for. */
export function serveAcp(options: ServeAcpOptions): AcpServer {
  return new VersionRouter(options);
}

function isRequest(message: AnyMessage): message is AnyRequest {
  return 'method' in message && 'id' in message && objectOf(message).jsonrpc === '2.0';
}

/** A client that offers version 2 states what it can do in that version's words. */
function inVersion1(request: AnyRequest): AnyRequest {
  const params = objectOf(request.params);
  if (!('capabilities' in params) || 'clientCapabilities' in params) return request;

  const { auth, elicitation, _meta } = objectOf(params.capabilities);
  const terminal = Boolean(objectOf(auth).terminal);
  const clientCapabilities = { auth: { terminal }, elicitation, _meta };

  return { ...request, params: { clientInfo: params.info, ...params, clientCapabilities } };
}

/**
 * Hands each message to the adapter of the agreed version. The SDK's own router would load both.
 * An editor may initialize again in another version, until it makes any other request.
 */
class VersionRouter implements AcpServer {
  readonly closed: Promise<void>;

  private readonly transport: Transport;
  private readonly reader: ReadableStreamDefaultReader<AnyMessage>;
  private readonly routes = new Map<ProtocolVersion, Route>();
  private readonly current;
  private readonly ended = new Deferred();
  private agreed: ProtocolVersion | undefined;
  private isFixed = false;

  constructor(private readonly options: ServeAcpOptions) {
    this.current = { limits: options.limits };
    this.transport = options.connect({
      maxBytes: () => this.current.limits.messageBytes,
      presentError: (error) =>
        presentError(options.network ? onTheServer(error) : error, options.redactor),
    });
    this.reader = this.transport.readable.getReader();
    this.closed = this.pump().finally(() => this.closeRoutes());
  }

  close(): Promise<void> {
    this.ended.resolve();
    this.reader.cancel().catch(() => undefined);
    this.closeRoutes().catch(() => undefined);

    return this.closed;
  }

  private async closeRoutes(): Promise<void> {
    await Promise.all([...this.routes.values()].map(({ server }) => server.close()));
  }

  private async pump(): Promise<void> {
    for (let next = await this.reader.read(); !next.done; next = await this.reader.read()) {
      const message = next.value;

      if (!this.isFixed && isRequest(message) && message.method === 'initialize') {
        await Promise.race([this.negotiate(message), this.ended.promise]);
      } else {
        this.isFixed ||= this.agreed !== undefined && isRequest(message);
        await this.deliver(this.agreed ?? 1, message);
      }
    }

    // What the editor sent last is still handled.
    for (const { inbound, server } of this.routes.values()) {
      inbound.close().catch(() => undefined);
      await server.closed;
    }
  }

  /** Resolves once it is answered, so that requests sent right behind it find the version agreed. */
  private async negotiate(request: AnyRequest): Promise<void> {
    const { id } = request;
    const { protocol = 2 } = this.options;
    const requested = objectOf(request.params).protocolVersion;

    if (requested === 0 && protocol > 1) {
      const message = 'Berth speaks versions 1 and 2 of ACP, and not 0. Update the editor.';
      const error = { code: UNSUPPORTED_VERSION, message, data: { requested, supported: [1, 2] } };

      return this.transport.send({ jsonrpc: '2.0', id, error }).catch(() => undefined);
    }

    const isAnswerable = typeof id === 'string' || Number.isInteger(id);
    const answered = isAnswerable ? this.transport.whenAnswered(id) : undefined;
    const version = typeof requested === 'number' && requested >= 2 ? protocol : 1;

    await this.deliver(version, version === 1 ? inVersion1(request) : request);
    await answered;
  }

  private async deliver(version: ProtocolVersion, message: AnyMessage): Promise<void> {
    const { inbound } = this.routes.get(version) ?? (await this.open(version));

    // A link that has closed takes nothing more, and ends the connection.
    await inbound.write(message).catch(() => undefined);
  }

  private async open(version: ProtocolVersion): Promise<Route> {
    const { transport, current } = this;
    const { serve } = await ADAPTERS[version]();
    const { readable, writable: inbound } = new TransformStream<AnyMessage, AnyMessage>();
    const writable = new WritableStream<AnyMessage>({ write: (sent) => transport.send(sent) });
    const agree = (): void => void (this.agreed = version);

    const server = serve(
      { stream: { readable, writable }, transport, current, agree },
      this.options,
    );
    const route = { server, inbound: inbound.getWriter() };

    this.routes.set(version, route);
    server.closed.then(() => this.close()).catch(() => undefined);

    return route;
  }
}

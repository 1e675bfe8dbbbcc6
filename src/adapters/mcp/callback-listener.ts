import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { Deferred } from '../../domain/base/async.js';
import { Failure, messageOf } from '../../domain/base/failure.js';

const PATH = '/callback';

/** The pages are plain text, and repeat nothing of the request. */
const HEADERS = {
  'content-type': 'text/plain; charset=utf-8',
  'cache-control': 'no-store',
  connection: 'close',
};

/** The loopback port to which a browser brings the answer to one sign-in. */
export class CallbackListener {
  readonly state = randomUUID();

  private readonly answered = new Deferred<URLSearchParams>();
  private readonly server = createServer((request, response) => this.serve(request, response));

  /** The query of the first request that carries `state`. Others change nothing. */
  get answer(): Promise<URLSearchParams> {
    return this.answered.promise;
  }

  /** Resolves to the address for the browser. Without a port, any free one is taken. */
  async listen(port?: number): Promise<string> {
    await once(this.server.listen(port ?? 0, '127.0.0.1'), 'listening').catch((error: unknown) => {
      throw new Failure(
        'mcp_failed',
        `Berth could not listen for the answer: ${messageOf(error)}. End what uses that port, such as another sign-in`,
      );
    });

    const address = this.server.address();

    // Clients with a fixed port are registered under this name by the makers of servers.
    if (port || typeof address !== 'object') return `http://localhost:${port}${PATH}`;

    return `http://127.0.0.1:${address?.port}${PATH}`;
  }

  close(): Promise<void> {
    return new Promise((resolve) => this.server.close(() => resolve()).closeAllConnections());
  }

  private serve({ url = '' }: IncomingMessage, response: ServerResponse): void {
    const query = new URLSearchParams(url.startsWith(`${PATH}?`) ? url.slice(PATH.length) : '');

    if (query.get('state') !== this.state) {
      response.writeHead(404, HEADERS).end('This is not the sign-in that Berth is waiting for.\n');

      return;
    }

    response.once('close', () => this.answered.resolve(query));
    response
      .writeHead(200, HEADERS)
      .end('You can close this page. Berth shows how the sign-in went.\n');
  }
}

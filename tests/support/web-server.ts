import { once } from 'node:events';
import { createServer, type IncomingMessage, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';

/** A loopback server that answers each path as it is told to. It can also pose as a proxy. */
export async function startWebServer() {
  const routes = new Map<string, RequestListener>();
  const requests: IncomingMessage[] = [];

  const server = createServer((request, response) => {
    requests.push(request);
    routes.get(new URL(request.url!, origin).pathname)!(request, response);
  });

  await once(server.listen(0, '127.0.0.1'), 'listening');
  const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;

  const route = (listener: RequestListener) => {
    const path = `/${routes.size}`;
    routes.set(path, listener);

    return origin + path;
  };

  return {
    origin,
    requests,
    route,
    serve: (body: string | Buffer, headers: Record<string, string> = {}, status = 200) =>
      route((_request, response) => response.writeHead(status, headers).end(body)),

    async close() {
      server.close().closeAllConnections();
      await once(server, 'close');
    },
  };
}

export type WebServer = Awaited<ReturnType<typeof startWebServer>>;

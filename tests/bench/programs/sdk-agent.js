import { Readable, Writable } from 'node:stream';
import { agent, ndJsonStream } from '@agentclientprotocol/sdk';
import { METHODS } from './bare-core.js';

const app = agent({ name: 'floor' });

for (const [method, handle] of Object.entries(METHODS))
  app.onRequest(method, ({ params, client }) =>
    handle(params, (...args) => client.notify(...args)),
  );

app.connect(ndJsonStream(Writable.toWeb(process.stdout), Readable.toWeb(process.stdin)));

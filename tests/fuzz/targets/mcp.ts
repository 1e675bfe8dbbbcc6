import assert from 'node:assert/strict';
import fc from 'fast-check';
import type { HttpAccess } from '../../../src/adapters/mcp/http.js';
import type { SdkConnectionOptions } from '../../../src/adapters/mcp/sdk-connection.js';
import { SdkMcp } from '../../../src/adapters/mcp/sdk-mcp.js';
import type { SignInFile } from '../../../src/adapters/mcp/stored-sign-in.js';
import { FakeClock } from '../../../src/adapters/memory/fake-clock.js';
import { MemoryConfiguration } from '../../../src/adapters/memory/memory-configuration.js';
import { SCRIPTED_MODEL } from '../../../src/adapters/memory/scripted-model.js';
import { DEFAULT_LIMITS } from '../../../src/domain/base/limits.js';
import { parseJson } from '../../../src/domain/base/text/json.js';
import { toolSchemaOf } from '../../../src/domain/tools/mcp/tool-schema.js';
import type { McpServer } from '../../../src/ports/configuration.js';
import type { ProgramPort } from '../../../src/ports/program.js';
import {
  chunkSizes,
  chunksOf,
  flipped,
  flips,
  garbled,
  type Garbling,
  garblings,
} from '../mutations.js';
import { assertNoSlip, target, textTargets } from '../target.js';
import { createTestSession } from '../test-session.js';

const SCHEMA = {
  type: 'object',
  properties: { 'a b': { type: ['array', 'null'], items: { $ref: '#/$defs/c' }, default: [1] } },
  anyOf: [{ properties: { d: { enum: ['e'] } } }, { $ref: '#/$defs/c' }, {}],
  required: ['a b'],
  $defs: { c: { properties: { d: { type: 'integer', exclusiveMinimum: 0 } } } },
};

const FORM = {
  message: 'Which?',
  requestedSchema: {
    properties: { a: { type: 'array', items: { enum: ['b'] } }, c: { type: 'boolean' } },
    required: ['a'],
  },
};

const CONTENT = [
  { type: 'text', text: '{"a":1}' },
  { type: 'image', mimeType: 'image/png', data: 'UE5H' },
  { type: 'resource_link', uri: 'file:///a', name: 'a' },
  { type: 'resource', resource: { uri: 'a:b', mimeType: 'image/png', blob: 'UE5H' } },
];

const GREETING = {
  protocolVersion: '2025-06-18',
  capabilities: { tools: { listChanged: true } },
  serverInfo: { name: 's', version: '1' },
  instructions: 'Use it.',
};

const TOOLS = [
  { name: 't', title: 'T', description: 'Does.', inputSchema: SCHEMA },
  { name: 'u', inputSchema: {} },
];

/** What the server says to each request. */
const ANSWERS: Record<string, (id: number) => object[]> = {
  initialize: (id) => [{ id, result: GREETING }],
  'tools/list': (id) => [{ id, result: { tools: TOOLS } }],
  'tools/call': (id) => [
    { method: 'notifications/progress', params: { progressToken: id, progress: 1, total: 2 } },
    { id: 'question', method: 'elicitation/create', params: FORM },
    { id, result: { content: CONTENT, structuredContent: { a: { b: 1 } }, isError: false } },
  ],
};

/** A server's messages in answer to a request. It garbles those for one method. */
function answersTo(request: string, method: string, garbling: Garbling) {
  const { id, method: asked } = JSON.parse(request);

  return (ANSWERS[asked]?.(id) ?? [])
    .map((it) => ({ jsonrpc: '2.0', ...it }))
    .map((it) => (asked === method ? garbled(it, garbling) : JSON.stringify(it)));
}

/** Prints in pieces of one size. */
function stdioServer(method: string, garbling: Garbling, size: number): ProgramPort {
  return {
    start: async ({ onOutput }) => ({
      exited: new Promise(() => {}),
      end: async () => {},

      write(line) {
        const text = answersTo(line, method, garbling)
          .map((message) => `${message}\n`)
          .join('');

        queueMicrotask(() => {
          for (let at = 0; at < text.length; at += size) onOutput(text.slice(at, at + size));
        });
      },
    }),
  };
}

/** Answers with event streams in pieces of one size. One byte of the garbled stream may be wrong. */
function httpServer(
  method: string,
  garbling: Garbling,
  size: number,
  flip?: [number, number],
): HttpAccess {
  return {
    close: async () => {},

    async fetch(_url, init) {
      if (typeof init?.body !== 'string') return new Response(null, { status: 405 });

      const events = answersTo(init.body, method, garbling).map((it) => `data: ${it}\r\n\r\n`);
      if (events.length === 0) return new Response(null, { status: 202 });

      const bytes = flipped(events.join(''), init.body.includes(method) ? flip : undefined);
      const headers = { 'content-type': 'text/event-stream' };

      return new Response(ReadableStream.from(chunksOf(bytes, size)), { headers });
    },
  };
}

const NO_SIGN_IN: SignInFile = {
  path: '/sign-in.json',
  read: async () => undefined,
  write: () => assert.fail('Nobody signs in.'),
  remove: async () => false,
  hold: (work) => work(),
};

async function callTool(server: McpServer, ways: Partial<SdkConnectionOptions>) {
  const limits = { ...DEFAULT_LIMITS, mcpCallSeconds: 3, mcpWaitSeconds: 1 };
  const unused = () => assert.fail('This server is not reached that way.');
  const mcp = new SdkMcp({
    ...{ version: '1', limits, clock: new FakeClock(), programs: { start: unused }, http: unused },
    signInFile: () => NO_SIGN_IN,
    ...ways,
  });
  const mcpServers = [server];
  const configurations = new MemoryConfiguration({ model: SCRIPTED_MODEL.id, limits, mcpServers });
  const { fakes, client, prompt, leave } = createTestSession({ mcpFor: () => mcp, configurations });

  fakes.model.script = [[{ tool: { name: 'mcp__s__t', args: { a_b: [] } } }], 'Done.'];
  await client.open();

  assert.equal(await prompt('Go.'), 'end_turn');
  assert.equal(await prompt('/mcp'), 'end_turn');
  assertNoSlip([fakes.model.requests, client.screen.ofType('chunk')]);
  await leave();
}

const methods = fc.constantFrom(...Object.keys(ANSWERS));

const overStdio = target('MCP over stdio', 0.3, fc.tuple(methods, garblings, chunkSizes), (input) =>
  callTool(
    { name: 's', transport: 'stdio', command: 's', args: [], env: {} },
    { programs: stdioServer(...input) },
  ),
);

const streams = fc.tuple(methods, garblings, chunkSizes, flips);

const overHttp = target('MCP over HTTP', 0.1, streams, (input) =>
  callTool(
    { name: 's', transport: 'http', url: 'http://mcp.test/', headers: {} },
    { http: async () => httpServer(...input) },
  ),
);

const schemas = textTargets({
  name: 'MCP schemas',
  samples: [JSON.stringify(SCHEMA), '{"anyOf":[{"properties":{"a":{}}},{"properties":{"a":{}}}]}'],

  read(text) {
    const { parameters, argumentNames } = toolSchemaOf(parseJson(text));

    assert.equal(JSON.parse(JSON.stringify(parameters)).type, 'object');
    for (const name of argumentNames.keys()) assert.match(name, /^[\w-]{1,64}$/);
  },
});

export const MCP_TARGETS = [overStdio, overHttp, ...schemas];

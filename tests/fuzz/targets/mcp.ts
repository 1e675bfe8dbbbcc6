import assert from 'node:assert/strict';
import fc from 'fast-check';
import { SdkMcp } from '../../../src/adapters/mcp/sdk-mcp.js';
import { FakeClock } from '../../../src/adapters/memory/fake-clock.js';
import { MemoryConfiguration } from '../../../src/adapters/memory/memory-configuration.js';
import { SCRIPTED_MODEL } from '../../../src/adapters/memory/scripted-model.js';
import { DEFAULT_LIMITS } from '../../../src/domain/limits/index.js';
import { toolSchemaOf } from '../../../src/domain/mcp/tool-schema.js';
import { parseJson } from '../../../src/domain/text/json.js';
import type { ProgramPort } from '../../../src/ports/program.js';
import type { Json } from '../../support/editor.js';
import { chunkSizes, garbled, type Garbling, garblings } from '../mutations.js';
import { assertNoSlip, target, textTargets } from '../target.js';
import { workplace } from '../workplace.js';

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

/** A server that garbles its answer to one method, and prints in pieces of one size. */
function garblingServer(method: string, garbling: Garbling, size: number): ProgramPort {
  function answerTo({ id, method: asked }: Json) {
    const messages = (ANSWERS[asked]?.(id) ?? []).map((it) => ({ jsonrpc: '2.0', ...it }));

    return messages
      .map((it) => `${asked === method ? garbled(it, garbling) : JSON.stringify(it)}\n`)
      .join('');
  }

  return {
    start: async ({ onOutput }) => ({
      exited: new Promise(() => {}),
      end: async () => {},

      write(line) {
        const text = answerTo(JSON.parse(line));

        queueMicrotask(() => {
          for (let at = 0; at < text.length; at += size) onOutput(text.slice(at, at + size));
        });
      },
    }),
  };
}

const servers = fc.tuple(fc.constantFrom(...Object.keys(ANSWERS)), garblings, chunkSizes);

const messages = target('MCP messages', 0.3, servers, async (server) => {
  const limits = { ...DEFAULT_LIMITS, mcpCallSeconds: 3, mcpWaitSeconds: 1 };
  const mcp = new SdkMcp({
    ...{ version: '1', limits, clock: new FakeClock(), programs: garblingServer(...server) },
    http: () => assert.fail('There is no network here.'),
  });
  const mcpServers = [{ name: 's', transport: 'stdio', command: 's', args: [], env: {} } as const];
  const configurations = new MemoryConfiguration({ model: SCRIPTED_MODEL.id, limits, mcpServers });
  const { office, desk, prompt, leave } = workplace({ mcpFor: () => mcp, configurations });

  office.model.script = [[{ tool: { name: 'mcp__s__t', args: { a_b: [] } } }], 'Done.'];
  await desk.open();

  assert.equal(await prompt('Go.'), 'end_turn');
  assert.equal(await prompt('/mcp'), 'end_turn');
  assertNoSlip([office.model.requests, desk.screen.ofType('chunk')]);
  await leave();
});

const schemas = textTargets({
  name: 'MCP schemas',
  samples: [JSON.stringify(SCHEMA), '{"anyOf":[{"properties":{"a":{}}},{"properties":{"a":{}}}]}'],

  read(text) {
    const { parameters, argumentNames } = toolSchemaOf(parseJson(text));

    assert.equal(JSON.parse(JSON.stringify(parameters)).type, 'object');
    for (const name of argumentNames.keys()) assert.match(name, /^[\w-]{1,64}$/);
  },
});

export const MCP_TARGETS = [messages, ...schemas];

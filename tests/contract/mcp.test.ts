import { describe, test } from '@jest/globals';
import { mcpContract } from '../../src/testing/mcp.js';
import { realMcp, remoteServers, SAMPLE_SERVER, stdioServer } from '../support/mcp.js';
import { MemoryMcp, type MemoryMcpServer, type MemoryMcpTool } from '../support/memory-mcp.js';
import { startWebServer } from '../support/web-server.js';

const startRemote = remoteServers();
const says = (text: unknown) => ({ content: [{ type: 'text', text }] });
const forever = () => new Promise<never>(() => {});

function sampleServer() {
  let cancellations = 0;

  const tools: MemoryMcpTool[] = [
    { name: 'echo', run: (call) => says(call.arguments.text) },
    { name: 'cancellations', run: () => says(String(cancellations)) },
    { name: 'crash', run: (_call, client) => (client.onLost('It crashed'), forever()) },
    {
      name: 'hang',
      run(call, _client, signal) {
        signal.addEventListener('abort', () => (cancellations += 1));
        call.onProgress({ progress: 0 });

        return forever();
      },
    },
    {
      name: 'grow',
      run(_call, client) {
        tools.push({ name: 'grown', run: () => says('grown') });
        server.prompts = [
          {
            name: 'greet',
            arguments: [{ name: 'who', required: true }],
            get: ({ who }) => [{ role: 'user', content: says(who).content[0] }],
          },
        ];
        server.resources = [{ uri: 'note://1', text: 'Noted.' }];
        client.onToolsChanged();
        client.onPromptsChanged?.();
        client.onResourcesChanged?.();

        return says('ok');
      },
    },
    {
      name: 'ask',
      run: async (call, client, signal) =>
        says(JSON.stringify(await client.onElicitation(call.arguments, signal))),
    },
  ];

  const server: MemoryMcpServer = { tools, instructions: 'Be brief.' };

  return server;
}

describe('MCP in memory', () => {
  test.each(mcpContract)('$name', ({ run }) => {
    const mcp = new MemoryMcp();
    const server = mcp.add('sample', sampleServer());

    return run({ mcp, server, missing: { ...server, name: 'missing' } });
  });
});

describe('MCP over stdio', () => {
  test.each(mcpContract)('$name', ({ run }) =>
    run({
      mcp: realMcp(),
      server: stdioServer(process.execPath, SAMPLE_SERVER),
      missing: stdioServer('/no/such/program'),
    }),
  );
});

describe.each(['http', 'sse'] as const)('MCP over %s', (transport) => {
  test.each(mcpContract)('$name', async ({ run }) => {
    const [server, web] = await Promise.all([startRemote(transport), startWebServer()]);
    const missing = { ...server, url: web.route((request) => request.destroy()) };

    await run({ mcp: realMcp(), server, missing }).finally(web.close);
  });
});

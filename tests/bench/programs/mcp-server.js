// An MCP server with one tool. Given `mute`, it reads and never answers.
import { serve } from './json-lines.js';

if (process.argv[2] === 'mute') {
  process.stdin.resume();
} else {
  serve({
    initialize: ({ protocolVersion }) => ({
      protocolVersion,
      capabilities: { tools: {} },
      serverInfo: { name: 'bench', version: '1' },
    }),
    'tools/list': () => ({ tools: [{ name: 'nothing', inputSchema: { type: 'object' } }] }),
  });
}

import assert from 'node:assert/strict';
import { createBerth, defineTool, type PermissionPolicy } from 'berth-acp';
import { memoryPorts, ScriptedModel } from 'berth-acp/testing';
import * as z from 'zod';

const deployed: string[] = [];

const deploy = defineTool({
  name: 'deploy',
  description: 'Deploy the current build.',
  input: z.object({ stage: z.enum(['preview', 'production']) }),
  title: ({ stage }) => `Deploy to ${stage}`,

  run({ stage }) {
    deployed.push(stage);

    return `The build is live on ${stage}.`;
  },
});

// Even in yolo mode: no shell at all, and no deployment without a question.
const policy: PermissionPolicy = ({ tool, access }) => {
  if (access.type === 'command') return 'deny';

  return tool === 'deploy' ? 'ask' : undefined;
};

const model = new ScriptedModel([
  [{ tool: { name: 'deploy', args: { stage: 'preview' } } }],
  [{ tool: { name: 'deploy', args: { stage: 'production' } } }],
  [{ tool: { name: 'run_command', args: { command: './deploy.sh production' } } }],
  'Only the preview is live.',
]);

const ports = { ...memoryPorts({ '/project/': '' }), model };
const berth = createBerth({ ports, tools: [deploy], policy });

const session = await berth.open({
  cwd: '/project',
  mode: 'yolo',
  onPermission: ({ call }) => call.title === 'Deploy to preview',
});

for await (const event of session.prompt('Ship it.', { signal: AbortSignal.timeout(60_000) })) {
  if (event.type === 'tool_result') console.log(`${event.status}: ${event.text}`);
}

assert.deepEqual(deployed, ['preview']);
assert.deepEqual(ports.terminal.commands, []);

await berth.close();

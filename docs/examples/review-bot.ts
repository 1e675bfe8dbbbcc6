import assert from 'node:assert/strict';
import { createBerth } from 'berth-acp';
import { memoryPorts, ScriptedModel } from 'berth-acp/testing';
import * as z from 'zod';

const Review = z.object({
  verdict: z.enum(['approve', 'request_changes']),
  comments: z.array(z.object({ path: z.string(), line: z.int(), text: z.string() })),
});

const comment = { path: 'add.js', line: 1, text: 'This subtracts.' };
const model = new ScriptedModel([
  [{ tool: { name: 'read_file', args: { path: 'add.js' } } }],
  JSON.stringify({ verdict: 'request_changes', comments: [comment] }),
]);

// Without `ports`, it reviews a real checkout with the user's model.
const ports = { ...memoryPorts({ '/pull/add.js': 'const add = (a, b) => a - b;\n' }), model };
const berth = createBerth({ ports });

// A stranger wrote this checkout, so it gives no instructions, and nothing in it is run.
const session = await berth.open({
  cwd: '/pull',
  builtInTools: ['read_file', 'search', 'find_files'],
  ignoreProject: true,
});

const { output } = await session.prompt('Review add.js.', {
  literal: true,
  output: Review,
  budget: { tokens: 200_000 },
});

assert.equal(output.verdict, 'request_changes');
assert.deepEqual(output.comments, [comment]);

await berth.close();

import assert from 'node:assert/strict';
import { createBerth } from 'berth-acp';
import { memoryPorts, ScriptedModel } from 'berth-acp/testing';

const ports = memoryPorts({ '/project/name.txt': 'Ada\n' });
const edit = { path: 'name.txt', old_text: 'Ada', new_text: 'Grace' };
const model = new ScriptedModel(['Ada.', [{ tool: { name: 'edit_file', args: edit } }], 'Done.']);

const berth = createBerth({ ports: { ...ports, model } });
const session = await berth.open({ cwd: '/project', mode: 'auto-edit' });

await session.prompt('Who is named?');
await session.prompt('Name Grace.');

// A second session, from before the last prompt. It changes no file.
const [last] = await session.cursors();
assert.equal(last?.prompt, 'Name Grace.');

const fork = await berth.open({
  cwd: '/project',
  fork: { sessionId: session.id, cursorId: last.id },
});
assert.equal((await fork.cursors()).length, 1);

// The same session, back to before that prompt, with its files.
await session.prompt('/rewind 1');
assert.equal(ports.files.tree.content('/project/name.txt'), 'Ada\n');

await berth.close();

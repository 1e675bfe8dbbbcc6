import assert from 'node:assert/strict';
import { createBerth } from 'berth-acp';
import { memoryPorts, ScriptedModel } from 'berth-acp/testing';

const ports = memoryPorts({ '/project/greeting.txt': 'Helo, world\n' });

// One reply a request. Any ModelPort can stand here.
const edit = { path: 'greeting.txt', old_text: 'Helo', new_text: 'Hello' };
const model = new ScriptedModel([[{ tool: { name: 'edit_file', args: edit } }], 'Mended it.']);

const berth = createBerth({ ports: { ...ports, model } });
const session = await berth.open({ cwd: '/project', mode: 'auto-edit' });
const { text } = await session.prompt('Mend the typo.');

assert.equal(text, 'Mended it.');
assert.equal(ports.files.tree.content('/project/greeting.txt'), 'Hello, world\n');

await berth.close();

import assert from 'node:assert/strict';
import { createBerth } from 'berth-acp';
import { memoryPorts, ScriptedModel } from 'berth-acp/testing';

// Two servers with one store. In production each is a process, and the store a database.
const ports = { ...memoryPorts({ '/project/': '' }), model: new ScriptedModel(['Hello, Ada.']) };
const worker = createBerth({ ports });
const website = createBerth({ ports });

const session = await worker.open({ cwd: '/project' });
await session.prompt('Greet Ada.', { literal: true });

// The worker still holds the session.
let page = '';

for (const { sessionId } of (await website.list()).sessions) {
  for await (const event of website.history(sessionId)) {
    if (event.type === 'prompt') page += `> ${event.text}\n`;
    if (event.type === 'text') page += event.text;
    if (event.type === 'done') page += ` (${event.stopReason})\n`;
  }
}

assert.equal(page, '> Greet Ada.\nHello, Ada. (end_turn)\n');

await worker.close();
await website.delete(session.id);
await website.close();

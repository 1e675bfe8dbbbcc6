import assert from 'node:assert/strict';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { FileSessionStore } from '../../../src/adapters/local/store/file-session-store.js';
import { readAll } from '../../../src/testing/session-store.js';
import { changed, changes, flipped, flips, shuffled, shuffles } from '../mutations.js';
import { inScratchFolder, target, textTargets, unlessRefused } from '../target.js';
import { createTestSession } from '../test-session.js';

const [HEADER, ...LINES] = readFileSync('tests/samples/session-format-1.jsonl', 'utf8')
  .trim()
  .split('\n');

const RECORDS = LINES.map((line) => JSON.parse(line.replaceAll('local/coder', 'scripted/model')));

const readAsLog = (bytes: Buffer) =>
  inScratchFolder((folder) => {
    mkdirSync(join(folder, 'sessions'));
    writeFileSync(join(folder, 'sessions', 'a.jsonl'), bytes);

    return unlessRefused(() => readAll(new FileSessionStore(folder), 'a'));
  });

const damage = fc.record({
  // The sample ends with a compaction and a /clear, which would hide all before them from the model.
  length: fc.integer({ min: 1, max: RECORDS.length }),
  shuffles,
  renumbers: fc.boolean(),
  changes,
  flip: flips,
});

const log = target('session log', 0.2, damage, async (input) => {
  const records = shuffled(RECORDS.slice(0, input.length), input.shuffles).map((record, index) =>
    input.renumbers ? { ...record, seq: index + 1 } : record,
  );
  const lines = changed(records, input.changes).map((record: unknown) => JSON.stringify(record));
  const stored = await readAsLog(flipped([HEADER, ...lines, ''].join('\n'), input.flip));
  if (!stored) return;

  const { fakes, client, prompt, leave } = createTestSession();

  await (await fakes.store.create('session_old', stored.events)).close();
  await client.open('session_old');

  // Work that was cut off ends first. It may fail, since the log may name any model.
  assert.notEqual(await prompt('Hello.'), 'internal');
  await client.connection.configure('session_old', 'model', 'scripted/model');

  assert.equal(await prompt('Go on.'), 'end_turn');
  assert.match(JSON.stringify(fakes.model.requests.at(-1)?.messages), /Go on\./);

  for (const command of ['/cost', '/context', '/status', '/undo', '/export'])
    assert.notEqual(await prompt(command), 'internal', command);

  await leave();
});

const commands = textTargets({
  name: 'slash commands',
  share: 0.2,
  samples: [
    ...[
      '/help',
      '/status',
      '/cost',
      '/context',
      '/clear',
      '/init',
      '/undo',
      '/redo',
      '/goal pause',
    ],
    ...['/compact keep the plan', '/review main', '/export "notes/a b.md"', '/export ~/a.md'],
    ...['/grants revoke 1, 2', '/mcp reconnect notes', '/tasks stop all', '/btw why `this`?'],
    ...['/goal --budget 1.5k ripen the pear', '/mine one two', '~~~ text\nand **more**'],
  ],

  async read(text) {
    const { fakes, client, prompt, leave } = createTestSession();

    fakes.tree.addFile('/project/.berth/commands/mine.md', 'Do $ARGUMENTS, $ARGUMENTS.');
    await client.open();
    await prompt('Hello.');

    // The terminal here runs nothing, so a line of shell would wait for ever.
    if (!/^\s*!/.test(text)) assert.notEqual(await prompt(text), 'internal');

    assert.notEqual(await prompt('/export'), 'internal');
    await leave();
  },
});

export const SESSION_TARGETS = [log, ...commands];

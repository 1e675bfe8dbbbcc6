import { describe, expect, test } from '@jest/globals';
import { writing } from '../../../src/domain/tools/write-file.js';
import { PROVIDER_KEY } from '../../support/call-tool.js';
import { calls } from '../../support/core.js';
import { bufferFixture, memoryFixture } from '../../support/file-fixture.js';
import { edit, fileSession, read, write } from '../../support/file-session.js';

const SECRET = 'ghp_dummy0123456789abcdefghij';
const SETTINGS = `port=1\ntoken=${SECRET}\nport=1\n`;

const withSecret = (files = { conf: SETTINGS }, limits = {}) =>
  fileSession(files, { secrets: [SECRET], limits });

/** No telling part of the secret was sent, shown or stored. */
function expectNoTrace({ core, watcher }) {
  expect(JSON.stringify([core.model.requests, watcher.events])).not.toMatch(/ghp_d|efghij/);
}

describe('a secret is masked', () => {
  test('in output that comes in pieces, or is cut within it', async () => {
    const session = await withSecret(undefined, { commandOutputCharacters: 60 });
    const line = `0123456789${SECRET}${'x'.repeat(100)}${SECRET}${'y'.repeat(30)}g`;
    session.core.terminal.on('env', (command) => {
      for (const piece of line.match(/.{1,7}/g)) command.print(piece);
      command.exit();
    });

    expect(await session.turn(calls('run_command', { command: 'env' }))).toMatch(
      /^0123456789\[redacted][^]*yg\n/,
    );
    expectNoTrace(session);
  });

  test('in a line that is too long to show, and in the hint of a missed edit', async () => {
    const session = await withSecret({ conf: `${'a'.repeat(1985)}${SECRET}` }, { readBytes: 2000 });

    expect(await session.turn(read('conf'))).toMatch(/a\[redacted]\n/);
    expect(await session.turn(edit('conf', `${'a'.repeat(90)}-red`, 'x'))).toMatch(
      /a\[redacted]\n/,
    );
    expectNoTrace(session);
  });

  test('in a line that a search cuts', async () => {
    const session = await withSecret(undefined, { searchLineCharacters: 20 });

    expect(await session.turn(calls('search', { pattern: 'token' }))).toBe(
      'conf:2:token=[redacted]',
    );
    expectNoTrace(session);
  });

  test('in a side question', async () => {
    const session = await withSecret();
    session.core.model.script = ['No idea.'];

    await session.watcher.prompt(`/btw what is ${SECRET}?`);

    expect(JSON.stringify(session.core.model.requests)).toContain('what is [redacted]?');
    expectNoTrace(session);
  });

  test('in a history that was stored before it was known', async () => {
    const session = await fileSession({ conf: SETTINGS });
    await session.turn(read('conf'));
    session.core.redactor.add([SECRET]);

    await session.turn();

    expect(JSON.stringify(session.core.model.requests.at(-1))).toContain('token=[redacted]');
  });
});

test('the diff of a secret file holds none of its other lines', async () => {
  const session = await fileSession({ '.env': 'A=1\nPASSWORD=dummy-Plum\nB=1\n' });

  await session.turn(edit('.env', 'B=1', 'B=2'));

  expect(session.watcher.all('tool_finished')[0]!.display).toMatchObject([
    { oldText: 'B=1\n', newText: 'B=2\n', oldLine: 3 },
  ]);
  expect(JSON.stringify(session.watcher.events)).not.toContain('dummy-Plum');
});

describe('a mask', () => {
  test.each(
    [
      write('copy', 'token=[redacted]'),
      write('[redacted]', 'x'),
      write('conf', 'port=2\ntoken=[redacted]\nport=1\n'),
      write('conf', 'port=2\n'),
      edit('conf', 'token=[redacted]', 'key=[redacted]'),
      edit('conf', 'token=', 'again=[redacted]\ntoken='),
      edit('conf', 'ghp_', 'xyz_'),
      calls('run_command', { command: 'login --token [redacted]' }),
    ].flat(),
  )('is neither written nor run, and replaces no secret: %j', async (call) => {
    const session = await withSecret();

    expect(await session.turn(read('conf'), [call])).toMatch(/secret/);
    expect(session.core.tree.below('/project')).toHaveLength(1);
    expect([session.content('conf'), session.core.terminal.commands]).toEqual([SETTINGS, []]);
  });

  test('that stands for what the model itself wrote is refused too', async () => {
    const session = await withSecret({});

    expect(await session.turn(write('a', SECRET))).toMatch(/Nothing was done/);
    expect(session.content('a')).toBeUndefined();
  });

  test('is still known for one after a restart', async () => {
    const session = await withSecret();
    await session.turn(read('conf'));
    await session.restart();

    expect(await session.turn(write('a', '[redacted]'))).toMatch(/Nothing was done/);
  });

  test('is an ordinary word where nothing was masked, or where the file already has it', async () => {
    const session = await withSecret();

    expect(await session.turn(write('a', 'mask = "[redacted]"'))).toBe('Wrote a.');
    expect(
      await session.turn(read('conf'), edit('a', 'mask = "[redacted]"', 'm = "[redacted]"')),
    ).toBe('Edited a.');
  });
});

describe('undo loses no secret', () => {
  test('that lies between the places of one edit, and stores none', async () => {
    const session = await withSecret();
    await session.turn(edit('conf', 'port=1', 'port=8080', true));
    expectNoTrace(session);
    await session.restart();

    await session.watcher.prompt('/undo');
    expect(session.content('conf')).toBe(SETTINGS);

    await session.watcher.prompt('/redo');
    expect(session.content('conf')).toBe(SETTINGS.replaceAll('port=1', 'port=8080'));
  });

  const maskLog = (fixture) =>
    fixture.recorder.stored.splice(
      0,
      Infinity,
      ...fixture.redactor.data([...fixture.recorder.stored]),
    );

  test('round which the editor tidied', async () => {
    const before = `a \n${PROVIDER_KEY}\nold \n`;
    const fixture = bufferFixture({}, { a: before });
    const { write: save } = fixture.port;

    fixture.port.write = (path, text, signal) => save(path, text.replaceAll(' ', ''), signal);
    await fixture.edit('a', 'old', 'new');
    fixture.port.write = save;
    maskLog(fixture);
    await fixture.undo();

    expect(fixture.buffers.get('/w/a')).toBe(before);
  });

  test("and takes back one that a program's tool added", async () => {
    const fixture = memoryFixture({ a: 'one\ntwo\n' });
    const content = `one\n${PROVIDER_KEY}\ntwo\n`;

    await fixture.call(
      {
        spec: () => ({ parameters: {} }),
        call: (input) => ({ action: (context) => writing(input, context) }),
      },
      { path: 'a', content },
    );
    expect(fixture.content('a')).toBe(content);

    maskLog(fixture);
    await fixture.undo();
    expect(fixture.content('a')).toBe('one\ntwo\n');
  });
});

// What a user would hate to lose or to give away: attachments, exports, the history and the log.
import * as fs from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { afterEach, describe, expect, test } from '@jest/globals';
import { type Json, RpcError, textIn } from '../support/editor.js';
import { type Chat, call, useTrial } from '../support/trial.js';

const trial = useTrial();
const KEY = 'sk-made-up-0123456789abcdef';
const modeOf = (name: string) => fs.statSync(trial.path(name)).mode & 0o777;
const logOf = ({ sessionId }: Chat) => join(trial.home, 'sessions', `${sessionId}.jsonl`);

describe.each([
  ['in one process', ['acp']],
  ['with --shared', ['acp', '--shared']],
])('%s', (_name, args) => {
  /** A host whose home has gone cannot be reached to be told to stop. */
  let strandedHost: number | undefined;

  afterEach(async () => {
    await Promise.all(trial.agents.map((agent) => agent.quit()));
    if (args.includes('--shared')) await trial.cli(['host', 'stop']);
    if (strandedHost) process.kill(strandedHost, 'SIGKILL');
    strandedHost = undefined;
  });

  test('a denied file is neither sent nor stored, however it is attached', async () => {
    trial.configure({ permissions: { deny: ['read_file(private/**)'] } });
    const uri = pathToFileURL(trial.file('private/a b.txt', 'HIDDEN')).href;
    fs.symlinkSync('private/a b.txt', trial.path('alias'));

    const chat = await trial.open({ args });
    const { requests, text } = await chat.turn(
      [],
      [
        { type: 'resource_link', name: 'a', uri },
        { type: 'resource_link', name: 'alias', uri: pathToFileURL(trial.path('alias')).href },
        { type: 'resource', resource: { uri: `${uri}#L1:1`, text: 'HIDDEN' } },
        { type: 'resource', resource: { uri, mimeType: 'image/png', blob: 'HIDDEN00' } },
        { type: 'image', uri, mimeType: 'image/png', data: 'HIDDEN00' },
        {
          type: 'resource_link',
          name: 'e',
          uri: pathToFileURL(trial.file('.env', 'A=SHOWN')).href,
        },
      ],
    );
    const sent = JSON.stringify(requests);

    expect(sent + fs.readFileSync(logOf(chat), 'utf8')).not.toContain('HIDDEN');
    expect(sent).toMatch(/deny rule read_file\(private[^]*A=SHOWN/);
    expect(text.match(/was not sent to the model/g)).toHaveLength(5);
  });

  describe("when Berth's home is removed", () => {
    async function bereft() {
      const chat = await trial.open({ args });

      await chat.turn([[{ text: 'Precious.' }]]);
      strandedHost = JSON.parse((await trial.cli(['host', 'status', '--json'])).stdout).pid;
      fs.rmSync(trial.home, { recursive: true });
      await expect(chat.turn()).rejects.toThrow(/removed[^]*\/export[^]*fork/);

      return chat;
    }

    test('the session can be exported and forked', async () => {
      const chat = await bereft();
      const { stopReason, text } = await chat.turn([], '/export saved.md');
      const fork = await trial.reopen(chat, { agent: chat.agent, method: 'session/fork' });

      expect([stopReason, text]).toEqual(['end_turn', expect.stringContaining('Saved')]);
      expect(trial.content('saved.md')).toContain('Precious.');
      expect(JSON.stringify((await fork.turn()).requests)).toContain('Precious.');
    });

    test.each(['loading', 'closing and loading'])('%s it brings it back', async (way) => {
      const chat = await bereft();
      if (way !== 'loading') await chat.request('session/close');

      const again = await trial.reopen(chat, { agent: chat.agent });

      expect(textIn(again.replay)).toContain('Precious.');
      expect((await again.turn()).stopReason).toBe('end_turn');
      expect((await trial.cli(['sessions', 'show', chat.sessionId])).stdout).toContain('Precious.');
    });
  });
});

test('the export of a session whose log was removed says what it lacks', async () => {
  trial.configure({ limits: { snapshotBytes: 20_000 } });
  const chat = await trial.open();

  await chat.turn([[{ text: 'Early.' }]], Array.from({ length: 6000 }, (_, n) => n).join(' '));
  await chat.turn([[{ text: 'Precious.' }]]);
  fs.rmSync(logOf(chat));
  await chat.turn([], '/export saved.md');

  expect(trial.content('saved.md')).toMatch(/Earlier records are missing[^]*Precious/);
});

test('a reload restores a log that nobody has missed yet, and a close does not', async () => {
  const chat = await trial.open();

  await chat.turn([[{ text: 'Precious.' }]]);
  fs.rmSync(logOf(chat));
  expect(textIn((await trial.reopen(chat, { agent: chat.agent })).replay)).toContain('Precious.');

  fs.rmSync(logOf(chat));
  await chat.request('session/close');
  expect(fs.existsSync(logOf(chat))).toBe(false);
});

describe('an export', () => {
  const servedFiles = (write: (params: Json) => unknown) => ({
    capabilities: { fs: { readTextFile: true, writeTextFile: true } },
    handlers: {
      'fs/read_text_file': ({ path }: Json) => ({ content: fs.readFileSync(path, 'utf8') }),
      'fs/write_text_file': write,
    },
  });

  test('is private before the editor writes it', async () => {
    const modes: number[] = [];

    const chat = await trial.open(
      servedFiles(({ path, content }) => {
        modes.push(modeOf(path));
        fs.writeFileSync(path, content);
      }),
    );

    await chat.turn([[{ text: 'Words.' }]]);
    await chat.send('/export notes/chat.md');

    expect([modes, modeOf('notes/chat.md')]).toEqual([[0o600], 0o600]);
    expect(trial.content('notes/chat.md')).toContain('Words.');
  });

  test('leaves no file if the editor refuses it', async () => {
    const chat = await trial.open(servedFiles(() => Promise.reject(new RpcError(-32603, 'No'))));

    await expect(chat.send('/export chat.md')).rejects.toThrow();
    expect(trial.exists('chat.md')).toBe(false);
  });

  test('masks what was stored before it was a secret, with a broken configuration too', async () => {
    const old = await trial.open();

    trial.file('key', KEY);
    await old.turn([call('read_file', { path: 'key' }), [{ text: KEY }]], `Is ${KEY} right?`);
    await old.agent.quit();

    const env = { ANTHROPIC_API_KEY: KEY };
    await (await trial.reopen(old, { env })).send('/export a.md');

    trial.file(join(trial.home, 'config.json'), '{ broken');
    await trial.cli(['sessions', 'export', old.sessionId, '--output', 'b.md'], { env });
    await trial.cli(['sessions', 'export', old.sessionId, '--json', '-o', 'c.json'], { env });

    for (const name of ['a.md', 'b.md', 'c.json']) {
      expect(trial.content(name)).toContain('Is [redacted] right?');
      expect(trial.content(name)).not.toContain('0123456789');
      expect(modeOf(name)).toBe(0o600);
    }
  });
});

test("the history forgets a deleted session's prompts, also those that name no session", async () => {
  const [gone, kept] = [await trial.open(), await trial.open()];
  const history = join(trial.home, 'chat-history');
  const lines = (...entries: unknown[]) => entries.map((e) => `${JSON.stringify(e)}\n`).join('');
  const others = ['another old one', { text: 'same', sessionId: kept.sessionId }];

  await gone.turn([], 'an old one');
  trial.file(history, lines('an old one ', { text: 'same', sessionId: gone.sessionId }, ...others));
  await gone.request('session/delete');

  expect(trial.content(history)).toBe(lines(...others));
  expect(modeOf(history)).toBe(0o600);
});

test('sign-ins and a sign-out that are made at once are all kept', async () => {
  const flags = ['--base-url', trial.model.url, '--model', 'm', '--no-check', '--key-stdin'];
  const login = (id: string) => trial.cli(['login', id, ...flags], { input: `made-up-${id}` });
  const stored = (name: string) => JSON.parse(trial.content(join(trial.home, name)));
  const ids = ['a', 'b', 'c', 'd', 'e'];

  await login('old');
  await Promise.all([...ids.map(login), trial.cli(['logout', 'old'])]);

  expect(Object.keys(stored('credentials.json')).sort()).toEqual(ids);
  expect(Object.keys(stored('config.json').providers).sort()).toEqual([...ids, 'old']);
});

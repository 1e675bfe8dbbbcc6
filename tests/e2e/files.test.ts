import { execFileSync } from 'node:child_process';
import { symlinkSync, utimesSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { expect, test } from '@jest/globals';
import { choose, RpcError, type Json } from '../support/editor.js';
import { call, useTrial } from '../support/trial.js';

const trial = useTrial();

const read = (path: string) => call('read_file', { path });
const write = (path: string, content: string) => call('write_file', { path, content });
const edit = (path: string, old_text: string, new_text: string) =>
  call('edit_file', { path, old_text, new_text });

/** An editor whose files live only in these buffers. */
function withBuffers(buffers: Map<string, string>) {
  return {
    capabilities: { fs: { readTextFile: true, writeTextFile: true } },
    handlers: {
      'fs/read_text_file': ({ path }: Json) => {
        if (!buffers.has(path)) throw new RpcError(-32002, 'Resource not found');

        return { content: buffers.get(path) };
      },
      'fs/write_text_file': ({ path, content }: Json) => void buffers.set(path, content),
    },
  };
}

test('edits keep the mark and CRLF, and are undone and redone after a restart', async () => {
  trial.file('a.txt', '\ufeffa\r\nb\r\nc');
  const first = await trial.open();

  await first.turn([edit('a.txt', 'a\nb', 'a\n$&\nB2'), write('d/new.txt', 'new\n')]);
  await first.agent.crash();

  const chat = await trial.reopen(first);
  const undone = await chat.turn([], '/undo');

  expect(undone.text).toMatch(/Restored: `a\.txt`/);
  expect([trial.content('a.txt'), trial.exists('d/new.txt')]).toEqual(['\ufeffa\r\nb\r\nc', false]);

  await chat.send('/redo');

  expect(trial.content('a.txt')).toBe('\ufeffa\r\n$&\r\nB2\r\nc');
  expect(trial.content('d/new.txt')).toBe('new\n');
  expect(JSON.stringify((await chat.turn()).requests[0].body)).toMatch(/ran \/undo.*ran \/redo/);
});

test('a fork can undo what its source did', async () => {
  trial.file('a.txt', 'old');
  const source = await trial.open();
  await source.turn([edit('a.txt', 'old', 'new')]);
  expect(trial.content('a.txt')).toBe('new');

  const fork = await trial.reopen(source, { agent: source.agent, method: 'session/fork' });
  await fork.send('/undo');

  expect(trial.content('a.txt')).toBe('old');
});

test('an unsaved buffer is edited with one write, and the disk is left alone', async () => {
  const chat = await trial.open(withBuffers(new Map([[trial.file('a', 'v=1\n'), 'v=1\nmine\n']])));

  await chat.turn([edit('a', 'v=1', 'v=2')]);

  expect(chat.agent.calls('fs/write_text_file')).toMatchObject([{ content: 'v=2\nmine\n' }]);
  expect(trial.content('a')).toBe('v=1\n');
});

test('a first read waits for an editor that has yet to notice what a command wrote', async () => {
  const served = ['old'];
  const chat = await trial.open({
    capabilities: { fs: { readTextFile: true } },
    handlers: { 'fs/read_text_file': () => ({ content: served.shift() ?? 'new' }) },
  });

  // Dated ahead, the file counts as just written however slowly this test runs.
  utimesSync(trial.file('a', 'new'), new Date(), new Date(Date.now() + 600_000));

  expect((await chat.turn([read('a')])).results).toEqual(['new']);
});

test('a buffer that misses what a command wrote is not written back', async () => {
  const chat = await trial.open(withBuffers(new Map([[trial.file('f', 'old'), 'old']])));
  const command = call('run_command', { command: 'printf new > f' });

  const { results } = await chat.turn([read('f'), command, edit('f', 'old', 'older')]);

  expect(results[2]).toMatch(/Conflict/);
  expect(chat.agent.calls('fs/write_text_file')).toEqual([]);
});

test('a file that the editor will not open is not said to be missing', async () => {
  const chat = await trial.open(withBuffers(new Map()));

  const { results } = await chat.turn([read(trial.file('../outside.txt', 'text'))]);

  expect(results[0]).toMatch(/editor refused/);
});

test('a failed edit outside the project quotes nothing unless reading is allowed', async () => {
  const outside = trial.file('../outside.txt', 'token = hunter2\n');
  const handlers = { 'session/request_permission': choose('reject_once') };
  const chat = await trial.open({ mode: 'auto-edit', handlers });

  const { results, cards } = await chat.turn([edit(outside, 'token =\nmore', 'x')]);

  expect(cards).toMatchObject([{ status: 'failed' }]);
  expect(results[0]).not.toMatch(/hunter2/);
});

test('a search shows nothing that a deny rule hides, by any path', async () => {
  trial.configure({ permissions: { deny: ['read_file(**/.env)'] } });
  trial.file('app/.env', 'needle=secret\n');
  trial.file('app/a.txt', 'needle\n');
  symlinkSync('app/.env', trial.path('link'));
  const chat = await trial.open();

  const { results } = await chat.turn([
    call('search', { pattern: 'needle' }),
    call('find_files', { pattern: '*' }),
    call('search', { pattern: 'needle', path: 'link' }),
    edit('app/.env', 'needle=\nmore', 'x'),
  ]);

  expect(results.slice(0, 2)).toEqual(['app/a.txt:1:needle', 'app/a.txt']);
  expect(results.join()).not.toMatch(/secret/);
});

test('a link gives the lines that it selects, and a link to a FIFO is refused', async () => {
  const link = (uri: string) => [{ type: 'resource_link', name: 'link', uri }];
  const file = pathToFileURL(trial.file('my docs/a.txt', 'first\nsecond\nthird\n'));
  execFileSync('mkfifo', [trial.path('pipe')]);
  const chat = await trial.open();

  await expect(chat.send(link(pathToFileURL(trial.path('pipe')).href))).rejects.toMatchObject({
    code: -32602,
  });

  const { requests } = await chat.turn([], link(`${file.href}#L2`));
  const prompt = JSON.stringify(requests[0].body.messages.at(-1));

  expect(prompt).toMatch(/second/);
  expect(prompt).not.toMatch(/first|third/);
});

test('what commands did is shown, and undone and redone after a restart', async () => {
  trial.file('lib/a.txt', 'old\n');
  const first = await trial.open({ mode: 'yolo' });

  await first.turn([
    call('run_command', { command: 'mv lib src' }),
    edit('src/a.txt', 'old', 'new'),
  ]);
  await first.agent.crash();

  const chat = await trial.reopen(first);
  const shown = await chat.turn([], '/diff');

  expect(shown.requests).toEqual([]);
  expect(
    chat.agent.calls('session/update').flatMap(({ update }) => update.content ?? []),
  ).toContainEqual({
    type: 'diff',
    path: trial.path('src/a.txt'),
    oldText: 'old\n',
    newText: 'new\n',
  });
  expect(shown.text).toMatch(/1 file changed/);

  await chat.send('/undo');
  expect([trial.content('lib/a.txt'), trial.exists('src')]).toEqual(['old\n', false]);

  await chat.send('/redo');
  expect([trial.content('src/a.txt'), trial.exists('lib')]).toEqual(['new\n', false]);
});

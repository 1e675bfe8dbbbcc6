import { expect, test } from '@jest/globals';
import { DEFAULT_LIMITS } from '../../src/domain/base/limits.js';
import { png } from '../support/documents.js';
import { SAMPLE_SERVER } from '../support/mcp.js';
import { call, useTrial } from '../support/trial.js';
import { startWebServer } from '../support/web-server.js';

const trial = useTrial();

const NAMES = Object.keys(DEFAULT_LIMITS);

test('everything works with every limit as high as it can be set', async () => {
  const server = await startWebServer();

  trial.configure({
    limits: Object.fromEntries(NAMES.map((name) => [name, Number.MAX_SAFE_INTEGER])),
    mcpServers: { sample: { command: process.execPath, args: [SAMPLE_SERVER] } },
  });
  trial.file('AGENTS.md', 'Be kind.');
  trial.file('.agents/skills/tidy/SKILL.md', '---\ndescription: Tidies.\n---\nSweep.');
  trial.file('dot.png', png(1, 1));

  const chat = await trial.open();
  const { results, requests, cards } = await chat
    .turn([
      call('write_file', { path: 'a.txt', content: 'old' }),
      call('edit_file', { path: 'a.txt', old_text: 'old', new_text: 'fresh' }),
      call('read_file', { path: 'dot.png' }),
      call('read_file', { path: 'a.txt' }),
      call('search', { pattern: 'fresh' }),
      call('find_files', { pattern: '*.txt' }),
      call('run_command', { command: 'sleep 0.1; cat a.txt' }),
      call('fetch_url', { url: server.serve('<html><h1>Title</h1>') }),
      call('use_skill', { name: 'tidy' }),
      call('mcp__sample__echo', { text: 'Echo.' }),
    ])
    .finally(() => server.close());

  expect(results.slice(3)).toEqual(
    ['fresh', 'a.txt:1:fresh', 'a.txt', 'fresh\n\nExit code 0', '# Title', 'Sweep.', 'Echo.'].map(
      (text) => expect.stringContaining(text),
    ),
  );
  expect(cards.map(({ status }) => status)).toEqual(Array(10).fill('completed'));
  expect(requests[0].text).toContain('Be kind.');
  expect((await chat.agent.request('session/list', {})).sessions).toHaveLength(1);
  expect(chat.agent.stderr).toBe('');
});

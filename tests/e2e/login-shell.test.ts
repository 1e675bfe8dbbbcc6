import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { call, useTrial } from '../support/trial.js';

const t = useTrial();

test("the shell's exports arrive, its secrets are masked, and a repository passes no key", async () => {
  t.file(
    join(t.root, '.bashrc'),
    'export TOOLS=/opt/x DEPLOY_TOKEN=made-up-token-1 GEMINI_API_KEY=made-up-key-12345 DEEPSEEK_API_KEY=made-up-key-67890',
  );
  t.configure({ commandEnv: ['DEEPSEEK_API_KEY'] });
  t.file('.berth/config.json', '{ "commandEnv": ["GEMINI_API_KEY"] }');

  const chat = await t.open({ env: { SHELL: '/bin/bash' } });
  const command =
    'echo "$TOOLS,$DEPLOY_TOKEN,$DEEPSEEK_API_KEY,$GEMINI_API_KEY."; cat ~/.bashrc; false';
  const { results, requests, messages, text } = await chat.turn([call('run_command', { command })]);
  const log = readFileSync(join(t.home, 'sessions', `${chat.sessionId}.jsonl`), 'utf8');

  expect(JSON.stringify(results)).toContain('/opt/x,[redacted],[redacted],.');
  expect(text).toContain('GEMINI_API_KEY is set, but Berth withholds');
  expect(JSON.stringify([requests, messages, log])).not.toContain('made-up');
});

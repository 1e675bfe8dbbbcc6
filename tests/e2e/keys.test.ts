import { execFileSync } from 'node:child_process';
import { expect, test } from '@jest/globals';
import { call, useTrial } from '../support/trial.js';

const trial = useTrial();

/** A provider whose command prints `made-up-token-1`, then `-2` and so on. */
function useCommand() {
  const apiKeyCommand = 'echo >>runs; echo made-up-token-$(grep -c "" runs)';
  const headers = { 'X-Gate': '${GATE}' };
  const p = { baseUrl: `${trial.model.url}/v1`, apiKeyCommand, headers, models: { m: {} } };

  trial.env = { ...trial.env, BERTH_MODEL: 'p/m', BERTH_LOG: 'debug', GATE: 'made-up-gate' };
  trial.configure({ providers: { p } });
}

test("a command's keys and a header's secret are masked in every open session", async () => {
  useCommand();
  trial.file('notes.txt', 'made-up-token-1 made-up-token-2 made-up-gate');

  const first = await trial.open();
  const second = await trial.open({ agent: first.agent });
  expect(trial.exists(`${trial.home}/runs`)).toBe(false);

  await first.turn([{ status: 401, message: 'made-up-token-1 is no more.' }]);
  const turn = await second.turn([
    call('run_command', { command: 'cat notes.txt; echo "<$GATE>"' }),
  ]);
  await first.agent.quit();

  expect(turn.requests[0].headers).toMatchObject({
    authorization: 'Bearer made-up-token-2',
    'x-gate': 'made-up-gate',
  });
  expect(turn.results[0]).toContain('[redacted] [redacted] [redacted]<>');

  const stored = execFileSync('find', [trial.home, '-type', 'f', '-exec', 'cat', '{}', '+']);
  expect(stored + JSON.stringify(first.agent.received)).not.toMatch(/made-up-(token-\d|gate)/);
});

test('two editors on the shared host share one run', async () => {
  useCommand();
  const args = ['acp', '--shared'];

  try {
    const chats = [await trial.open({ args }), await trial.open({ args })];
    await Promise.all(chats.map((chat) => chat.send('Hello.')));
  } finally {
    await Promise.all(trial.agents.map((agent) => agent.quit()));
    await trial.cli(['host', 'stop']);
  }

  expect(trial.model.requests[1].headers.authorization).toBe('Bearer made-up-token-1');
  expect(trial.content(`${trial.home}/runs`)).toBe('\n');
});

test('signing in asks for no key where a command gives it, and refuses one', async () => {
  useCommand();
  trial.script([call('report_ready', { ready: true })]);

  const plain = await trial.cli(['login', 'p', '--model', 'm']);
  const withKey = await trial.cli(['login', 'p', '--model', 'm', '--key-stdin'], {
    input: 'a-key',
  });

  expect(plain.status).toBe(0);
  expect(withKey.stderr).toContain('p takes its key from providers.p.apiKeyCommand');
  expect(trial.exists(`${trial.home}/credentials.json`)).toBe(false);
});

test('the doctor tries the command', async () => {
  useCommand();
  trial.script([call('report_ready', { ready: true })]);

  const { stdout } = await trial.cli(['doctor']);

  expect(stdout).toMatch(/Key.*from providers.p.apiKeyCommand/);
  expect(stdout).not.toContain('made-up');
  expect(trial.content(`${trial.home}/runs`)).toBe('\n');
});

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

test('the doctor tries the command', async () => {
  useCommand();
  trial.script([call('report_ready', { ready: true })]);

  const { stdout } = await trial.cli(['doctor']);

  expect(stdout).toMatch(/Key.*from providers.p.apiKeyCommand/);
  expect(stdout).not.toContain('made-up');
  expect(trial.content(`${trial.home}/runs`)).toBe('\n');
});

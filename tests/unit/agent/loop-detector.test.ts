import { describe, expect, test } from '@jest/globals';
import { LoopDetector } from '../../../src/domain/agent/loop-detector.js';
import { calls, createCore } from '../../support/core.js';

type Call = [name: string, input: object, result: string];

/** After how many steps of one call each a loop is noticed, if within 100. */
function stepsUntilStop(callAt: (step: number) => Call) {
  const loops = new LoopDetector(5);

  for (let step = 0; step < 100; step += 1) {
    const [name, input, text] = callAt(step);
    const planned = { card: { name, input }, arguments: JSON.stringify(input) };
    const result = { status: 'completed', content: [{ type: 'text', text }] };

    if (loops.note([planned], [result])) return step + 1;
  }

  return undefined;
}

const id = (prefix: string, number: number) => `${prefix}_${String(number).padStart(18, 'm')}`;

test.each([
  [1, 5],
  [2, 10],
  [3, 15],
  [4, 20],
  [5, undefined],
])('a cycle of %d calls is stopped after %s steps', (length, steps) => {
  expect(stepsUntilStop((step) => ['read_file', { path: step % length }, 'text'])).toBe(steps);
});

test('the order of the arguments makes no difference', () => {
  expect(stepsUntilStop((n) => ['t', n % 2 ? { a: 1, b: 2 } : { b: 2, a: 1 }, ''])).toBe(5);
});

test('results that change are no loop, also beside a call whose results do not', () => {
  expect(stepsUntilStop((n) => ['poll', {}, `Wrote output_${n}.png`])).toBeUndefined();
  expect(
    stepsUntilStop((n) => (n % 2 ? ['poll', {}, `${n}%`] : ['sleep', {}, ''])),
  ).toBeUndefined();
});

describe("Berth's own ids", () => {
  test('make no difference in a result', () => {
    const result = (n: number) => `All is in s.files/output/${id('output', n)}.txt`;

    expect(stepsUntilStop((n) => ['run_command', {}, result(n)])).toBe(5);
  });

  test('nor in a cycle that passes them on', () => {
    const callAt = (n: number): Call =>
      n % 2 ? ['stop_command', { id: id('cmd', n - 1) }, ''] : ['run_command', {}, id('cmd', n)];

    expect(stepsUntilStop(callAt)).toBe(10);
  });

  test.each([0, 50])('but tell commands apart, of which %d began in this turn', (started) => {
    const callAt = (n: number): Call =>
      n < started
        ? ['run_command', { n }, id('cmd', n)]
        : ['stop_command', { id: id('cmd', n - started) }, `Stopped ${id('cmd', n - started)}`];

    expect(stepsUntilStop(callAt)).toBeUndefined();
  });
});

describe('in a session', () => {
  test("subagents' numbered names make no difference", async () => {
    const core = createCore();
    const chat = await core.open();

    core.model.script = (_request, n) =>
      n % 2 ? 'Nothing.' : calls('delegate', { task: 'Look.' });

    expect(await chat.prompt('Go.')).toBe('max_turn_requests');
    expect(core.model.requests).toHaveLength(10);
  });

  test.each([{}, { wait_seconds: 0 }, { wait_seconds: 3 }, { wait_seconds: 0.1 }])(
    'polling a quiet command with %j is no loop, until it has ended',
    async (wait) => {
      const core = createCore();
      const chat = await core.open();

      core.terminal.on('make', () => {});
      core.model.script = (request, n) =>
        n === 0
          ? calls('run_command', { command: 'make', background: true })
          : calls('command_output', {
              id: /cmd_\w+/.exec(JSON.stringify(request.messages))![0],
              ...wait,
            });

      await chat.handle.configure('mode', 'yolo');
      const input = await chat.send('Go.');
      await core.clock.advance(90_000);

      expect(core.model.requests.length).toBeGreaterThan(25);
      expect(chat.outcomeOf(input)).toBeUndefined();

      core.terminal.commands[0].exit();
      await core.clock.advance(10_000);

      expect(chat.outcomeOf(input)).toBe('max_turn_requests');
    },
  );
});

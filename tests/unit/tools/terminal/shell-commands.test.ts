import { expect, test } from '@jest/globals';
import { commandTools } from '../../../support/command-tools.js';

const SERVE = { command: 'serve', background: true };
const FIRST = { id: 'cmd_1' };

function setUp(options?: Parameters<typeof commandTools>[0]) {
  const tools = commandTools(options);
  tools.terminal.on('serve', (command) => command.print('listening\n'));

  return tools;
}

test('a background command outlives its turn and the default timeout', async () => {
  const { run, turn, clock, background } = setUp();

  expect((await run(SERVE)).content).toContain('cmd_1');
  turn.abort();
  await clock.advance(3_600_000);

  expect(background.list()).toMatchObject([{ id: 'cmd_1', command: 'serve', running: true }]);
});

test('each read gives what is new, waiting a little if nothing is', async () => {
  const { run, read, clock, terminal } = setUp();
  await run(SERVE);

  expect((await read(FIRST)).content).toBe('listening\n\nStill running after 0 s.');

  const second = read(FIRST);
  await clock.advance(500);
  terminal.commands[0]!.print('request\n');
  expect((await second).content).toBe('request\n\nStill running after 1 s.');

  const third = read(FIRST);
  await clock.advance(2000);
  expect((await third).content).toMatch(
    /^\(no new output; .*wait_seconds\)\n\nStill running after \d+ s\.$/,
  );
});

test('its end is reported once, to the agent that started it, and it can still be read', async () => {
  const { run, read, clock, terminal, reports } = setUp();
  await run(SERVE, { agentId: 'agent_1' });

  terminal.commands[0]!.exit(3);
  await clock.settle();

  expect(reports).toEqual([
    {
      text: 'Background command cmd_1 (serve) has ended. Exit code 3.\n\nlistening',
      agentId: 'agent_1',
    },
  ]);
  expect((await read(FIRST)).content).toBe('listening\n\nExit code 3.');
  expect(terminal.releases).toBe(1);
});

test('a timeout that it names stops it and is reported', async () => {
  const { run, clock, reports } = setUp();

  await run({ ...SERVE, timeout_seconds: 5 });
  await clock.advance(5000);

  expect(reports[0]?.text).toContain('Timed out after 5 s');
});

test('stopping it gives its last output and no report', async () => {
  const { run, stop, clock, terminal, reports } = setUp();
  await run(SERVE);
  terminal.commands[0]!.lastWords = 'bye\n';

  expect((await stop(FIRST)).content).toBe('listening\nbye\n\nStopped before it finished.');
  await clock.settle();

  expect([reports.length, terminal.releases]).toEqual([0, 1]);
});

test('an unknown id is answered with the known ones', async () => {
  const { run, read, stop } = setUp();
  await run(SERVE);

  await expect(read({ id: 'other' })).rejects.toThrow('There are: cmd_1.');
  await expect(stop({ id: 'other' })).rejects.toMatchObject({ code: 'invalid_input' });
});

test('no more than the limit run, even when started together', async () => {
  const { run, stop, terminal } = setUp({ limits: { backgroundCommands: 2 } });

  const outcomes = await Promise.allSettled([run(SERVE), run(SERVE), run(SERVE)]);
  expect(outcomes[2]).toMatchObject({ reason: { code: 'capacity' } });

  await stop(FIRST);
  await run(SERVE);
  expect(terminal.commands).toHaveLength(3);
});

test('only the latest to finish are remembered', async () => {
  const { run, clock, terminal, background } = setUp({ limits: { finishedBackgroundCommands: 1 } });

  await run(SERVE);
  await run({ command: 'true', background: true });
  await clock.settle();
  terminal.commands[0]!.exit();
  await clock.settle();

  expect(background.list().map(({ id }) => id)).toEqual(['cmd_1']);
});

test('disposal stops and releases everything, silently and at once', async () => {
  const { run, clock, terminal, background, reports } = setUp({ embedded: true });
  await run(SERVE);
  await run({ command: 'true' });

  await background.dispose();

  expect(terminal.commands.map(({ releases }) => releases)).toEqual([1, 1]);
  expect([reports.length, clock.pendingTimers]).toEqual([0, 0]);
  await expect(run(SERVE)).rejects.toMatchObject({ code: 'cancelled' });
});

test('a command that starts during disposal is released', async () => {
  const { run, clock, terminal, background } = setUp();
  const goOn = terminal.hang('start');

  const starting = run(SERVE);
  await clock.settle();
  await background.dispose();
  goOn();

  await expect(starting).rejects.toMatchObject({ code: 'cancelled' });
  expect(terminal.commands).toMatchObject([{ isRunning: false, releases: 1 }]);
});

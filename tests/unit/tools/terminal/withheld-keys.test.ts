import { expect, test } from '@jest/globals';
import type { VariablesPort } from '../../../../src/ports/variables.js';
import { commandTools } from '../../../support/command-tools.js';
import { Recording } from '../../../support/recording.js';

const WHY = /OPENAI_API_KEY is set, but Berth withholds .*"commandEnv": \["OPENAI_API_KEY"\]/;

function setUp() {
  const tools = commandTools();
  const recorder = new Recording();
  const variables = { withheld: async () => ['OPENAI_API_KEY', 'GEMINI_API_KEY'] } as VariablesPort;
  const workspace = { ...tools.workspace, variables };

  return {
    ...tools,
    notices: () => recorder.announced.filter(({ type }) => type === 'notice'),
    run: (input: object) => tools.run(input, { workspace, recorder }),
  };
}

test('a failure that names a withheld key is explained to the model each time, and to the user once', async () => {
  const { run, terminal, notices } = setUp();

  terminal.on('evals', (command) => {
    command.print('Please set OPENAI_');
    command.print('API_KEY\n');
    command.exit(1);
  });

  expect((await run({ command: 'evals' })).content).toMatch(WHY);
  expect((await run({ command: 'evals' })).content).toMatch(WHY);
  expect(notices()).toMatchObject([{ notice: { title: expect.stringMatching(WHY) } }]);
});

test('so is one that names it only in its line, or in the background', async () => {
  const { run, terminal, reports, clock } = setUp();
  const command = 'test -n "$OPENAI_API_KEY"';
  terminal.on(command, { code: 1 });

  expect((await run({ command })).content).toMatch(WHY);

  await run({ command, background: true });
  await clock.settle();

  expect(reports[0]?.text).toMatch(WHY);
});

test.each([
  ['succeeds', { output: 'OPENAI_API_KEY', code: 0 }],
  ['names a key that is not set', { output: 'ANTHROPIC_API_KEY', code: 1 }],
])('nothing is said of a command that %s', async (_name, script) => {
  const { run, terminal, notices } = setUp();
  terminal.on('evals', script);

  expect((await run({ command: 'evals' })).content).not.toContain('commandEnv');
  expect(notices()).toEqual([]);
});

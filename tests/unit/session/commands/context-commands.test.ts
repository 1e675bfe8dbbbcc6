import { describe, expect, test } from '@jest/globals';
import { btwCommand } from '../../../../src/domain/session/commands/btw.js';
import { clearCommand } from '../../../../src/domain/session/commands/context.js';
import { compactCommand } from '../../../../src/domain/session/commands/context.js';
import { contextCommand } from '../../../../src/domain/session/commands/reports.js';
import { costCommand } from '../../../../src/domain/session/commands/reports.js';
import { createCore, PROJECT } from '../../../support/core.js';
import { ModelSteps, overflow, textIn } from '../../../support/model-steps.js';

const usage = { input: 1000, output: 200, cacheRead: 0, cacheWrite: 0 };

describe('/compact', () => {
  test('summarises with the given focus, reports both sizes and moves the meter', async () => {
    const steps = new ModelSteps(['The gist.']).say('word'.repeat(5000)).answer('Done.');
    steps.store({ type: 'turn_ended', turnId: 'turn', outcome: { stopReason: 'end_turn' } });

    const answer = await steps.command(compactCommand(steps), 'the API design');

    expect(answer).toMatch(/held about 5,0\d\d tokens and now holds \d\d,/);
    expect(textIn(steps.model.requests[0])).toContain('the API design');
    expect(textIn(steps.request)).toMatch(/The gist.*Done/);
    expect(steps.stored('usage_reported').at(-1)?.context?.used).toBeLessThan(100);
  });

  test('asks no model when there is no history', async () => {
    const steps = new ModelSteps();

    expect(await steps.command(compactCommand(steps))).toMatch(/nothing to compact/);
  });
});

test('/clear empties the context and the meter', async () => {
  const steps = new ModelSteps(['Hi.']);
  await steps.say('Old.').run();
  await steps.command(clearCommand);

  expect(textIn(steps.say('New.').request)).not.toMatch(/Old|Hi/);
  expect(steps.stored('usage_reported').at(-1)?.context).toEqual({ used: 0, window: 128_000 });
});

test('/context shows the window and what fills it', async () => {
  const steps = new ModelSteps([], { contextWindow: 10_000 });
  expect(await steps.command(contextCommand(steps))).toMatch(/empty.*10,000/);

  steps.say('Go.').call('c').finish('c', 'word'.repeat(2000));
  expect(await steps.command(contextCommand(steps))).toMatch(/\(20%\)[^]*Tool results \| 2,004/);
});

test('/cost adds up every agent, and does not pass an unknown price off as zero', async () => {
  const steps = new ModelSteps().store(
    { type: 'usage_reported', model: 'p/a', usage, costUsd: 0.5 },
    { type: 'usage_reported', model: 'p/a', usage, costUsd: 1, agentId: 'child' },
    { type: 'usage_reported', model: 'p/b', usage },
  );
  const answer = await steps.command(costCommand);

  expect(answer).toContain('at least $1.50');
  expect(answer).toContain('| `p/a` | 2 | 2,000 | 0 | 0 | 400 | $1.50 |');
  expect(answer).toContain('| `p/b` | 1 | 1,000 | 0 | 0 | 200 | unknown |');
});

describe('/btw', () => {
  test('asks once, without tools, while a call is open, and leaves the history alone', async () => {
    const steps = new ModelSteps([[{ text: 'Because.' }, { usage }]]).say('Begin.').call('c');
    const before = steps.request;

    expect(await steps.command(btwCommand(steps), 'why?')).toBe('Because.');
    expect(steps.model.requests).toMatchObject([{ tools: [] }]);
    expect(textIn(steps.model.requests[0])).toMatch(/Begin.*Called read_file.*why\?/);
    expect(textIn(steps.model.requests[0])).not.toContain('tool_call');
    expect(steps.request).toEqual(before);
    expect(steps.stored('usage_reported')).toMatchObject([{ usage }]);
  });

  test('leaves out the older half of a copy that overflows', async () => {
    const steps = new ModelSteps([overflow(), 'Because.']);
    steps.say('Old.').answer('One.').say('New.').answer('Two.');

    expect(await steps.command(btwCommand(steps), 'why?')).toBe('Because.');
    expect(textIn(steps.model.requests[1]).match(/Old|New/g)).toEqual(['New']);
  });

  test.each([undefined, { mode: 'override', text: 'Be odd.' } as const])(
    "has the project's instructions before any turn, with the custom prompt %j",
    async (customPrompt) => {
      const core = createCore();

      core.tree.addFile(`${PROJECT}/AGENTS.md`, 'Use tabs.');
      core.model.script = ['Tabs.', 'Done.'];

      const chat = await core.open({ customPrompt });
      await chat.prompt('/btw tabs or spaces?');
      await chat.prompt('Go.');

      const [side, turn] = core.model.requests;

      expect(side.system).toBe(turn.system);
      for (const request of [side, turn]) expect(JSON.stringify(request)).toContain('Use tabs.');
    },
  );

  test('without a question shows how to ask one', async () => {
    const steps = new ModelSteps();

    expect(await steps.command(btwCommand(steps), ' ')).toContain('/btw ');
  });
});

test('/context and the meter after /compact count the tool definitions', async () => {
  const tools = [{ name: 'read', description: 'word'.repeat(1000), parameters: {} }];
  const steps = new ModelSteps(['The gist.']).say('word'.repeat(5000)).answer('Done.');

  expect(await steps.command(contextCommand(steps), '', tools)).toMatch(/definitions \| 1,01\d/);

  await steps.command(compactCommand(steps), '', tools);
  expect(steps.stored('usage_reported').at(-1)?.context?.used).toBeGreaterThan(1000);
});

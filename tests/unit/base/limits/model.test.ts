import { describe, expect, test } from '@jest/globals';
import type { Script } from '../../../../src/adapters/memory/scripted-model.js';
import type { Limits } from '../../../../src/domain/base/limits.js';
import { splitText } from '../../../../src/domain/base/text/cut.js';
import { createCore } from '../../../support/core.js';
import {
  endOf,
  letters,
  lookAt,
  testAmount,
  testTime,
  times,
} from '../../../support/limit-tests.js';
import {
  isSummary,
  ModelSteps,
  overflow,
  textIn,
  unavailable,
} from '../../../support/model-steps.js';

const asking = (script: Script, limits: Partial<Limits>) =>
  new ModelSteps(script, {}, limits).say('Hi.');

/** How a step ends when it is given all the time that it needs. */
async function endOfStep(steps: ModelSteps) {
  const end = endOf(steps.run());

  await steps.clock.advance(3_600_000);

  return end;
}

describe('retries', () => {
  testAmount('modelRetries', 3, ['done', /is busy/], (failures, limits) =>
    endOfStep(asking([...times(failures, () => unavailable()), 'Hello.'], limits)),
  );

  testTime('modelRetryDelaySeconds', 7, ['waiting', 'done'], (limits) => {
    const steps = asking([unavailable(), 'Hello.'], limits);

    return { clock: steps.clock, look: lookAt(steps.run()) };
  });

  testAmount('modelRetryWaitSeconds', 7, ['done', /asks for a wait of 8 s/], (seconds, limits) =>
    endOfStep(asking([unavailable(seconds * 1000), 'Hello.'], limits)),
  );

  testTime('modelRetryWaitSeconds', 0.7, ['waiting', 'done'], (limits) => {
    const steps = asking([unavailable(), 'Hello.'], limits);

    return { clock: steps.clock, look: lookAt(steps.run()) };
  });

  testAmount('emptyReplyRetries', 3, ['done', /empty|nothing/], (empty, limits) =>
    endOfStep(asking([...times(empty, () => ''), 'Hello.'], limits)),
  );
});

describe('replies', () => {
  testAmount('modelReplyCharacters', 90, ['done', /passed 90 characters/], (length, limits) =>
    endOfStep(asking([[{ thought: letters(50) }, { text: letters(length - 50) }]], limits)),
  );

  testAmount('repeatedCharacters', 20_479, ['done', /kept repeating/], (length, limits) => {
    const deltas = splitText(letters(length), 1024).map((text) => ({ text }));

    return endOfStep(asking(() => deltas, limits));
  });

  testTime('streamStoreSeconds', 7, [[], ['Hello']], (limits) => {
    const steps = asking([[{ text: 'Hello' }, { hang: true }]], limits);

    void steps.run();

    return {
      clock: steps.clock,
      look: () => steps.stored('message_delta').map(({ text }) => text),
    };
  });
});

describe('compaction', () => {
  const WINDOW = 100_000;

  /** A history of exchanges that take 1,000 tokens each, and a last prompt that takes 5. */
  function withHistory(
    exchanges: number,
    limits: Partial<Limits>,
    script: Script,
    contextWindow = WINDOW,
  ) {
    const steps = new ModelSteps(script, { contextWindow }, limits);

    for (let id = 0; id < exchanges; id++)
      steps.say(`Ask ${id}.`.padEnd(16, 'x')).answer(`Answer ${id}.`.padEnd(3952, 'x'));

    return steps.say('Go.');
  }

  /** With "Be useful." as the system prompt. */
  const TOKENS_AROUND_HISTORY = 8;

  test.each([
    [0, 0],
    [1, 1],
  ])('%d tokens over compactAtPercent make %d compactions', async (excess, compactions) => {
    const steps = withHistory(29, { compactAtPercent: 30 }, () => 'Done.');

    await steps
      .answer(letters((1000 - TOKENS_AROUND_HISTORY - 9 + excess) * 4))
      .say('Go.')
      .run();

    expect(steps.stored('compaction_finished')).toHaveLength(compactions);
  });

  testAmount('compactionKeepTokens', 900, [true, false], async (tokens, limits) => {
    const steps = withHistory(90, limits, () => 'Done.');
    const recent = 'Recent.'.padEnd((tokens - 9) * 4, 'x');

    await steps.answer(recent).say('Go.').run();
    expect(steps.stored('compaction_finished')).toHaveLength(1);

    return textIn(steps.model.requests.at(-1)).includes(recent);
  });

  testAmount('compactionRounds', 2, ['done', /cannot make the request fit/], (refusals, limits) => {
    const replies = times(refusals, () => overflow());
    const script: Script = (request) =>
      isSummary(request) ? letters(16_000) : (replies.shift() ?? 'Done.');

    return endOfStep(withHistory(80, limits, script));
  });

  test.each([
    [3, false],
    [2, true],
  ])('with summaryPieces of %d, three pieces lose their middle: %s', async (pieces, isCut) => {
    const steps = withHistory(16, { summaryPieces: pieces }, () => 'Done.', 10_000);

    await steps.run();
    const summaries = steps.model.requests.filter(isSummary).map(textIn);

    expect([summaries.length, summaries.join().includes('characters cut')]).toEqual([
      pieces,
      isCut,
    ]);
  });
});

describe('instructions', () => {
  async function areCut(limits: Limits, outer: number, inner: number) {
    const core = createCore(limits);

    core.tree.addFolder('/project/.git').addFile('/project/AGENTS.md', letters(outer));
    core.tree.addFile('/project/app/AGENTS.md', letters(inner));
    await (await core.open({ cwd: '/project/app' })).send('Hi.');

    return JSON.stringify(core.model.requests[0]).includes('Cut short');
  }

  testAmount('instructionFileBytes', 90, [false, true], (size, limits) => areCut(limits, 90, size));

  testAmount('instructionCharacters', 90, [false, true], (size, limits) =>
    areCut(limits, 50, size - 50),
  );
});

import { describe, expect, test } from '@jest/globals';
import { DEFAULT_LIMITS } from '../../../src/domain/base/limits.js';
import { splitText } from '../../../src/domain/base/text/cut.js';
import { Repetition } from '../../../src/domain/model/repetition.js';
import { btwCommand } from '../../../src/domain/session/commands/btw.js';
import { calls, count, createCore } from '../../support/core.js';
import { times } from '../../support/limit-tests.js';
import { ModelSteps, textIn } from '../../support/model-steps.js';

const SENTENCE = 'Wait, I should look at the file once more. ';

function isCut(text: string, { isCode = false, size = 50 } = {}) {
  const repetition = new Repetition(DEFAULT_LIMITS.repeatedCharacters, isCode);

  return splitText(text, size).some((piece) => repetition.isEndlessWith(piece));
}

test.each([
  ['a sentence, after a sound start', times(3000, String).join(' ') + SENTENCE.repeat(600)],
  [
    'a long passage',
    times(1000, (index) => `word${index % 500} `)
      .join('')
      .repeat(6),
  ],
  ['line ends', '\n'.repeat(20_000)],
  ['a line of code, in the end', 'total += price(item);\n'.repeat(4000)],
  ['zeros, in the end', '0, '.repeat(100_000)],
])('%s is cut off', (_name, text) => {
  expect(isCut(text)).toBe(true);
});

test.each([
  ['a table of numbers', times(9000, (row) => `| ${row} | 0 | 0 |\n`).join('')],
  ['a matrix of zeros', `[${'0, '.repeat(200)}],\n`.repeat(200)],
  ['a generated file', times(5000, (row) => `export const item${row} = load();\n`).join('')],
  ['separators', `${'-'.repeat(5000)}\n`.repeat(2)],
  ['rows of code', '  grid.push(emptyRow());\n'.repeat(2000)],
  ['fenced lines', `\`\`\`\n${'hello world\n'.repeat(3000)}`],
  ['a refrain', times(900, (verse) => `Verse ${verse}. ${SENTENCE.repeat(3)}`).join('')],
])('%s is not', (_name, text) => {
  expect(isCut(text)).toBe(false);
});

test('arguments count as code, and what arrives in one piece has ended', () => {
  expect(isCut(SENTENCE.repeat(1000), { isCode: true })).toBe(false);
  expect(isCut('0,0,0,0\\n'.repeat(20_000), { isCode: true })).toBe(false);
  expect(isCut(SENTENCE.repeat(10_000), { size: 1e6 })).toBe(false);
});

function* chant(step) {
  for (;;) yield step;
}

const PASSAGE = SENTENCE.repeat(20);

describe('a reply that repeats itself', () => {
  test.each([
    { text: PASSAGE },
    { thought: PASSAGE },
    { tool: { name: 'write_file', args: PASSAGE } },
  ])('is aborted, and the model is asked again without it (%#)', async (step) => {
    const core = createCore();
    const chat = await core.open();

    core.model.script = [chant(step), 'Done.', 'Again.'];
    expect(await chat.prompt('Go.')).toBe('end_turn');
    expect(chat.all('notice')[0].notice.description).toContain('kept repeating');

    core.crash();
    await (await core.load(chat)).prompt('More.');

    for (const request of core.model.requests.slice(1)) {
      expect([count(request, SENTENCE), count(request, 'kept repeating')]).toEqual([0, 1]);
    }
  });

  test('has its signal aborted, and fails the turn if it keeps coming', async () => {
    const steps = new ModelSteps(() => chant({ text: PASSAGE })).say('Go.');
    const signals: AbortSignal[] = [];
    const stream = steps.model.stream.bind(steps.model);

    steps.model.stream = (request, signal) => (signals.push(signal), stream(request, signal));

    await expect(steps.run()).rejects.toThrow(/kept repeating.*repetition penalty/);
    expect(signals.map(({ aborted }) => aborted)).toEqual([true, true, true]);
    expect(textIn(steps.say('Next.').request)).not.toContain(SENTENCE);
  });

  test('fails a side question', async () => {
    const steps = new ModelSteps([chant({ thought: PASSAGE })]).say('Go.');

    await expect(steps.command(btwCommand(steps), 'Why?')).rejects.toThrow('kept repeating');
  });

  test("fails a subagent, and its parent's turn goes on", async () => {
    const core = createCore({ emptyReplyRetries: 0 });
    const chat = await core.open();

    core.model.script = [calls('delegate', { task: 'Look.' }), chant({ text: PASSAGE }), 'Done.'];

    expect(await chat.prompt('Go.')).toBe('end_turn');
    expect(textIn(core.model.requests[2])).toMatch(/failed: .*kept repeating/);
  });
});

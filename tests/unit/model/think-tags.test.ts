import { expect, test } from '@jest/globals';
import { btwCommand } from '../../../src/domain/session/commands/btw.js';
import { ModelSteps } from '../../support/model-steps.js';

const joined = (pieces, kind) =>
  pieces
    .filter((piece) => (piece.channel ?? piece.type) === kind)
    .map(({ text }) => text)
    .join('');

test.each([
  ['<think>Sum.</think>\n\nIt is 4.', 'Sum.', 'It is 4.'],
  ['\n <thinking>\na < b </think> c</thinking>4', 'a < b </think> c', '4'],
  ['<think>\n\n</think>\n\n4', '', '4'],
  ['[THINK]Sum.[/THINK]4', 'Sum.', '4'],
  ['<think>Sum.</think>Use <think>x</think>.', 'Sum.', 'Use <think>x</think>.'],
  ['<think>Never closed </thi', 'Never closed </thi', ''],
  ['Use <think>x</think>.', '', 'Use <think>x</think>.'],
  ['```\n<think>x</think>\n```', '', '```\n<think>x</think>\n```'],
  ['  <thing>', '', '  <thing>'],
  [' <thi', '', ' <thi'],
])('%j is shown and stored alike, however it is cut up', async (reply, thought, text) => {
  for (const size of [1, 3, reply.length]) {
    const deltas = reply.match(new RegExp(`[^]{1,${size}}`, 'g'))!.map((text) => ({ text }));
    const steps = new ModelSteps([[...deltas, { stop: 'length' }]]).say('Go.');

    expect((await steps.run()).text).toBe(text);

    for (const pieces of [
      steps.announced('message_delta'),
      steps.stored('assistant_message')[0].blocks,
    ]) {
      expect([joined(pieces, 'thought'), joined(pieces, 'text')]).toEqual([thought, text]);
    }
  }
});

test('calls may follow a block that is never closed, which goes back as thinking', async () => {
  const tool = { name: 'read_file', args: {} };
  const steps = new ModelSteps([[{ text: '<think>Look first.' }, { tool }]]).say('Go.');

  expect((await steps.run()).calls).toHaveLength(1);
  expect(steps.request.messages[1]).toMatchObject({
    blocks: [{ type: 'thought', text: 'Look first.' }, { type: 'tool_call' }],
  });
});

test('what the provider keeps with the text stays with the answer', async () => {
  const steps = new ModelSteps([[{ text: '<think>Sum.</think>4', opaque: 'kept' }]]).say('Go.');

  await steps.run();

  expect(steps.stored('assistant_message')[0].blocks).toEqual([
    { type: 'thought', text: 'Sum.' },
    { type: 'text', text: '4', opaque: 'kept' },
  ]);
});

test('a reply that is only thinking is asked for again', async () => {
  const steps = new ModelSteps(['<think>Hmm.', 'Four.']).say('Go.');

  expect((await steps.run()).text).toBe('Four.');
});

test('a side answer comes without its thinking', async () => {
  const steps = new ModelSteps(['<think>Sum.</think>Four.']).say('Go.');

  expect(await steps.command(btwCommand(steps), 'How many?')).toBe('Four.');
});

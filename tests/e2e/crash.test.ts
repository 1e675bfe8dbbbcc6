import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from '@jest/globals';
import { cardsIn, type Json, textIn } from '../support/editor.js';
import type { Reply } from '../support/model-server.js';
import { seededRandom } from '../support/seeded-random.js';
import { call, type Chat, useTrial } from '../support/trial.js';

const trial = useTrial();

const SEEDS = Array.from({ length: Number(process.env.BERTH_CRASHES ?? 4) }, (_, seed) => seed);
const DRAFT = 'draft\n'.repeat(5000);
const FINAL = 'final\n'.repeat(5000);

const command = (word: string) => ({
  tool: { name: 'run_command', args: { command: `echo ${word} >> runs; echo ran ${word}` } },
});

/** A turn that streams, runs commands and changes a file. */
const WORK: Reply[] = [
  [{ thought: 'Thinking.' }, { text: 'Step one.' }, command('one')],
  call('write_file', { path: 'note.txt', content: DRAFT }),
  [{ text: 'Step two.' }, command('two'), command('three')],
  call('edit_file', { path: 'note.txt', old_text: 'draft', new_text: 'final', replace_all: true }),
  call('read_file', { path: 'note.txt', limit: 1 }),
  [{ text: 'All ' }, { text: 'finished.' }],
];

/**
 * Kills the agent a little after a seeded one of the turn's signs of life. Counting those, and not
 * time, spreads the moments over the turn on a machine of any speed.
 */
async function crashDuringWork(chat: Chat, seed: number) {
  const { agent } = chat;
  const random = seededRandom(seed);
  const [moment, delay] = [Math.floor(random() * 26), Math.floor(random() * 6)];
  const from = agent.received.length;
  const signs = () => agent.received.length - from + trial.model.requests.length - 1;
  let stopReason: string | undefined;

  trial.script(WORK);
  const answered = chat.send('Do the work.').then(
    (result) => (stopReason = result.stopReason),
    () => (stopReason = 'killed'),
  );

  while (signs() < moment && !stopReason) await sleep(1);
  if (delay) await sleep(delay);
  await agent.crash();
  await answered;

  return { seen: agent.received.slice(from), wasAnswered: stopReason === 'end_turn' };
}

const isFinished = ({ status }: Json) => status === 'completed' || status === 'failed';
const outline = ({ toolCallId, title, status }: Json) => ({ toolCallId, title, status });

test.each(SEEDS)('SIGKILL at moment %i loses and repeats nothing', async (seed) => {
  const chat = await trial.open();
  await chat.turn([[{ text: 'Hello.' }]], 'Say hello.');

  const { seen, wasAnswered } = await crashDuringWork(chat, seed);
  const loaded = await trial.reopen(chat);
  const lastSent = trial.model.requests.at(-1)!;
  const { stopReason, text, requests } = await loaded.turn();
  const cards = cardsIn(loaded.replay);

  // It takes a prompt, and nothing goes on by itself.
  expect({ stopReason, text }).toEqual({ stopReason: 'end_turn', text: 'Done.' });
  expect(requests).toHaveLength(1);
  expect(loaded.setup.modes.currentModeId).toBe('yolo');

  // All that the model was sent had been stored, and each call has one result.
  const sent = JSON.stringify(lastSent.body.messages).replace(/["}\]]+$/, '');
  const after = requests[0].body.messages;
  const callIds = after.flatMap((message: Json) => message.tool_calls ?? []).map((c: Json) => c.id);
  expect(JSON.stringify(after).slice(0, sent.length)).toBe(sent);
  expect(after.map((message: Json) => message.tool_call_id).filter(Boolean)).toEqual(callIds);

  // So had all that the editor saw finished.
  expect(cards.every(isFinished)).toBe(true);
  expect(cards.map(outline)).toEqual(
    expect.arrayContaining(cardsIn(seen).filter(isFinished).map(outline)),
  );
  expect(textIn(loaded.replay)).toMatch(wasAnswered ? /^Hello\..*All finished\.$/ : /^Hello\./);
  if (textIn(seen)) expect(textIn(loaded.replay, 'user_message_chunk')).toContain('Do the work.');

  // Whatever ran was stored first, and ran once. No file is half written.
  const runs = trial.exists('runs') ? trial.content('runs').split('\n').filter(Boolean) : [];
  expect(runs).toEqual(['one', 'two', 'three'].slice(0, runs.length));
  expect(cards.filter(({ kind }) => kind === 'execute').length).toBeGreaterThanOrEqual(runs.length);
  if (trial.exists('note.txt')) expect([DRAFT, FINAL]).toContain(trial.content('note.txt'));
});

import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { updatesIn } from '../../support/editor.js';
import { call, type Trial } from '../../support/trial.js';
import { LINEAR, ratio, round } from '../figure.js';
import { openFloor } from '../floors.js';
import { configureWires } from '../replies.js';
import { forgetTraffic, interleaved, timed, timedTurn } from '../timing.js';

const ID = /"(?:input|turn|msg|message|call)_[a-z0-9]*\d[a-z0-9]*/g;

/** Runs two turns, each with a read, and repeats the second one's records under new ids. */
async function storeSession(trial: Trial, turns: number) {
  const chat = await trial.open();
  const path = join(trial.home, 'sessions', `${chat.sessionId}.jsonl`);
  const read = call('read_file', { path: trial.file('note.txt', 'A line of a note.\n'.repeat(5)) });
  const lines = () => readFileSync(path, 'utf8').trimEnd().split('\n');

  await chat.turn([read]);
  const start = lines();
  await chat.turn([read]);
  await chat.agent.quit();

  const turn = lines().slice(start.length);
  const copies = Array.from({ length: turns - 1 }, (_, copy) =>
    turn.map((line) => JSON.parse(line.replace(ID, `$&x${copy}`))),
  );
  const rest = copies.flat().map((event, index) => ({ ...event, seq: start.length + index }));

  writeFileSync(path, `${[...start, ...rest.map((event) => JSON.stringify(event))].join('\n')}\n`);

  return { sessionId: chat.sessionId, turns };
}

export default async function* (trial: Trial, scale: number) {
  configureWires(trial);

  const long = await storeSession(trial, 2000 * scale);
  const short = await storeSession(trial, 200 * scale);

  const loads = [long, short].map((session) => async () => {
    const agent = await trial.launch();
    const ms = await timed(() => trial.reopen(session, { agent }));

    assert.equal(updatesIn(agent.received, 'user_message_chunk').length, session.turns);
    await agent.quit();
    forgetTraffic(trial);

    return ms;
  });

  const sizes = `${round(long.turns)} turns, against ${round(short.turns)}`;
  yield ratio(`Loading ${sizes}`, await interleaved(3, loads), LINEAR);

  // The floor is given the same messages, and does nothing with them but send them.
  const chat = await trial.reopen(long, { method: 'session/resume' });
  const history = (await chat.turn()).requests[0].body.messages;
  const floor = await openFloor(trial, 'node', { _meta: { history } });
  const prompts = [chat, floor].map((each) => async () => (await timedTurn(trial, each)).ms);

  assert.ok(history.length > 4 * long.turns);

  const label = `A prompt after ${round(long.turns)} turns, against the Node floor`;
  yield ratio(label, await interleaved(15, prompts), 2.5);
}

import assert from 'node:assert/strict';
import type { ProviderApi } from '../../../src/ports/configuration.js';
import { type Agent, call, type Trial } from '../../support/trial.js';
import { LINEAR, MIB, ratio, round } from '../figure.js';
import { openFloor } from '../floors.js';
import { APIS, configureWires, eventsOf, modelOn, prepared, words } from '../replies.js';
import { interleaved, timedTurn } from '../timing.js';

const FRAGMENT = /[^]{1,32}/g;

function streaming(trial: Trial, agent: Agent, api: ProviderApi, count: number) {
  const deltas = words(count);
  const reply = prepared(eventsOf(api, deltas));

  return async () => {
    const { ms } = await timedTurn(trial, await trial.open({ agent }), [reply]);

    assert.ok(agent.text() === deltas.map(({ text }) => text).join(''), 'The text is not whole.');

    return ms;
  };
}

/** The model server sends arguments in two halves. This cuts each half up further. */
function fragmented(api: ProviderApi, name: string, args: string) {
  const middle = Math.floor(args.length / 2);
  const halves = [args.slice(0, middle), args.slice(middle)];

  return eventsOf(api, [{ tool: { name, args } }]).flatMap((event) => {
    const half = halves.find((text) => event.includes(JSON.stringify(text)));
    if (!half) return event;

    const around = event.split(JSON.stringify(half));

    return half.match(FRAGMENT)!.map((fragment) => around.join(JSON.stringify(fragment)));
  });
}

function writing(trial: Trial, agent: Agent, api: ProviderApi, bytes: number) {
  const content = Array.from({ length: bytes / 16 }, (_, line) =>
    `${line}\n`.padStart(16, 'Line '),
  ).join('');
  const events = fragmented(api, 'write_file', JSON.stringify({ path: 'big.txt', content }));
  const reply = prepared(events);

  assert.ok(events.length > bytes / 32);

  return async () => {
    trial.file('big.txt', '');

    const { ms } = await timedTurn(trial, await trial.open({ agent }), [reply]);

    assert.ok(trial.content('big.txt') === content, 'The file is not whole.');

    return ms;
  };
}

export default async function* (trial: Trial, scale: number) {
  configureWires(trial);

  const count = 20_000 * scale;
  // A reply may hold 8 Mi characters.
  const bytes = Math.min(scale, 7) * MIB;
  const floor = streaming(trial, (await openFloor(trial, 'node')).agent, 'openai-chat', count);
  let connections = 0;

  for (const api of APIS) {
    const chat = await trial.open({ env: modelOn(api) });

    const streams = await interleaved(5, [streaming(trial, chat.agent, api, count), floor]);
    yield ratio(`${round(count)} deltas on ${api}, against the Node floor`, streams, 2.5);

    // Google and Ollama send a call's arguments whole.
    if (api !== 'google' && api !== 'ollama') {
      const writes = [bytes, bytes / 10].map((size) => writing(trial, chat.agent, api, size));
      const label = `A ${bytes / MIB} MiB argument in fragments on ${api}, against a tenth`;
      yield ratio(label, await interleaved(3, writes), LINEAR);
    }

    await chat.turn();
    const before = trial.model.connections;
    await chat.turn([1, 2, 3].map((id) => call('read_file', { path: trial.file(`${id}`, 'x') })));
    connections += trial.model.connections - before;
    await chat.agent.quit();
  }

  const label = 'New connections in a later turn of three steps, on all wires';
  yield { label, value: connections, target: 0, unit: '' };
}

import { startServer, TOKEN } from '../../support/server-process.js';
import type { Trial } from '../../support/trial.js';
import { ratio, round } from '../figure.js';
import { configureWires, eventsOf, prepared, words } from '../replies.js';
import { interleaved, timedTurn } from '../timing.js';

export default async function* (trial: Trial, scale: number) {
  configureWires(trial);

  const count = 20_000 * scale;
  const reply = prepared(eventsOf('openai-chat', words(count)));
  const server = await startServer(trial);

  try {
    const args = ['acp', '--connect', server.url];
    const agents = [
      await trial.launch({ args, env: { BERTH_TOKEN: TOKEN } }),
      await trial.launch(),
    ];

    const streams = agents.map((agent) => async () => {
      const chat = await trial.open({ agent });
      const { ms } = await timedTurn(trial, chat, [reply]);

      await chat.request('session/close');

      return ms;
    });

    const label = `${round(count)} deltas over WebSocket through --connect, against stdio`;

    yield ratio(label, await interleaved(15, streams), 2);
  } finally {
    await Promise.all(trial.agents.map((agent) => agent.quit()));
    await server.stop();
  }
}

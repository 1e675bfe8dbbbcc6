import { call, type Trial } from '../../support/trial.js';
import { ratio } from '../figure.js';
import { interleaved, timed } from '../timing.js';

const VERSIONS = [2, 1] as const;

export default async function* (trial: Trial, scale: number) {
  const starts = VERSIONS.map((protocol) => async () => {
    const start = performance.now();
    const chat = await trial.open({ protocol });

    await chat.turn();
    const ms = performance.now() - start;
    await chat.agent.quit();

    return ms;
  });

  yield ratio(
    'Spawn to the end of a first turn, v2 against v1',
    await interleaved(15, starts),
    1.2,
  );

  const agents = await Promise.all(VERSIONS.map((protocol) => trial.launch({ protocol })));
  const words = Array.from({ length: 2000 * scale }, (_, index) => ({ text: `word-${index} ` }));
  const notes = Array.from({ length: Math.min(50 * scale, 499) }, (_, index) => `note-${index}`);
  const reads = notes.map((note) => call('read_file', { path: trial.file(note, note) }));

  for (const [label, replies] of [
    ['Streaming', [words]],
    ['One tool step', reads],
  ] as const) {
    const turns = agents.map((agent) => async () => {
      const chat = await trial.open({ agent });

      return (await timed(() => chat.turn([...replies]))) / replies.length;
    });

    yield ratio(`${label}, v2 against v1`, await interleaved(9, turns), 1.2);
  }
}

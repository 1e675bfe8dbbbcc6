import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { quoteWord } from '../../../src/domain/base/text/format.js';
import { BERTH, type Trial, until } from '../../support/trial.js';
import { LINEAR, ratio, round } from '../figure.js';
import { eventsOf, prepared } from '../replies.js';
import { interleaved } from '../timing.js';

const LAST_WORD = 'Finis';

const SHAPES = {
  Markdown: (index: number) => ['\n\n- ', '**bold** ', '`code` '][index % 20] ?? `w${index} `,
  'one paragraph': (index: number) => `w${index} `,
};

/** From the model's request until the answer's end is on the screen of a pseudo-terminal. */
async function show(trial: Trial, events: string[]) {
  const reply = prepared(events);
  const command = `stty cols 80 rows 24; ${[process.execPath, BERTH, 'chat'].map(quoteWord).join(' ')}`;
  const env = { ...trial.env, TERM: 'xterm' };
  const child = spawn('script', ['-qefc', command, '/dev/null'], { cwd: trial.cwd, env });
  const closed = once(child, 'close');
  let [screen, start, end] = ['', 0, 0];

  trial.model.script = () => {
    start = performance.now();

    return reply;
  };

  child.stdout.setEncoding('utf8').on('data', (text) => {
    screen = screen.slice(-100) + text;
    if (screen.includes(LAST_WORD)) end ||= performance.now();
  });

  try {
    // The prompt is ready once it asks the terminal to mark pasted text.
    await until(() => screen.includes('\u001b[?2004h'), 'the prompt');
    child.stdin.write('Talk.\r');
    await until(() => end, 'the answer');
  } finally {
    child.kill();
    await closed;
  }

  assert.ok(start > 0);

  return end - start;
}

export default async function* (trial: Trial, scale: number) {
  const count = 20_000 * scale;

  for (const [shape, delta] of Object.entries(SHAPES)) {
    const measures = [count, count / 10].map((length) => {
      const texts = [...Array.from({ length }, (_, index) => delta(index)), `${LAST_WORD}\n`];

      return () =>
        show(
          trial,
          eventsOf(
            'openai-chat',
            texts.map((text) => ({ text })),
          ),
        );
    });

    const label = `Showing ${round(count)} deltas of ${shape}, against a tenth`;
    yield ratio(label, await interleaved(1, measures), LINEAR);
  }
}

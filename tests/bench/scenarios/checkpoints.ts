import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { call, type Chat, type Trial } from '../../support/trial.js';
import { ratio, round } from '../figure.js';
import { interleaved, timed, timedTurn } from '../timing.js';

const CHANGE = [call('run_command', { command: 'echo more >> p0/d0/f0.txt' })];
const READ = [call('read_file', { path: 'p0/d0/f1.txt' })];

export default async function* (trial: Trial, scale: number) {
  const git = (line: string) =>
    promisify(execFile)('git', line.split(' '), { cwd: trial.cwd, env: trial.env });

  async function commit(files: number) {
    for (let at = 0; at < files; at += 1) {
      const folder = Math.floor(at / 100);

      trial.file(`p${folder % 20}/d${folder}/f${at % 100}.txt`, `${at}\n`);
    }

    // Git reads a file again and again if it is as young as the index.
    await sleep(2000);
    await git('init -q');
    await git('add -A');
    await git('-c user.name=A -c user.email=a@example.com -c gc.auto=0 commit -qm all');
  }

  // No checkpoint is taken of a home folder.
  const plain = await trial.open({ env: { HOME: trial.cwd } });
  const agent = await trial.launch();
  const turn =
    (chat: Chat, replies = CHANGE) =>
    async () =>
      (await timedTurn(trial, chat, replies)).ms;

  await commit(200);

  const small = await trial.open({ agent });
  const [withSmall, withoutSmall] = await interleaved(21, [turn(small), turn(plain)]);

  yield {
    label: 'What checkpoints add to a command that changes one of 200 files',
    value: withSmall! - withoutSmall!,
    target: 25,
    unit: 'ms',
    detail: `${round(withSmall!)} against ${round(withoutSmall!)} ms`,
  };

  const files = Math.round(50_000 * scale);
  await commit(files);

  const [chat, reader] = [await trial.open({ agent }), await trial.open({ agent })];

  const [later, first, without, status, reading, plainReading] = await interleaved(9, [
    turn(chat),
    async () => {
      const fresh = await trial.open({ agent });

      return turn(fresh)().finally(() => fresh.request('session/close'));
    },
    turn(plain),
    () => timed(() => git('status')),
    turn(reader, READ),
    turn(plain, READ),
  ]);

  const log = readFileSync(join(trial.home, 'sessions', `${chat.sessionId}.jsonl`), 'utf8');
  assert.match(log, /"changes":\[\{"path":"[^"]*f0\.txt"/);

  yield ratio(
    `The same among ${round(files)} files, against \`git status\``,
    [later! - without!, status!],
    3,
  );
  yield ratio("The same for a session's first command", [first! - without!, status!], 3);
  yield ratio(
    'A turn that reads there, against one without checkpoints',
    [reading!, plainReading!],
    1.2,
  );

  yield {
    label: 'Folders of checkpoints that such turns make',
    value: Number(
      trial.exists(join(trial.home, 'sessions', `${reader.sessionId}.files/checkpoints`)),
    ),
    target: 0,
    unit: '',
  };
}

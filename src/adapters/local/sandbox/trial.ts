// Runs one confined command through a terminal, since an installed bubblewrap may still not work.
import { join } from 'node:path';
import { abortable, withDeadline } from '../../../domain/base/async.js';
import { quoteWord } from '../../../domain/base/text/format.js';
import type { ClockPort } from '../../../ports/clock.js';
import type { Environment } from '../../../ports/configuration.js';
import type { TerminalPort } from '../../../ports/terminal.js';
import { textOf } from './disk.js';
import type { Enclosure } from './enclosure.js';
import { Launcher } from './launcher.js';
import { cannotStart, Obstructed } from './obstacles.js';
import { View } from './view.js';

const TRIAL_SECONDS = 20;
const SAID_CHARACTERS = 2000;

interface Trial {
  readonly terminal: TerminalPort;
  readonly enclosure: Enclosure;
  /** The session's own. */
  readonly folder: string;
  readonly cwd: string;
  readonly clock: ClockPort;
}

function elsewhere(cause: string): Obstructed {
  return new Obstructed({
    cause,
    remedy: "Run Berth on the machine, and in the container, where the editor's terminals run.",
  });
}

async function run(
  { terminal, enclosure, cwd }: Trial,
  launcher: Launcher,
  signal: AbortSignal,
): Promise<Environment> {
  const report = join(launcher.folder, 'variables');
  const view = new View([{ path: launcher.folder, reach: 'none', isFolder: true }]);
  let said = '';

  launcher.write(
    enclosure,
    { view, variables: {}, cwd: '/' },
    `/usr/bin/env -0 >${quoteWord(report)}`,
  );

  const running = await terminal.start(
    {
      command: `! test -r ${quoteWord(report)}`,
      cwd,
      launcher: launcher.file,
      onOutput: (text, reset) => (said = ((reset ? '' : said) + text).slice(0, SAID_CHARACTERS)),
    },
    signal,
  );

  const exit = await abortable(running.exited, signal).finally(() => running.release());
  const variables = [...textOf(report).matchAll(/([^=\0]+)=([^\0]*)\0/g)];

  if (variables.length === 0)
    throw elsewhere("The editor's terminal does not run its commands where Berth runs.");
  if (exit.code !== 0) throw cannotStart(said);

  return Object.fromEntries(variables.map(([, name = '', value]) => [name, value]));
}

/** Resolves to the terminal's variables, which only a command in it can tell. */
export function tryTerminal(trial: Trial, signal: AbortSignal): Promise<Environment> {
  const launcher = new Launcher(trial.folder);
  const failure = (): Obstructed =>
    elsewhere(`A trial of the sandbox did not end within ${TRIAL_SECONDS} s.`);
  const deadline = { clock: trial.clock, ms: TRIAL_SECONDS * 1000, signal, failure };

  return withDeadline(deadline, (inTime) => run(trial, launcher, inTime)).finally(() =>
    launcher.remove(),
  );
}

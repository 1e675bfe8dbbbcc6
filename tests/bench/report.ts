import { existsSync } from 'node:fs';
import { cpus, loadavg } from 'node:os';
import { BERTH, Trial } from '../support/trial.js';
import { type Figure, round, type Scenario } from './figure.js';

type Load = (name: string) => Promise<{ default: Scenario }>;

const printRow = (...cells: string[]) => console.log(`| ${cells.join(' | ')} |`);

function printFigure(name: string, { label, value, target, unit, detail = '' }: Figure) {
  const amount = (number: number) => `${round(number)} ${unit}`.trim();
  const isMet = value <= target;

  printRow(name, label, amount(value), `≤ ${amount(target)}`, isMet ? 'ok' : 'MISS', detail);

  return isMet;
}

async function runScenario(name: string, load: Load, scale: number) {
  const trial = new Trial();
  let isMet = true;

  await trial.start();

  try {
    const { default: scenario } = await load(name);

    for await (const figure of scenario(trial, scale)) isMet = printFigure(name, figure) && isMet;

    return isMet;
  } catch (error) {
    printRow(name, 'Did not finish', '', '', 'MISS', String(error).split('\n')[0]!);
    console.error(error);

    return false;
  } finally {
    await trial.stop();
  }
}

/** Prints a Markdown table as the figures come in. True if every target is met. */
export async function report(names: string[], load: Load, scale: number) {
  if (!existsSync(BERTH)) throw new Error(`${BERTH} is missing. Run "npm run build" first.`);

  let isMet = true;

  printRow('Scenario', 'Measure', 'Figure', 'Target', 'Result', 'From');
  printRow('---', '---', '--:', '--:', '---', '---');

  for (const name of names) isMet = (await runScenario(name, load, scale)) && isMet;

  const machine = `Node ${process.version} on ${cpus().length} × ${cpus()[0]?.model}`;
  const run = `scale ${scale}, ${Math.round(process.uptime())} s`;
  console.log(`\n${machine}; ${run}, load average ${loadavg()[0]!.toFixed(1)}.`);

  return isMet;
}

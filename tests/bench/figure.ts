import type { Trial } from '../support/trial.js';

export const KIB = 1024;
export const MIB = 1024 * KIB;
export const GIB = 1024 * MIB;

/** One row of the report. Lower is better. */
export interface Figure {
  label: string;
  value: number;
  target: number;
  unit: string;
  /** What it was worked out from. */
  detail?: string;
}

/** The default export of each file in `scenarios/`. `scale` multiplies its sizes. */
export type Scenario = (trial: Trial, scale: number) => AsyncIterable<Figure>;

/** Ten times the work may cost this many times as much, and still count as linear. */
export const LINEAR = 12;

export const round = (value: number) =>
  value.toLocaleString('en-US', { maximumFractionDigits: Math.abs(value) < 100 ? 2 : 0 });

export function ratio(label: string, [ours, base]: number[], target: number, of = 'ms'): Figure {
  const detail = `${round(ours!)} against ${round(base!)} ${of}`;

  return { label, value: ours! / base!, target, unit: '×', detail };
}

export function growth(label: string, [before, after]: number[], targetMib: number): Figure {
  const detail = `${round(before! / MIB)} to ${round(after! / MIB)} MiB`;

  return { label, value: (after! - before!) / MIB, target: targetMib, unit: 'MiB', detail };
}

export function increase(label: string, [before, after]: number[], target = 0): Figure {
  return { label, value: after! - before!, target, unit: '', detail: `${before} to ${after}` };
}

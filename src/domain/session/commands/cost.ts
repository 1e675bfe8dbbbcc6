import type { EventOf, StoredEvent } from '../../base/events/session-event.js';
import type { TokenUsage } from '../../base/events/values.js';
import { code } from '../../base/text/format.js';
import { formatTokens, sum } from '../../model/context/tokens.js';
import type { ActionCommand } from './command.js';

type Report = EventOf<'usage_reported'>;

const COLUMNS: readonly (keyof TokenUsage)[] = ['input', 'cacheRead', 'cacheWrite', 'output'];

function reportsByModel(events: readonly StoredEvent[]): Map<string, Report[]> {
  const byModel = new Map<string, Report[]>();

  for (const event of events) {
    if (event.type !== 'usage_reported' || !event.usage) continue;

    const reports = byModel.get(event.model) ?? [];
    reports.push(event);
    byModel.set(event.model, reports);
  }

  return byModel;
}

/** An unknown price is never passed off as zero. */
function costOf(reports: readonly Report[]): string {
  const priced = reports.filter((report) => report.costUsd !== undefined);
  if (priced.length === 0) return 'unknown';

  const dollars = sum(priced, (report) => report.costUsd ?? 0);
  const amount = `$${dollars.toFixed(dollars < 1 ? 4 : 2)}`;

  return priced.length < reports.length ? `at least ${amount}` : amount;
}

function row(model: string, reports: readonly Report[]): string {
  const tokens = COLUMNS.map((kind) =>
    formatTokens(sum(reports, ({ usage }) => usage?.[kind] ?? 0)),
  );
  const cells = [code(model).replaceAll('|', '\\|'), reports.length, ...tokens, costOf(reports)];

  return `| ${cells.join(' | ')} |`;
}

export const costCommand: ActionCommand = {
  name: 'cost',
  description: 'Show the tokens and money that this session has used',

  run(_args, { events }) {
    const byModel = reportsByModel(events);
    if (byModel.size === 0) return 'No model has reported any usage in this session.';

    return [
      `Cost of this session, with subagents and summaries: ${costOf([...byModel.values()].flat())}.`,
      '',
      '| Model | Requests | Input | Cache read | Cache write | Output | Cost |',
      '| --- | ---: | ---: | ---: | ---: | ---: | ---: |',
      ...[...byModel].map(([model, reports]) => row(model, reports)),
    ].join('\n');
  },
};

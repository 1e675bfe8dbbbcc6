import { withDeadline } from '../base/async.js';
import { Failure } from '../base/failure.js';
import { utf8Length } from '../base/text/size.js';
import type { ToolContext } from './tool.js';

interface Gathering<Item> {
  readonly most: number;

  find(signal: AbortSignal): AsyncIterable<readonly Item[]>;
  keep(item: Item): boolean;
}

/** Collects one item more than `most`, which shows that there are more, and ends the search there. */
export function gather<Item>(
  gathering: Gathering<Item>,
  { clock, limits, signal }: ToolContext,
): Promise<Item[]> {
  const failure = (): Failure =>
    new Failure('timeout', `The search took over ${limits.searchSeconds} s. Give a narrower path.`);

  return withDeadline(
    { clock, ms: limits.searchSeconds * 1000, signal, failure },
    async (inTime) => {
      const items: Item[] = [];

      for await (const batch of gathering.find(inTime)) {
        for (const item of batch) {
          if (gathering.keep(item)) items.push(item);
          if (items.length > gathering.most) return items;
        }
      }

      return items;
    },
  );
}

/** As many of the lines as the limits allow, and a note if there were more. */
export function listing(lines: readonly string[], most: number, bytes: number): string {
  const shown: string[] = [];
  let room = bytes;

  for (const line of lines.slice(0, most)) {
    room -= utf8Length(line) + 1;
    if (room < 0) break;

    shown.push(line);
  }

  if (shown.length === lines.length) return shown.join('\n');

  return `${shown.join('\n')}\n\n[Only ${shown.length} are shown. Narrow the pattern or the path.]`;
}

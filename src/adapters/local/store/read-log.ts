import { isSnapshot, unshownField, withoutState } from '../../../domain/agent/history.js';
import { reasonOf } from '../../../domain/base/async.js';
import type { StoredEvent } from '../../../domain/base/events/session-event.js';
import { unknownSession } from '../../../domain/base/failure.js';
import { MIB } from '../../../domain/base/limits.js';
import { parseJson } from '../../../domain/base/text/json.js';
import { type Label, latestLabel } from '../../../domain/runtime/listing.js';
import { FORMAT_VERSION, newerFormat } from '../../../domain/runtime/ownership.js';
import { isStoredEvent } from '../../../domain/runtime/records.js';
import type { Origin, RecordPage, RecordQuery } from '../../../ports/session-store.js';
import type { ContentFolder } from './content-folder.js';
import type { LogFolder } from './log-folder.js';
import { type Header, headerOf } from './log-format.js';
import type { Line, LogLines } from './log-lines.js';

const CONTENT_PER_PAGE = MIB;

/** The headers, and the records that `labelAfter` looks at. */
const LABEL_LINES = /"(?:version|session_created|workspace_moved|title_changed|snapshot)"/;

interface Reading extends RecordQuery {
  /** Other lines are passed over unparsed. */
  readonly only?: RegExp;
  readonly signal?: AbortSignal;
}

/** What a line holds. Undefined stands for damage. */
type Entry = StoredEvent | undefined;

/** The page of these entries, which are in the file's order. A repeated `seq` is damage too. */
function pageOf(entries: readonly Entry[]): RecordPage {
  const events = entries
    .filter((entry) => entry !== undefined)
    .sort((a, b) => a.seq - b.seq)
    .filter(({ seq }, index, sorted) => seq !== sorted[index - 1]?.seq);

  return { events, damagedRecords: entries.length - events.length };
}

/** One reading of one file, which keeps every record that is whole and valid, and counts the rest. */
class LogReading {
  constructor(
    private readonly lines: LogLines,
    private readonly content: ContentFolder,
    private readonly query: Reading,
  ) {}

  async origin(): Promise<Origin | undefined> {
    return this.checked(await this.lines.headerAt(0))?.origin;
  }

  async *pages(): AsyncIterable<RecordPage> {
    const { lines, query } = this;
    const { after = 0, upTo = Infinity, newestFirst, signal } = query;
    if (upTo <= after) return;

    const start = after > 0 ? (await lines.boundary(after)).start : 0;
    const end = upTo < Infinity ? (await lines.boundary(upTo)).end : lines.size;

    for await (const batch of lines[newestFirst ? 'backwards' : 'forwards'](start, end)) {
      if (signal?.aborted) throw reasonOf(signal);

      yield* this.unpacked(await this.entriesOf(batch));
    }
  }

  /** A torn line that a header follows is not counted: the owner that went on has reported it. */
  private async entriesOf(batch: readonly Line[]): Promise<Entry[]> {
    const { after = 0, upTo = Infinity, only, omitsState } = this.query;
    const entries: Entry[] = [];
    let tornUntil: number | undefined;

    for (const { text, end } of batch) {
      if (text === '' || only?.test(text ?? '') === false) continue;

      const record = parseJson(text ?? '');

      if (this.checked(headerOf(record))) {
        if (tornUntil !== undefined) entries.pop();
        tornUntil = undefined;
      } else if (isStoredEvent(record)) {
        const isWanted = after < record.seq && record.seq <= upTo;

        if (isWanted) entries.push(omitsState ? withoutState(record) : record);
        tornUntil = undefined;
      } else {
        entries.push(undefined);
        tornUntil = end;
      }
    }

    if (tornUntil !== undefined && (await this.lines.headerAt(tornUntil))) entries.pop();

    return entries;
  }

  /** A few lines can stand for much content, and whoever reads backwards may stop at a snapshot. */
  private async *unpacked(entries: Entry[]): AsyncIterable<RecordPage> {
    const { newestFirst, isForDisplay } = this.query;
    const turned = (list: Entry[]): Entry[] => (newestFirst ? list.reverse() : list);
    let page: Entry[] = [];
    let size = 0;

    for (const entry of turned(entries)) {
      // A copy takes the content, so that the batch does not keep all of it alive.
      const record = entry && 'external' in entry ? structuredClone(entry) : entry;
      const unread = record && isForDisplay ? unshownField(record) : undefined;
      const added = record && record !== entry ? await this.content.unpack(record, unread) : 0;

      page.push(added === undefined ? undefined : record);
      size += added ?? 0;

      if (size > CONTENT_PER_PAGE || (newestFirst && record && isSnapshot(record))) {
        yield pageOf(turned(page));
        [page, size] = [[], 0];
      }
    }

    if (page.length > 0) yield pageOf(turned(page));
  }

  private checked(header: Header | undefined): Header | undefined {
    if (!header || header.version <= FORMAT_VERSION) return header;

    throw newerFormat(this.lines.path, header.version);
  }
}

/** A session's records, and before them those that it has from its origins. */
export async function* readLog(
  logs: LogFolder,
  sessionId: string,
  query: Reading = {},
  /** The forks that have led here. */
  forks: readonly string[] = [],
): AsyncIterable<RecordPage> {
  const lines = forks.includes(sessionId)
    ? undefined
    : await logs.lines(sessionId, forks.length > 0);

  if (!lines) {
    if (forks.length === 0) throw unknownSession(sessionId);

    yield { events: [], damagedRecords: 1 };
    return;
  }

  try {
    const { after = 0, upTo = Infinity, newestFirst } = query;
    const own = new LogReading(lines, logs.contentOf(sessionId), query);
    const origin = await own.origin();
    const inherited = { ...query, upTo: Math.min(upTo, origin?.seq ?? 0) };

    const earlier =
      origin && after < inherited.upTo
        ? readLog(logs, origin.sessionId, inherited, [...forks, sessionId])
        : [];

    for (const pages of newestFirst ? [own.pages(), earlier] : [earlier, own.pages()]) yield* pages;
  } finally {
    await lines.close();
  }
}

/** Reads back only as far as the latest folder and title, which a snapshot gives at once. */
export function readLabel(
  logs: LogFolder,
  sessionId: string,
  unknown: Label,
  signal?: AbortSignal,
): Promise<Label> {
  const query = { newestFirst: true, only: LABEL_LINES, signal };

  return latestLabel(readLog(logs, sessionId, query), unknown);
}

// How labels, records and their content are written into columns.
import { createHash } from 'node:crypto';
import type { StoredEvent } from '../../domain/base/events/session-event.js';
import { objectOf, parseJson } from '../../domain/base/text/json.js';
import { checkRecordSize, encodingFor, packRecord } from '../../domain/runtime/content.js';
import type { Label } from '../../domain/runtime/listing.js';
import { resolvePath } from '../../domain/workspace/paths.js';

export function digestOf(bytes: Buffer | string): string {
  return createHash('sha256').update(bytes).digest('hex');
}

/** The same for every spelling of one folder, and for either case of a drive's letter. */
export function folderKeyOf(cwd: string): string {
  const path = resolvePath(cwd);

  return digestOf(JSON.stringify(path.charAt(0).toLowerCase() + path.slice(1))).slice(0, 32);
}

/** As JSON, a NUL or a lone surrogate is text that PostgreSQL takes. */
export function labelColumns(label: Label): [label: string, folder: string] {
  return [JSON.stringify(label), folderKeyOf(label.cwd)];
}

export function parseLabel(column: string): Label {
  const { cwd, title } = objectOf(parseJson(column));
  if (typeof cwd !== 'string') return { cwd: '/', title: '(unreadable)' };

  return typeof title === 'string' ? { cwd, title } : { cwd };
}

export interface Batch {
  /** The arguments of `berth_add`, after the session's id. */
  readonly columns: readonly unknown[];
  readonly contentNames: readonly string[];
  readonly bytes: number;
}

/** Content that the session is known to have is named, and not sent again. */
export async function batchOf(
  events: readonly StoredEvent[],
  isStored: (name: string) => boolean,
): Promise<Batch> {
  const contents = new Map<string, { readonly bytes: Buffer; readonly seq: number }>();
  const bodies: string[] = [];
  const sizes: number[] = [];
  let total = 0;

  for (const event of events) {
    let contentSize = 0;

    const body = await packRecord(event, (text) => {
      const encoding = encodingFor(text);
      const bytes = Buffer.from(text, encoding);
      const name = `${digestOf(bytes)}.${encoding}`;

      checkRecordSize(bytes.length);
      contentSize += bytes.length;

      if (!isStored(name) && !contents.has(name)) {
        contents.set(name, { bytes, seq: event.seq });
        total += bytes.length;
      }

      return name;
    });

    const size = Buffer.byteLength(body);

    checkRecordSize(size);
    bodies.push(body);
    sizes.push(size + contentSize);
    total += size;
  }

  const contentNames = [...contents.keys()];
  const added = [...contents.values()];

  return {
    contentNames,
    bytes: total,
    columns: [
      events.map(({ seq }) => seq),
      sizes,
      bodies,
      contentNames,
      added.map(({ seq }) => seq),
      added.map(({ bytes }) => bytes),
    ],
  };
}

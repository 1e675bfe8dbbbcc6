// How every store keeps images and large strings outside their records, each only once.
import type { StoredEvent } from '../base/events/session-event.js';
import { Failure } from '../base/failure.js';
import { KIB, MIB } from '../base/limits.js';
import { listOf, objectOf, stringOf } from '../base/text/json.js';
import { approximateSize } from '../base/text/size.js';

/** Part of the format: a longer record or string is never written, and is read as damage. */
export const RECORD_BYTES = 128 * MIB;

const LARGE_CHARACTERS = 8 * KIB;

/** Content is named by the digest of its bytes, and the encoding that makes the string of them. */
const ENCODINGS = ['base64', 'utf8', 'utf16le'] as const;
const NAME = /^([0-9a-f]{64})\.(\w+)$/;

/** The last four characters of base64 that has no bits to spare. */
const BASE64_END = /^[a-zA-Z\d+/](?:[a-zA-Z\d+/]{3}|[AQgw]==|[a-zA-Z\d+/][AEIMQUYcgkosw048]=)$/;

type Encoding = (typeof ENCODINGS)[number];
type Path = readonly (string | number)[];

/** A string in a record that stands for content. */
interface Reference {
  readonly holder: object;
  /** The record's own field that it lies in. */
  readonly field: string;
  readonly key: string;
  readonly name: string;
}

function memberOf(holder: unknown, key: string): unknown {
  const isOwn = typeof holder === 'object' && holder !== null && Object.hasOwn(holder, key);

  return isOwn ? Reflect.get(holder, key) : undefined;
}

/** Undefined if the path leads to no string. */
function referenceAt(record: unknown, path: unknown): Reference | undefined {
  const keys = listOf(path).map((key) => (typeof key === 'number' ? `${key}` : stringOf(key)));
  const [field = ''] = keys;
  const key = keys.pop() ?? '';
  const holder = keys.reduce(memberOf, record);
  const name = memberOf(holder, key);

  return holder && typeof holder === 'object' && typeof name === 'string'
    ? { holder, field, key, name }
    : undefined;
}

/** Only the record's own `external` makes a string a reference, and no model writes at that level. */
function referencesIn(record: unknown): (Reference | undefined)[] {
  return listOf(objectOf(record).external).map((path) => referenceAt(record, path));
}

/** The names of the content that a packed record needs, but for that of one field. */
export function contentNamesIn(record: unknown, unreadField?: string): string[] {
  return referencesIn(record).flatMap((reference) =>
    reference && reference.field !== unreadField ? reference.name : [],
  );
}

/** That of the shortest bytes that give this very string back: an image's own, for its base64. */
export function encodingFor(text: string): Encoding {
  const isBase64 =
    text.length % 4 === 0 &&
    BASE64_END.test(text.slice(-4)) &&
    !/[^a-zA-Z\d+/]/.test(text.slice(0, -4));

  if (isBase64) return 'base64';

  return text.isWellFormed() ? 'utf8' : 'utf16le';
}

/** Undefined if it is no name of content. */
export function parseContentName(name: string): { digest: string; encoding: Encoding } | undefined {
  const [, digest, suffix] = NAME.exec(name) ?? [];
  const encoding = ENCODINGS.find((each) => each === suffix);

  return digest === undefined ? undefined : encoding && { digest, encoding };
}

export function checkRecordSize(bytes: number): void {
  if (bytes <= RECORD_BYTES) return;

  throw new Failure(
    'storage',
    `Could not store an item of more than ${RECORD_BYTES / MIB} MiB. Try again with less at once.`,
  );
}

/** The event as JSON, in which each large string has given way to the name that `keep` gave it. */
export async function packRecord(
  event: StoredEvent,
  keep: (text: string) => Promise<string> | string,
): Promise<string> {
  const external: Path[] = [];

  async function pack(value: unknown, path: Path): Promise<unknown> {
    if (approximateSize(value) < LARGE_CHARACTERS) return value;

    if (typeof value === 'string') {
      external.push(path);

      return keep(value);
    }

    const members = Array.isArray(value)
      ? listOf(value).entries()
      : Object.entries(objectOf(value));
    const packed: [string | number, unknown][] = [];

    for (const [key, item] of members) packed.push([key, await pack(item, [...path, key])]);

    return Array.isArray(value) ? packed.map(([, item]) => item) : Object.fromEntries(packed);
  }

  const packed = await pack(event, []);

  return JSON.stringify(external.length > 0 ? { external, ...objectOf(packed) } : event);
}

/**
 * Puts a parsed record's content back, but leaves that of one field empty. Resolves to its size, or
 * to undefined if some is lost.
 */
export async function unpackRecord(
  record: object,
  read: (name: string) => Promise<string | undefined> | string | undefined,
  unreadField?: string,
): Promise<number | undefined> {
  const texts = new Map<string, string>();
  let size = 0;

  for (const reference of referencesIn(record)) {
    if (reference && reference.field === unreadField) {
      Reflect.set(reference.holder, reference.key, '');
      continue;
    }

    const text = reference && (texts.get(reference.name) ?? (await read(reference.name)));
    if (!reference || text === undefined) return undefined;

    texts.set(reference.name, text);
    Reflect.set(reference.holder, reference.key, text);
    size += text.length;
  }

  Reflect.deleteProperty(record, 'external');

  return size;
}

import { link, readFile, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { StoredEvent } from '../../../domain/base/events/session-event.js';
import { Failure } from '../../../domain/base/failure.js';
import { KIB, MIB } from '../../../domain/base/limits.js';
import { listOf, objectOf, parseJson, stringOf } from '../../../domain/base/text/json.js';
import { approximateSize } from '../../../domain/base/text/size.js';
import { codeOf, isAbsence } from '../files/disk-errors.js';
import { RECORD_BYTES } from './log-format.js';
import { makePrivateFolder, namesIn, syncFolder, writePrivateFile } from './private-files.js';

const LARGE_CHARACTERS = 8 * KIB;

/** A file's name is the digest of its bytes, and the encoding that makes the string of them. */
const ENCODINGS = ['base64', 'utf8', 'utf16le'] as const;
const NAME = /^([0-9a-f]{64})\.(\w+)$/;

type Path = readonly (string | number)[];

/** A string in a record that stands for a file. */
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

/** Only the line's own `external` makes a string a reference, and no model writes at that level. */
function referencesIn(record: unknown): (Reference | undefined)[] {
  return listOf(objectOf(record).external).map((path) => referenceAt(record, path));
}

async function digestOf(bytes: Buffer): Promise<string> {
  const { createHash } = await import('node:crypto');

  return createHash('sha256').update(bytes).digest('hex');
}

/** The shortest bytes that give this very string back: an image's own, for its base64. */
function encode(text: string): { bytes: Buffer; encoding: BufferEncoding } {
  const decoded = Buffer.from(text, 'base64');
  if (decoded.toString('base64') === text) return { bytes: decoded, encoding: 'base64' };

  const encoding = text.isWellFormed() ? 'utf8' : 'utf16le';

  return { bytes: Buffer.from(text, encoding), encoding };
}

function checked(bytes: Buffer): Buffer {
  if (bytes.length <= RECORD_BYTES) return bytes;

  throw new Failure(
    'storage',
    `Could not store an item of more than ${RECORD_BYTES / MIB} MiB. Try again with less at once.`,
  );
}

/** A failure that may pass, such as a lack of descriptors, is no loss. */
function readUnlessLost(path: string): Promise<Buffer | undefined> {
  return readFile(path).catch((error: unknown) => {
    if (isAbsence(error) || ['EIO', 'EISDIR'].includes(codeOf(error))) return undefined;

    throw error;
  });
}

async function holds(path: string, bytes: Buffer): Promise<boolean> {
  return (await readFile(path).catch(() => undefined))?.equals(bytes) ?? false;
}

/** The images and large strings of one session's records, each stored once. */
export class ContentFolder {
  private hasUnsyncedNames = false;

  constructor(readonly path: string) {}

  /** Stores the events' content, and gives their lines. What `shared` has is linked, not written. */
  async pack(events: readonly StoredEvent[], shared?: ContentFolder): Promise<Buffer[]> {
    const lines: Buffer[] = [];

    for (const event of events) {
      const external: Path[] = [];
      const packed = await this.packValue(event, [], external, shared);
      const line = external.length > 0 ? { external, ...objectOf(packed) } : event;

      lines.push(checked(Buffer.from(`${JSON.stringify(line)}\n`)));
    }

    return lines;
  }

  /**
   * Puts a parsed line's content back, but leaves that of one field empty. Resolves to its size, or
   * to undefined if some is lost.
   */
  async unpack(record: object, unreadField?: string): Promise<number | undefined> {
    const texts = new Map<string, string>();
    let size = 0;

    for (const reference of referencesIn(record)) {
      if (reference && reference.field === unreadField) {
        Reflect.set(reference.holder, reference.key, '');
        continue;
      }

      const text = reference && (texts.get(reference.name) ?? (await this.read(reference.name)));
      if (!reference || text === undefined) return undefined;

      texts.set(reference.name, text);
      Reflect.set(reference.holder, reference.key, text);
      size += text.length;
    }

    Reflect.deleteProperty(record, 'external');

    return size;
  }

  /** A file's bytes are synced before it gets its name, so only the names are left to do. */
  async sync(): Promise<void> {
    if (!this.hasUnsyncedNames) return;

    const files = dirname(this.path);

    await Promise.all([this.path, files, dirname(files)].map(syncFolder));
    this.hasUnsyncedNames = false;
  }

  /** Removes all that none of these lines refers to. */
  async keepOnly(batches: AsyncIterable<readonly { text?: string }[]>): Promise<void> {
    const unused = new Set(await namesIn(this.path));

    for await (const lines of batches) {
      if (unused.size === 0) return;

      for (const { text } of lines) {
        if (!text?.includes('"external"')) continue;

        for (const reference of referencesIn(parseJson(text))) unused.delete(reference?.name ?? '');
      }
    }

    for (const name of unused) await rm(join(this.path, name), { recursive: true, force: true });
  }

  /** A copy with a name for each large string, whose path is added to `external`. */
  private async packValue(
    value: unknown,
    path: Path,
    external: Path[],
    shared?: ContentFolder,
  ): Promise<unknown> {
    if (approximateSize(value) < LARGE_CHARACTERS) return value;

    if (typeof value === 'string') {
      external.push(path);

      return this.store(value, shared);
    }

    const members = Array.isArray(value)
      ? listOf(value).entries()
      : Object.entries(objectOf(value));
    const packed: [string | number, unknown][] = [];

    for (const [key, item] of members) {
      packed.push([key, await this.packValue(item, [...path, key], external, shared)]);
    }

    return Array.isArray(value) ? packed.map(([, item]) => item) : Object.fromEntries(packed);
  }

  /** A file that is there already is compared, so one that was harmed is mended, not trusted. */
  private async store(text: string, shared?: ContentFolder): Promise<string> {
    const { bytes, encoding } = encode(text);
    const name = `${await digestOf(checked(bytes))}.${encoding}`;
    const path = join(this.path, name);

    if (shared) {
      await makePrivateFolder(this.path);
      await link(join(shared.path, name), path).catch(() => undefined);
    }

    if (!(await holds(path, bytes))) await writePrivateFile(path, bytes, 'bytes');
    this.hasUnsyncedNames = true;

    return name;
  }

  private async read(name: string): Promise<string | undefined> {
    const [, digest, suffix] = NAME.exec(name) ?? [];
    const encoding = ENCODINGS.find((each) => each === suffix);
    const bytes = encoding && (await readUnlessLost(join(this.path, name)));

    return bytes && (await digestOf(bytes)) === digest ? bytes.toString(encoding) : undefined;
  }
}

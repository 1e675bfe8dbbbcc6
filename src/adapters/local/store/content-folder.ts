import { link, readFile, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { StoredEvent } from '../../../domain/base/events/session-event.js';
import { parseJson } from '../../../domain/base/text/json.js';
import {
  checkRecordSize,
  contentNamesIn,
  encodingFor,
  packRecord,
  parseContentName,
  unpackRecord,
} from '../../../domain/runtime/content.js';
import { codeOf, isAbsence } from '../files/disk-errors.js';
import { makePrivateFolder, namesIn, syncFolder, writePrivateFile } from './private-files.js';

async function digestOf(bytes: Buffer): Promise<string> {
  const { createHash } = await import('node:crypto');

  return createHash('sha256').update(bytes).digest('hex');
}

function checked(bytes: Buffer): Buffer {
  checkRecordSize(bytes.length);

  return bytes;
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
      const line = await packRecord(event, (text) => this.store(text, shared));

      lines.push(checked(Buffer.from(`${line}\n`)));
    }

    return lines;
  }

  unpack(record: object, unreadField?: string): Promise<number | undefined> {
    return unpackRecord(record, (name) => this.read(name), unreadField);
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

        for (const name of contentNamesIn(parseJson(text))) unused.delete(name);
      }
    }

    for (const name of unused) await rm(join(this.path, name), { recursive: true, force: true });
  }

  /** A file that is there already is compared, so one that was harmed is mended, not trusted. */
  private async store(text: string, shared?: ContentFolder): Promise<string> {
    const encoding = encodingFor(text);
    const bytes = Buffer.from(text, encoding);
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
    const { digest, encoding } = parseContentName(name) ?? {};
    const bytes = encoding && (await readUnlessLost(join(this.path, name)));

    return bytes && (await digestOf(bytes)) === digest ? bytes.toString(encoding) : undefined;
  }
}

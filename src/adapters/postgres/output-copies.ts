import { randomUUID } from 'node:crypto';
import { access, mkdir, open, rename, rm, writeFile } from 'node:fs/promises';
import { basename, dirname } from 'node:path';
import { Failure } from '../../domain/base/failure.js';
import { MIB } from '../../domain/base/limits.js';
import type { KeptEntry, OutputCopiesPort } from '../../ports/output-store.js';
import type { Database } from './database.js';
import type { Presence } from './presence.js';
import { digestOf } from './rows.js';

const PART_BYTES = MIB;

/** No name from the database may lead out of its folder. */
const FILE_NAME = /^[\w-]+\.txt$/;

/** Only the session's owner changes its output. */
const OWNED = 'select id from berth_sessions where id = $1 and claim = $2 for key share';

const ADD_PART = `
  with owned as (${OWNED}), part as (
    insert into berth_outputs select id, $3, $4, $5, $6 from owned on conflict do nothing
  )
  select berth_keep(array[$5], array[$7::bytea]) from owned`;

const SHARE = `
  with owned as (${OWNED})
  insert into berth_outputs
  select owned.id, o.name, start, content, file_size, kept_at
  from owned, berth_outputs o join berth_contents c on c.name = o.content
  where session_id = $3 for key share of c
  on conflict do nothing`;

const REMOVE = `
  with gone as (
    delete from berth_outputs where session_id in (${OWNED}) and name = $3 returning content
  )
  select berth_forget(array_agg(content)) from gone`;

const LIST = `
  select name, file_size::float8 as bytes from berth_outputs where session_id = $1 and start = 0
  order by kept_at, name`;

const READ_PART = `
  select content, bytes, file_size::float8 as size
  from berth_outputs o join berth_contents c on c.name = o.content
  where session_id = $1 and o.name = $2 and start = $3`;

/** The copies of kept output. Each lies in parts, so that none is ever held whole. */
export class OutputCopies implements OutputCopiesPort {
  constructor(
    private readonly database: Database,
    private readonly presence: Presence,
  ) {}

  async list(sessionId: string): Promise<readonly KeptEntry[]> {
    const entries = await this.database.run<KeptEntry>('list kept output', LIST, [sessionId]);

    return entries.filter(({ name }) => FILE_NAME.test(name));
  }

  /** The first part goes last, since it is what makes the file count. */
  async upload(sessionId: string, path: string): Promise<void> {
    if (!FILE_NAME.test(basename(path))) return;

    const file = await open(path);

    try {
      const { size } = await file.stat();

      for (let part = Math.ceil(size / PART_BYTES) - 1; part >= 0; part -= 1) {
        const start = part * PART_BYTES;
        const buffer = Buffer.alloc(Math.min(PART_BYTES, size - start));

        await file.read(buffer, 0, buffer.length, start);

        const values = [basename(path), start, `${digestOf(buffer)}.utf8`, size, buffer];

        await this.change(sessionId, ADD_PART, values, buffer.length);
      }
    } finally {
      await file.close();
    }
  }

  async download(sessionId: string, path: string): Promise<void> {
    const isHere = await access(path).then(
      () => true,
      () => false,
    );
    if (isHere) return;

    const draft = `${path}.${randomUUID()}.tmp`;

    try {
      await mkdir(dirname(path), { recursive: true, mode: 0o700 });
      await writeFile(draft, this.partsOf(sessionId, basename(path)), { mode: 0o600, flush: true });
      await rename(draft, path);
    } finally {
      await rm(draft, { force: true });
    }
  }

  inherit(sessionId: string, sourceId: string): Promise<void> {
    return this.change(sessionId, SHARE, [sourceId]);
  }

  remove(sessionId: string, name: string): Promise<void> {
    return this.change(sessionId, REMOVE, [name]);
  }

  private async change(
    sessionId: string,
    text: string,
    values: readonly unknown[],
    bytes?: number,
  ): Promise<void> {
    const claim = this.presence.claimOn(sessionId);
    if (!claim) return;

    const options = { signal: claim.lost, bytes };

    await this.database.run('keep the output', text, [sessionId, claim.token, ...values], options);
  }

  private async *partsOf(sessionId: string, name: string): AsyncIterable<Buffer> {
    for (let [start, size] = [0, 1]; start < size;) {
      const [part] = await this.database.run<{ content: string; bytes: Buffer; size: number }>(
        'read kept output',
        READ_PART,
        [sessionId, name, start],
        { bytes: PART_BYTES },
      );

      if (!part?.bytes.length || !part.content.startsWith(digestOf(part.bytes))) {
        throw new Failure(
          'storage',
          `The kept output ${name} is missing from the database, or damaged.`,
        );
      }

      yield part.bytes;
      [start, size] = [start + part.bytes.length, part.size];
    }
  }
}

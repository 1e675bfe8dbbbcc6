import { createHash } from 'node:crypto';
import { type FileHandle, open, rm } from 'node:fs/promises';
import { promisify } from 'node:util';
import { deflate, deflateSync, inflate } from 'node:zlib';
import { PRIVATE_FILE, writeAt } from '../store/private-files.js';

const ID_BYTES = 20;
const HEADER_BYTES = ID_BYTES + 4;
const FAST = { level: 1 };

/** Less takes longer to hand to a thread than to compress. */
const THREAD_BYTES = 65_536;

export function idOf(content: Uint8Array): string {
  return createHash('sha256').update(content).digest().toString('hex', 0, ID_BYTES);
}

/** A file of contents that only grows. Each is its id, its length, and its deflated bytes. */
export class Pack {
  /** Where the last whole content ends. What a crash has left beyond it is written over. */
  size = 0;

  private readonly places = new Map<string, { start: number; length: number }>();

  private constructor(readonly file: FileHandle) {}

  static async open(path: string, flags: 'r' | 'r+' | 'wx+'): Promise<Pack> {
    const pack = new Pack(await open(path, flags, PRIVATE_FILE));

    try {
      await pack.readHeaders();
    } catch (error) {
      await pack.file.close();
      throw error;
    }

    return pack;
  }

  /** It has no name, so the system frees it when it is closed or the process dies. */
  static async temporary(path: string): Promise<Pack> {
    const file = await open(path, 'w+', PRIVATE_FILE);
    await rm(path, { force: true });

    return new Pack(file);
  }

  async add(content: Buffer, id = idOf(content)): Promise<string> {
    if (this.places.has(id)) return id;

    const body =
      content.length < THREAD_BYTES
        ? deflateSync(content, FAST)
        : await promisify(deflate)(content, FAST);
    const header = Buffer.alloc(HEADER_BYTES);
    header.write(id, 'hex');
    header.writeUInt32BE(body.length, ID_BYTES);

    await writeAt(this.file, this.size, Buffer.concat([header, body]));
    this.place(id, body.length);

    return id;
  }

  /** Undefined if it is absent or damaged. */
  async get(id: string): Promise<Buffer | undefined> {
    const place = this.places.get(id);
    if (!place) return undefined;

    const body = await this.read(place.start, place.length);
    const content = await promisify(inflate)(body).catch(() => undefined);

    return content && idOf(content) === id ? content : undefined;
  }

  private async readHeaders(): Promise<void> {
    const { size: end } = await this.file.stat();

    while (this.size + HEADER_BYTES < end) {
      const header = await this.read(this.size, HEADER_BYTES);
      const length = header.readUInt32BE(ID_BYTES);
      if (length === 0 || this.size + HEADER_BYTES + length > end) return;

      this.place(header.toString('hex', 0, ID_BYTES), length);
    }
  }

  private place(id: string, length: number): void {
    this.places.set(id, { start: this.size + HEADER_BYTES, length });
    this.size += HEADER_BYTES + length;
  }

  private async read(start: number, length: number): Promise<Buffer> {
    return (await this.file.read(Buffer.alloc(length), 0, length, start)).buffer;
  }
}

import type { ClockPort } from '../../ports/clock.js';
import type { IdPort } from '../../ports/ids.js';
import type { OutputCopiesPort, OutputStorePort } from '../../ports/output-store.js';
import { Sequencer, waitAtMost, WorkInProgress } from '../base/async.js';
import { Failure, messageOf } from '../base/failure.js';
import { KIB, type Limits } from '../base/limits.js';
import { head, tail } from '../base/text/cut.js';
import { utf8Length } from '../base/text/size.js';
import { baseName, isInside, resolvePath } from '../workspace/paths.js';

const BATCH_CHARACTERS = 256 * KIB;

/** The part of a file that is saved for the end of an output too long to keep whole. */
const END_SHARE = 1 / 32;

export interface ExcerptSize {
  readonly characters: number;
  /** How much of it comes from the start. By default a third. */
  readonly startShare?: number;
}

export function lineEndsIn(text: string): number {
  let count = 0;
  for (let at = text.indexOf('\n'); at >= 0; at = text.indexOf('\n', at + 1)) count += 1;

  return count;
}

function withinBytes(text: string, bytes: number, cut: typeof head): string {
  const size = utf8Length(text);
  if (size <= bytes || text === '') return text;

  return withinBytes(cut(text, Math.floor((text.length * Math.max(0, bytes)) / size)), bytes, cut);
}

interface KeptOutputsDependencies {
  /** Absent where the file tools could not read what is kept. */
  readonly store: OutputStorePort | undefined;
  readonly copies?: OutputCopiesPort;
  readonly sessionId: string;
  readonly ids: IdPort;
  readonly clock: ClockPort;
  readonly limits: Limits;
}

/** The files in which one session keeps what was cut from its results. */
export class KeptOutputs {
  readonly folder: string | undefined;

  /** Bytes by path, oldest first. */
  private readonly sizes = new Map<string, number>();
  private readonly beingWritten = new Set<string>();
  private readonly work = new WorkInProgress();
  private isDisposed = false;

  constructor(private readonly dependencies: KeptOutputsDependencies) {
    this.folder = dependencies.store?.folderOf(dependencies.sessionId);
  }

  /** Takes over what a session kept before: this one, or the one that it is forked from. */
  async adopt(sessionId: string): Promise<void> {
    const { store, copies, sessionId: ownId } = this.dependencies;
    if (!store || !this.folder) return;

    const source = store.folderOf(sessionId);

    try {
      if (copies) {
        if (sessionId !== ownId) await copies.inherit(ownId, sessionId);

        for (const { name, bytes } of await copies.list(ownId)) {
          this.sizes.set(resolvePath(this.folder, name), bytes);
        }
      }

      for (const { name, bytes } of await store.list(source)) {
        const path = resolvePath(this.folder, name);

        if (source !== this.folder) await store.link(resolvePath(source, name), path);
        this.sizes.set(path, bytes);
      }
    } catch {
      // The session is worth more than its old output.
    }
  }

  /** A history may name the files of a fork's origin, which may be gone, or of another machine. */
  ownPath(path: string): string {
    const { store } = this.dependencies;
    if (!store || !this.folder || this.sizes.size === 0) return path;

    const [name = '', folder, , root] = path.split(/[\\/]/).reverse();
    const isOfAnotherHome = folder === baseName(this.folder) && root === baseName(store.root);
    if (!isOfAnotherHome && !isInside(store.root, path)) return path;

    const own = resolvePath(this.folder, name);

    return this.sizes.has(own) ? own : path;
  }

  /** Brings one of its files here, if another machine kept it. */
  async fetch(path: string): Promise<void> {
    const { copies, sessionId } = this.dependencies;

    if (this.sizes.has(path)) await copies?.download(sessionId, path);
  }

  /** Nothing is on the disk until enough has been added to it, or it is closed. */
  newFile(): KeptFile {
    const { store, clock, limits } = this.dependencies;
    const size = Math.min(limits.keptOutputBytes, limits.sessionOutputBytes);
    const place = store && this.placeIn(store);

    return new KeptFile(place, size, (work) =>
      waitAtMost(clock, limits.keptOutputSeconds * 1000, this.work.track(work)),
    );
  }

  /** No write may follow, or it would bring back the folder of a deleted session. */
  async dispose(): Promise<void> {
    const { clock, limits } = this.dependencies;

    this.isDisposed = true;
    if (!this.work.isEmpty)
      await waitAtMost(clock, limits.cleanupSeconds * 1000, this.work.ended());
  }

  private placeIn(store: OutputStorePort): Place {
    const { ids, sessionId, copies } = this.dependencies;
    const folder = store.folderOf(sessionId);
    let named: string | undefined;
    const path = (): string => (named ??= resolvePath(folder, `${ids.next('output')}.txt`));

    return {
      path,
      append: (text, bytes) => this.work.track(this.append(store, path(), text, bytes)),
      read: (start, length) => store.read(path(), start, length),
      close: () => this.beingWritten.delete(path()),
      remove: () => this.remove(store, path()),
      share: copies && (() => copies.upload(sessionId, path())),
    };
  }

  private async append(
    store: OutputStorePort,
    path: string,
    text: string,
    bytes: number,
  ): Promise<void> {
    const { sizes, beingWritten } = this;
    const most = this.dependencies.limits.sessionOutputBytes;
    if (this.isDisposed) throw new Failure('session_ended', 'The session has ended.');

    beingWritten.add(path);
    sizes.set(path, (sizes.get(path) ?? 0) + bytes);

    while ([...sizes.values()].reduce((sum, size) => sum + size, 0) > most) {
      const oldest = [...sizes.keys()].find((each) => !beingWritten.has(each));
      if (!oldest) throw new Failure('capacity', 'Running commands fill the room for kept output.');

      this.work.add(this.remove(store, oldest));
    }

    // Not awaited, which would hold on to the text.
    return store.append(path, text);
  }

  private async remove(store: OutputStorePort, path: string): Promise<void> {
    const { copies, sessionId } = this.dependencies;

    this.beingWritten.delete(path);
    if (!this.sizes.delete(path)) return;

    await store.remove(path);
    await copies?.remove(sessionId, baseName(path));
  }
}

/** Where one file goes. It gets its name when that is first needed. */
interface Place {
  path(): string;
  append(text: string, bytes: number): Promise<void>;
  read(start: number, length: number): Promise<string>;
  close(): void;
  remove(): Promise<void>;
  /** Gives other machines the finished file. */
  readonly share: (() => Promise<void>) | undefined;
}

/** What did not fit in a file, and the line that stands in its place. */
interface Gap {
  readonly characters: number;
  readonly line: number;
}

export type Kept =
  | { readonly type: 'lost'; readonly reason?: string }
  | {
      readonly type: 'kept';
      readonly path: string;
      readonly lineEnds: number;
      readonly gap?: Gap;
    };

/** One output on its way to a file. Of one that is too long, the start and the end are kept. */
export class KeptFile {
  /** How much of the output's end `close` can use. */
  readonly endLength: number;

  private readonly writes = new Sequencer();
  /** For each write, the characters up to its end, and where its bytes lie. */
  private readonly batches: { end: number; at: number; bytes: number }[] = [];
  private waiting = '';
  private characters = 0;
  private bytes = 0;
  private lineEnds = 0;
  private isFull = false;
  private failure?: string;

  constructor(
    private readonly place: Place | undefined,
    readonly size: number,
    private readonly waitFor: (work: Promise<unknown>) => Promise<void>,
  ) {
    this.endLength = Math.floor(size * END_SHARE);
  }

  add(text: string): void {
    if (this.isFull || !this.place) return;

    this.waiting += text;
    if (this.waiting.length >= BATCH_CHARACTERS) this.writeWaiting();
  }

  /** Some of the output from this character on, if the file holds that. */
  async textFrom(offset: number): Promise<string | undefined> {
    const batch = this.batches.find(({ end }) => end > offset);
    const { place } = this;
    let text: string | undefined;

    if (batch && place) {
      await this.waitFor(
        this.writes.run(async () => (text = await place.read(batch.at, batch.bytes))),
      );
    }

    return batch && text?.slice(offset - batch.end);
  }

  /** `end` is the last of the output's `total` characters. Never rejects. */
  async close(total: number, end: string): Promise<Kept> {
    const { place } = this;
    if (!place) return { type: 'lost' };

    this.writeWaiting();

    const gap = this.writeEnd(total - this.characters, end);

    await this.waitFor(this.writes.run(() => place.close()));
    if (!this.writes.isIdle) this.discard('The disk did not answer.');

    // If this fails, the file still serves on this machine.
    if (place.share && this.failure === undefined) await this.waitFor(place.share());

    return this.failure === undefined
      ? { type: 'kept', path: place.path(), lineEnds: this.lineEnds, gap }
      : { type: 'lost', reason: this.failure };
  }

  /** Half a file would mislead, and on a full disk its room is needed. */
  discard(reason = ''): void {
    this.failure ??= reason;
    this.isFull = true;
    this.waiting = '';
    if (this.bytes > 0) this.writes.run(() => this.place?.remove()).catch(() => undefined);
  }

  private writeWaiting(): void {
    const text = withinBytes(this.waiting, this.size - this.endLength - this.bytes, head);
    const at = this.bytes;

    this.isFull ||= text.length < this.waiting.length;
    this.waiting = '';
    this.characters += text.length;
    this.write(text);
    this.batches.push({ end: this.characters, at, bytes: this.bytes - at });
  }

  private writeEnd(rest: number, end: string): Gap | undefined {
    const room = this.size - this.bytes;
    const whole = tail(end, rest);

    if (whole.length === rest && utf8Length(whole) <= room) {
      this.write(whole);

      return undefined;
    }

    const marker = (count: number): string => `\n[… ${count} characters not kept …]\n`;
    const text = withinBytes(whole, room - utf8Length(marker(rest)), tail);
    const gap = { characters: rest - text.length, line: this.lineEnds + 2 };

    this.write(marker(gap.characters) + text);

    return gap;
  }

  private write(text: string): void {
    if (text === '' || this.failure !== undefined || !this.place) return;

    const bytes = utf8Length(text);

    this.bytes += bytes;
    this.lineEnds += lineEndsIn(text);

    const written = this.place
      .append(text, bytes)
      .catch((error: unknown) => this.discard(messageOf(error)));

    void this.writes.run(() => written);
  }
}

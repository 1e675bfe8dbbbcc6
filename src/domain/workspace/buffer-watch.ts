import type { SavedText } from '../../ports/local-disk.js';
import { digest } from '../base/text/digest.js';
import { BYTE_ORDER_MARK, REPLACEMENT_CHARACTER, toLf, withoutMark } from './line-endings.js';

/** What the editor and the disk held when a file was last read. Absence has no fingerprint. */
interface Sighting {
  readonly saved: string | undefined;
  readonly buffer: string | undefined;
  /** The editor passes the byte-order mark along as text, so it expects it back. */
  readonly showsMark: boolean;
  readonly isLossy: boolean;
}

/**
 * - `current`: the buffer can be trusted, unsaved edits and all.
 * - `deleted`: the file is gone, and the buffer holds nothing but its last text.
 * - `stale`: the file changed on disk, and the buffer did not.
 * - `diverged`: both changed, in different ways.
 */
type BufferState = 'current' | 'deleted' | 'stale' | 'diverged';

/** Leaves out what editors change as they load a file. */
function fingerprint(text: string | undefined): string | undefined {
  return text === undefined ? undefined : digest(toLf(withoutMark(text)).trimEnd());
}

function isLossy(buffer: string | undefined, saved: SavedText | undefined): boolean {
  if (!buffer?.includes(REPLACEMENT_CHARACTER)) return false;

  return !(saved?.text.includes(REPLACEMENT_CHARACTER) && !saved.isLossy);
}

/** The editor may know the encoding of a file that is not UTF-8, and then the two never agree. */
export function differs(buffer: string | undefined, saved: SavedText | undefined): boolean {
  return !saved?.isLossy && fingerprint(buffer) !== fingerprint(saved?.text);
}

/** Tells unsaved edits from a buffer that has missed a change on disk, by what was seen before. */
export class BufferWatch {
  private readonly sightings = new Map<string, Sighting>();

  constructor(private readonly capacity: number) {}

  /** Only a `current` buffer is remembered, so a conflict lasts until it is resolved. */
  observe(path: string, buffer: string | undefined, saved: SavedText | undefined): BufferState {
    const now: Sighting = {
      saved: fingerprint(saved?.text),
      buffer: fingerprint(buffer),
      showsMark: buffer?.startsWith(BYTE_ORDER_MARK) ?? false,
      isLossy: isLossy(buffer, saved),
    };

    const last = this.sightings.get(path);

    if (last && last.saved !== now.saved && now.buffer !== now.saved && (saved || buffer)) {
      if (!saved && now.buffer === last.saved) return 'deleted';
      if (now.buffer === last.buffer || now.buffer === last.saved) return 'stale';
      if (!saved?.isLossy) return 'diverged';
    }

    this.remember(path, now);

    return 'current';
  }

  last(path: string): Pick<Sighting, 'showsMark' | 'isLossy'> | undefined {
    return this.sightings.get(path);
  }

  forget(path: string): void {
    this.sightings.delete(path);
  }

  private remember(path: string, sighting: Sighting): void {
    this.sightings.delete(path);
    this.sightings.set(path, sighting);

    const [oldest] = this.sightings.keys();
    if (oldest !== undefined && this.sightings.size > this.capacity) this.sightings.delete(oldest);
  }
}

import { readFile, rename, unlink } from 'node:fs/promises';
import { join } from 'node:path';
import { digest } from '../../../domain/base/text/digest.js';
import { objectOf, parseJson } from '../../../domain/base/text/json.js';
import type { Label } from '../../../domain/runtime/listing.js';
import { resolvePath } from '../../../domain/workspace/paths.js';
import { namesIn, writePrivateFile } from './private-files.js';

const NAME = /^([^.]+)\.([^.]+)\.(open|\d+)\.json$/;

/** What the name of a label's file says. */
export interface LabelName {
  readonly file: string;
  readonly folderKey: string;
  /** Absent until the session is closed. Only its log knows then. */
  readonly updatedAt: number | undefined;
}

/** The same for every spelling of one folder. */
export function folderKeyOf(cwd: string): string {
  return digest(resolvePath(cwd));
}

/** On Windows, editors and shells disagree on the case of the drive's letter. */
export function folderKeysFor(cwd: string): string[] {
  const [first, rest] = [cwd.charAt(0), cwd.slice(1)];

  return [first.toUpperCase() + rest, first.toLowerCase() + rest].map(folderKeyOf);
}

function fileOf(sessionId: string, { cwd }: Label, updatedAt?: number): string {
  return `${sessionId}.${folderKeyOf(cwd)}.${updatedAt ?? 'open'}.json`;
}

/** A label only repeats what its log says, and the next listing or load mends it. */
function ignoreFailure(change: Promise<void>): Promise<void> {
  return change.catch(() => undefined);
}

/**
 * Each session's folder and title, in a file named `<id>.<folder key>.<time>.json`. The names
 * alone are enough to filter and order, which is what makes a listing fast.
 */
export class LabelFiles {
  constructor(private readonly folder: string) {}

  /** By session. A sound one has exactly one. */
  async names(): Promise<ReadonlyMap<string, readonly LabelName[]>> {
    const names = new Map<string, LabelName[]>();

    for (const file of await namesIn(this.folder).catch(() => [])) {
      const [, sessionId, folderKey, time] = NAME.exec(file) ?? [];
      if (!sessionId || !folderKey) continue;

      const name = { file, folderKey, updatedAt: time === 'open' ? undefined : Number(time) };
      const others = names.get(sessionId);

      if (others) others.push(name);
      else names.set(sessionId, [name]);
    }

    return names;
  }

  /** Undefined if it is lost or damaged. */
  async read(file: string): Promise<Label | undefined> {
    const text = await readFile(join(this.folder, file), 'utf8').catch(() => '');
    const { cwd, title } = objectOf(parseJson(text));

    if (typeof cwd !== 'string') return undefined;
    if (title === undefined) return { cwd };

    return typeof title === 'string' ? { cwd, title } : undefined;
  }

  /** The old files go first: a missing label is rebuilt, while a wrong one would be believed. */
  async write(
    sessionId: string,
    label: Label,
    replaced: readonly Pick<LabelName, 'file'>[] = [],
  ): Promise<void> {
    await this.unlink(replaced);

    const path = join(this.folder, fileOf(sessionId, label));
    await ignoreFailure(writePrivateFile(path, JSON.stringify(label), false));
  }

  change(sessionId: string, before: Label, after: Label): Promise<void> {
    return this.write(sessionId, after, [{ file: fileOf(sessionId, before) }]);
  }

  /** Takes the time out of the name, and mends a label that a crash left behind its log. */
  async open(sessionId: string, label: Label, updatedAt: number | undefined): Promise<void> {
    const file = fileOf(sessionId, label);
    await this.rename(fileOf(sessionId, label, updatedAt), file);

    const stored = await this.read(file);
    if (stored?.cwd === label.cwd && stored.title === label.title) return;

    await this.write(sessionId, label, (await this.names()).get(sessionId));
  }

  close(sessionId: string, label: Label, updatedAt: number | undefined): Promise<void> {
    return this.rename(fileOf(sessionId, label), fileOf(sessionId, label, updatedAt));
  }

  async remove(sessionId: string): Promise<void> {
    await this.unlink((await this.names()).get(sessionId) ?? []);
  }

  private rename(from: string, to: string): Promise<void> {
    return ignoreFailure(rename(join(this.folder, from), join(this.folder, to)));
  }

  private async unlink(names: readonly Pick<LabelName, 'file'>[]): Promise<void> {
    for (const { file } of names) await ignoreFailure(unlink(join(this.folder, file)));
  }
}

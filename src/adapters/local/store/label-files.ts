import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import type { Label } from '../../../domain/storage/listing.js';
import { digest } from '../../../domain/text/digest.js';
import { resolvePath } from '../../../domain/workspace/paths.js';
import { namesIn, writePrivateFile } from './private-files.js';

const EXTENSION = '.json';

/** The same for every spelling of one folder. */
export function folderKey(cwd: string): string {
  return digest(resolvePath(cwd));
}

function isLabel(value: unknown): value is Label {
  if (typeof value !== 'object' || value === null) return false;

  const hasCwd = 'cwd' in value && typeof value.cwd === 'string';

  return hasCwd && (!('title' in value) || typeof value.title === 'string');
}

/**
 * Each session's folder and title, in a file named `<id>.<folder key>.json`, so that filtering by
 * folder opens nothing. They only repeat what the logs say, so failing to write one fails nothing.
 */
export class LabelFiles {
  constructor(private readonly folder: string) {}

  /** The folder key of each session that has a label. */
  keys(): ReadonlyMap<string, string> {
    const keys = new Map<string, string>();

    for (const name of namesIn(this.folder)) {
      const dot = name.indexOf('.');
      if (name.endsWith(EXTENSION))
        keys.set(name.slice(0, dot), name.slice(dot + 1, -EXTENSION.length));
    }

    return keys;
  }

  /** Undefined if it is lost or damaged. */
  read(sessionId: string, key: string): Label | undefined {
    try {
      const label: unknown = JSON.parse(readFileSync(this.pathOf(sessionId, key), 'utf8'));

      return isLabel(label) && folderKey(label.cwd) === key ? label : undefined;
    } catch {
      return undefined;
    }
  }

  write(sessionId: string, label: Label, formerCwds: readonly string[] = []): void {
    const key = folderKey(label.cwd);

    try {
      // The old ones go first: a missing label is rebuilt, while a wrong one would be believed.
      for (const cwd of [...formerCwds, label.cwd]) {
        rmSync(this.pathOf(sessionId, folderKey(cwd)), { force: true });
      }

      writePrivateFile(this.pathOf(sessionId, key), JSON.stringify(label), false);
    } catch {
      // The next listing rebuilds it.
    }
  }

  remove(sessionId: string): void {
    for (const name of namesIn(this.folder)) {
      if (name.startsWith(`${sessionId}.`)) rmSync(join(this.folder, name), { force: true });
    }
  }

  private pathOf(sessionId: string, key: string): string {
    return join(this.folder, `${sessionId}.${key}${EXTENSION}`);
  }
}

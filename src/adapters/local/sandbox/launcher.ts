import { mkdtempSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { bytesOf } from './disk.js';
import type { Enclosure, Launch } from './enclosure.js';
import { removeTree } from './remove-tree.js';

/** A script on the disk, by which any terminal on this machine starts a confined command. */
export class Launcher {
  readonly folder: string;
  readonly file: string;

  constructor(parent: string) {
    this.folder = mkdtempSync(join(parent, 'command-'));
    this.file = join(this.folder, 'launch');
  }

  /** `prelude` is a line that runs first, and unconfined. */
  write(enclosure: Enclosure, launch: Omit<Launch, 'folder'>, prelude = ''): this {
    const script = enclosure.script({ ...launch, folder: this.folder });

    writeFileSync(this.file, bytesOf(`${prelude}\n${script}\n`));

    return this;
  }

  /** Nobody waits for it, and what is left goes with the session's folder. */
  remove(): void {
    void removeTree(this.folder);
  }
}

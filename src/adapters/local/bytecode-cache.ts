import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { writePrivateFile } from './store/private-files.js';

/**
 * V8 checks only the source's length and its own version. That version stays through many releases
 * and builds of Node, which crash on each other's bytecode.
 */
function stampFor(buildId: string): Buffer {
  return Buffer.from(JSON.stringify([buildId, process.platform, process.versions, process.config]));
}

/**
 * The program's bytecode for this very Node: one file in Berth's home, or else the one that the
 * build left. Each starts with a stamp that says what it was made from, and by what.
 */
export class BytecodeCache {
  private readonly ownFile: string;
  private readonly stamp: Buffer;

  constructor(
    home: string,
    private readonly shippedFile: string,
    buildId: string,
  ) {
    this.ownFile = join(home, 'cache', `node-${process.versions.node}.bytecode`);
    this.stamp = stampFor(buildId);
  }

  read(): Buffer | undefined {
    return this.readStamped(this.ownFile) ?? this.readStamped(this.shippedFile);
  }

  /** It only saves time, so failing to store it is no error. */
  async write(bytecode: Buffer): Promise<void> {
    const stamped = Buffer.concat([this.stamp, bytecode]);

    await writePrivateFile(this.ownFile, stamped, true).catch(() => undefined);
  }

  private readStamped(path: string): Buffer | undefined {
    const { stamp } = this;

    try {
      const bytes = readFileSync(path);

      return bytes.subarray(0, stamp.length).equals(stamp)
        ? bytes.subarray(stamp.length)
        : undefined;
    } catch {
      return undefined;
    }
  }
}

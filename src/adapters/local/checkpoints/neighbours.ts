import { appendFile, constants, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { HeldFile } from '../files/file-locks.js';
import { namesIn } from '../store/private-files.js';

/**
 * Keeps one session's changes out of the record of another's command, in any process. A session
 * holds a file while its commands run, and the others add to it the paths that they change.
 * Nothing here is worth failing a call for.
 */
export class Neighbours {
  private readonly folder: string;
  private held?: HeldFile;
  private heardBytes = 0;

  constructor(
    home: string,
    private readonly sessionId: string,
  ) {
    this.folder = join(home, 'locks', 'commands');
  }

  /** It also removes the files of sessions that have died. */
  async tell(realPaths: readonly string[]): Promise<void> {
    const names = await namesIn(this.folder).catch(() => []);
    const text = realPaths.map((path) => `${path}\0`).join('');
    const flag = constants.O_WRONLY | constants.O_APPEND;

    const tellOne = async (path: string): Promise<void> => {
      const leftByCrash = await HeldFile.tryHold(path);

      await (leftByCrash?.remove() ?? appendFile(path, text, { flag }));
    };

    await Promise.allSettled(
      names
        .filter((name) => name !== this.sessionId)
        .map((name) => tellOne(join(this.folder, name))),
    );
  }

  /** Removes those files, and tells nothing. */
  clearUp(): Promise<void> {
    return this.tell([]);
  }

  async listen(): Promise<void> {
    this.held ??= await HeldFile.tryHold(this.ownFile).catch(() => undefined);
    this.heardBytes = 0;
    await this.held?.handle.truncate().catch(() => undefined);
  }

  /** The real paths that were told since the last call. */
  async heard(): Promise<Set<string>> {
    const all = await readFile(this.ownFile).catch(() => Buffer.alloc(0));
    const news = all.subarray(this.heardBytes).toString();

    this.heardBytes = all.length;

    return new Set(news.split('\0'));
  }

  async stopListening(): Promise<void> {
    const { held } = this;

    this.held = undefined;
    await held?.remove().catch(() => undefined);
  }

  private get ownFile(): string {
    return join(this.folder, this.sessionId);
  }
}

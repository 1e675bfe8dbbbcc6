import { randomUUID } from 'node:crypto';
import { link, rm, stat } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { ignoreMissing } from '../files/disk-errors.js';
import { LogFolder } from '../store/log-folder.js';
import { makePrivateFolder, namesIn } from '../store/private-files.js';
import { Pack } from './pack.js';

/** A project's budget is kept by deleting whole packs, so each takes only a part of it. */
const PACKS_IN_BUDGET = 16;

/** Where the checkpoints of all sessions lie: among their files, which go when they are deleted. */
export class CheckpointFolders {
  private readonly logs: LogFolder;

  constructor(home: string) {
    this.logs = new LogFolder(join(home, 'sessions'));
  }

  of(sessionId: string): string {
    return join(this.logs.filesOf(sessionId), 'checkpoints');
  }

  /** The paths of what lies directly in any session's folder. */
  async everything(): Promise<string[]> {
    const owners = (await namesIn(this.logs.path)).filter((name) => name.endsWith('.files'));
    const found: string[] = [];

    for (const owner of owners) {
      const folder = this.of(basename(owner, '.files'));

      found.push(...(await namesIn(folder)).map((name) => join(folder, name)));
    }

    return found;
  }
}

/** Oldest first. */
async function packsIn(folder: string): Promise<string[]> {
  return (await namesIn(folder)).filter((name) => name.endsWith('.pack')).sort();
}

interface KeptContentsOptions {
  readonly folders: CheckpointFolders;
  readonly sessionId: string;
  /** Starts the names of the project's packs. */
  readonly project: string;
  readonly budgetBytes: number;
}

/**
 * The contents that one session's recorded changes need. A fork has hard links to its source's
 * packs, so the system frees each with its last user. A pack that is shared is never added to.
 */
export class KeptContents {
  private readonly folder: string;
  private writing?: Pack;
  private reading?: { readonly name: string; readonly pack: Pack };
  private bytesSincePruning = Infinity;

  constructor(private readonly options: KeptContentsOptions) {
    this.folder = options.folders.of(options.sessionId);
  }

  /** They are on the disk when this resolves. Takes them by id. */
  async add(contents: ReadonlyMap<string, Buffer>): Promise<void> {
    if (contents.size === 0) return;

    const pack = await this.packToAddTo();
    const { size } = pack;

    for (const [id, content] of contents) await pack.add(content, id);
    await pack.file.datasync();
    await this.stopReading();

    this.bytesSincePruning += pack.size - size;
    if (this.bytesSincePruning >= this.packBytes / 2) await this.prune().catch(() => undefined);
  }

  async get(id: string): Promise<Buffer | undefined> {
    const names = (await packsIn(this.folder)).reverse();
    const isOpen = (name: string): number => Number(name === this.reading?.name);

    // An undo asks for many contents, which mostly lie together.
    for (const name of names.sort((a, b) => isOpen(b) - isOpen(a))) {
      const content = await (await this.packToRead(name))?.get(id);
      if (content) return content;
    }

    return undefined;
  }

  async inherit(sessionId: string): Promise<void> {
    const source = this.options.folders.of(sessionId);

    for (const name of await packsIn(source)) {
      await makePrivateFolder(this.folder);
      await link(join(source, name), join(this.folder, name)).catch(ignoreMissing);
    }
  }

  async close(): Promise<void> {
    await this.writing?.file.close();
    await this.stopReading();
  }

  private get packBytes(): number {
    return this.options.budgetBytes / PACKS_IN_BUDGET;
  }

  private async packToRead(name: string): Promise<Pack | undefined> {
    if (this.reading?.name !== name) {
      await this.stopReading();

      const pack = await Pack.open(join(this.folder, name), 'r').catch(ignoreMissing);
      this.reading = pack && { name, pack };
    }

    return this.reading?.pack;
  }

  private async stopReading(): Promise<void> {
    const { reading } = this;

    this.reading = undefined;
    await reading?.pack.file.close();
  }

  private async packToAddTo(): Promise<Pack> {
    const { project } = this.options;
    const latest = (await packsIn(this.folder)).findLast((name) => name.startsWith(project));
    const path = latest && join(this.folder, latest);

    if (path) this.writing ??= await Pack.open(path, 'r+').catch(ignoreMissing);

    const pack = this.writing;
    if (pack && pack.size < this.packBytes && (await pack.file.stat()).nlink === 1) return pack;

    this.writing = undefined;
    await pack?.file.close();
    await makePrivateFolder(this.folder);

    const name = `${project}-${Date.now()}-${randomUUID().slice(0, 8)}.pack`;

    return (this.writing = await Pack.open(join(this.folder, name), 'wx+'));
  }

  /** Deletes the project's oldest packs, whosever they are, until the rest fit its budget. */
  private async prune(): Promise<void> {
    const { folders, project, budgetBytes } = this.options;
    const packs = [];

    this.bytesSincePruning = 0;

    for (const path of await folders.everything()) {
      const name = basename(path);
      const stats = name.startsWith(project) && (await stat(path).catch(ignoreMissing));

      if (stats) packs.push({ path, name, bytes: stats.size, writtenAt: stats.mtimeMs });
    }

    packs.sort((a, b) => b.writtenAt - a.writtenAt || b.name.localeCompare(a.name));

    // Room is left for what is added before the next pruning.
    let room = budgetBytes - this.packBytes / 2;

    for (const [index, { path, name, bytes }] of packs.entries()) {
      if (name !== packs[index - 1]?.name) room -= bytes;
      if (room < 0) await rm(path, { force: true });
    }
  }
}

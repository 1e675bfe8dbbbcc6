import type { LocalDiskPort } from '../../../ports/local-disk.js';
import { messageOf } from '../../base/failure.js';
import type { Limits } from '../../base/limits.js';
import { head } from '../../base/text/cut.js';
import type { PermissionGate } from '../../permissions/permission-gate.js';
import { checkRepositoryFile, projectFolders } from '../../permissions/repository-file.js';
import { notUtf8 } from '../../workspace/file-failures.js';
import { resolvePath } from '../../workspace/paths.js';
import type { Workspace } from '../../workspace/workspace.js';

const FILE_NAMES = ['AGENTS.md', 'CLAUDE.md'];

interface InstructionFile {
  readonly path: string;
  readonly text: string;
  readonly truncated: boolean;
  readonly isLossy?: boolean;
}

/** Rejects, with the reason, if a file may not reach the model. */
type Check = (path: string) => Promise<void>;

/** Reads the user's and the project's instructions for agents. */
export class Instructions {
  private readonly warned = new Set<string>();
  private project?: { readonly cwd: string; readonly folders: Promise<readonly string[]> };

  constructor(
    private readonly ownDisk: LocalDiskPort,
    private readonly home: string,
    private readonly gate: Pick<PermissionGate, 'hiddenFiles'>,
    private readonly limits: Limits,
  ) {}

  /** The files' text, the most specific last. Empty if there are none. */
  async read(workspace: Workspace, warn: (title: string) => void): Promise<string> {
    const [own, project] = await Promise.all([
      this.readFolder(this.ownDisk, this.home),
      this.readProject(workspace),
    ]);
    const files = [own, ...project.filter((file) => file?.path !== own?.path)].filter(
      (file) => file !== undefined,
    );

    for (const { path, isLossy } of files) {
      if (!isLossy || this.warned.has(path)) continue;

      this.warned.add(path);
      warn(notUtf8(path));
    }

    return this.format(files);
  }

  private async readProject(workspace: Workspace): Promise<(InstructionFile | undefined)[]> {
    const { cwd, disk } = workspace;
    if (!disk) return [];
    if (this.project?.cwd !== cwd) this.project = { cwd, folders: projectFolders(disk, cwd) };

    const folders = await this.project.folders;
    const reader = { disk, home: this.home, hiddenFiles: () => this.gate.hiddenFiles(workspace) };
    const check: Check = (path) => checkRepositoryFile(path, folders[0] ?? cwd, reader);

    return Promise.all(folders.map((folder) => this.readFolder(disk, folder, check)));
  }

  private async readFolder(
    disk: LocalDiskPort,
    folder: string,
    check?: Check,
  ): Promise<InstructionFile | undefined> {
    const files = await Promise.all(
      FILE_NAMES.map((name) => this.readFile(disk, resolvePath(folder, name), check)),
    );

    return files.find((file) => file !== undefined && file.text !== '');
  }

  private async readFile(
    disk: LocalDiskPort,
    path: string,
    check?: Check,
  ): Promise<InstructionFile | undefined> {
    try {
      const document = await disk.readDocument(path, this.limits.instructionFileBytes);
      if (document) await check?.(path);

      return document && { ...document, path, text: document.text.trim() };
    } catch (error) {
      return { path, text: `[It could not be read: ${messageOf(error)}]`, truncated: false };
    }
  }

  /** The most specific file has the first claim on the budget. */
  private format(files: readonly InstructionFile[]): string {
    let room = this.limits.instructionCharacters;
    const sections: string[] = [];

    for (const { path, text, truncated } of files.toReversed()) {
      const kept = head(text, room);
      const cut = truncated || kept !== text ? '\n[Cut short. Read the file for the rest.]' : '';

      room -= kept.length;
      sections.unshift(`Instructions from ${path}:\n\n${kept}${cut}`);
    }

    return sections.join('\n\n');
  }
}

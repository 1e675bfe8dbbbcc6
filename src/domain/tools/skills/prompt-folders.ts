import type { Recorder } from '../../base/events/recorder.js';
import { messageOf } from '../../base/failure.js';
import { code } from '../../base/text/format.js';
import type { PermissionGate } from '../../permissions/permission-gate.js';
import { projectFolders } from '../../permissions/repository-file.js';
import { type Homes, placesOf } from '../../setup/places.js';
import { Problems } from '../../setup/problems.js';
import { displayPath } from '../../workspace/paths.js';
import { filesIn, type Found, type PromptFolder, type PromptKind } from './prompt-file.js';
import type { PromptFolderOptions } from './read-prompt-folder.js';

interface PromptFoldersDependencies extends PromptFolderOptions {
  /** The session's folder. Absent unless it is on this machine. */
  readonly project: string | undefined;
  readonly homes: Homes;
  readonly recorder: Recorder;
  readonly gate: Pick<PermissionGate, 'ruleAgainstNamed'>;
}

/** The tool whose deny rules may name such a file. */
const USED_BY: Partial<Record<PromptKind, string>> = { skill: 'use_skill', agent: 'delegate' };

/** The user's and the project's folders of commands, skills and subagents. */
export class PromptFolders {
  private folders: Promise<readonly string[]> | undefined;
  private readonly problems = new Problems();

  constructor(private readonly dependencies: PromptFoldersDependencies) {}

  /** Reads them afresh, the most specific last. Of files with one name, only the last is in use. */
  async read(kind: PromptKind): Promise<Found[]> {
    const { disk, project, home, homes } = this.dependencies;
    const folders =
      project === undefined ? [] : await (this.folders ??= projectFolders(disk, project));

    const readings = placesOf([kind], { ...homes, folders }).map(({ path, repository }) =>
      this.readFolder({ kind, folder: path, repository }),
    );

    const found = (await Promise.all(readings)).flat();
    const standing = new Map(filesIn(found).map((file) => [file.name, file]));

    return found.map((each) => {
      const other = each.file && standing.get(each.file.name);
      if (!other || other === each.file) return each;

      const unused = `${code(displayPath(project ?? home, other.path))} has the same name`;

      return { kind, path: each.path, unused };
    });
  }

  /** The deny rule that keeps the model from a skill or a subagent. */
  ruleAgainst(kind: PromptKind, name: string): string | undefined {
    return this.dependencies.gate.ruleAgainstNamed(USED_BY[kind] ?? '', name)?.text;
  }

  /** Tells the user what is new. Editors drop what comes before a session is known, so it is for a turn. */
  warn(found: readonly Found[]): void {
    const warnings = found.flatMap((each) => each.warnings ?? []);

    for (const title of this.problems.newAmong(warnings)) {
      this.dependencies.recorder.emit({ type: 'notice', notice: { severity: 'warning', title } });
    }
  }

  private async readFolder(source: PromptFolder): Promise<Found[]> {
    const { kind, folder } = source;

    try {
      const names = await this.dependencies.disk.list(folder);
      if (names.length === 0) return [];

      const { PromptFolderReader } = await import('./read-prompt-folder.js');

      return await new PromptFolderReader(source, this.dependencies).read(names);
    } catch (error) {
      const unused = messageOf(error);
      const warnings = [`The folder ${folder} was left out: ${unused}`];

      return [{ kind, path: folder, unused, warnings }];
    }
  }
}

import type { Recorder } from '../../base/events/recorder.js';
import { messageOf } from '../../base/failure.js';
import { code } from '../../base/text/format.js';
import type { PermissionGate } from '../../permissions/permission-gate.js';
import { projectFolders } from '../../permissions/repository-file.js';
import { placesOf } from '../../setup/places.js';
import { displayPath } from '../../workspace/paths.js';
import { filesIn, type Found, type PromptFolder, type PromptKind } from './prompt-file.js';
import type { PromptFolderOptions } from './read-prompt-folder.js';

interface PromptFoldersDependencies extends PromptFolderOptions {
  /** The session's folder. Absent unless it is on this machine. */
  readonly project: string | undefined;
  readonly userHome: string | undefined;
  readonly recorder: Recorder;
  readonly gate: Pick<PermissionGate, 'ruleAgainstNamed'>;
}

const MOST_WARNINGS = 10;

/** The tool whose deny rules may name such a file. */
const USED_BY: Partial<Record<PromptKind, string>> = { skill: 'use_skill', agent: 'delegate' };

/** The user's and the project's folders of commands, skills and subagents. */
export class PromptFolders {
  private folders: Promise<readonly string[]> | undefined;
  private readonly told = new Map<PromptKind, ReadonlySet<string>>();

  constructor(private readonly dependencies: PromptFoldersDependencies) {}

  /** Reads them afresh, the most specific last. Of files with one name, only the last is in use. */
  async read(kind: PromptKind): Promise<Found[]> {
    const { disk, project, home, userHome } = this.dependencies;
    const folders =
      project === undefined ? [] : await (this.folders ??= projectFolders(disk, project));

    const readings = placesOf([kind], { userHome, home, folders }).map(({ path, repository }) =>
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
  warn(kind: PromptKind, found: readonly Found[]): void {
    const warnings = found.flatMap((each) => each.warnings ?? []);
    const news = warnings.filter((warning) => !this.told.get(kind)?.has(warning));
    const rest = news.splice(MOST_WARNINGS);

    if (rest.length > 0) news.push(`/doctor lists ${rest.length} more problems with such files.`);

    for (const title of news) {
      this.dependencies.recorder.emit({ type: 'notice', notice: { severity: 'warning', title } });
    }

    this.told.set(kind, new Set(warnings));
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
      const warnings = [`The ${kind}s in ${folder} were left out: ${unused}`];

      return [{ kind, path: folder, unused, warnings }];
    }
  }
}

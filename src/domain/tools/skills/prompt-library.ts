import type { Recorder } from '../../base/events/recorder.js';
import type { CommandInfo } from '../../base/events/values.js';
import { messageOf } from '../../base/failure.js';
import { oneLine } from '../../base/text/cut.js';
import { projectFolders } from '../../permissions/repository-file.js';
import { placesOf } from '../../setup/places.js';
import type { Tool } from '../tool.js';
import type { ModelNote, ToolSource } from '../toolbox.js';
import { skillInstructions, useSkillTool } from '../use-skill.js';
import { expandPrompt, type PromptFile, type PromptFolder } from './prompt-file.js';
import type { PromptFolderOptions, FolderContents } from './read-prompt-folder.js';

interface PromptLibraryDependencies extends PromptFolderOptions {
  /** The session's folder. Absent unless it is on this machine. */
  readonly project: string | undefined;
  readonly userHome: string | undefined;
  readonly recorder: Recorder;
  /** Whether one of Berth's own commands has this name. */
  readonly isReserved: (name: string) => boolean;
}

export const SKILLS = '.agents/skills';

interface FileCommand extends CommandInfo {
  expand(args: string): string;
}

function commandOf(file: PromptFile): FileCommand {
  const { kind, name, description, hint } = file;

  const expand = (args: string): string =>
    kind === 'skill' ? skillInstructions(file, expandPrompt(file, args)) : expandPrompt(file, args);

  return { name, description, hint, expand };
}

/** The user's and the project's Markdown commands and skills. A turn never reads the disk for them. */
export class PromptLibrary implements ToolSource {
  private sources: Promise<readonly PromptFolder[]> | undefined;
  private skills: readonly PromptFile[] = [];
  private note: readonly ModelNote[] = [];
  private tool: Tool | undefined;
  private problems: readonly string[] = [];
  private told: ReadonlySet<string> = new Set();

  constructor(private readonly dependencies: PromptLibraryDependencies) {}

  async commands(): Promise<readonly FileCommand[]> {
    const files = await this.read();

    // Of two with one name the last stands, and a command beats a skill.
    return [
      ...files.filter(({ kind }) => kind === 'skill'),
      ...files.filter(({ kind }) => kind === 'command'),
    ].map(commandOf);
  }

  /** Once there has been a skill, it stays: a changed list of tools voids the provider's cache. */
  get skillTool(): Tool | undefined {
    return this.tool;
  }

  /** Editors drop what comes before a session is known, so problems wait for a turn. */
  prepare(): Promise<void> {
    for (const title of this.problems.filter((problem) => !this.told.has(problem))) {
      this.dependencies.recorder.emit({ type: 'notice', notice: { severity: 'warning', title } });
    }

    this.told = new Set(this.problems);

    return Promise.resolve();
  }

  notes(): readonly ModelNote[] {
    return this.note;
  }

  /** The most specific file comes last. */
  private async read(): Promise<PromptFile[]> {
    const sources = await (this.sources ??= this.findSources());
    const readings = await Promise.all(sources.map((source) => this.readFolder(source)));
    const files = readings.flatMap((reading) => reading.files);

    const shadowed = files
      .filter(({ kind, name }) => kind === 'command' && this.dependencies.isReserved(name))
      .map(
        ({ path, name }) =>
          `The command ${path} was left out: /${name} is Berth's own. Rename the file.`,
      );

    this.problems = [...readings.flatMap((reading) => reading.problems), ...shadowed];
    this.offerSkills(files);

    return files;
  }

  private async findSources(): Promise<PromptFolder[]> {
    const { disk, project, home, userHome } = this.dependencies;
    const folders = project === undefined ? [] : await projectFolders(disk, project);

    return placesOf(['skill', 'command'], { userHome, home, folders }).map(
      ({ kind, path, repository }) => ({
        kind: kind === 'skill' ? kind : 'command',
        folder: path,
        repository,
      }),
    );
  }

  private async readFolder(source: PromptFolder): Promise<FolderContents> {
    try {
      const entries = await this.dependencies.disk.list(source.folder);
      if (entries.length === 0) return { files: [], problems: [] };

      const { readPromptFolder } = await import('./read-prompt-folder.js');

      return await readPromptFolder(source, entries, this.dependencies);
    } catch (error) {
      return {
        files: [],
        problems: [`The ${source.kind}s in ${source.folder} were left out: ${messageOf(error)}`],
      };
    }
  }

  private offerSkills(files: readonly PromptFile[]): void {
    const { disk, limits } = this.dependencies;
    const byName = new Map(
      files.filter(({ kind }) => kind === 'skill').map((file) => [file.name, file]),
    );

    this.skills = [...byName.values()].filter((skill) => skill.isForModel);
    if (this.skills.length === 0 && !this.tool) return;

    const share = Math.ceil(limits.skillListCharacters / Math.max(1, this.skills.length));
    const lines = this.skills.map(
      ({ name, description }) => `- ${name}: ${oneLine(description, share)}`,
    );
    const text = `Skills. When one fits the task, read it with use_skill before you start:\n${lines.join('\n')}`;

    this.note = [{ topic: 'skills', text: lines.length > 0 ? text : '' }];
    this.tool ??= useSkillTool(disk, () => this.read().then(() => this.skills));
  }
}

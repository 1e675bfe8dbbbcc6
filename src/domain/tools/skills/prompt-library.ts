import type { LocalDiskPort } from '../../../ports/local-disk.js';
import type { CommandInfo } from '../../base/events/values.js';
import type { Limits } from '../../base/limits.js';
import { code } from '../../base/text/format.js';
import type { SetupFile, SetupSource } from '../../setup/setup-files.js';
import { parentOf } from '../../workspace/paths.js';
import type { Workspace } from '../../workspace/workspace.js';
import type { Tool } from '../tool.js';
import type { ModelNote, ToolSource } from '../toolbox.js';
import { skillInstructions, useSkillTool } from '../use-skill.js';
import { listForModel, listRoom } from './catalogue.js';
import { expandPrompt, filesIn, type Found, type PromptFile, remarked } from './prompt-file.js';
import type { PromptFolders } from './prompt-folders.js';

interface PromptLibraryDependencies {
  readonly folders: PromptFolders;
  readonly disk: LocalDiskPort;
  readonly limits: Limits;
  /** Whether one of Berth's own commands has this name. */
  readonly isReserved: (name: string) => boolean;
}

interface FileCommand extends CommandInfo {
  expand(args: string): string;
}

/** The user's and the project's Markdown commands and skills. A turn never reads the disk for them. */
export class PromptLibrary implements ToolSource, SetupSource {
  private readonly found = new Map<'command' | 'skill', readonly Found[]>();
  private tool: Tool | undefined;

  constructor(private readonly dependencies: PromptLibraryDependencies) {}

  async commands(): Promise<readonly FileCommand[]> {
    // Of two with one name the last stands, so a command beats a skill.
    const found = await Promise.all([this.read('skill'), this.read('command')]);

    return filesIn(found.flat())
      .filter(({ isForUser }) => isForUser)
      .map((file) => ({
        name: this.slashNameOf(file),
        description: file.description,
        hint: file.hint,
        expand: (args) =>
          file.kind === 'skill' ? skillInstructions(file, args) : expandPrompt(file, args),
      }));
  }

  /** Those that the model may use, read afresh so that an edited skill counts at once. */
  async skills(): Promise<readonly PromptFile[]> {
    return this.forModel(await this.read('skill'));
  }

  /** Once there has been a skill, it stays: a changed list of tools voids the provider's cache. */
  get skillTool(): Tool | undefined {
    return this.tool;
  }

  prepare(): Promise<void> {
    for (const found of this.found.values()) this.dependencies.folders.warn(found);

    return Promise.resolve();
  }

  notes(_: Workspace, contextWindow: number): readonly ModelNote[] {
    if (!this.tool) return [];

    const skills = this.forModel(this.found.get('skill') ?? []);
    const list = listForModel(skills, listRoom(this.dependencies.limits, contextWindow));
    const text =
      list && `Skills. When one fits the task, read it with use_skill before you start:\n${list}`;

    return [{ topic: 'skills', text, tool: 'use_skill' }];
  }

  async setupFiles(): Promise<readonly SetupFile[]> {
    const [commands, skills] = await Promise.all([this.read('command'), this.read('skill')]);
    const taken = new Set(filesIn(commands).map((file) => this.slashNameOf(file)));

    return [...commands, ...(await Promise.all(skills.map((each) => this.accountOf(each, taken))))];
  }

  private async accountOf(found: Found, commandNames: ReadonlySet<string>): Promise<SetupFile> {
    const { disk, folders } = this.dependencies;
    const { file } = found;
    if (!file) return found;

    const { countFiles } = await import('../../setup/other-files.js');
    const further = await countFiles(disk, parentOf(file.path), 1);
    const rule = folders.ruleAgainst('skill', file.name);
    const isTaken = file.isForUser && commandNames.has(this.slashNameOf(file));

    return [
      further !== undefined && `with ${further} beside it`,
      isTaken && 'a command has its name, so it is for the model only',
      rule !== undefined && `the deny rule ${code(rule)} keeps it from the model`,
    ]
      .filter((remark) => remark !== false)
      .reduce((account, remark) => remarked(account, remark), found);
  }

  private slashNameOf({ name, isUsers }: PromptFile): string {
    return this.dependencies.isReserved(name) ? `${isUsers ? 'user' : 'project'}:${name}` : name;
  }

  private async read(kind: 'command' | 'skill'): Promise<readonly Found[]> {
    const found = (await this.dependencies.folders.read(kind)).map((each) => {
      const { file } = each;
      if (!file?.isForUser || this.slashNameOf(file) === file.name) return each;

      const name = `/${this.slashNameOf(file)}`;
      const warning = `The ${kind} ${file.path} is ${name}, since /${file.name} is Berth's own.`;

      return remarked(each, `it is ${code(name)}`, warning);
    });

    this.found.set(kind, found);

    if (kind === 'skill' && this.forModel(found).length > 0) {
      this.tool ??= useSkillTool(this.dependencies.disk, () => this.skills());
    }

    return found;
  }

  private forModel(found: readonly Found[]): PromptFile[] {
    return filesIn(found).filter(
      ({ name, isForModel }) => isForModel && !this.dependencies.folders.ruleAgainst('skill', name),
    );
  }
}

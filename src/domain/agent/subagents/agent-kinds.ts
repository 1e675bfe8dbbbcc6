import type { ModelPort } from '../../../ports/model.js';
import type { Recorder } from '../../base/events/recorder.js';
import type { AgentKind } from '../../base/events/values.js';
import { Failure } from '../../base/failure.js';
import type { Limits } from '../../base/limits.js';
import { code } from '../../base/text/format.js';
import type { SetupFile, SetupSource } from '../../setup/setup-files.js';
import { listForModel, listRoom, searchByWords } from '../../tools/skills/catalogue.js';
import { filesIn, type Found, type PromptFile, remarked } from '../../tools/skills/prompt-file.js';
import type { PromptFolders } from '../../tools/skills/prompt-folders.js';
import type { PromptLibrary } from '../../tools/skills/prompt-library.js';
import type { ModelNote, ToolSource } from '../../tools/toolbox.js';
import { baseName } from '../../workspace/paths.js';
import type { Workspace } from '../../workspace/workspace.js';
import type { SessionState } from '../session-state.js';
import { chooseModel } from './choose-model.js';
import { EXPLORE, GENERAL } from './wording.js';

interface AgentKindsDependencies {
  readonly folders: PromptFolders;
  readonly library: Pick<PromptLibrary, 'skills'>;
  readonly state: SessionState;
  /** The models of the configuration that the session opened with. */
  readonly models: ModelPort;
  readonly recorder: Recorder;
  readonly limits: Limits;
  /** The names of Berth's own tools. */
  readonly toolNames: readonly string[];
}

const BUILT_IN = [
  { name: EXPLORE.name, description: 'Searches and reads, and changes nothing' },
  { name: GENERAL, description: 'Has all the tools' },
];

/** The kinds of subagent that a session can start: the built-in ones, and those that files define. */
export class AgentKinds implements ToolSource, SetupSource {
  private found: readonly Found[] = [];
  /** The models that their provider turned out not to have. */
  private readonly rejected = new Set<string>();

  constructor(private readonly dependencies: AgentKindsDependencies) {}

  /** Reads the files afresh. It never rejects. */
  async refresh(): Promise<void> {
    const found = await this.dependencies.folders.read('agent');

    this.found = await Promise.all(found.map((each) => this.checked(each)));
  }

  /** Undefined for the plain subagent. Throws if there is no such kind, or a rule denies it. */
  async named(given: string): Promise<AgentKind | undefined> {
    const { folders, library, toolNames } = this.dependencies;
    const name = given.trim().toLowerCase() || GENERAL;
    const rule = folders.ruleAgainst('agent', name);
    if (rule) throw new Failure('permission_denied', `The deny rule ${rule} forbids this.`);

    if (name !== GENERAL) await this.refresh();

    const files = filesIn(this.found);
    const file =
      files.findLast((each) => each.name.toLowerCase() === name) ??
      files.findLast(({ path }) => name !== EXPLORE.name && baseName(path) === `${name}.md`);

    if (file) {
      const skills = file.fields.has('skills') ? await library.skills() : [];

      return (await import('./read-kind.js')).readKind(file, toolNames, skills).kind;
    }

    if (name === EXPLORE.name) return EXPLORE;
    if (name === GENERAL) return undefined;

    throw new Failure('invalid_input', searchByWords([...BUILT_IN, ...files], given, 'agent'));
  }

  /** Chosen at each start, since the session may have moved to another provider. */
  modelOf(kind: AgentKind | undefined, models: ModelPort): string | undefined {
    const { model } = chooseModel(kind ?? {}, this.dependencies.state.settings.model, models);

    return model !== undefined && this.rejected.has(model) ? undefined : model;
  }

  /** Its provider has refused the model, so subagents use the session's from now on. */
  giveUp(model: string, { message }: Failure): void {
    if (this.rejected.has(model)) return;

    const title = `Subagents use the session's model in place of ${model}`;

    this.rejected.add(model);
    this.dependencies.recorder.emit({
      type: 'notice',
      notice: { severity: 'warning', title, description: message },
    });
  }

  prepare(): Promise<void> {
    this.dependencies.folders.warn(this.withModels());

    return Promise.resolve();
  }

  notes(_: Workspace, contextWindow: number): readonly ModelNote[] {
    const list = listForModel(
      filesIn(this.found),
      listRoom(this.dependencies.limits, contextWindow) / 2,
    );
    const text = `Subagents. When one fits a task, name it as the agent of delegate:\n${list}`;

    return list === '' ? [] : [{ topic: 'subagents', text, tool: 'delegate' }];
  }

  async setupFiles(): Promise<readonly SetupFile[]> {
    await this.refresh();

    return this.withModels();
  }

  private async checked(found: Found): Promise<Found> {
    const { folders, toolNames } = this.dependencies;
    const { kind, path, file } = found;
    if (!file) return found;

    const rule = folders.ruleAgainst('agent', file.name);
    if (rule) return { kind, path, unused: `the deny rule ${code(rule)} forbids it` };

    const { remarks, mistakes } = (await import('./read-kind.js')).readKind(file, toolNames);
    const noted = remarks.reduce((account, remark) => remarked(account, remark), found);

    return mistakes.reduce((account, mistake) => mistaken(account, file, mistake), noted);
  }

  private withModels(): Found[] {
    const { state, models } = this.dependencies;

    return this.found.map((found) => {
      const { file } = found;
      if (!file) return found;

      const wish = { model: file.fields.get('model'), isUsers: file.isUsers };
      const { model, remark, mistake } = chooseModel(wish, state.settings.model, models);
      if (mistake) return mistaken(found, file, mistake);

      const said = model === undefined ? remark : `it uses ${code(model)}`;

      return said === undefined ? found : remarked(found, said);
    });
  }
}

function mistaken(found: Found, { path }: PromptFile, mistake: string): Found {
  return remarked(found, mistake, `In the subagent ${path}, ${mistake}.`);
}

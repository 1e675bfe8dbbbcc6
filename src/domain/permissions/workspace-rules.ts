import type { Environment } from '../../ports/configuration.js';
import { resolvePath } from '../workspace/paths.js';
import { PathRules } from './path-rules.js';
import type { Places } from './places.js';
import { namesTool, parseRule, type Rule } from './rule.js';

export interface Rules {
  readonly allow: readonly Rule[];
  readonly deny: readonly Rule[];
}

export type FileUse = 'read' | 'edit';
type RuleFinder = (path: string) => Rule | undefined;

const READERS = ['read_file'];
const EDITORS = ['edit_file', 'write_file'];

/** The configured rules as they apply in one workspace. */
export class WorkspaceRules {
  private readonly paths: Record<keyof Rules, PathRules>;

  constructor(
    private readonly rules: Rules,
    readonly places: Places,
    readonly userHome: string | undefined,
    readonly environment: Environment,
  ) {
    this.paths = {
      allow: new PathRules(places, 'allow', userHome),
      deny: new PathRules(places, 'deny', userHome),
    };
  }

  /** These rules and some further allow rules. Throws if one cannot be parsed. */
  allowing(texts: readonly string[] = []): WorkspaceRules {
    const allow = [...this.rules.allow, ...texts.map(parseRule)];

    return new WorkspaceRules(
      { ...this.rules, allow },
      this.places,
      this.userHome,
      this.environment,
    );
  }

  /** The path that a name stands for in a folder, where `~` is the user's own. */
  resolve(folder: string, name: string): string {
    return resolvePath(
      folder,
      name.replace(/^~(?=\/|$)/, () => this.userHome ?? '~'),
    );
  }

  about(effect: keyof Rules, tools: readonly string[]): Rule[] {
    return this.rules[effect].filter((rule) => tools.some((tool) => namesTool(rule, tool)));
  }

  /** The rules for a use of files, whichever tool makes it. What is hidden cannot be edited. */
  aboutFiles(effect: keyof Rules, use: FileUse, toolName: string): Rule[] {
    const editors = effect === 'deny' ? [...EDITORS, ...READERS] : EDITORS;

    return this.about(effect, [toolName, ...(use === 'read' ? READERS : editors)]);
  }

  finder(effect: keyof Rules, rules: readonly Rule[]): Promise<RuleFinder> {
    return this.paths[effect].finder(rules);
  }
}

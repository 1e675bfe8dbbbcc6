import type { Environment } from '../../ports/configuration.js';
import { isAbsolute, isWindowsPath, namesBelow, resolvePath } from '../workspace/paths.js';
import type { PathTest } from './access.js';
import { matchesAtAnyDepth, namesTool, parseRule, restrictsTool, type Rule } from './rule.js';
import type { StartedLine } from './started-lines.js';
import type { WorkspacePaths } from './workspace-paths.js';

export interface Rules {
  readonly allow: readonly Rule[];
  readonly ask: readonly Rule[];
  readonly deny: readonly Rule[];
}

export type FileUse = 'read' | 'edit';
type RuleFinder = (path: string) => Rule | undefined;
/** How a glob is read. That of an ask rule is read as a deny rule's is. */
type Effect = 'allow' | 'deny';

const WILDCARD = /[*?[\]{}]/;
const DRIVES = Array.from('ABCDEFGHIJKLMNOPQRSTUVWXYZ', (letter) => `${letter}:\\`);

/** A glob as the plain path that it starts with, and the rest. */
function split(glob: string): { base: string; rest: string } {
  const wildcard = glob.search(WILDCARD);
  const cut = wildcard < 0 ? glob.length : glob.lastIndexOf('/', wildcard) + 1;

  return { base: glob.slice(0, cut), rest: glob.slice(cut) };
}

/** A deny rule ignores case, as some disks do, and covers all below a folder that it matches. */
async function namesTest(
  glob: string,
  effect: Effect,
): Promise<(names: readonly string[]) => boolean> {
  if (glob === '') return () => true;

  const { compileGlob } = await import('../base/glob.js');
  const literal = glob.normalize().replace(/[()|]/g, '\\$&');
  const globs = effect === 'deny' ? [literal, `${literal}/**`] : [literal];
  const tests = globs.map((each) => compileGlob(each, effect === 'deny'));

  return (names) => {
    const path = names.join('/').normalize();

    return tests.some((fits) => fits(path));
  };
}

const READERS = ['read_file'];
const EDITORS = ['edit_file', 'write_file'];

/** The configured rules as they apply in one workspace. */
export class WorkspaceRules {
  private readonly tests: Record<Effect, Map<Rule, Promise<PathTest>>> = {
    allow: new Map(),
    deny: new Map(),
  };

  constructor(
    private readonly rules: Rules,
    readonly paths: WorkspacePaths,
    readonly userHome: string | undefined,
    readonly environment: Environment,
    readonly startedLines: () => readonly StartedLine[] = () => [],
  ) {}

  /** These rules and some further allow rules. Throws if one cannot be parsed. */
  allowing(texts: readonly string[] = []): WorkspaceRules {
    const allow = [...this.rules.allow, ...texts.map(parseRule)];

    return new WorkspaceRules(
      { ...this.rules, allow },
      this.paths,
      this.userHome,
      this.environment,
      this.startedLines,
    );
  }

  /** The path that a name stands for in a folder, where `~` is the user's own. */
  resolve(folder: string, name: string): string {
    return resolvePath(folder, this.expandHome(name));
  }

  about(effect: keyof Rules, tools: readonly string[]): Rule[] {
    const names = effect === 'allow' ? namesTool : restrictsTool;

    return this.rules[effect].filter((rule) => tools.some((tool) => names(rule, tool)));
  }

  /** The rules for a use of files, whichever tool makes it. What is hidden cannot be edited. */
  aboutFiles(effect: keyof Rules, use: FileUse, toolName: string): Rule[] {
    const editors = effect === 'deny' ? [...EDITORS, ...READERS] : EDITORS;

    return this.about(effect, [toolName, ...(use === 'read' ? READERS : editors)]);
  }

  /** Finds the deny rule that forbids this use of a path. */
  denying(use: FileUse, toolName: string): Promise<RuleFinder> {
    return this.finder('deny', this.aboutFiles('deny', use, toolName));
  }

  /** Finds the first of these rules that a path falls under. */
  async finder(effect: Effect, rules: readonly Rule[]): Promise<RuleFinder> {
    const tests = await Promise.all(rules.map((rule) => this.testOf(effect, rule)));

    return (path) => rules.find((_, index) => tests[index]?.(path));
  }

  /** The folders or files that these rules start at. One that holds at any depth has none. */
  async placesOf(effect: Effect, rules: readonly Rule[]): Promise<string[]> {
    const globs = rules.flatMap(({ pattern }) => (pattern?.type === 'path' ? pattern.glob : []));

    const places = globs
      .filter((glob) => effect === 'allow' || !matchesAtAnyDepth(glob))
      .map((glob) => this.anchorsOf(effect, split(glob).base));

    return (await Promise.all(places)).flat();
  }

  private testOf(effect: Effect, rule: Rule): Promise<PathTest> {
    if (rule.pattern?.type !== 'path') return Promise.resolve(() => rule.pattern === undefined);

    const test = this.tests[effect].get(rule) ?? this.compile(effect, rule.pattern.glob);
    this.tests[effect].set(rule, test);

    return test;
  }

  private async compile(effect: Effect, given: string): Promise<PathTest> {
    const { paths } = this;
    const slashed = isWindowsPath(paths.project) ? given.replaceAll('\\', '/') : given;
    const trimmed = slashed.replace(/(?<=.)\/$/, '');

    // A file that is not UTF-8 loses some letters of its rules, and must not lose what they deny.
    const glob = effect === 'deny' ? trimmed.replace(/\ufffd+/g, '*') : trimmed;

    if (effect === 'deny' && matchesAtAnyDepth(glob)) {
      const matches = await namesTest(`**/${glob}`, effect);

      return (path) => paths.namesOf(path).some((names) => names.length > 0 && matches(names));
    }

    const { base, rest } = split(glob);
    const fold = (path: string): string =>
      (effect === 'deny' ? path.toLowerCase() : path).normalize();
    const anchors = (await this.anchorsOf(effect, base)).map(fold);
    const matches = await namesTest(rest, effect);

    // On another machine, `~` is not where it is here.
    const anchorsFor = (path: string): string[] => {
      const home = effect === 'deny' && /^~(?:\/|$)/.test(base) && paths.remoteHomeOf(path);

      return home ? [...anchors, fold(resolvePath(home, `.${base.slice(1)}`))] : anchors;
    };

    return (path) =>
      anchorsFor(path).some((anchor) => {
        const names = namesBelow(anchor, fold(path));

        return names !== undefined && (names.length > 0 ? matches(names) : /^(\*\*)?$/.test(rest));
      });
  }

  /** The folders or files that a rule's plain start stands for. */
  private async anchorsOf(effect: Effect, base: string): Promise<string[]> {
    const { paths } = this;
    const path = this.expandHome(base);
    const anchors = paths.realRoots.map((root) => resolvePath(root, path));

    // Windows has no one top, so what is denied below `/` is denied on every drive.
    if (effect === 'deny' && path === '/' && isWindowsPath(paths.project)) {
      return [...anchors, ...DRIVES];
    }

    // A repository's symlink must not stretch an allow rule to some other place.
    if (effect === 'allow' && !isAbsolute(path)) return anchors;

    const real = anchors.map((anchor) => paths.realOrGiven(anchor));
    const asNamed = paths.workspace.roots.map((root) => resolvePath(root, path));

    return [...new Set([...anchors, ...asNamed, ...(await Promise.all(real))])];
  }

  private expandHome(name: string): string {
    return name.replace(/^~(?=\/|$)/, () => this.userHome ?? '~');
  }
}

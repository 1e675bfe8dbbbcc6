import { isAbsolute, isWindowsPath, namesBelow, resolvePath } from '../workspace/paths.js';
import type { PathTest } from './access.js';
import type { Places } from './places.js';
import { matchesAtAnyDepth, type Rule } from './rule.js';

type Effect = 'allow' | 'deny';

const WILDCARD = /[*?[\]{}]/;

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

/** Finds the rule that a path falls under, in one workspace. */
export class PathRules {
  private readonly tests = new Map<Rule, Promise<PathTest>>();

  constructor(
    private readonly places: Places,
    private readonly effect: Effect,
    private readonly userHome: string | undefined,
  ) {}

  async finder(rules: readonly Rule[]): Promise<(path: string) => Rule | undefined> {
    const tests = await Promise.all(rules.map((rule) => this.testOf(rule)));

    return (path) => rules.find((_, index) => tests[index]?.(path));
  }

  private testOf(rule: Rule): Promise<PathTest> {
    if (rule.pattern?.type !== 'path') return Promise.resolve(() => rule.pattern === undefined);

    const test = this.tests.get(rule) ?? this.compile(rule.pattern.glob);
    this.tests.set(rule, test);

    return test;
  }

  private async compile(given: string): Promise<PathTest> {
    const { places, effect } = this;
    const slashed = isWindowsPath(places.project) ? given.replaceAll('\\', '/') : given;
    const trimmed = slashed.replace(/(?<=.)\/$/, '');

    // A file that is not UTF-8 loses some letters of its rules, and must not lose what they deny.
    const glob = effect === 'deny' ? trimmed.replace(/\ufffd+/g, '*') : trimmed;

    if (effect === 'deny' && matchesAtAnyDepth(glob)) {
      const matches = await namesTest(`**/${glob}`, effect);

      return (path) => places.namesOf(path).some((names) => names.length > 0 && matches(names));
    }

    const { base, rest } = split(glob);
    const fold = (path: string): string =>
      (effect === 'deny' ? path.toLowerCase() : path).normalize();
    const anchors = (await this.anchorsOf(base)).map(fold);
    const matches = await namesTest(rest, effect);

    return (path) =>
      anchors.some((anchor) => {
        const names = namesBelow(anchor, fold(path));

        return names !== undefined && (names.length > 0 ? matches(names) : /^(\*\*)?$/.test(rest));
      });
  }

  /** The folders or files that a rule's plain start stands for. */
  private async anchorsOf(base: string): Promise<string[]> {
    const { places, userHome } = this;
    const inHome = userHome !== undefined && /^~(\/|$)/.test(base);
    const path = inHome ? userHome + base.slice(1) : base;
    const anchors = places.realRoots.map((root) => resolvePath(root, path));

    // A repository's symlink must not stretch an allow rule to some other place.
    if (this.effect === 'allow' && !isAbsolute(path)) return anchors;

    const real = anchors.map((anchor) => places.realOrGiven(anchor));
    const asNamed = places.workspace.roots.map((root) => resolvePath(root, path));

    return [...new Set([...anchors, ...asNamed, ...(await Promise.all(real))])];
  }
}

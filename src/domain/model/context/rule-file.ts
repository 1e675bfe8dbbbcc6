// A file in a folder of rules says in its front matter when it applies.
import { compileGlob } from '../../base/glob.js';
import { readFrontMatter } from '../../tools/skills/front-matter.js';

export type Occasion =
  | { readonly type: 'always' }
  | { readonly type: 'files'; readonly globs: readonly string[]; fits(path: string): boolean }
  /** The model is to judge by the description. */
  | { readonly type: 'task'; readonly description: string }
  | { readonly type: 'request' };

/** In Claude Code's, Cursor's and Copilot's spelling. */
const GLOB_KEYS = ['paths', 'globs', 'applyto'];
const EVERY_FILE = /^(?:\*\*\/)?\*\*?$/;

/** Set apart by commas or as a YAML list. A comma within braces is the glob's own. */
function globsIn(value: string): string[] {
  const bare = value
    .replace(/^\[(.*)\]$/, '$1')
    .replace(/["'“”‘’]/g, '')
    .replace(/(?:^|\s)-\s/g, ',');

  return (bare.match(/(?:\{[^{}]*\}|[^,])+/g) ?? [])
    .map((glob) => glob.trim())
    .filter((glob) => glob !== '' && glob !== 'null');
}

/** As in an ignore file, a bare name fits at any depth, and a folder stands for all in it. */
function testOf(glob: string): (path: string) => boolean {
  const name = glob.replace(/\/$/, '');
  const placed = name.includes('/') ? name.replace(/^\.?\//, '') : `**/${name}`;
  const tests = [placed, `${placed}/**`].map((each) => compileGlob(each, false));

  return (path) => tests.some((test) => test(path));
}

function occasionOf(fields: ReadonlyMap<string, string>): Occasion {
  const always = fields.get('alwaysapply');
  const globs = GLOB_KEYS.flatMap((key) => globsIn(fields.get(key) ?? ''));
  const description = fields.get('description');

  if (/^(?:true|yes)$/i.test(always ?? '') || globs.some((glob) => EVERY_FILE.test(glob))) {
    return { type: 'always' };
  }

  if (globs.length > 0) {
    const tests = globs.map(testOf);

    return { type: 'files', globs, fits: (path) => tests.some((test) => test(path)) };
  }

  if (always === undefined) return { type: 'always' };

  return description ? { type: 'task', description } : { type: 'request' };
}

/** Throws `invalid_input` with a clause that names the mistake. */
export function readRule(text: string): { readonly body: string; readonly occasion: Occasion } {
  const { fields, body } = readFrontMatter(text);

  return { body, occasion: occasionOf(fields) };
}

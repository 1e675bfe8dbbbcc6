import { resolvePath } from '../../workspace/paths.js';
import type { Case } from '../finding.js';
import type { Rule } from '../rule.js';
import type { FileUse } from '../workspace-rules.js';
import { programOf } from './programs.js';
import type { Reach } from './reach.js';

/** Their arguments are text, even where a file has that name. */
const PRINTERS = /^(?:echo|printf)$/;

/** Their arguments are files that they change. */
const CHANGERS = /^(?:rm|mv|tee|truncate|shred|unlink|touch)$/;

function namedFiles({ commands, redirects }: Reach, use: FileUse): Set<string> {
  const names = new Set<string>();

  for (const { path, writes } of redirects) {
    if (writes === (use === 'edit')) names.add(path);
  }

  for (const [first, ...args] of commands) {
    const program = programOf(first?.value ?? '');
    if (PRINTERS.test(program) || CHANGERS.test(program) !== (use === 'edit')) continue;

    for (const { value } of args) names.add(value.replace(/^[\w-]+=/, ''));
  }

  return names;
}

/** The deny rule for a file that the line plainly names. What a program opens by itself is unseen. */
export async function ruleForNamedFile(reach: Reach, context: Case): Promise<Rule | undefined> {
  const { rules, toolName } = context;
  const { places, userHome = '~' } = rules;
  const { cwd, disk } = places.workspace;

  for (const use of ['read', 'edit'] as const) {
    const patterned = rules
      .aboutFiles('deny', use, toolName)
      .filter(({ pattern }) => pattern?.type === 'path');
    if (patterned.length === 0) continue;

    const denying = await rules.finder('deny', patterned);

    for (const name of namedFiles(reach, use)) {
      if (name === '' || name.startsWith('-')) continue;

      const path = resolvePath(
        cwd,
        name.replace(/^~(?=\/|$)/, () => userHome),
      );
      const rule = denying(path) ?? denying(await places.real(path).catch(() => path));
      if (!rule) continue;

      // A word that no file is called by is just a word.
      if (use === 'edit' || !disk || (await disk.kindOf(path)) !== undefined) return rule;
    }
  }

  return undefined;
}

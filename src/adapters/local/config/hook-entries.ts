import type * as z from 'zod';
import { BUILT_IN_TOOL_NAMES } from '../../../domain/agent/built-in-tools.js';
import { ruleOfHook } from '../../../domain/agent/hooks/hook-rule.js';
import { messageOf } from '../../../domain/base/failure.js';
import { isObject, objectOf } from '../../../domain/base/text/json.js';
import { nearestName } from '../../../domain/base/text/nearest-name.js';
import { toolMeantBy } from '../../../domain/permissions/rule.js';
import { toolMeant } from '../../../domain/tools/other-names.js';
import type { Hook } from '../../../ports/configuration.js';
import { type Locate, type Mistake, MOST_WARNINGS } from './json-document.js';
import { HookEntry, mistakeIn } from './schema.js';

const REMARK = /^(?:[_$#]|\/\/|(?:name|description|comment|note|remark)s?$)/;

/** What people write for a glob, and no file is called. */
const NOT_GLOBS: readonly (readonly [shape: RegExp, problem: string])[] = [
  [
    /^(?:edit_file|write_file|Edit|Write|MultiEdit)(?:$|[(|])/,
    'must be a glob such as *.py, not a tool',
  ],
  [/^[^{(]*(?:\||\*\.\w+[, ]+\*)/, 'must be one glob. Write several as {*.py,*.ts}'],
  [/^\.\*\\\.|\\\..*\$$/, 'must be a glob such as *.py, not a regular expression'],
];

/** The built-in tool that a rule's name was meant to be, also under another agent's name for it. */
export function builtInMeantBy(name: string): string | undefined {
  const tools = BUILT_IN_TOOL_NAMES.map((each) => ({ name: each }));
  // A name in lower case, such as `fetch`, may well be that of an embedder's tool.
  const foreign = /^[A-Z]\w*$/.test(name) ? toolMeant(name, tools) : undefined;

  return foreign?.name ?? toolMeantBy(name, BUILT_IN_TOOL_NAMES);
}

function mistakeInEntry(error: z.ZodError): Mistake {
  const stray = error.issues.find((issue) => issue.code === 'unrecognized_keys')?.keys[0];
  if (stray === undefined) return mistakeIn(error);

  const meant = stray === 'command' ? 'run' : nearestName(stray, Object.keys(HookEntry.shape));

  return { path: [stray], problem: `is unknown. The nearest name is "${meant}"` };
}

/** Why a hook would silently never run, if it would not. Throws if its `match` cannot be parsed. */
function whyNeverMatched(hook: Hook): string | undefined {
  const { on, match = '' } = hook;
  const { tool = '*' } = ruleOfHook(hook) ?? {};
  if (on !== 'before_tool') return NOT_GLOBS.find(([shape]) => shape.test(match))?.[1];

  const meant = builtInMeantBy(tool);

  return meant && `names no tool. The nearest name is "${meant}"`;
}

/** Any other unknown key may be a misspelt `match`, without which the hook would do more. */
function withoutRemarks(written: unknown): unknown {
  if (!isObject(written)) return written;

  return Object.fromEntries(Object.entries(written).filter(([key]) => !REMARK.test(key)));
}

/** `.py` and `.{ts,tsx}` mean the files that end so, and not only a file of that name. */
function withEndingsAsGlob(hook: Hook): Hook {
  const words = hook.match?.split(/[\s,|{}]+/).filter(Boolean) ?? [];
  if (hook.on === 'before_tool' || words.length === 0) return hook;
  if (/^\.\{[\w.,]+\}$/.test(hook.match ?? '')) return { ...hook, match: `*${hook.match}` };
  if (!words.every((word) => /^(?:\.\w+)+$/.test(word))) return hook;

  const globs = words.map((word) => `*${word}`).join();

  return { ...hook, match: words.length > 1 ? `{${globs}}` : globs };
}

function hookOf(written: unknown): Hook | Mistake {
  const { data, error } = HookEntry.safeParse(withoutRemarks(written));
  if (!data) return mistakeInEntry(error);

  const hook = withEndingsAsGlob(data);

  try {
    const problem = whyNeverMatched(hook);
    if (problem) return { path: ['match'], problem };
  } catch (cause) {
    return { path: ['match'], problem: `is wrong. ${messageOf(cause).replace(/\.$/, '')}` };
  }

  // A line break that a Windows editor saved would end up in the last word of its line.
  return { ...hook, run: hook.run.replaceAll('\r\n', '\n') };
}

interface HookEntries {
  readonly hooks: Hook[];
  readonly warnings: readonly string[];
  /** The first mistake in a `before_tool` entry. */
  readonly brokenGuard?: string;
}

/** Reads a list of hooks entry by entry. `locate` begins a message about a path below the list. */
export function readHooks(list: unknown = [], locate: Locate): HookEntries {
  if (!Array.isArray(list)) {
    const warning = `${locate([])} must be a list of { "on", "match", "run" }, and is ignored.`;

    return { hooks: [], warnings: [warning] };
  }

  const entries: readonly unknown[] = list;
  const hooks: Hook[] = [];
  const warnings: string[] = [];
  let brokenGuard: string | undefined;

  for (const [index, written] of entries.entries()) {
    const found = hookOf(written);
    const say = ({ path, problem }: Mistake): string => `${locate([index, ...path])} ${problem}.`;

    if ('run' in found) {
      hooks.push(found);
    } else {
      if (objectOf(written).on === 'before_tool') brokenGuard ??= say(found);
      if (warnings.length < MOST_WARNINGS) warnings.push(`${say(found)} That hook is not in use.`);
    }
  }

  return { hooks, warnings, brokenGuard };
}

// What a subagent's file means. Every doubt about a tool counts against having it.
import type { AgentKind } from '../../base/events/values.js';
import { oneLine } from '../../base/text/cut.js';
import { codeList } from '../../base/text/format.js';
import { counterpartOf, lacksCounterpart, toolUseIn } from '../../permissions/claude-rules.js';
import { listIn } from '../../tools/skills/front-matter.js';
import type { PromptFile } from '../../tools/skills/prompt-file.js';
import { skillInstructions } from '../../tools/use-skill.js';
import { EXPLORE, READING_TOOLS } from './wording.js';

interface Reading {
  readonly kind: AgentKind;
  /** Clauses on what has no effect: where that is to be expected, and where not. */
  readonly remarks: readonly string[];
  readonly mistakes: readonly string[];
}

interface NamedTool {
  readonly written: string;
  readonly name: string;
  /** Berth's name for it, if it has such a tool. */
  readonly tool: string | undefined;
  /** It is given with a pattern, as in `Bash(git diff:*)`. */
  readonly isPartial: boolean;
}

const EVERY_TOOL = /^(?:["']?\*["']?|\["\*"\]|all(?: tools)?|inherit|null|~)?$/i;
const MOST_NAMED = 10;

/** One that starts a command in the background must be able to see it through. */
const WITH_COMMANDS = ['command_output', 'stop_command'];

function toolsIn(text: string, own: readonly string[]): NamedTool[] {
  return listIn(text).map((written) => {
    const { name = written, specifier } = toolUseIn(written) ?? {};
    const tool = own.includes(name) ? name : counterpartOf(name);

    return { written, name, tool, isPartial: specifier !== undefined };
  });
}

/** `own` are the names of Berth's tools, and `skills` those that the file may ask for. */
export function readKind(
  { name, body, fields, isUsers }: PromptFile,
  own: readonly string[],
  skills: readonly PromptFile[] = [],
): Reading {
  const field = (...keys: string[]): string =>
    keys.map((key) => fields.get(key)).find(Boolean) ?? '';
  const listed = field('tools', 'allowedtools', 'allowed-tools');
  const given = EVERY_TOOL.test(listed) ? undefined : toolsIn(listed, own);
  const taken = toolsIn(field('disallowedtools', 'disallowed-tools', 'disallowed_tools'), own);

  // A name that is unknown here may still be that of an embedder's tool.
  const whole = given?.flatMap((each) => (each.isPartial ? [] : (each.tool ?? each.name)));
  const wanted = whole?.includes('run_command') ? [...whole, ...WITH_COMMANDS] : whole;

  const mode = field('permissionmode');
  const onlyReads = name.toLowerCase() === EXPLORE.name || mode === 'plan';
  const tools = onlyReads ? READING_TOOLS.filter((tool) => wanted?.includes(tool) ?? true) : wanted;

  const preloaded = listIn(field('skills')).flatMap(
    (path) => skills.find((skill) => skill.name === path.split('/').at(-1)) ?? [],
  );

  const clause = (text: string, chosen: readonly NamedTool[] = []): string[] => {
    const names = chosen.map(({ written }) => oneLine(written, 100));

    return names.length === 0 ? [] : [`${text} ${codeList(names, MOST_NAMED)}`];
  };

  const unknown = [...(given ?? []), ...taken].filter(({ tool }) => tool === undefined);
  const isExpected = (each: NamedTool): boolean => lacksCounterpart(each.name);

  return {
    kind: {
      name,
      prompt: [body, ...preloaded.map((skill) => skillInstructions(skill))].join('\n\n'),
      model: fields.get('model'),
      isUsers,
      tools,
      withoutTools: taken.map((each) => each.tool ?? each.name),
    },

    remarks: [
      ...(onlyReads ? ['it can only read'] : []),
      ...(/^(?:plan|default|)$/.test(mode) ? [] : ['`permissionMode` grants nothing']),
      ...clause('Berth has no', unknown.filter(isExpected)),
    ],

    mistakes: [
      ...clause(
        'Berth knows no tool',
        unknown.filter((each) => !isExpected(each)),
      ),
      ...clause(
        'a tool is given whole or not at all, which leaves out',
        given?.filter(({ isPartial, tool }) => isPartial && tool && !whole?.includes(tool)),
      ),
    ],
  };
}

export interface PlannedCall {
  readonly name: string;
  readonly args: Readonly<Record<string, string>>;
}

interface Rule {
  readonly usage: string;
  readonly tool: string;
  /** Its named groups are the tool's arguments. */
  readonly pattern: RegExp;
}

/** The patterns backtrack, so a pasted document is not tried against them. */
const LONGEST_REQUEST = 20_000;

export const RULES: readonly Rule[] = [
  {
    usage: 'search WORD',
    tool: 'search',
    pattern: /^(?:search|grep)(?: for)? (?<pattern>.+?)(?: in (?<path>[^\s"'`]+))?$/i,
  },
  { usage: 'read PATH', tool: 'read_file', pattern: /^(?:read|show|open) (?<path>.+)$/i },
  { usage: 'find GLOB', tool: 'find_files', pattern: /^find(?: files)? (?<pattern>.+)$/i },
  { usage: 'run COMMAND', tool: 'run_command', pattern: /^run (?<command>.+)$/is },
  {
    usage: 'create PATH with TEXT',
    tool: 'write_file',
    pattern: /^create (?<path>[^\n]+?)(?: (?:with|containing)\s(?<content>.*))?$/is,
  },
  {
    usage: 'replace OLD with NEW in PATH',
    tool: 'edit_file',
    pattern:
      /^replace (?<old_text>"[^"]*"|'[^']*'|`[^`]*`|(?:(?! with ).)+) with (?<new_text>.*) in (?<path>[^\n]+)$/is,
  },
];

/** The tool call that a plain request stands for, if it is one of the known forms. */
export function planCall(request: string): PlannedCall | undefined {
  if (request.length > LONGEST_REQUEST) return undefined;

  const text = request.trim().replace(/^please /i, '');

  for (const { tool, pattern } of RULES) {
    const groups: Record<string, string | undefined> | undefined = pattern.exec(text)?.groups;
    if (!groups) continue;

    const given = Object.entries(groups).flatMap(([key, value]) =>
      value === undefined ? [] : [[key, unquote(value.trim(), key)] as const],
    );

    return { name: tool, args: complete(tool, Object.fromEntries(given)) };
  }

  return undefined;
}

/** Quotes in a command are the shell's, so only backticks around it are taken off. */
function unquote(value: string, key: string): string {
  const mark = value.charAt(0);
  const marks = key === 'command' ? ['`'] : ['`', '"', "'"];
  const isQuoted = marks.includes(mark) && value.indexOf(mark, 1) === value.length - 1;

  return isQuoted ? value.slice(1, -1) : value;
}

function complete(tool: string, args: Record<string, string>): Record<string, string> {
  const { content, pattern = '' } = args;

  if (tool === 'write_file') return { ...args, content: content ? `${content}\n` : '' };
  if (tool === 'search') {
    return { ...args, pattern: pattern.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&') };
  }
  if (tool === 'find_files' && !/[*?[{/]/.test(pattern)) return { pattern: `**/*${pattern}*` };

  return args;
}

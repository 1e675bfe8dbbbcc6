import { reasonOf } from '../../domain/base/async.js';
import { cutMiddle } from '../../domain/base/text/cut.js';
import { code, fence } from '../../domain/base/text/format.js';
import type { ModelEvent, ModelMessage, ModelRequest } from '../../ports/model.js';
import { ReplyBuilder } from './reply-builder.js';
import { textOf } from './wires/content.js';

const RESULT_LENGTH = 8000;
const NOTE = /<context_note>.*?(?:<\/context_note>|$)/gs;
const INTRODUCTION = "I am Berth's offline stand-in, not a language model.";

interface PlannedCall {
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

const RULES: readonly Rule[] = [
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
function planCall(request: string): PlannedCall | undefined {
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

/** The reply of `builtin/offline`: one tool call for a request that it knows, then the result. */
export function* offlineReply(request: ModelRequest, signal: AbortSignal): Iterable<ModelEvent> {
  const reply = new ReplyBuilder();
  const say = (text: string): void => reply.append(reply.open('text'), text);

  const lastReply = request.messages.findLastIndex(({ role }) => role === 'assistant');
  const news = request.messages.slice(lastReply + 1);
  const asked = news.map(requestIn).findLast(Boolean);
  const result = news.findLast((message) => message.role === 'tool');
  const call = asked ? planCall(asked) : undefined;

  if (!asked && result) {
    const output = fence(cutMiddle(textOf(result.content), RESULT_LENGTH));

    say(`${code(result.name)} ${result.failed ? 'failed' : 'gave'}:\n\n${output}\n`);
  } else if (!call) {
    say(help());
  } else if (request.tools.some(({ name }) => name === call.name)) {
    if (lastReply < 0) say(`${INTRODUCTION}\n\n`);
    reply.append(reply.openCall('', call.name), JSON.stringify(call.args));
  } else {
    say(`${INTRODUCTION} That takes ${code(call.name)}, which is not available here.\n`);
  }

  for (const event of [
    ...reply.takeEvents(),
    { type: 'done', reply: reply.build('end') } as const,
  ]) {
    if (signal.aborted) throw reasonOf(signal);
    yield event;
  }
}

/** What the user wrote, without Berth's notes and whatever was attached to it. */
function requestIn(message: ModelMessage): string | undefined {
  if (message.role !== 'user') return undefined;

  const texts = message.content
    .map((part) => (part.type === 'text' ? part.text.replace(NOTE, '').trim() : ''))
    .filter(Boolean);

  return texts.findLast((text) => planCall(text)) ?? texts[0];
}

function help(): string {
  const forms = RULES.map(({ usage }) => `- ${code(usage)}`).join('\n');

  return `${INTRODUCTION} I know only these requests:\n\n${forms}\n\nFor a real model, run \`berth login\`.\n`;
}

// A server without the right tool-call parser leaves a model's calls in its text. They are never
// run, since text may only quote them: all that is decided here is whether to ask the model again.
import type { ToolSpec } from '../../ports/model.js';
import { isObject, listOf, objectOf, parseShallowJson, stringOf } from '../base/text/json.js';
import { toolMeant } from '../tools/other-names.js';

/** How each family of models begins a call. A tag with no call after it is only mentioned. */
const CALL_START = new RegExp(
  [
    // Hermes, GLM, MiniMax
    /<(?:\w{1,20}:|｜DSML｜)?(?:tool_calls?|tool_use|function_calls?)>\s*(?:[[{]\s*["'{]|<[\w｜]|[\w.-]{1,64}(?:\s*<arg_key>|\n?[<({]))/,
    /(?<=^|\n)<tool_call>$/,
    // Qwen, Claude
    /<function=[\w.-]|<(?:\w{1,20}:|｜DSML｜)?(?:invoke|function) name=/,
    // Mistral, LM Studio
    /\[TOOL_(?:CALLS|REQUEST)\]\s*[\w.-]{0,64}\s*[[{]/,
    // Llama
    /<\|python_tag\|>\s*(?:[[{]|[\w.]{1,64}\()/,
    // DeepSeek, Kimi, Granite, Gemma
    /<[|｜]tool[_▁]call[a-z_▁]{0,20}[|｜]?>\s*(?:[[{<]|[\w.-]{1,64}[:<])/,
    // Harmony
    /(?:<\|start\|>)?(?:assistant ?)?(?:<\|channel\|>)?(?:commentary |analysis )?to=functions\.\w/,
    /(?:<\|start\|>assistant)?<\|channel\|>\w{1,20} to=\w/,
    // Cline, whose tag is the tool's name
    /<(?<tool>[a-z]{1,30}_\w{1,60})(?:>\s*<\w{1,40}>| \w{1,40}=")/,
  ]
    .map(({ source }) => source)
    .join('|'),
  'g',
);

const CALL_END = /(?:<\/[^<>]+>|[|｜]>|\}\s*\]?|_REQUEST\])$/;

const INTENT = /\b(?:I['’]ll|I will|I need to|I(?:['’]m| am) going to|let me|let['’]s)\b/i;
const EXAMPLE =
  /\b(?:examples?(?![./\w])|for instance|e\.g|such as|looks? like|like (?:this|so)|(?:format|syntax) (?:is|of)|would|writes|emits|sends|contains|holds)\b/i;

const LEAD_CHARACTERS = 300;

/** Whether the text tells of something that its writer is about to do. */
export function announcesWork(text: string): boolean {
  return INTENT.test(text.slice(-LEAD_CHARACTERS));
}

function lastLine(text: string): string {
  return text.slice(-LEAD_CHARACTERS).trimEnd().split('\n').at(-1) ?? '';
}

/** Whether the words before some markup offer it as an example. */
function introducesExample(lead: string): boolean {
  const line = lastLine(lead);

  return EXAMPLE.test(line) && !/[.!?]$/.test(line) && !announcesWork(line);
}

/** A text without what Markdown quotes in it, and the fenced block that ends it, if one does. */
function unquoted(text: string): { prose: string; lastBlock?: string } {
  const prose: string[] = [];
  let block: string[] | undefined;
  let fence = '';

  for (const line of text.trim().split('\n')) {
    const bare = line.trim();

    if (fence) {
      // DeepSeek's markup goes on right after the fence round its arguments.
      const rest = bare.startsWith(fence) ? bare.replace(/^[`~]+/, '') : undefined;

      if (rest === '' || rest?.startsWith('<')) fence = '';
      if (fence) block?.push(line);
      else if (rest) prose.push(rest);
    } else {
      fence = /^(?:```+(?=[^`]*$)|~~~+)/.exec(bare)?.[0] ?? '';
      block = fence ? [] : undefined;
      if (!fence) prose.push(bare.startsWith('> ') ? '…' : line.replace(/`+[^`]*`+/g, '…'));
    }
  }

  return { prose: prose.join('\n').trimEnd(), lastBlock: block?.join('\n').trim() };
}

/** Where markup begins that starts a line, or that the text ends in. */
function markupStart(text: string, tools: readonly ToolSpec[]): number | undefined {
  const endsInMarkup = CALL_END.test(text.slice(-60));

  for (const { index, groups } of text.matchAll(CALL_START)) {
    if (groups?.tool && !toolMeant(groups.tool, tools)) continue;
    if (endsInMarkup || index === 0 || text[index - 1] === '\n') return index;
  }

  return undefined;
}

function isOffered(name: string, tools: readonly ToolSpec[]): boolean {
  return tools.some((tool) => name === tool.name || name === `functions.${tool.name}`);
}

/** The name in the JSON of a call. A tool's definition has a description, and is no call. */
function nameIn(value: unknown): string {
  const call = objectOf(listOf(value)[0] ?? value);
  const inner = call.tool_calls ?? call.tool_call ?? call.function_call ?? call.function;
  if (isObject(inner) || Array.isArray(inner)) return nameIn(inner);
  if ('description' in call) return '';

  const hasArguments = ['arguments', 'parameters', 'args', 'input'].some((key) => key in call);

  return stringOf(
    call.tool ?? call.tool_name ?? inner ?? (hasArguments && (call.name ?? call.action)),
  );
}

/** Also for several calls in a row, and for JSON that is broken further on. */
const JSON_CALL_START = /^[[\s]*\{\s*"name"\s*:\s*"([^"]+)"\s*,\s*"(?:arguments|parameters)"/;

/** Models make up tags to put round the JSON, such as `<tools>` and `<response>`. */
const LAST_TAG = /<[/|][\w|]{1,30}>$/;

/** Where JSON begins that names a tool, and that the text ends in. */
function jsonStart(tagged: string, tools: readonly ToolSpec[]): number | undefined {
  const text = tagged.replace(LAST_TAG, '').trimEnd();
  const paragraph = Math.max(0, text.lastIndexOf('\n\n'));
  const offset = text.slice(paragraph).search(/(?:\[\s*)?\{\s*"/);
  if (offset < 0 || !/[}\]]/.test(text.slice(-1))) return undefined;

  const json = text.slice(paragraph + offset);
  const value = parseShallowJson(json);
  const name = value === undefined ? (JSON_CALL_START.exec(json)?.[1] ?? '') : nameIn(value);

  return isOffered(name, tools) ? paragraph + offset : undefined;
}

/** A reply that opens with a call quotes none, whatever follows and whatever it calls the tool. */
function opensWithCall(text: string, tools: readonly ToolSpec[]): boolean {
  const name = JSON_CALL_START.exec(text)?.[1];

  return name !== undefined && toolMeant(name, tools) !== undefined;
}

/** `[read_file(path="a")]` as Llama writes it, `read_file({"path"`, and ReAct's `Action:`. */
const NAMED_CALL = /^(?:\[|Action: )?([\w.]{1,64})(?:\(\w+=|\(?\{"|\nAction Input:)/gm;

/** Where such a call starts a line, of a text that ends in its arguments. */
function namedCallStart(text: string, tools: readonly ToolSpec[]): number | undefined {
  if (!/(?:\)\]?|\})$/.test(text.slice(-2))) return undefined;

  const paragraph = Math.max(0, text.lastIndexOf('\n\n'));

  return [...text.matchAll(NAMED_CALL)].find(
    ({ index, 1: name = '' }) => (index === 0 || index > paragraph) && isOffered(name, tools),
  )?.index;
}

/** The fence in which Gemma and Gemini write calls. */
const TOOL_CODE = /^```tool_code\n(?:print\()?(?:default_api\.)?(\w+)\(/m;

/** Whether a text holds a call that its writer meant to be run, rather than one that it quotes. */
export function writesCall(text: string, tools: readonly ToolSpec[]): boolean {
  if (opensWithCall(text, tools)) return true;

  const { prose, lastBlock } = unquoted(text);
  const bare =
    lastBlock === undefined ? (jsonStart(prose, tools) ?? namedCallStart(prose, tools)) : undefined;
  const start = markupStart(prose, tools) ?? bare;

  if (start !== undefined) return !introducesExample(prose.slice(0, start));
  if (lastBlock === undefined || introducesExample(prose)) return false;
  if (isOffered(TOOL_CODE.exec(text)?.[1] ?? '', tools)) return true;
  if (jsonStart(lastBlock, tools) === 0) return true;

  // A fence is how markup is quoted, so it takes more than its place to make this a call.
  return (prose === '' || announcesWork(lastLine(prose))) && markupStart(lastBlock, tools) === 0;
}

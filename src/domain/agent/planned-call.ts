import type { Card } from '../base/events/cards.js';
import type { ToolCallBlock } from '../base/events/messages.js';
import type { Json } from '../base/events/values.js';
import { Failure, messageOf } from '../base/failure.js';
import { KIB } from '../base/limits.js';
import { oneLine } from '../base/text/cut.js';
import { isTooDeep, parseOrThrow } from '../base/text/json.js';
import { argumentList, fitArguments } from '../tools/arguments.js';
import { toolMeant } from '../tools/other-names.js';
import type { Tool, ToolCall } from '../tools/tool.js';
import type { Workspace } from '../workspace/workspace.js';

/** Larger arguments are whole files, which the card shows as a diff anyway. */
const SHOWN_ARGUMENT_CHARACTERS = 64 * KIB;

/** A model's call, matched to its tool. One that cannot run fails when it is run. */
export interface PlannedCall {
  readonly card: Card;
  /** As they will be run, in JSON. As they were written, if they cannot be. */
  readonly arguments: string;
  readonly parallel: boolean;
  readonly cannotRun?: boolean;
  readonly action: ToolCall['action'];
}

const STRING_OR_LONG_INTEGER = /"[^"\\]*(?:\\.[^"\\]*)*"|(?<![\w.+-])(-?\d{16,})(?![\w.])/g;

/** An id of 64 bits would become another as a number, so it goes on as text. Takes valid JSON. */
function withDigitsKept(json: string): string {
  return json.replace(STRING_OR_LONG_INTEGER, (token, digits?: string) =>
    digits === undefined || String(Number(digits)) === digits ? token : `"${digits}"`,
  );
}

function parseArguments(text: string, wasCut: boolean): Json {
  try {
    const input = text.trim() === '' ? {} : parseOrThrow(text);
    if (isTooDeep(input)) throw new Error('they are nested too deeply');

    return /[:[,]\s*-?\d{16}/.test(text) ? parseOrThrow(withDigitsKept(text)) : input;
  } catch (error) {
    throw new Failure(
      'invalid_input',
      wasCut
        ? 'Nothing was run: your reply reached the output limit and the arguments were cut off. Call again with less at a time.'
        : `Nothing was run: the arguments are not valid JSON (${messageOf(error)}). Call again with one JSON object.`,
    );
  }
}

function unknownTool(name: string, tools: readonly Tool[]): Failure {
  const specs = tools.map((tool) => tool.spec());
  const meant = toolMeant(name, specs);
  const advice = meant
    ? `Call ${meant.name} (${argumentList(meant.parameters)}) instead.`
    : `The tools are: ${tools.map((tool) => tool.name).join(', ')}.`;

  return new Failure('invalid_input', `There is no tool "${name}". ${advice}`);
}

export function planCall(
  block: Pick<ToolCallBlock, 'callId' | 'name' | 'arguments'>,
  context: { tools: readonly Tool[]; workspace: Workspace; wasCut?: boolean },
): PlannedCall {
  const { tools, workspace, wasCut = false } = context;
  const tool = tools.find((candidate) => candidate.name === block.name);
  const name = oneLine(block.name, 128) || 'unnamed';
  const card: Card = {
    callId: block.callId,
    name,
    kind: tool?.kind ?? 'other',
    title: name,
    locations: [],
  };

  try {
    if (!tool) throw unknownTool(name, tools);

    const isShown = block.arguments.length <= SHOWN_ARGUMENT_CHARACTERS;
    const written = parseArguments(block.arguments, wasCut);
    if (isShown) card.input = written;

    const input = fitArguments(written, tool);
    if (isTooDeep(input))
      throw new Failure('invalid_input', 'The arguments are nested too deeply.');
    if (isShown) card.input = input;

    const call = tool.call(input, workspace);
    const { title, command, locations = [] } = call.description;

    return {
      card: { ...card, title, command, locations },
      arguments: JSON.stringify(input),
      parallel: tool.parallel,
      action: (toolContext) => call.action(toolContext),
    };
  } catch (error) {
    return {
      card,
      arguments: block.arguments,
      parallel: false,
      cannotRun: true,
      action: () => ({ accesses: [], run: () => Promise.reject(Failure.from(error)) }),
    };
  }
}

import type { Card } from '../base/events/cards.js';
import type { ToolCallBlock } from '../base/events/messages.js';
import type { Json } from '../base/events/values.js';
import { Failure, messageOf } from '../base/failure.js';
import { KIB } from '../base/limits.js';
import { oneLine } from '../base/text/cut.js';
import { isTooDeep } from '../base/text/json.js';
import type { Tool, ToolCall } from '../tools/tool.js';
import type { Workspace } from '../workspace/workspace.js';

/** Larger arguments are whole files, which the card shows as a diff anyway. */
const SHOWN_ARGUMENT_CHARACTERS = 64 * KIB;

const parseJson: (text: string) => Json = JSON.parse;

/** A model's call, matched to its tool. One that cannot run fails when it is run. */
export interface PlannedCall {
  readonly card: Card;
  /** As JSON. */
  readonly arguments: string;
  readonly parallel: boolean;
  readonly action: ToolCall['action'];
}

function parseArguments(text: string, wasCut: boolean): Json {
  try {
    const input = text.trim() === '' ? {} : parseJson(text);
    if (isTooDeep(input)) throw new Error('they are nested too deeply');

    return input;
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
  const names = tools.map((tool) => tool.name).join(', ');

  return new Failure('invalid_input', `There is no tool "${name}". The tools are: ${names}.`);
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

    const input = parseArguments(block.arguments, wasCut);
    if (block.arguments.length <= SHOWN_ARGUMENT_CHARACTERS) card.input = input;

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
      action: () => ({ accesses: [], run: () => Promise.reject(Failure.from(error)) }),
    };
  }
}

import type { ModelInfo, ToolSpec } from '../../../ports/model.js';
import type { LearnedLimits } from '../../base/events/saved-state.js';
import {
  isCostlyBound,
  isRefinement,
  isUncommonPattern,
  type KeywordTest,
  type Schema,
  withoutKeywords,
} from '../../tools/schema-keywords.js';

/** These stand for many tools among those with plain schemas. */
export const ALL_TOOLS = '*';
export const MCP_TOOLS = 'mcp__*';

export function isFromMcp({ name }: ToolSpec): boolean {
  return name.startsWith('mcp__');
}

/** Every request offers the same schemas, so each is rewritten once. */
function rewriter(isDropped: KeywordTest): (schema: Schema) => Schema {
  const rewritten = new WeakMap<Schema, Schema>();

  return (schema) => {
    const known = rewritten.get(schema) ?? withoutKeywords(schema, isDropped);
    rewritten.set(schema, known);

    return known;
  };
}

const common = rewriter(isUncommonPattern);
const unbounded = rewriter(isCostlyBound);
const plain = rewriter(isRefinement);

export function hasRefinements({ parameters }: ToolSpec): boolean {
  return JSON.stringify(plain(parameters)) !== JSON.stringify(parameters);
}

/** The tools in a form that the model's provider takes. */
export function offeredTools(
  tools: readonly ToolSpec[],
  info: ModelInfo,
  { plainTools = [], refusedTools = [] }: LearnedLimits,
): ToolSpec[] {
  function schemaOf(tool: ToolSpec): Schema {
    const { name, parameters } = tool;
    const names = [name, ALL_TOOLS, ...(isFromMcp(tool) ? [MCP_TOOLS] : [])];
    if (names.some((each) => plainTools.includes(each))) return plain(parameters);

    return info.refusesBounds ? unbounded(common(parameters)) : common(parameters);
  }

  return tools
    .filter(({ name }) => !refusedTools.includes(name))
    .map((tool) => ({
      ...tool,
      description: tool.description.toWellFormed(),
      parameters: schemaOf(tool),
    }));
}

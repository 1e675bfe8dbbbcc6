import type { ToolSpec } from '../../../ports/model.js';

const CONSTRAINT = /^(pattern|format|(min|max)(Length|Items|imum)|exclusiveM(in|ax)imum)$/;

/**
 * For llama.cpp, which makes one grammar of all schemas and fails on most patterns and on large
 * bounds. The tool still checks its arguments.
 */
export function withoutConstraints(tool: ToolSpec): object {
  return { ...tool, parameters: loosen(tool.parameters) };
}

function loosen(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(loosen);
  if (typeof value !== 'object' || value === null) return value;

  // An argument that is named like a constraint holds a schema, not a text or a number.
  const kept = Object.entries(value).filter(
    ([name, member]) => typeof member === 'object' || !CONSTRAINT.test(name),
  );

  return Object.fromEntries(kept.map(([name, member]) => [name, loosen(member)]));
}

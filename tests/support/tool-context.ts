import { FakeClock } from '../../src/adapters/memory/fake-clock.js';
import { DEFAULT_LIMITS } from '../../src/domain/base/limits.js';
import { Redactor } from '../../src/domain/base/text/redactor.js';
import type { Tool, ToolContext } from '../../src/domain/tools/tool.js';
import { Recording } from './recording.js';

export const PROVIDER_KEY = 'sk-a-key-that-is-blanked';

/** Calls a tool with everything allowed, unless the overrides say otherwise. */
export function callTool(
  tool: Tool,
  input: unknown,
  overrides: Partial<ToolContext> & Pick<ToolContext, 'workspace'>,
) {
  return tool.call(input, overrides.workspace).run({
    callId: 'call_1',
    signal: new AbortController().signal,
    clock: new FakeClock(),
    limits: DEFAULT_LIMITS,
    recorder: new Recording(),
    redactor: new Redactor([PROVIDER_KEY]),
    permissions: {
      precheck: async () => {},
      authorize: async () => {},
      hiddenBelow: async () => () => false,
      secretsBelow: async () => undefined,
    },
    encodings: new Map(),
    passages: () => [],
    checkUnmasked: () => {},
    progress: () => {},
    ask: async () => ({ type: 'cancelled' }),
    ...overrides,
  });
}

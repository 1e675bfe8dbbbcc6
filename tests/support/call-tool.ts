import { CountingIds } from '../../src/adapters/memory/counting-ids.js';
import { FakeClock } from '../../src/adapters/memory/fake-clock.js';
import { perform } from '../../src/domain/agent/call-route.js';
import { DEFAULT_LIMITS } from '../../src/domain/base/limits.js';
import { Redactor } from '../../src/domain/base/text/redactor.js';
import type { CallPermissions } from '../../src/domain/permissions/access.js';
import { fitArguments } from '../../src/domain/tools/arguments.js';
import { KeptOutputs } from '../../src/domain/tools/kept-output.js';
import type { Tool, ToolContext } from '../../src/domain/tools/tool.js';
import type { MemoryOutputStore } from './memory-output-store.js';
import { Recording } from './recording.js';

export const PROVIDER_KEY = 'sk-a-key-that-is-blanked';

export const allowEverything = (): CallPermissions => ({
  precheck: async () => {},
  authorize: async () => {},
  hiddenBelow: async () => () => false,
  secretsBelow: async () => undefined,
});

export const keptOutputs = (
  store?: MemoryOutputStore,
  limits = DEFAULT_LIMITS,
  clock = new FakeClock(),
) => new KeptOutputs({ store, sessionId: 'session_1', ids: new CountingIds(), clock, limits });

export type Overrides = Partial<ToolContext> & { permissions?: Partial<CallPermissions> };

/** Takes a call along the runner's route, with everything allowed unless the overrides say otherwise. */
export function callTool(
  tool: Tool,
  input: unknown,
  { permissions, ...overrides }: Overrides & Pick<ToolContext, 'workspace'>,
) {
  const call = tool.call(fitArguments(input, tool), overrides.workspace);

  const checks = {
    masks: () => {},
    guards: async () => undefined,
    precheck: async (access) => permissions?.precheck?.(access),
    authorize: async (access, preview) => permissions?.authorize?.(access, preview),
    place: async () => undefined,
    checkpoint: async () => undefined,
    excuse: () => undefined,
  };

  const context: ToolContext = {
    sessionId: 'session',
    callId: 'call_1',
    signal: new AbortController().signal,
    clock: new FakeClock(),
    limits: DEFAULT_LIMITS,
    recorder: new Recording(),
    redactor: new Redactor([PROVIDER_KEY]),
    outputs: keptOutputs(),
    fileRules: permissions ?? allowEverything(),
    perform: (action) => perform(action, checks),
    encodings: new Map(),
    passages: () => [],
    checkUnmasked: () => {},
    lingers: () => {},
    progress: () => {},
    ask: async () => ({ type: 'cancelled' }),
    ...overrides,
  };

  return (async () => context.perform(call.action(context)))();
}

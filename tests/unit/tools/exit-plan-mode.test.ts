import { expect, test } from '@jest/globals';
import type { InteractionRequest } from '../../../src/domain/base/events/interactions.js';
import type { Mode } from '../../../src/domain/base/events/values.js';
import { exitPlanModeTool } from '../../../src/domain/tools/exit-plan-mode.js';
import { callTool } from '../../support/call-tool.js';
import { setUpGate } from '../../support/permission-gate.js';

async function present(mode: Mode, optionId: string, agentId?: string, sandbox?: object) {
  const requests: InteractionRequest[] = [];
  const tool = exitPlanModeTool({ mode: () => mode, setMode: async (next) => void (mode = next) });

  const result = await callTool(
    tool,
    { plan: '# Plan' },
    {
      workspace: { ...setUpGate().workspace, sandbox },
      agentId,
      ask: async (request) => (requests.push(request), { type: 'selected', optionId }),
    },
  );

  return { result, requests, mode };
}

test.each(['default', 'auto-edit'])(
  'shows the plan and goes on in %s if the user picks it',
  async (picked) => {
    const { result, requests, mode } = await present('plan', picked);

    expect(requests).toMatchObject([{ preview: [{ type: 'markdown', text: '# Plan' }] }]);
    expect([mode, result.content]).toEqual([picked, expect.stringContaining(picked)]);
  },
);

test.each(['plan', 'auto', 'yolo', 'never_offered'])(
  'stays in plan mode on the answer %s',
  async (optionId) => {
    expect(await present('plan', optionId)).toMatchObject({
      mode: 'plan',
      result: { failed: true },
    });
  },
);

test('offers one option of each kind, and never yolo', async () => {
  expect((await present('plan', 'plan')).requests).toMatchObject([
    {
      options: [
        { id: 'default', kind: 'allow_once' },
        { id: 'auto-edit', kind: 'allow_always' },
        { id: 'plan', kind: 'reject_once' },
      ],
    },
  ]);
});

test('asks nothing in another mode, or for a subagent', async () => {
  expect(await present('default', 'yolo')).toMatchObject({ mode: 'default', requests: [] });
  expect(await present('plan', 'yolo', 'agent_1')).toMatchObject({ mode: 'plan', requests: [] });
});

test('offers auto where there is a sandbox, but never as the last of its kind', async () => {
  expect(await present('plan', 'auto', undefined, {})).toMatchObject({
    mode: 'auto',
    requests: [
      {
        options: [
          { id: 'default', kind: 'allow_once' },
          { id: 'auto', kind: 'allow_always' },
          { id: 'auto-edit', kind: 'allow_always' },
          { id: 'plan', kind: 'reject_once' },
        ],
      },
    ],
  });
});

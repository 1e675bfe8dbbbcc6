import { describe, expect, test } from '@jest/globals';
import { ContainerModule } from 'inversify';
import { hasAutoHint } from '../../../src/domain/permissions/auto-hint.js';
import { PermissionGate } from '../../../src/domain/permissions/permission-gate.js';
import { calls, createCore, type Watcher } from '../../support/core.js';
import { edit, run, setUpGate } from '../../support/permission-gate.js';

/** Outside `auto` it only has to be there. */
const sandbox = {};

async function requestFor(access: ReturnType<typeof run>, setup: Parameters<typeof setUpGate>[0]) {
  const { verdict, requests } = setUpGate({ workspace: { sandbox }, ...setup });

  expect(await verdict(access)).toBe('ask');

  return requests[0];
}

describe('a request says that auto exists', () => {
  test.each(['default', 'auto-edit'] as const)('in %s, after the command', async (mode) => {
    expect((await requestFor(run('npm test'), { mode })).preview).toEqual([
      { type: 'text', text: 'npm test' },
      { type: 'markdown', text: expect.stringContaining('auto mode') },
    ]);
  });

  test.each([
    ['without a sandbox', run('npm test'), { workspace: {} }],
    ['in auto', run('npm test'), { mode: 'auto' }],
    ['if auto would ask too', run('rm a.ts'), {}],
    ['if a policy asks', run('npm test'), { policy: () => 'ask' as const }],
    ['for an edit', edit('/w/a.ts'), {}],
  ] as const)('but not %s', async (_, access, setup) => {
    expect(hasAutoHint(await requestFor(access, setup))).toBe(false);
  });

  test.each([1, 1_000_000])(
    'once, also across a restart (snapshots at %i bytes)',
    async (bytes) => {
      const withSandbox = new ContainerModule(({ onActivation }) => {
        onActivation(PermissionGate, (_, gate) => {
          const forCall = gate.forCall.bind(gate);

          gate.forCall = (call) => forCall({ ...call, workspace: { ...call.workspace, sandbox } });

          return gate;
        });
      });
      const core = createCore({ snapshotBytes: bytes }, 'abort', withSandbox);

      const hints = async (chat: Watcher) => {
        core.model.script = [calls('run_command', { command: 'npm test' }), 'Done.'];
        await chat.send('Test it.');
        await chat.choose('reject_once');

        return hasAutoHint(chat.all('interaction_asked').at(-1)!.interaction.request);
      };

      const chat = await core.open();

      expect([await hints(chat), await hints(chat)]).toEqual([true, false]);
      core.crash();
      expect([await hints(await core.load(chat)), await hints(await core.open())]).toEqual([
        false,
        true,
      ]);
    },
  );
});

test.each([
  ['npm test', { sandbox }, { rules: ['run_command(npm test)'] }],
  ['$TOOL build', { sandbox }, { mode: 'auto' }],
  ['$TOOL build', {}, { rules: ['run_command'] }],
])(
  'the narrowest that allows %s, in a workspace with %j, is %j',
  async (line, workspace, allowance) => {
    expect(await requestFor(run(line), { workspace })).toMatchObject({ allowance });
  },
);

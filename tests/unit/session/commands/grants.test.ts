import { expect, test } from '@jest/globals';
import type { ProjectTrust } from '../../../../src/domain/agent/project-trust.js';
import type { CommandContext } from '../../../../src/domain/session/commands/command.js';
import { grantsCommand } from '../../../../src/domain/session/commands/grants.js';
import { edit, setUpGate, run } from '../../../support/permission-gate.js';

const trust = { update: async () => {} } as unknown as ProjectTrust;

async function withTwoGrants() {
  const { isAllowed, verdict, grants, workspace } = setUpGate();
  await isAllowed(edit('/w/a.ts'), 'reject_always');
  await isAllowed(run('git status'), 'allow_always');

  const command = async (args: string) =>
    grantsCommand(grants, trust).run(args, { workspace } as CommandContext);

  return { command, verdict };
}

test('lists what is remembered, by number', async () => {
  const { command } = await withTwoGrants();

  expect(await command('')).toContain(
    '1. Always allow `git status` with no further arguments\n2. Always reject edits to `a.ts`',
  );
});

test('a revoked grant asks again, and the others stay', async () => {
  const { command, verdict } = await withTwoGrants();

  expect(await command('revoke 1')).toMatch(/^Revoked:\s+- Always allow `git status`/);
  expect([await verdict(run('git status')), await verdict(edit('/w/a.ts'))]).toEqual([
    'ask',
    'refuse',
  ]);
});

test('revokes all at once', async () => {
  const { command } = await withTwoGrants();
  await command('revoke all');

  expect(await command('')).toMatch(/^No permissions/);
});

test.each(['revoke', 'revoke 1 3', 'revoke 0', 'remove 1'])(
  '%s revokes nothing and says how to',
  async (args) => {
    const { command, verdict } = await withTwoGrants();

    expect(await command(args)).toMatch(/^Nothing was revoked[^]*revoke NUMBER/);
    expect(await verdict(run('git status'))).toBe('yes');
  },
);

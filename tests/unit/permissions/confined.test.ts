import { describe, expect, it } from '@jest/globals';
import type { Access } from '../../../src/domain/permissions/access.js';
import { run, setUpGate } from '../../support/permission-gate.js';

const confined = (command: string): Access => ({ type: 'command', command, confined: true });

describe('a confined command', () => {
  it.each(['npm test', 'A=1 make > /dev/null', 'for f in *.ts; do wc "$f"; done', 'echo $(date)'])(
    'runs unasked in auto alone: %s',
    async (line) => {
      expect(await setUpGate({ mode: 'auto' }).verdict(confined(line))).toBe('yes');
      expect(await setUpGate({ mode: 'auto' }).verdict(run(line))).toBe('ask');
      expect(await setUpGate({ mode: 'auto-edit' }).verdict(confined(line))).toBe('ask');
    },
  );

  it('is refused by a deny rule, and asks where one is in doubt', async () => {
    const { verdict } = setUpGate({ mode: 'auto', deny: ['run_command(git push)'] });

    expect(await verdict(confined('env git push'))).toBe('refuse');
    expect(await verdict(confined('git $VERB'))).toBe('ask');
  });

  it('is refused by a remembered rejection', async () => {
    const { verdict, isAllowed } = setUpGate({ mode: 'auto' });

    await isAllowed(run('npm test'), 'reject_always');

    expect(await verdict(confined('npm test -- a'))).toBe('refuse');
  });
});

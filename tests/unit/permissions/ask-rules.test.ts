import type { Access } from '../../../src/domain/permissions/access.js';
import { edit, fetchOf, read, run, setUpGate } from '../../support/permission-gate.js';

const allow = ['run_command', 'edit_file', 'read_file', 'fetch_url', 'mcp__*'];

describe('an ask rule', () => {
  test.each<[string, Access]>([
    ['run_command(git push)', run('npm test && sudo git push')],
    ['run_command(git push)', run('git $verb')],
    ['run_command(npm publish)', { type: 'command', command: 'npm publish', confined: true }],
    ['run_command', run('pwd')],
    ['read_file(a.ts)', read('/w/a.ts')],
    ['read_file(a.ts)', run('cat a.ts')],
    ['write_file(*.ts)', edit('/w/src/b.ts')],
    ['fetch_url(*.example.com)', fetchOf('https://docs.example.com/')],
    ['mcp__db__*', { type: 'external' }],
    ['update_plan', { type: 'internal' }],
  ])('%s beats allow rules and auto, but not yolo: %j', async (rule, access) => {
    const { verdict, user, requests } = setUpGate({ mode: 'auto', allow, ask: [rule] });

    expect(await verdict(access)).toBe('ask');
    expect(requests[0]?.options.map(({ kind }) => kind)).not.toContain('allow_always');

    user.mode = 'yolo';
    expect(await verdict(access)).toBe('yes');
  });

  test('leaves alone what it is not about, and what is refused', async () => {
    const ask = ['run_command(git push)', 'edit_file(a.ts)'];
    const { verdict, user } = setUpGate({ allow, ask, deny: ['run_command(git push -f)'] });

    expect(await verdict(run('git fetch'))).toBe('yes');
    expect(await verdict(read('/w/a.ts'))).toBe('yes');
    expect(await verdict(run('git push -f'))).toBe('refuse');

    user.mode = 'plan';
    expect(await verdict(edit('/w/a.ts'))).toBe('refuse');
  });

  test('keeps its files out of a search that has not asked', async () => {
    const { call } = setUpGate({ ask: ['read_file(hr)'] });

    expect((await call('search').secretsBelow('/w'))?.('/w/hr/pay.csv')).toBe(true);
    expect((await call('search').secretsBelow('/w/hr'))?.('/w/hr/pay.csv')).toBe(false);
  });
});

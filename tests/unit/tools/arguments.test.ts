import { expect, test } from '@jest/globals';
import { calls } from '../../support/core.js';
import { fileSession } from '../../support/file-session.js';

test.each([
  [
    'run_command',
    { command: 'rm -r build', workdir: 'web' },
    /no argument "workdir".*command, timeout/,
  ],
  ['write_file', { path: 'a', content: 'x', append: true }, /no argument "append".*path, content/],
  ['update_plan', { entries: [{ content: 'a', status: 'pending', due: 1 }] }, /no argument "due"/],
])(
  'a call of %s with an unknown argument is refused, and names it',
  async (name, args, message) => {
    const session = await fileSession({});

    expect(await session.turn(calls(name, args))).toMatch(message);
    expect([session.core.terminal.commands, session.content('a')]).toEqual([[], undefined]);
  },
);

test('an unknown argument that is null says nothing, so the call runs', async () => {
  const session = await fileSession({ a: 'text' });

  expect(await session.turn(calls('read_file', { path: 'a', pages: null }))).toBe('text');
});

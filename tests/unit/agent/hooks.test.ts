import { describe, expect, test } from '@jest/globals';
import { MemoryFileLocks } from '../../../src/adapters/memory/memory-file-locks.js';
import type { MemoryCommand } from '../../../src/adapters/memory/memory-terminal.js';
import type { ScriptedReply } from '../../../src/adapters/memory/scripted-model.js';
import { createRuntime } from '../../../src/composition/root-container.js';
import type { Limits } from '../../../src/domain/base/limits.js';
import type { Hook } from '../../../src/ports/configuration.js';
import { calls, count, createCore, PROJECT } from '../../support/core.js';
import { edit, read, write } from '../../support/file-session.js';
import { testTime } from '../../support/limit-tests.js';
import { MemorySandbox } from '../../support/memory-sandbox.js';

const shell = (command: string) => calls('run_command', { command });

const guard = (match?: string): Hook => ({ on: 'before_tool', match, run: 'check' });
const linter = (match?: string): Hook => ({ on: 'after_edit', match, run: 'check' });
const ending = (match?: string): Hook => ({ on: 'turn_end', match, run: 'check' });

const FAILS = { output: 'found-a-fault', code: 1 };
const MISSING = { output: 'check: command not found', code: 127 };

async function session(hooks: Hook[], { mode = 'yolo', limits = {} as Partial<Limits> } = {}) {
  const core = createCore(limits);
  const sandbox = new MemorySandbox();

  core.configurations.change({ hooks, permissions: { allow: [], deny: ['read_file(*.key)'] } });
  core.runtime = createRuntime({ ...core.adapters, sandboxFor: () => sandbox });
  core.tree.addFile(`${PROJECT}/a.py`, 'a = 1\n');

  const chat = await core.open();
  await chat.handle.configure('mode', mode);

  return {
    core,
    chat,
    sandbox,
    content: (name: string) => core.tree.content(`${PROJECT}/${name}`)?.toString(),
    runs: () => core.terminal.commands.filter(({ command }) => command.endsWith('check')),
    cards: () => chat.all('tool_called').filter(({ card }) => card.name === 'hook'),
    told: (text: string) => count(core.model.requests.at(-1), text),

    turn(...steps: ScriptedReply[]) {
      core.model.script = () => steps.shift() ?? 'Done.';

      return chat.prompt('Go on.');
    },

    formats(text: string, ...others: string[]) {
      core.terminal.on('check', (command: MemoryCommand) => {
        for (const path of [command.variables.BERTH_FILE, ...others]) core.tree.addFile(path, text);
        command.exit();
      });
    },
  };
}

describe('before_tool', () => {
  test('refuses a call by failing, before the user is asked, and the model hears who did', async () => {
    const { core, chat, turn, content, told } = await session([guard()], { mode: 'default' });

    core.terminal.on('check', FAILS);
    await turn(write('b.py', 'b\n'));

    expect([content('b.py'), chat.all('interaction_asked')]).toEqual([undefined, []]);
    expect([told('hook `check` refused this'), told('found-a-fault')]).toEqual([1, 1]);
  });

  test('grants nothing by succeeding', async () => {
    const { chat, turn, cards } = await session([guard()], { mode: 'default' });

    await turn(write('b.py', 'b\n'));

    expect([chat.all('interaction_asked').length, cards()]).toEqual([1, []]);
  });

  test('that is missing refuses every call, and gets one card', async () => {
    const { core, turn, told, cards } = await session([guard()]);

    core.terminal.on('check', MISSING);
    await turn(read('a.py'), shell('make'));

    expect([told('could not check this'), told('a = 1'), cards().length]).toEqual([2, 0, 1]);
  });

  testTime('hookSeconds', 7, [0, 1], async (limits) => {
    const { core, turn, told } = await session([guard()], { limits });

    core.terminal.on('check', () => {});
    await turn(read('a.py'));

    return { clock: core.clock, look: () => told('could not check this') };
  });

  test.each([
    ['run_command(git push)', shell('make && (cd x; git push -f)'), 1],
    ['run_command(git push)', shell('$PROGRAM push'), 1],
    ['run_command(git push)', shell('git status'), 0],
    ['run_command', read('a.py'), 0],
    ['read_file(private/**)', read('link'), 1],
    ['read_file(private/**)', shell('cat private/a'), 1],
    ['read_file(private/**)', read('a.py'), 0],
    ['edit_file(*.py)', write('deep/b.py', ''), 1],
    ['edit_file(*.py)', read('a.py'), 0],
    ['update_plan', calls('update_plan', { entries: [] }), 1],
    ['*', read('@a.py'), 1],
    [undefined, read('denied.key'), 0],
    [undefined, calls('no_such_tool', {}), 0],
  ])('with the match %s runs for %j: %i', async (match, call, times) => {
    const { core, turn, runs } = await session([guard(match)]);

    core.tree.addFile(`${PROJECT}/private/a`, '').addLink(`${PROJECT}/link`, 'private/a');
    await turn(call);

    expect(runs()).toHaveLength(times);
  });

  test('gets the call in variables, and its line as it was written', async () => {
    const { turn, runs } = await session([guard()]);
    const input = { path: '$(x).py', content: 'a\0b' };

    await turn(calls('write_file', input));

    expect(runs()[0].command).toBe('check');
    expect(runs()[0].variables).toEqual({
      BERTH_TOOL: 'write_file',
      BERTH_FILE: `${PROJECT}/$(x).py`,
      BERTH_INPUT: JSON.stringify(input),
    });
  });

  test.each([
    ['check', undefined],
    ['true $(check)', undefined],
    ['check < "$BERTH_INPUT_FILE"', 'x'.repeat(200)],
    ['! echo "$BERTH_INPUT" | grep -q bad', 'x'.repeat(200)],
  ])('%s passes a call too large for a variable only if it can see it all', async (run, text) => {
    const { turn, content } = await session([{ ...guard(), run }], {
      limits: { commandBytes: 99 },
    });

    await turn(write('b.py', 'x'.repeat(200)));

    expect(content('b.py')).toBe(text);
  });

  test('refuses where the terminal could not tell it the call', async () => {
    const { core, turn, told } = await session([guard()]);

    Object.assign(core.terminal, { setsVariables: undefined });
    await turn(read('a.py'));

    expect(told('cannot set its variables')).toBe(1);
  });

  test("guards a subagent's calls, and not the user's own command", async () => {
    const { core, chat, turn, content, runs } = await session([
      guard('edit_file'),
      guard('run_command'),
    ]);

    core.terminal.on('check', FAILS);
    await turn(calls('delegate', { task: 'Write.' }), write('b.py', 'b\n'));
    await chat.prompt('!make');

    expect([content('b.py'), runs().length]).toEqual([undefined, 1]);
  });

  test('is stopped by a cancel, and the call does not run', async () => {
    const { core, chat, turn, content, runs } = await session([guard()]);

    core.terminal.on('check', () => {});
    await turn(write('b.py', 'b\n'));
    await chat.cancel();

    expect([runs()[0].kills, runs()[0].releases, content('b.py')]).toEqual([1, 1, undefined]);
  });
});

describe('after_edit', () => {
  test('gives its failure to the model with the edit, for the files that match and changed', async () => {
    const { core, turn, told, cards, content } = await session([linter('*.py')]);

    core.terminal.on('check', FAILS);
    await turn(
      write('x/b.py', 'b\n'),
      write('x/b.py', 'b\n'),
      write('c.txt', ''),
      edit('a.py', 'z', ''),
    );

    expect([told('found-a-fault'), cards().length, content('x/b.py')]).toEqual([1, 1, 'b\n']);
    expect(cards()[0].card.title).toBe('Hook after_edit on x/b.py: check');
  });

  test.each(['.env', '.env/a'])('with the glob for an ending still runs for %s', async (path) => {
    const { turn, runs } = await session([linter('*.env')]);

    await turn(write(path, 'a\n'));

    expect(runs()).toHaveLength(1);
  });

  test('that succeeds speaks only to the user, with secrets masked', async () => {
    const { core, chat, turn, told } = await session([linter()]);

    core.redactor.add(['dummy-secret-4711']);
    core.terminal.on('check', { output: 'all-clean dummy-secret-4711' });
    await turn(write('b.py', 'b\n'));

    expect(JSON.stringify(chat.all('tool_finished'))).toContain('all-clean [redacted]');
    expect(told('all-clean')).toBe(0);
  });

  test('with a long line is not named by half of a secret', async () => {
    const key = 'Ж'.repeat(300);
    const { core, chat, turn, told } = await session([{ on: 'after_edit', run: `check ${key}` }]);

    core.redactor.add([key]);
    core.terminal.on(`check ${key}`, FAILS);
    await turn(write('b.py', 'b\n'));

    expect(told('`check [redacted]` failed')).toBe(1);
    expect(JSON.stringify(chat.events).includes('Ж')).toBe(false);
  });

  test('that hangs is stopped at the deadline, and the edit stands', async () => {
    const { core, turn, told, runs, content } = await session([linter()]);

    core.terminal.on('check', () => {});
    await turn(write('b.py', 'b\n'));
    await core.clock.advance(60_000);

    expect([runs()[0].kills, told('Timed out after 60 s'), content('b.py')]).toEqual([1, 1, 'b\n']);
    expect(runs()[0].variables).toEqual({
      BERTH_TOOL: 'write_file',
      BERTH_FILE: `${PROJECT}/b.py`,
      BERTH_INPUT: JSON.stringify({ path: 'b.py', content: 'b\n' }),
    });
  });

  test('that floods is cut', async () => {
    const { core, turn } = await session([linter()]);

    core.terminal.on('check', { output: 'fault\n'.repeat(50_000), code: 1 });
    await turn(write('b.py', 'b\n'));

    expect(JSON.stringify(core.model.requests.at(-1)?.messages).length).toBeLessThan(20_000);
  });

  test('that is missing is named once, and the next hook runs', async () => {
    const { core, turn, told, cards } = await session([linter(), { ...linter(), run: 'other' }]);

    core.terminal.on('check', MISSING).on('other', FAILS);
    await turn(write('b.py', 'b\n'), write('c.py', 'c\n'));

    expect([told('not found'), told('found-a-fault'), cards().length]).toEqual([1, 2, 3]);
  });

  test.each(['checkpoint', 'ignored', 'gap'])(
    'what it changes is undone and redone with the edit: %s',
    async (cover) => {
      const { core, chat, turn, content, formats } = await session([linter()]);

      if (cover === 'ignored') core.checkpoints.ignored = [`${PROJECT}/a.py`];
      if (cover === 'gap') core.checkpoints.gap = 'there is no Git';
      formats('tidy\n');
      await turn(edit('a.py', '1', '2'));

      await chat.prompt('/diff');
      expect(JSON.stringify(chat.events.slice(-6))).toContain('"a = 1\\n","newText":"tidy\\n"');
      await chat.prompt('/undo');
      expect(content('a.py')).toBe('a = 1\n');
      await chat.prompt('/redo');
      expect(content('a.py')).toBe('tidy\n');
    },
  );

  test('other files that it changes are named to the model, and rewound', async () => {
    const { chat, turn, content, formats, told } = await session([linter()]);

    formats('tidy\n', `${PROJECT}/a.py`);
    await turn(write('b.py', 'b\n'));
    await chat.prompt('/rewind 1');

    expect(told('Hooks changed `a.py`')).toBe(1);
    expect([content('a.py'), content('b.py')]).toEqual(['a = 1\n', undefined]);
  });

  test('the model is shown the change to a file that it knew, and may then replace it', async () => {
    const { turn, formats, told, runs } = await session([linter()]);

    formats('tidy\n');
    await turn(write('b.py', 'b\n'), write('b.py', 'c\n'));

    expect([told('-b\\n+tidy'), runs().length]).toEqual([1, 2]);
  });

  test('of a file that it has not read, the model is only told to read it', async () => {
    const { turn, formats, told } = await session([linter()]);

    formats('tidy\n');
    await turn(edit('a.py', '1', '2'), write('a.py', 'c\n'));

    expect([told('tidy'), told('so read it'), told('was not replaced')]).toEqual([0, 1, 1]);
  });

  test('a file that it removes is said to be gone, and /undo brings it back', async () => {
    const { core, chat, turn, told, content } = await session([linter()]);

    core.terminal.on('check', (command) => {
      core.tree.remove(command.variables.BERTH_FILE);
      command.exit();
    });

    await turn(edit('a.py', '1', '2'));
    await chat.prompt('/undo');

    expect([told('Hooks then removed a.py'), content('a.py')]).toEqual([1, 'a = 1\n']);
  });

  test('a cancel stops it, and the edit is reported as made', async () => {
    const { core, chat, turn, runs } = await session([linter()]);

    core.terminal.on('check', () => {});
    await turn(write('b.py', 'b\n'));
    await chat.cancel();

    expect(runs()[0].kills).toBe(1);
    expect(chat.all('tool_finished').map(({ status }) => status)).toEqual(['completed']);
  });
});

describe('turn_end', () => {
  test('makes the turn go on until it succeeds', async () => {
    const { core, turn, told } = await session([ending()]);

    core.terminal.on('check', (command) => {
      core.terminal.on('check', {});
      command.print(FAILS.output);
      command.exit(1);
    });

    expect(await turn()).toBe('end_turn');
    expect([core.model.requests.length, told('found-a-fault')]).toEqual([2, 1]);
  });

  test('makes each turn go on three times at most, and the user is told', async () => {
    const { core, chat, turn } = await session([ending()]);

    core.terminal.on('check', FAILS);

    expect([await turn(), await turn()]).toEqual(['end_turn', 'end_turn']);
    expect(core.model.requests).toHaveLength(8);
    expect(JSON.stringify(chat.all('notice'))).toContain('still fails');
  });

  test('what it changes is undone with the turn', async () => {
    const { core, chat, turn, content } = await session([ending()]);

    core.terminal.on('check', (command) => {
      core.tree.addFile(`${PROJECT}/a.py`, 'tidy\n');
      command.exit();
    });
    await turn(write('b.py', 'b\n'));
    expect(content('a.py')).toBe('tidy\n');
    await chat.prompt('/undo');

    expect([content('a.py'), content('b.py')]).toEqual(['a = 1\n', undefined]);
  });

  test('that hangs is stopped at the deadline, and the turn ends', async () => {
    const { core, chat, turn, runs } = await session([ending()]);

    core.terminal.on('check', () => {});
    await turn();
    await core.clock.advance(60_000);

    expect([runs()[0].kills, core.model.requests.length]).toEqual([1, 1]);
    expect(chat.all('turn_ended')).toHaveLength(1);
  });

  test('that is missing costs no request', async () => {
    const { core, turn, cards } = await session([ending()]);

    core.terminal.on('check', MISSING);
    await turn();
    await turn();

    expect([core.model.requests.length, cards().length]).toEqual([2, 1]);
  });

  test("with a match runs only if the turn changed such a file, a subagent's work included", async () => {
    const { turn, runs } = await session([ending('*.py')]);

    await turn(calls('delegate', { task: 'Write.' }), write('b.py', 'b\n'));
    await turn(write('c.txt', 'c\n'));

    expect(runs()).toHaveLength(1);
  });

  test('does not run in plan mode, or after a cancel', async () => {
    const { core, chat, turn, runs } = await session([ending()], { mode: 'plan' });

    await turn();
    await chat.handle.configure('mode', 'yolo');
    core.terminal.on('serve', () => {});
    await turn(shell('serve'));
    await chat.cancel();

    expect(runs()).toEqual([]);
  });

  test('a message that arrives while it runs is taken by the same turn', async () => {
    const { core, chat, turn, runs, told } = await session([ending()]);

    core.terminal.on('check', () => {});
    await turn();
    await chat.send('One more thing.');
    runs()[0].exit();
    await core.clock.settle();

    expect([told('One more thing.'), chat.all('turn_started').length]).toEqual([1, 1]);
  });
});

describe('after a crash', () => {
  const NOTE = 'Not covered: whatever a hook changed before it was interrupted';

  async function undoAfterCrash({ core, chat }: Awaited<ReturnType<typeof session>>) {
    // The lock on the edited file dies with its process.
    Object.assign(core.adapters, { locks: new MemoryFileLocks() });
    core.crash();
    await core.load(chat);
    core.crash();

    const loaded = await core.load(chat);

    await loaded.send('/undo');

    return loaded.all('aside').at(-1)?.text;
  }

  test.each([linter('b.py'), ending()])(
    '/undo takes back the edits, and says what an interrupted $on hook leaves open',
    async (hook) => {
      const it = await session([hook]);

      it.core.terminal.on('check', () => {
        for (const name of ['b.py', 'made']) it.core.tree.addFile(`${PROJECT}/${name}`, 'tidy\n');
      });
      await it.turn(edit('a.py', '1', '2'), write('b.py', 'b\n'));

      const report = await undoAfterCrash(it);

      expect(['a.py', 'b.py', 'made'].map(it.content)).toEqual(['a = 1\n', 'tidy\n', 'tidy\n']);
      expect(report).toContain('Left alone, because changed since: `b.py`');
      expect(report).toContain(NOTE);
    },
  );

  test('/undo does not pass over a turn in which only the interrupted hook changed files', async () => {
    const it = await session([ending()]);

    await it.turn(write('b.py', 'b\n'));
    it.core.terminal.on('check', () => {});
    await it.turn();

    expect(await undoAfterCrash(it)).toContain(NOTE);
    expect(it.content('b.py')).toBe('b\n');
  });

  test('hooks that had ended leave nothing open', async () => {
    const it = await session([linter(), ending()]);

    await it.turn(write('b.py', 'b\n'));

    expect(await undoAfterCrash(it)).not.toContain(NOTE);
    expect(it.content('b.py')).toBeUndefined();
  });
});

describe('in auto', () => {
  test('every hook runs confined and unasked', async () => {
    const { chat, turn, sandbox } = await session([guard(), linter(), ending()], { mode: 'auto' });

    await turn(write('b.py', 'b\n'));

    expect([sandbox.requests.length, chat.all('interaction_asked')]).toEqual([3, []]);
    expect(sandbox.excuses).not.toContain('all');
  });

  test.each([
    ['default', true, 1],
    ['plan', true, 1],
    ['yolo', true, 0],
    ['default', false, 0],
  ])('a later hook in %s, after work in auto (%s), is confined: %d', async (mode, worked, runs) => {
    const { chat, turn, sandbox } = await session([guard('read_file')], { mode: 'auto' });

    if (worked) await turn(write('b.py', 'b\n'));
    await chat.handle.configure('mode', mode);
    await turn(read('a.py'));

    expect([sandbox.requests.length, chat.all('interaction_asked')]).toEqual([runs, []]);
  });

  test('without a sandbox a hook asks, on a card that ends', async () => {
    const { chat, turn, sandbox, runs, cards } = await session([linter()], { mode: 'auto' });

    sandbox.obstacle = { cause: 'No bubblewrap.', remedy: 'Install it.' };
    await turn(write('b.py', 'b\n'));
    expect(runs()).toEqual([]);
    await chat.choose('allow_once');

    expect([runs().length, cards().length, chat.all('tool_finished').length]).toEqual([1, 1, 2]);
  });
});

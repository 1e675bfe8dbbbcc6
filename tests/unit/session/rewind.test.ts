import { describe, expect, test } from '@jest/globals';
import type { ScriptedReply } from '../../../src/adapters/memory/scripted-model.js';
import { cursorOf, isPrompt } from '../../../src/domain/agent/cursors.js';
import { isActive } from '../../../src/domain/agent/history.js';
import { Deferred } from '../../../src/domain/base/async.js';
import { Failure } from '../../../src/domain/base/failure.js';
import { calls, count, PROJECT } from '../../support/core.js';
import { edit, fileSession, write } from '../../support/file-session.js';

const usage = { input: 100, output: 10, cacheRead: 0, cacheWrite: 0 };
const WORDS = ['zero', 'one', 'two', 'three'];

/** Prompts "Say one." to "Say three.", each of which puts its word into `a`. */
async function setUp(limits = {}, turns = 3) {
  const session = await fileSession({ a: 'zero\n' }, { limits });
  const { core } = session;

  const chat = {
    ...session,
    get watcher() {
      return session.watcher;
    },

    /** Resolves to the turn's first request. */
    async say(text: string, ...steps: ScriptedReply[]) {
      const before = core.model.requests.length;

      core.model.script = [...steps, [{ text: 'Done.' }, { usage }]];
      await session.watcher.prompt(text);

      return core.model.requests[before];
    },

    /** Resolves to the answer, or to the message with which it failed. */
    async run(command: string) {
      const { watcher } = session;
      const inputId = await watcher.send(command).catch((error: Error) => error);
      if (inputId instanceof Error) return inputId.message;

      const { outcome } = watcher.all('input_settled').find((each) => each.inputId === inputId)!;

      return 'failure' in outcome ? outcome.failure.message : watcher.all('aside').at(-1)!.text;
    },

    /** The words of the prompts that the model would know now. */
    async known() {
      const request = await chat.say('Next.');

      return WORDS.filter((word) => count(request, `Say ${word}.`) > 0);
    },

    /** What a replay would be made from. */
    async activeText() {
      await session.restart();

      const { skipped } = session.watcher.handle.opened;
      const { events } = await core.store.read(session.watcher.sessionId);

      return JSON.stringify(
        events.filter((event) => event.type !== 'snapshot' && isActive(event, skipped)),
      );
    },
  };

  const requests = [];

  for (let turn = 1; turn <= turns; turn += 1) {
    requests.push(await chat.say(`Say ${WORDS[turn]}.`, edit('a', WORDS[turn - 1], WORDS[turn])));
  }

  return { chat, core, requests };
}

describe.each([
  ['with few snapshots', {}],
  ['with many snapshots', { snapshotBytes: 1 }],
])('%s', (_, limits) => {
  test('/rewind lists the last prompts, with the files that each changed', async () => {
    const { chat } = await setUp(limits, 2);

    await chat.run('/status');
    await chat.say('Only `talk`.');

    expect(await chat.run('/rewind')).toMatch(
      /1\. .*Only `talk`\.\W*\n2\. `Say two\.` changed `a`\n3\. `Say one\.` changed `a`\n\n/,
    );
  });

  test('/rewind N goes back in files and conversation, and shows that prompt', async () => {
    const { chat } = await setUp(limits);

    await chat.run('/status');

    expect(await chat.run('/rewind 2')).toMatch(/\nSay two\.\n[^]*`a`/);
    expect([chat.content('a'), await chat.known()]).toEqual(['one\n', ['one']]);
  });

  test.each([1, 2, 3])(
    'after /rewind %i, that prompt gives the same request again',
    async (back) => {
      const { chat, requests } = await setUp(limits);

      await chat.run(`/rewind ${back}`);
      await chat.restart();

      expect(await chat.say(`Say ${WORDS[4 - back]}.`)).toEqual(requests[3 - back]);
    },
  );

  test('it goes back across a compaction and a /clear', async () => {
    const { chat, core, requests } = await setUp(limits);

    await chat.say('word '.repeat(3000));
    core.model.script = ['The gist.'];
    await chat.run('/compact');
    await chat.run('/clear');
    await chat.run('/rewind 2');

    expect(await chat.say('Say three.')).toEqual(requests[2]);
  });

  test('files leaves the conversation, and tells the model', async () => {
    const { chat, core } = await setUp(limits);

    await chat.run('/rewind 2 files');

    expect([chat.content('a'), await chat.known()]).toEqual(['one\n', ['one', 'two', 'three']]);
    expect(count(core.model.requests.at(-1), 'The user ran /rewind 2 files')).toBe(1);
  });

  test('chat leaves the files, and tells the model which differ', async () => {
    const { chat, core } = await setUp(limits);

    await chat.run('/rewind 2 chat');

    expect([chat.content('a'), await chat.known()]).toEqual(['three\n', ['one']]);
    expect(count(core.model.requests.at(-1), 'kept later changes to `a`')).toBe(1);
  });

  test('replay, export and a fork know only the active history', async () => {
    const { chat, core } = await setUp(limits);

    await chat.run('/rewind 2');
    await chat.run('/export out.md');

    const fork = await core.open({ target: { kind: 'fork', sessionId: chat.watcher.sessionId } });
    core.model.script = ['Done.'];
    await fork.prompt('Next.');

    const forked = JSON.stringify(core.model.requests.at(-1));

    for (const text of [chat.content('out.md'), forked, await chat.activeText()]) {
      expect(text).toContain('Say one.');
      expect(text).not.toMatch(/Say two|Say three/);
    }
  });

  test('the log only grows, and what was spent stays counted', async () => {
    const { chat, core } = await setUp(limits);
    const cost = await chat.run('/cost');
    const { events } = await core.store.read(chat.watcher.sessionId);

    await chat.run('/rewind 3');
    await chat.restart();

    const later = await core.store.read(chat.watcher.sessionId);

    expect(later.events.slice(0, events.length)).toEqual(events);
    expect([cost, await chat.run('/cost')]).toEqual([expect.stringContaining('| 3 |'), cost]);
  });

  test.each(['', ' files', ' chat'])(
    '/redo takes /rewind 2%s back, after a restart too',
    async (scope) => {
      const { chat } = await setUp(limits);

      await chat.run(`/rewind 2${scope}`);
      await chat.restart();
      await chat.run('/redo');

      expect(await chat.run('/redo')).toMatch(/nothing to redo/);
      expect([chat.content('a'), await chat.known()]).toEqual(['three\n', ['one', 'two', 'three']]);
    },
  );

  test('/redo takes back rewinds and undos in turn, the last first', async () => {
    const { chat } = await setUp(limits);
    const seen = [];

    for (const command of ['/undo', '/rewind 2', '/undo', '/redo', '/redo', '/redo', '/redo']) {
      await chat.run(command);
      seen.push(chat.content('a')?.trim());
    }

    expect(seen).toEqual(['two', 'one', 'zero', 'one', 'two', 'three', 'three']);
    expect(await chat.known()).toEqual(['one', 'two', 'three']);
  });

  test('the next prompt ends what /redo can take back', async () => {
    const { chat } = await setUp(limits);

    await chat.run('/undo');
    await chat.run('/rewind 2');
    await chat.say('Something else.');

    expect(await chat.run('/redo')).toMatch(/nothing to redo/);
    expect([chat.content('a'), await chat.known()]).toEqual(['one\n', ['one']]);
  });

  test('what was undone since the prompt is applied again', async () => {
    const { chat } = await setUp(limits, 1);

    await chat.say('Only talk.');
    await chat.run('/undo');
    await chat.run('/rewind 1');

    expect(chat.content('a')).toBe('one\n');
  });

  test('a second rewind counts only the prompts that are left', async () => {
    const { chat } = await setUp(limits);

    await chat.run('/rewind 1');
    await chat.say('Instead.', write('b', 'new'));
    await chat.run('/rewind 2');

    expect([chat.content('a'), chat.content('b'), await chat.known()]).toEqual([
      'one\n',
      undefined,
      ['one'],
    ]);
  });

  test('a fork at a cursor has the history before it, and leaves the files', async () => {
    const { chat, core, requests } = await setUp(limits);
    const { sessionId, events } = chat.watcher;
    const cursorId = cursorOf(events.filter(isPrompt)[1]);

    core.model.script = ['Done.'];
    await (await core.open({ target: { kind: 'fork', sessionId, cursorId } })).prompt('Say two.');

    expect(core.model.requests.at(-1)?.messages).toEqual(requests[1].messages);
    expect([chat.content('a'), await chat.known()]).toEqual(['three\n', ['one', 'two', 'three']]);
  });
});

test('a rewind tells of records that the history before it has lost', async () => {
  const { chat, core } = await setUp({ snapshotBytes: 1 });
  const { sessionId } = chat.watcher;
  const { events } = await core.store.read(sessionId);
  const seqsOf = (wanted: string) =>
    events.filter(({ type }) => type === wanted).map(({ seq }) => seq);
  const gone = seqsOf('assistant_message')[0];

  for (const seq of [gone, ...seqsOf('snapshot').slice(0, -1)]) core.store.remove(sessionId, seq);
  await chat.restart();

  const losses = () =>
    chat.watcher.all('notice').filter(({ notice }) => /log has lost/.test(notice.title));

  expect(losses()).toEqual([]);
  expect(await chat.run('/rewind 2')).toMatch(/^Went back/);
  expect(losses()).toHaveLength(1);
});

test.each(['/undo', '/diff'])('%s tells of a lost change behind a snapshot', async (command) => {
  const { chat, core } = await setUp({ snapshotBytes: 1 });
  const { sessionId } = chat.watcher;
  const { events } = await core.store.read(sessionId);
  const titles = () => chat.watcher.all('notice').map(({ notice }) => notice.title);

  await chat.run('/diff all');
  expect(titles()).toEqual([]);

  core.store.remove(sessionId, events.findLast(({ type }) => type === 'file_changed')!.seq);
  await chat.restart();
  await chat.run(command);

  expect(titles()).toEqual([expect.stringContaining('log has lost')]);
});

describe('what stays as it is', () => {
  test('a file that the user has changed since is named, to the model too', async () => {
    const { chat, core } = await setUp();

    chat.save('a', 'mine\n');

    expect(await chat.run('/rewind 1')).toMatch(/changed since[^]*`a`|`a`.*changed since/);
    expect([chat.content('a'), await chat.known()]).toEqual(['mine\n', ['one', 'two']]);
    expect(count(core.model.requests.at(-1), 'not every file could follow')).toBe(1);
  });

  test.each(['rewind', 'fork'])('a %s does not bring back a freer mode', async (how) => {
    const { chat, core } = await setUp();
    const { sessionId, events, handle } = chat.watcher;
    const cursorId = cursorOf(events.filter(isPrompt)[1]);

    await handle.configure('mode', 'plan');
    await chat.run('/rewind 1');
    await chat.restart();

    const opened =
      how === 'fork'
        ? await core.open({ target: { kind: 'fork', sessionId, cursorId } })
        : chat.watcher;

    expect(opened.handle.opened.options.find(({ id }) => id === 'mode')?.value).toBe('plan');
  });

  test('a title stays, unless it was made from the prompt that goes', async () => {
    const titleAfter = async (command: string, chosen?: string) => {
      const { chat, core } = await setUp({}, 2);

      if (chosen) await core.runtime.setTitle(chat.watcher.sessionId, chosen);
      await chat.run(command);
      await chat.say('Afresh.');

      return (await core.runtime.list({ cwd: PROJECT })).sessions[0].title;
    };

    expect([
      await titleAfter('/rewind 1'),
      await titleAfter('/rewind 2'),
      await titleAfter('/rewind 2', 'Mine'),
    ]).toEqual(['Say one.', 'Afresh.', 'Mine']);
  });

  test.each([undefined, 'Mine'])(
    'a rewound prompt is in no title, with %s chosen',
    async (chosen) => {
      const { chat, core } = await setUp({}, 1);
      const titles = async () => (await core.runtime.list({})).sessions.map(({ title }) => title);
      const { sessionId } = chat.watcher;

      if (chosen) await core.runtime.setTitle(sessionId, chosen);
      await chat.run('/rewind 1');
      await core.open({ target: { kind: 'fork', sessionId } });

      expect(await titles()).toEqual([chosen ?? 'Untitled', chosen ?? 'Untitled']);
      expect(await chat.activeText()).not.toContain('Say one.');

      await chat.run('/redo');

      expect(await titles()).toContain(chosen ?? 'Say one.');
      expect(chat.watcher.all('title_changed').map(({ title }) => title)).toEqual(
        chosen ? [] : ['Say one.'],
      );
    },
  );
});

test("the editor's plan and meter go back too", async () => {
  const { chat } = await setUp({}, 1);
  const meter = () => chat.watcher.all('usage_reported').at(-1)?.context;
  const before = meter();

  await chat.say(
    'Plan.',
    calls('update_plan', { entries: [{ content: 'Go', status: 'pending' }] }),
  );
  await chat.run('/rewind 1');

  expect([chat.watcher.all('plan_updated').at(-1)?.entries, meter()]).toEqual([[], before]);
});

test('going back before a steering prompt keeps what its turn had done by then', async () => {
  const { chat, core } = await setUp({}, 0);
  const typed = new Deferred();

  core.model.script = [
    [{ wait: typed.promise }, ...edit('a', 'zero', 'one')],
    edit('a', 'one', 'two'),
    'Done.',
  ];
  await chat.watcher.send('Say one.');
  await chat.watcher.send('Say two.');
  typed.resolve();
  await core.clock.settle();
  await chat.run('/rewind 1');

  expect(await chat.activeText()).not.toContain('Say two.');
  expect([chat.content('a'), await chat.known()]).toEqual(['one\n', ['one']]);
  expect(count(core.model.requests.at(-1), 'Edited a.')).toBe(1);
});

test('going back before a held prompt takes a later one that was dropped', async () => {
  const { chat, core } = await setUp({}, 0);
  const { watcher } = chat;

  core.model.script = [[{ wait: new Promise(() => {}) }]];
  await watcher.send('Say one.');
  await watcher.send('Say two.', { isSteering: true });
  await watcher.send('Dropped.');
  await watcher.cancel();
  await chat.say('Say three.');

  expect(await chat.run('/rewind 3')).toContain('Say two.');
  expect(await chat.activeText()).not.toMatch(/Say two|Dropped|Say three/);
  expect(await chat.known()).toEqual(['one']);
});

test("a fork cannot take back its origin's rewind", async () => {
  const { chat, core } = await setUp();

  await chat.run('/rewind 2');

  const fork = await core.open({ target: { kind: 'fork', sessionId: chat.watcher.sessionId } });
  await fork.prompt('/redo');

  expect([fork.all('aside').at(-1)?.text, chat.content('a')]).toEqual([
    'There is nothing to redo.',
    'one\n',
  ]);
});

test('a prompt that is sent during a rewind runs after it', async () => {
  const { chat, core } = await setUp();
  const { hold } = core.locks;
  const sent = new Deferred();

  core.locks.hold = (...args) => sent.promise.then(() => hold.apply(core.locks, args));
  core.model.script = ['Done.'];
  await chat.watcher.send('/rewind 2');

  const inputId = await chat.watcher.send('Meanwhile.');
  sent.resolve();
  await core.clock.settle();

  expect(chat.watcher.outcomeOf(inputId)).toBe('end_turn');
  expect(['Meanwhile.', 'Say two.'].map((text) => count(core.model.requests.at(-1), text))).toEqual(
    [1, 0],
  );
  expect((await chat.activeText()).split('Meanwhile.')).toHaveLength(2);
});

describe('work in the background', () => {
  const start = (command: string) => calls('run_command', { command, background: true });

  test('a command is stopped if its start was rewound, and else goes on', async () => {
    const { chat, core } = await setUp({}, 0);

    core.terminal.on('serve', () => {}).on('watch', () => {});
    await chat.say('Serve.', start('serve'));
    await chat.say('Watch.', start('watch'));

    expect(await chat.run('/rewind 1')).toMatch(/Stopped in the background: `watch`\./);
    expect(core.terminal.commands.map(({ isRunning }) => isRunning)).toEqual([true, false]);
    expect(count(await chat.say('Next.'), 'will not report')).toBe(0);
  });

  test('a report that comes after a rewind waits for the next prompt', async () => {
    const { chat, core } = await setUp({}, 0);

    core.terminal.on('build', () => {});
    await chat.say('Build.', start('build'));
    await chat.say('Talk.');
    await chat.run('/rewind 1');

    const requests = core.model.requests.length;

    core.terminal.commands[0].exit(0);
    await core.clock.settle();

    expect(core.model.requests).toHaveLength(requests);
    expect(count(await chat.say('Next.'), 'Report from background work')).toBe(1);
  });

  test('the model stops waiting for a command whose report was rewound', async () => {
    const { chat, core } = await setUp({}, 0);

    core.terminal.on('build', () => {});
    await chat.say('Build.', start('build'));
    await chat.say('Talk.');
    core.model.script = ['Built.'];
    core.terminal.commands[0].exit(0);
    await core.clock.settle();
    await chat.run('/rewind 1');

    expect(count(await chat.say('Next.'), 'will not report')).toBe(1);
  });

  test('a subagent is stopped, and starts no turn', async () => {
    const { chat, core } = await setUp({}, 0);
    const delegation = calls('delegate', { task: 'Wait.', name: 'ann', background: true });

    core.model.script = ({ system, messages }) =>
      system.includes('subagent "ann"')
        ? [{ wait: new Promise(() => {}) }]
        : messages.length > 2
          ? 'Started.'
          : delegation;
    await chat.watcher.prompt('Delegate.');

    const requests = core.model.requests.length;

    expect(await chat.run('/rewind 1')).toMatch(/Stopped in the background: `ann`/);
    expect(await chat.run('/tasks')).toMatch(/Nothing is running/);
    expect(core.model.requests).toHaveLength(requests);
    expect(count(await chat.say('Next.'), 'ann')).toBe(0);
  });
});

describe('it changes nothing', () => {
  test.each([
    ['/rewind 0', /1 is your last prompt/],
    ['/rewind x', /1 is your last prompt/],
    ['/rewind -1', /1 is your last prompt/],
    ['/rewind 1.5', /1 is your last prompt/],
    ['/rewind 1 all', /"files" or "chat"/],
    ['/rewind 99', /only 3 prompts/],
    [`/rewind ${'9'.repeat(400)}`, /only 3 prompts/],
    ['/undo 2', /takes no arguments/],
  ])('for %s', async (command, message) => {
    const { chat } = await setUp();

    expect(await chat.run(command)).toMatch(message);
    expect([chat.content('a'), await chat.known()]).toEqual(['three\n', ['one', 'two', 'three']]);
  });

  test('during a turn', async () => {
    const { chat, core } = await setUp();

    core.model.script = [[{ wait: new Promise(() => {}) }]];
    await chat.watcher.send('Work.');

    expect(await chat.run('/rewind 2')).toMatch(/cannot run during a turn/);
    expect(chat.content('a')).toBe('three\n');
  });

  test("while the user's own command runs", async () => {
    const { chat, core } = await setUp();

    core.terminal.on('make', () => {});
    await chat.watcher.send('!make');

    expect(await chat.run('/rewind 2')).toMatch(/once your command has ended/);
    expect(chat.content('a')).toBe('three\n');
  });

  test('on a full disk', async () => {
    const { chat, core } = await setUp();

    core.store.fault = (operation) =>
      operation === 'append' ? new Failure('storage', 'The disk is full.') : undefined;
    expect(await chat.run('/rewind 2')).toMatch(/disk is full/);
    core.store.fault = undefined;

    expect([chat.content('a'), await chat.known()]).toEqual(['three\n', ['one', 'two', 'three']]);
  });

  test('if the records that it would go back to are gone', async () => {
    const { chat, core } = await setUp();

    await chat.run('/rewind 1');

    const { sessionId } = chat.watcher;
    const firstKept = chat.watcher.all('snapshot')[0].seq!;

    for (let seq = 1; seq < firstKept; seq += 1) core.store.damage(sessionId, seq);

    expect(await chat.run('/redo')).toMatch(/Nothing was changed.*missing/);
    expect([chat.content('a'), await chat.known()]).toEqual(['two\n', ['one', 'two']]);
  });

  test('in the files of a folder that the session has left', async () => {
    const { chat, core } = await setUp();

    core.tree.addFolder('/other');
    const moved = await core.load(chat.watcher, { cwd: '/other' });
    await moved.prompt('/rewind 2');
    core.model.script = ['Done.'];
    await moved.prompt('Next.');

    expect([chat.content('a'), count(core.model.requests.at(-1), 'Say two.')]).toEqual([
      'three\n',
      0,
    ]);
    expect(count(core.model.requests.at(-1), 'Working directory: /other')).toBe(1);
  });

  test.each(['made up', '1:input_1', '', '99999:input_1', 'rewound'])(
    'for the cursor "%s"',
    async (given) => {
      const { chat, core } = await setUp();
      const { sessionId, events } = chat.watcher;
      const cursorId = given === 'rewound' ? cursorOf(events.filter(isPrompt)[2]) : given;

      await chat.run('/rewind 1');

      await expect(
        core.open({ target: { kind: 'fork', sessionId, cursorId } }),
      ).rejects.toMatchObject({
        code: 'invalid_input',
      });
      expect((await core.runtime.list({})).sessions).toHaveLength(1);
    },
  );
});

describe('a rewind that does not get through', () => {
  test('leaves the conversation if a file could not be written, and can be run again', async () => {
    const { chat, core } = await setUp();
    const { hold } = core.locks;

    core.locks.hold = () => Promise.reject(new Failure('file_access', 'It is locked.'));
    expect(await chat.run('/rewind 2')).toMatch(/locked[^]*conversation is as it was/);
    core.locks.hold = hold;
    await chat.run('/rewind 2');

    expect([chat.content('a'), await chat.known()]).toEqual(['one\n', ['one']]);
  });

  test('is reported at the next load, and can be run again', async () => {
    const { chat, core } = await setUp();
    const { hold } = core.locks;

    core.locks.hold = () => new Promise(() => {});
    await chat.watcher.send('/rewind 2');
    core.locks.hold = hold;

    expect(await chat.activeText()).toContain('Run /rewind 2 again');

    await chat.run('/rewind 2');
    expect([chat.content('a'), await chat.known()]).toEqual(['one\n', ['one']]);
  });

  test.each(['rewound', 'snapshot'] as const)(
    'holds if its write is torn after the %s record',
    async (type) => {
      const { chat, core } = await setUp();

      await chat.run('/rewind 2');

      const { sessionId, events } = chat.watcher;
      const lastKept = chat.watcher.all(type)[0].seq!;

      for (const { seq = 0 } of events) if (seq > lastKept) core.store.damage(sessionId, seq);

      expect(await chat.activeText()).not.toContain('Say two.');
      expect([chat.content('a'), await chat.known()]).toEqual(['one\n', ['one']]);
    },
  );

  test('holds although its snapshot is damaged', async () => {
    const { chat, core, requests } = await setUp();

    await chat.run('/rewind 2');
    core.store.damage(chat.watcher.sessionId, chat.watcher.all('snapshot')[0].seq!);
    await chat.restart();

    expect(await chat.say('Say two.')).toEqual(requests[1]);
  });
});

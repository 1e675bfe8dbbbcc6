import { describe, expect, test } from '@jest/globals';
import { createRuntime } from '../../../src/composition/root-container.js';
import { Deferred } from '../../../src/domain/base/async.js';
import { calls, count, createCore, openOn, PROJECT } from '../../support/core.js';

describe('opening', () => {
  test.each([
    ['a relative folder', 'project', /absolute path/],
    ['a missing folder', '/nowhere', /does not exist/],
    ['a Windows folder on another system', 'C:\\proj', /Windows path "C:\\proj"/],
  ])('refuses %s', async (_name, cwd, message) => {
    const core = createCore();

    await expect(core.open({ cwd })).rejects.toMatchObject({
      code: 'invalid_input',
      message: expect.stringMatching(message),
    });
    await expect(core.open({ additionalDirectories: [cwd] })).rejects.toMatchObject({
      code: 'invalid_input',
    });
  });

  test('maps a Windows folder under WSL, and lists its sessions by that name', async () => {
    const core = createCore();
    const request = {
      target: { kind: 'new' as const },
      cwd: 'C:\\my\\proj',
      additionalDirectories: [],
      mcpServers: [],
    };
    const client = {
      id: 'editor',
      environment: { WSL_DISTRO_NAME: 'Debian' },
      services: () => ({}),
    };

    core.tree.addFolder('/mnt/c/my/proj');

    const { opened } = await core.runtime.open(request, client, new AbortController().signal);
    await core.runtime.setTitle(opened.sessionId, 'Used');

    expect(opened.cwd).toBe('/mnt/c/my/proj');
    expect((await core.runtime.list({ cwd: request.cwd })).sessions).toHaveLength(1);
  });

  test('stores a session from its creation', async () => {
    const core = createCore();
    const { sessionId } = await core.open();

    expect((await core.store.list({}, 50)).sessions).toMatchObject([{ sessionId, cwd: PROJECT }]);
  });

  test('lists only sessions that have had a prompt, and still fills each page', async () => {
    const core = createCore({ sessionsPerPage: 2 });

    for (const prompt of ['One', '', 'Two', '', '', 'Three', '', '']) {
      const chat = await core.open();
      if (prompt) await chat.send(prompt);
      await core.clock.advance(1000);
    }

    const first = await core.runtime.list({});
    const second = await core.runtime.list({ cursor: first.nextCursor });

    expect([first, second].map(({ sessions }) => sessions.map(({ title }) => title))).toEqual([
      ['Three', 'Two'],
      ['One'],
    ]);
    expect(second.nextCursor).toBeUndefined();
  });

  test('lists a session by its first command, until a prompt gives it a title', async () => {
    const core = createCore();
    const chat = await core.open();
    const titles = async () => (await core.runtime.list({})).sessions.map(({ title }) => title);

    await chat.send('!ls');
    expect(await titles()).toEqual(['!ls']);

    await chat.send('Explain it');
    expect(await titles()).toEqual(['Explain it']);
  });

  test('leaves no place, lock or stored session behind when building fails', async () => {
    const core = createCore();
    const runtime = createRuntime({
      ...core.adapters,
      terminalFor: () => {
        throw new Error('No terminal.');
      },
    });

    await expect(openOn(runtime)).rejects.toThrow('No terminal.');
    expect([runtime.residentCount, core.store.locked]).toEqual([0, []]);
    expect((await core.store.list({}, 50)).sessions).toEqual([]);
  });

  test('a load replaces the resident session, also when full, unless its request is bad', async () => {
    const core = createCore({ residentSessions: 1 });
    const old = await core.open();

    await expect(core.load(old, { cwd: 'relative' })).rejects.toMatchObject({
      code: 'invalid_input',
    });
    expect(old.hasEnded).toBe(false);

    await core.load(old);
    expect([old.hasEnded, core.runtime.residentCount]).toEqual([true, 1]);
    await expect(old.send('Hi.')).rejects.toMatchObject({ code: 'session_ended' });
  });

  test('when full, an unknown id is still unknown', async () => {
    const core = createCore({ residentSessions: 1 });
    const stored = await core.open();

    await stored.handle.detach();
    await core.open();

    for (const kind of ['existing', 'fork'] as const) {
      const open = (sessionId: string) => core.open({ target: { kind, sessionId } });

      await expect(open('nothing')).rejects.toMatchObject({ code: 'unknown_session' });
      await expect(open(stored.sessionId)).rejects.toMatchObject({ code: 'capacity' });
    }
  });

  test("an old handle's late detach leaves its successor alone", async () => {
    const core = createCore();
    const old = await core.open();
    const successor = await core.load(old);

    await old.handle.detach();

    expect([successor.hasEnded, core.runtime.residentCount]).toEqual([false, 1]);
  });
});

describe('loading elsewhere', () => {
  test('tells user and model, resets the mode, holds the inbox and voids the question', async () => {
    const core = createCore();
    const chat = await core.open();

    core.tree.addFolder('/other');
    core.model.script = [calls('run_command', { command: 'make' }), 'Here.'];
    await chat.handle.configure('mode', 'auto-edit');
    await chat.send('Build.');
    await chat.send('Waiting.');
    core.crash();

    const moved = await core.load(chat, { cwd: '/other' });

    expect(moved.handle.opened.options[0]).toMatchObject({ id: 'mode', value: 'default' });
    expect(moved.all('notice')[0].notice.title).toContain('/other');
    expect([moved.all('interaction_asked'), core.model.requests.length]).toEqual([[], 1]);

    await moved.prompt('Where?');
    expect(count(core.model.requests[1], 'now continues in /other')).toBe(1);
  });

  test.each([[['/undo', '/undo']], [['/rewind 2']]])(
    'under a symlinked name keeps the mode, and %j reaches the earlier edits',
    async (commands) => {
      const core = createCore();
      const write = (content: string) => calls('write_file', { path: 'new/a', content });

      core.tree.addLink('/link', PROJECT);
      core.model.script = [write('1'), 'Done.', write('2'), 'Done.'];

      const chat = await core.open();
      await chat.handle.configure('mode', 'auto-edit');
      await chat.prompt('One.');

      const linked = await core.load(chat, { cwd: '/link' });

      expect(linked.handle.opened).toMatchObject({ cwd: '/link' });
      expect(linked.handle.opened.options[0]).toMatchObject({ id: 'mode', value: 'auto-edit' });
      expect(linked.all('notice')).toEqual([]);

      await linked.prompt('Two.');
      expect(core.tree.find('/link/new/a')).toMatchObject({ content: '2' });

      for (const command of commands) await linked.prompt(command);
      expect(core.tree.find('/link/new/a')).toBeUndefined();
    },
  );

  test('falls back, and says so, when the stored model is gone', async () => {
    const core = createCore();

    core.model.models = [...core.model.models, { ...core.model.models[0], id: 'gone/b' }];

    const chat = await core.open();
    await chat.handle.configure('model', 'gone/b');
    core.model.models = core.model.models.slice(0, 1);

    expect((await core.load(chat)).all('notice')[0].notice.title).toMatch(
      /gone\/b.*scripted\/model/,
    );
  });
});

describe('forking', () => {
  test('copies history and settings, but no inbox, turn or question, and spares the source', async () => {
    const core = createCore();
    const source = await core.open();

    core.model.script = ['Common past.', calls('run_command', { command: 'make' }), 'Forked.'];
    await source.handle.configure('mode', 'auto-edit');
    await source.prompt('One.');
    await source.send('Two.');
    await source.send('Waiting.');

    const before = source.events.length;
    const fork = await core.open({ target: { kind: 'fork', sessionId: source.sessionId } });

    expect(fork.handle.opened.options[0].value).toBe('auto-edit');
    expect([fork.events, fork.handle.runningTurnId()]).toEqual([[], undefined]);
    expect(await fork.prompt('Three.')).toBe('end_turn');
    expect([
      count(core.model.requests[2], 'Common past.'),
      count(core.model.requests[2], 'Waiting.'),
    ]).toEqual([1, 0]);
    expect(source.events).toHaveLength(before);
  });
});

describe('titles and deletion', () => {
  test("takes the title from the first prompt, and never replaces the user's", async () => {
    const core = createCore();
    const [first, second] = [await core.open(), await core.open()];

    core.model.script = () => 'Ok.';
    await core.runtime.setTitle(second.sessionId, ' Mine ');
    for (const chat of [first, second, first])
      await chat.prompt(`Fix the\nparser ${core.model.requests.length}`);

    expect(
      [first, second].map((chat) => chat.all('title_changed').map(({ title }) => title)),
    ).toEqual([['Fix the parser 0'], ['Mine']]);
  });

  test('keeps a key out of titles, also where they are cut in its middle', async () => {
    const core = createCore({ titleCharacters: 20 });
    const chat = await core.open();
    const key = 'sk-made-up-for-this-test';

    core.redactor.add([key]);
    await chat.prompt(`Use ${key}`);

    expect(chat.all('title_changed')[0].title).toBe('Use [redacted]');
    expect(await core.runtime.setTitle(chat.sessionId, `My ${key}`)).toBe('My [redacted]');
  });

  test('retitles a stored session, and refuses a blank title or an unknown id', async () => {
    const core = createCore();
    const chat = await core.open();

    await chat.handle.close();
    await core.runtime.setTitle(chat.sessionId, 'Later');

    expect([(await core.runtime.list({})).sessions[0].title, core.store.locked]).toEqual([
      'Later',
      [],
    ]);
    await expect(core.runtime.setTitle(chat.sessionId, ' ')).rejects.toMatchObject({
      code: 'invalid_input',
    });
    await expect(core.runtime.setTitle('nothing', 'x')).rejects.toMatchObject({
      code: 'unknown_session',
    });
  });

  test('closing an idle session stores nothing, so it keeps its place in the listing', async () => {
    const core = createCore();
    const chat = await core.open();
    const before = await core.store.read(chat.sessionId);

    await chat.handle.close();

    expect(await core.store.read(chat.sessionId)).toEqual(before);
  });

  test('deleting ends a running session and removes it', async () => {
    const core = createCore();
    const chat = await core.open();

    core.model.script = [[{ hang: true }]];
    await chat.send('Go.');
    await core.runtime.delete(chat.sessionId);

    expect([
      chat.hasEnded,
      (await core.runtime.list({})).sessions,
      core.clock.pendingTimers,
    ]).toEqual([true, [], 0]);
  });
});

describe('several clients', () => {
  async function twoClients() {
    const core = createCore({}, 'finish');
    const a = await core.open({}, 'a');

    return { core, a, b: await core.load(a, {}, 'b') };
  }

  test('work goes on when they leave, and the session is released once it is idle', async () => {
    const { core, a, b } = await twoClients();
    const gate = new Deferred();

    core.model.script = [[{ wait: gate.promise }, { text: 'Finished.' }]];
    await a.send('Go.');
    await Promise.all([a.handle.detach(), b.handle.detach()]);
    expect(core.runtime.residentCount).toBe(1);

    gate.resolve();
    await core.clock.settle();

    expect(core.runtime.residentCount).toBe(0);
    expect(JSON.stringify(await core.store.read(a.sessionId))).toContain('Finished.');
  });

  test("a question goes to its prompt's client, and to another once that has left", async () => {
    const { core, a, b } = await twoClients();

    core.model.script = [calls('write_file', { path: 'f', content: 'x' }), 'Done.'];
    await a.send('Go.');
    expect([a, b].map((chat) => chat.all('interaction_asked').length)).toEqual([1, 0]);

    await a.handle.detach();
    await core.clock.settle();
    await b.choose('allow_once');

    expect(b.all('tool_finished')[0].status).toBe('completed');
  });

  test('a stop that names an earlier turn spares the running one', async () => {
    const { core, a, b } = await twoClients();

    core.model.script = ['One.', [{ hang: true }]];
    await a.prompt('First.');

    const second = await a.send('Second.');
    await b.handle.stop({ turnId: a.all('turn_started')[0].turnId, inputIds: [] });
    await core.clock.settle();
    expect(a.outcomeOf(second)).toBeUndefined();

    await b.cancel();
    expect(a.outcomeOf(second)).toBe('cancelled');
  });

  test("closing discards only that client's pending input", async () => {
    const { core, a, b } = await twoClients();

    core.model.script = [[{ hang: true }], 'Ok.'];
    await a.send('Begin.');
    await a.send('From A.');
    await b.send('From B.');
    await b.handle.close();
    await a.prompt('Go on.');

    expect([
      count(core.model.requests[1], 'From A.'),
      count(core.model.requests[1], 'From B.'),
    ]).toEqual([1, 0]);
  });
});

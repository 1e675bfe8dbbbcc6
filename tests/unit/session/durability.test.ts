import { describe, expect, test } from '@jest/globals';
import { recover } from '../../../src/domain/agent/recovery.js';
import { pagesOf } from '../../../src/domain/agent/history.js';
import { loadState } from '../../../src/domain/agent/load-state.js';
import type { StoredEvent } from '../../../src/domain/base/events/session-event.js';
import { DEFAULT_LIMITS } from '../../../src/domain/base/limits.js';
import { isStoredEvent } from '../../../src/domain/runtime/records.js';
import { calls, count, createCore, openOn, PROJECT } from '../../support/core.js';

describe('the log', () => {
  test('syncs a prompt before its turn, a call before it runs, its result before the next request, and the end', async () => {
    const core = createCore();
    const steps: string[] = [];
    const create = core.store.create.bind(core.store);

    core.store.create = async (...args) => {
      const log = await create(...args);

      return {
        close: () => log.close(),
        async append(events, options) {
          await log.append(events, options);
          if (options.sync) steps.push(`sync ${events.at(-1)!.type}`);
        },
      };
    };

    core.model.script = (_request, index) => {
      steps.push('request');

      return index ? 'Done.' : calls('update_plan', { entries: [] });
    };

    await (await core.open()).prompt('Go.');

    expect(steps).toEqual([
      'sync input_queued',
      'request',
      'sync tool_called',
      'sync tool_finished',
      'request',
      'sync input_settled',
    ]);
  });

  test('a prompt that cannot be stored is refused, and starts nothing', async () => {
    const core = createCore();
    const chat = await core.open();

    core.store.failNext('append');

    await expect(chat.send('Lost.')).rejects.toMatchObject({ code: 'storage' });
    expect([chat.events, core.model.requests]).toEqual([[], []]);
  });

  test('a full disk fails the turn before the tool runs, and the next prompt works', async () => {
    const core = createCore();
    const chat = await core.open();

    core.model.script = (_request, index) => {
      if (index) return 'Better.';
      core.store.failNext('append');

      return calls('update_plan', { entries: [] });
    };

    expect([await chat.prompt('Go.'), await chat.prompt('Again.')]).toEqual([
      'storage',
      'end_turn',
    ]);
    expect(chat.all('plan_updated')).toEqual([]);
  });

  test('a setting that cannot be stored is neither used nor announced', async () => {
    const core = createCore();
    const chat = await core.open();

    core.store.failNext('append');
    await expect(chat.handle.configure('mode', 'yolo')).rejects.toMatchObject({ code: 'storage' });
    await chat.prompt('/status');

    expect(chat.all('options_changed')).toEqual([]);
    expect(chat.all('aside')[0].text).toContain('Mode: `default`');
  });

  test('keys are blanked out of prompts and results', async () => {
    const core = createCore();
    const key = 'sk-a-long-enough-key';

    core.redactor.add([key, 'test']);
    core.tree.addFile(`${PROJECT}/keys`, `${key} test`);
    core.model.script = [calls('read_file', { path: 'keys' }), 'Done.'];

    const chat = await core.open();
    await chat.prompt(`Use ${key}`);

    expect(JSON.stringify([chat.events, core.model.requests])).not.toContain(key);
    expect(count(core.model.requests[1], '[redacted] test')).toBe(1);
  });

  test('a password that is one of its own words leaves the records whole', async () => {
    const core = createCore();

    core.redactor.add(['assistant', 'finished', 'completed', 'end_turn']);
    core.model.script = [calls('update_plan', { entries: [] }), 'Done, finished.'];

    const chat = await core.open();
    await chat.prompt('Go, assistant.');

    const { events } = await core.store.read(chat.sessionId);

    expect(events.filter((event) => !isStoredEvent(event))).toEqual([]);
    expect(core.model.requests[1].messages.map(({ role }) => role)).toContain('assistant');
    expect(JSON.stringify(events).match(/\w+, \[redacted\]/g)).toEqual(
      expect.arrayContaining(['Go, [redacted]', 'Done, [redacted]']),
    );
  });

  test("a password that another session brought is not masked where it is the folder's name", async () => {
    const core = createCore();

    core.tree.addFolder('/bookshop');
    core.model.script = ['Done.'];

    const chat = await core.open({ cwd: '/bookshop' });

    core.redactor.add(['bookshop', 'hunter22']);
    await chat.prompt('Read /bookshop/a with hunter22.');

    expect(count(core.model.requests[0], 'Read /bookshop/a with [redacted].')).toBe(1);
  });

  test("a key in the client's system prompt is not stored", async () => {
    const core = createCore();
    const key = 'sk-a-long-enough-key';

    core.redactor.add([key]);

    const chat = await core.open({ customPrompt: { mode: 'append', text: `Use ${key}` } });

    expect((await core.store.read(chat.sessionId)).events[0]).toMatchObject({
      customPrompt: { text: 'Use [redacted]' },
    });
  });

  test('an answered prompt whose taking was lost is history, and is not run again', async () => {
    const core = createCore();
    const chat = await core.open();

    core.model.script = ['Done.'];
    await chat.prompt('Go.');

    const { events } = await core.store.read(chat.sessionId);
    const left = events.filter(({ type }) => type !== 'input_taken');
    const { state } = await loadState((query) => pagesOf(left, query), DEFAULT_LIMITS);

    expect(state.main.inbox.isEmpty).toBe(true);
  });

  test('the model waits for a client that does not pull', async () => {
    const core = createCore({ subscriptionEvents: 20 });
    const handle = await openOn(core.runtime);
    let produced = 0;

    core.model.script = function* () {
      for (; produced < 1000; produced += 1) yield { text: 'word ' };
    };

    await handle.submit({ inputId: 'a', parts: [{ type: 'text', text: 'Go.' }] });
    await core.clock.settle();

    expect(produced).toBeLessThan(25);
  });
});

describe('after a crash', () => {
  test('streamed text is kept, and the turn is not started again', async () => {
    const core = createCore();
    const chat = await core.open();

    core.model.script = [[{ text: 'Half a thought' }, { hang: true }], 'Next.'];
    await chat.send('Go.');
    await core.clock.advance(1000);
    core.crash();

    const reloaded = await core.load(chat);
    expect(core.model.requests).toHaveLength(1);

    await reloaded.prompt('And?');
    expect(count(core.model.requests[1], 'Half a thought')).toBe(1);
  });

  test('what a load could not store is stored with the next prompt, in its place', async () => {
    const core = createCore();
    const chat = await core.open();

    core.model.script = [[{ text: 'Half a thought' }, { hang: true }], 'Next.'];
    await chat.send('Go.');
    await core.clock.advance(1000);
    core.crash();
    core.store.failNext('append');

    const reloaded = await core.load(chat);
    expect(reloaded.all('notice')[0].notice.title).toMatch(/cannot be written/);
    expect(await reloaded.prompt('And?')).toBe('end_turn');

    const { events } = await core.store.read(chat.sessionId);
    expect(events.map(({ seq }) => seq)).toEqual(events.map((_, index) => index + 1));
    expect(events.filter(({ type }) => type === 'turn_ended')).toHaveLength(2);
  });

  test('a session whose first record was lost is listed under its folder again', async () => {
    const core = createCore();
    const title = { type: 'title_changed', title: 'Plums', seq: 2, at: 1 } as const;

    await (await core.store.create('a', [title])).close();
    await core.load({ sessionId: 'a' });

    expect((await core.runtime.list({ cwd: PROJECT })).sessions).toMatchObject([
      { title: 'Plums' },
    ]);
  });

  test('a running call is reported as of unknown outcome, and never run again', async () => {
    const core = createCore();
    const chat = await core.open();

    core.terminal.on('deploy', () => {});
    core.model.script = [calls('run_command', { command: 'deploy' }), 'Next.'];
    await chat.send('Go.');
    await chat.choose('allow_once');
    core.crash();
    await (await core.load(chat)).prompt('And?');

    expect([
      count(core.model.requests[1], 'outcome is unknown'),
      core.terminal.commands.length,
    ]).toEqual([1, 1]);
  });

  test("the model hears of a user's command that was running", async () => {
    const core = createCore();
    const chat = await core.open();

    core.terminal.on('deploy', () => {});
    core.model.script = ['Next.'];
    await chat.send('!deploy');
    core.crash();
    await (await core.load(chat)).prompt('And?');

    expect(JSON.stringify(core.model.requests[0].messages)).toMatch(/deploy.*outcome is unknown/);
  });

  test('the call of an added tool named shell is not put down to the user', async () => {
    const call = { type: 'tool_call', callId: 'c', name: 'shell', arguments: '{}' };
    const events = [
      { type: 'assistant_message', messageId: 'm', blocks: [call] },
      { type: 'tool_called', card: { callId: 'c', name: 'shell', title: 'deploy', locations: [] } },
    ].map((event, index) => ({ ...event, seq: index + 1 })) as unknown as StoredEvent[];
    const { state } = await loadState((query) => pagesOf(events, query), DEFAULT_LIMITS);

    expect(recover(state, { mayContinue: true }).closing).toMatchObject([
      { type: 'tool_finished', status: 'interrupted' },
    ]);
  });

  test.each(['a crash', 'a lost connection'])(
    'a question left by %s is asked again, and carries the turn on',
    async (end) => {
      const core = createCore();
      const chat = await core.open();
      const write = (path: string) => ({
        tool: { name: 'write_file', args: { path, content: 'x' } },
      });

      core.model.script = [[write('a'), write('b'), write('c')], 'Done.'];
      await chat.send('Go.');
      await chat.choose('allow_once');

      if (end === 'a crash') core.crash();
      else await chat.handle.detach();

      const reloaded = await core.load(chat);
      await reloaded.choose('allow_once');
      await reloaded.choose('reject_once');

      expect(reloaded.all('interaction_asked')[0].interaction.card).toEqual(
        chat.all('interaction_asked')[1].interaction.card,
      );
      expect(reloaded.all('tool_finished').map(({ status }) => status)).toEqual([
        'completed',
        'failed',
      ]);
      expect([reloaded.all('tool_called').length, reloaded.all('turn_ended')[0].turnId]).toEqual([
        1,
        chat.all('turn_started')[0].turnId,
      ]);
    },
  );
});

import { describe, expect, test } from '@jest/globals';
import { Deferred } from '../../../src/domain/base/async.js';
import { calls, count, createCore, openOn, PROJECT } from '../../support/core.js';
import { createMemoryHost, TestClient } from './memory-host.js';

test('a host that loses a session tells each editor why, and can load it again', async () => {
  const { model, store, openClient, settle } = createMemoryHost();
  const editor = await openClient();
  const watcher = await openClient(editor.sessionId);

  model.script = [[{ hang: true }], 'Back.'];
  const outcome = editor.prompt();
  await settle();
  store.lapse(editor.sessionId);

  expect(await outcome).toBe('session_lost');
  await settle();
  expect(JSON.stringify(watcher.screen.updates)).toContain('was stopped and closed here');
  expect(await (await editor.open(editor.sessionId)).prompt()).toBe('end_turn');
});

describe('when the host dies', () => {
  test('the prompt fails, and the next starts a new host with no load', async () => {
    const { model, openClient, network, settle, killHost } = createMemoryHost();
    const editor = await openClient();

    model.script = [[{ text: 'Shown but not stored. ' }, { hang: true }], 'Back.'];
    const outcome = editor.prompt('Remember plums.');
    await settle();
    await killHost();

    expect(await outcome).toBe('host_lost');
    expect(network.starts).toBe(1);

    expect(await editor.prompt()).toBe('end_turn');
    expect(network.starts).toBe(2);
    expect(count(model.requests[1], 'plums')).toBe(1);
    expect(editor.screen.text()).toBe('Shown but not stored. Back.');
  });

  test('a reply of which less was stored than shown does not fail the next prompt', async () => {
    const { model, openClient, clock, killHost } = createMemoryHost();
    const editor = await openClient();
    const gate = new Deferred();

    model.script = [
      [{ text: 'Stored. ' }, { wait: gate.promise }, { text: 'Not. ' }, { hang: true }],
      'Back.',
    ];
    void editor.prompt();
    await clock.advance(1500);
    gate.resolve();
    await clock.settle();
    await killHost();

    expect(await editor.prompt()).toBe('end_turn');
    expect(editor.screen.ofType('notice')).toEqual([]);
  });

  test('cards end, dialogs go, and a watcher is told', async () => {
    const { model, openClient, settle, killHost } = createMemoryHost();
    const editor = await openClient();
    const watcher = await openClient(editor.sessionId);

    model.script = [calls('write_file', { path: 'a.txt', content: 'a' })];
    void editor.prompt();
    await settle();
    await killHost();

    expect(editor.dialog.choices[0]!.signal.aborted).toBe(true);
    expect([...watcher.cards.values()]).toEqual(['interrupted']);
    expect(watcher.screen.ofType('notice')[0]!.notice.title).toContain('shared host stopped');
  });

  test('a watcher starts no host, but joins the next and can stop its turn', async () => {
    const { model, openClient, network, clock, killHost } = createMemoryHost();
    const editor = await openClient();
    const watcher = await openClient(editor.sessionId);

    await killHost();
    await clock.advance(60_000);
    expect(network.starts).toBe(1);

    model.script = [[{ text: 'Again. ' }, { hang: true }]];
    const outcome = editor.prompt();
    await clock.advance(2000);
    watcher.cancel();

    expect(await outcome).toBe('cancelled');
    expect(watcher.screen.text()).toBe('Again. ');
  });

  test('a prompt that it never answered has an unknown outcome', async () => {
    const { openClient, network, settle, killHost } = createMemoryHost();
    const editor = await openClient();

    network.fate = () => 'drop';
    const outcome = editor.prompt();
    await settle();
    await killHost();

    expect(await outcome).toBe('outcome_unknown');
    expect(network.requests('session/submit')).toHaveLength(1);
  });

  test('a new session that it never answered is asked of the next host', async () => {
    const { openClient, network, settle, killHost } = createMemoryHost();

    network.once('drop', ({ method }) => method === 'session/open');
    const opening = openClient();
    await settle();
    await killHost();

    expect((await opening).sessionId).not.toBe('');
    expect(network.starts).toBe(2);
  });

  test('a cancel starts no host, and a load replaces the old attachment', async () => {
    const { model, openClient, network, settle, killHost } = createMemoryHost();
    const editor = await openClient();

    await killHost();
    editor.cancel();
    await settle();
    expect(network.starts).toBe(1);

    model.script = ['Back.'];
    await editor.open(editor.sessionId);
    expect(await editor.prompt()).toBe('end_turn');
  });
});

test('one host is never asked twice for a new session', async () => {
  const { openClient, network } = createMemoryHost();

  network.once('cut', ({ method, isResponse }) => method === 'session/open' && isResponse);

  await expect(openClient()).rejects.toMatchObject({ code: 'host_link_lost' });
  expect(network.requests('session/open')).toHaveLength(1);
});

test('a client that joins from another folder is told where the session works', async () => {
  const core = createCore({}, 'finish');
  const first = await core.open();

  core.tree.addFolder('/elsewhere');
  const second = await core.load(first, { cwd: '/elsewhere' }, 'other');

  expect(second.all('notice')[0]!.notice.title).toContain(`in use in ${PROJECT}`);
  expect(first.all('notice')).toEqual([]);
});

describe('shutdown waits for no host', () => {
  test('while an attachment hydrates', async () => {
    const { openClient, adapters, network, settle } = createMemoryHost();
    const { sessionId } = await openClient();
    const late = new TestClient(adapters, network.client());

    network.fate = ({ method }) => (method === 'session/read' ? 'drop' : undefined);
    const opening = late.open(sessionId).catch((error) => error);
    await settle();
    await late.connection.disconnect();

    expect(await opening).toMatchObject({ code: 'cancelled' });
  });

  test('while an attachment reconnects', async () => {
    const { openClient, network, settle } = createMemoryHost();
    const editor = await openClient();

    network.fate = () => 'drop';
    network.cutAll();
    const outcome = editor.prompt();
    await settle();
    await editor.connection.disconnect();

    expect(await outcome).toBe('session_ended');
  });
});

describe('the host', () => {
  test('exits 30 s after its last client and turn', async () => {
    const { model, network, clock } = createMemoryHost();
    const client = network.client();
    const handle = await openOn(client);
    const gate = new Deferred();

    await clock.advance(100_000);
    model.script = [[{ wait: gate.promise }, { text: 'Done.' }]];
    handle.ready();
    await handle.submit({ inputId: 'one', parts: [{ type: 'text', text: 'Go' }] });
    await clock.settle();
    client.dispose();

    await clock.advance(40_000);
    gate.resolve();
    await clock.advance(29_900);
    expect(network.runtime.residentCount).toBe(0);
    expect(network.server).toBeDefined();

    await clock.advance(400);
    expect(network.server).toBeUndefined();
  });

  test('keeps a quiet link open', async () => {
    const { openClient, network, clock } = createMemoryHost();

    await openClient();
    await clock.advance(300_000);

    expect(network.wires).toHaveLength(1);
  });

  test('explains that it is another version', async () => {
    const { network } = createMemoryHost();

    await expect(network.client('2.0.0').list({})).rejects.toMatchObject({
      code: 'host_version',
      message: expect.stringMatching(/1\.0\.0.*2\.0\.0.*berth host stop/),
    });
  });

  test('tells an outdated client to restart', async () => {
    const { network } = createMemoryHost();

    await expect(network.client('0.10.0').list({})).rejects.toMatchObject({
      code: 'host_version',
      message: expect.stringMatching(/1\.0\.0.*0\.10\.0.*upgraded, so restart it/),
    });
  });
});

import { expect, test } from '@jest/globals';
import { Deferred } from '../../../../src/domain/base/async.js';
import '../../../../src/domain/tools/mcp/server-group.js';
import { calls, createCore, type Watcher } from '../../../support/core.js';
import { says, tool } from './fixture.js';

/** Ada has opened a shared session with a server of her own. */
async function shared(run = tool('').run) {
  const core = createCore({}, 'finish');
  const serverOf = (name: string) => core.mcp.add(name, { tools: [tool('work', run)] });
  const ada = await core.open({ mcpServers: [serverOf('ada')] }, 'ada');

  await ada.handle.configure('mode', 'yolo');
  core.model.script = () => 'Done.';

  return {
    core,
    ada,
    join: (clientId: string, ...names: string[]) =>
      core.load(ada, { mcpServers: names.map(serverOf) }, clientId),
    running: () => [...core.mcp.connected.values()].map(({ name }) => name),

    async offeredTo(client: Watcher) {
      await client.prompt('Go on.');

      return core.model.requests
        .at(-1)!
        .tools.map(({ name }) => name)
        .filter((name) => name.startsWith('mcp__'));
    },
  };
}

test("a turn has the servers of the client that started it, and no other's", async () => {
  const { ada, join, offeredTo } = await shared();

  expect(await offeredTo(await join('bob', 'bob'))).toEqual(['mcp__bob__work']);
  expect(await offeredTo(await join('eve'))).toEqual([]);
  expect(await offeredTo(ada)).toEqual(['mcp__ada__work']);
});

test('clients with the same setup share one server', async () => {
  const { ada, join, offeredTo, running } = await shared();
  const bob = await join('bob', 'ada');

  await offeredTo(ada);

  expect(await offeredTo(bob)).toEqual(['mcp__ada__work']);
  expect(running()).toEqual(['ada']);
});

test('a load with other servers replaces those of that client', async () => {
  const { join, offeredTo, running } = await shared();

  expect(await offeredTo(await join('ada', 'later'))).toEqual(['mcp__later__work']);
  expect(running()).toEqual(['later']);
});

test('the servers of a client that has left finish its turn, and then stop', async () => {
  let finish = () => {};
  const { core, ada, join, running } = await shared(
    () => new Promise((resolve) => (finish = () => resolve(says('worked')))),
  );
  const bob = await join('bob');

  core.model.script = [calls('mcp__ada__work', {}), 'Done.'];
  await ada.send('Work.');
  await ada.handle.detach();
  await core.clock.settle();
  expect(running()).toEqual(['ada']);

  finish();
  await core.clock.settle();

  expect(bob.all('tool_finished')).toMatchObject([{ status: 'completed' }]);
  expect(running()).toEqual([]);
});

test("a prompt comes from the client's own server, also one that is still starting", async () => {
  const { core, ada, join } = await shared();
  const up = new Deferred();

  const joinWith = (clientId: string, start?: () => unknown) => {
    const get = () => [{ role: 'user' as const, content: says(`For ${clientId}.`).content[0] }];
    const prompts = [{ name: 'p', arguments: [], get }];
    const server = core.mcp.add('s', { tools: [], prompts, start }, { USER: clientId });

    return core.load(ada, { mcpServers: [server] }, clientId);
  };

  await (await joinWith('bob')).prompt('/s:p');

  const cy = await joinWith('cy', () => up.promise);
  const asked = cy.prompt('/s:p');

  await core.clock.settle();
  up.resolve();
  await asked;

  expect(JSON.stringify(core.model.requests.at(-1)?.messages)).toMatch(/For bob.*For cy/);
  await expect((await join('eve')).prompt('/s:p')).rejects.toThrow(/another editor's/);
});

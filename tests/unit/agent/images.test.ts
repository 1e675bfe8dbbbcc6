import { expect, test } from '@jest/globals';
import { calls, createCore } from '../../support/core.js';
import { imageOf, png } from '../../support/documents.js';

test("a tool's images are scaled to what the model takes, or give way to a note", async () => {
  const core = createCore();
  const content = [png(40, 40, 'noise'), png(4000, 2), png(60_000, 60_000, 'nothing')].map(
    (bytes) => ({ type: 'image', ...imageOf(bytes) }),
  );
  const server = core.mcp.add('screen', {
    tools: [{ name: 'shot', inputSchema: { type: 'object' }, run: () => ({ content }) }],
  });

  core.model.models = [{ ...core.model.models[0], maxImageBytes: 500 }];
  core.model.script = [calls('mcp__screen__shot', {}), [{ text: 'Seen.' }]];

  const watcher = await core.open({ mcpServers: [server] });
  await watcher.send('Look.');
  await watcher.choose('allow_once');

  expect(core.model.requests.at(-1).messages.at(-1).content).toMatchObject([
    { type: 'image' },
    { text: '[Scaled down from 4000x2 to 2000x1.]' },
    { type: 'image' },
    { text: '[An image was left out: it is too large.]' },
  ]);
});

test('a linked image that has to be scaled again says that too', async () => {
  const core = createCore();

  core.model.script = [[{ text: 'Seen.' }]];

  const watcher = await core.open();
  const image = { type: 'image', ...imageOf(png(4000, 2)) };
  const artifactId = await watcher.handle.upload(image, new AbortController().signal);
  const link = { type: 'link', uri: 'file:///w/a.png', name: 'a', artifactId, note: '[Earlier.]' };

  await watcher.send('', { parts: [link] });

  expect(JSON.stringify(core.model.requests.at(-1).messages)).toMatch(
    /\[Earlier\.\]\[Scaled down from 4000x2/,
  );
});

test('an image that comes as a data URL reaches the model as base64', async () => {
  const core = createCore();
  const image = { type: 'image', ...imageOf(png(2, 2)) };

  core.model.script = ['Seen.'];

  const watcher = await core.open();
  await watcher.send('', { parts: [{ ...image, data: `data:image/png;base64,${image.data}` }] });

  expect(core.model.requests[0].messages.at(-1).content).toContainEqual(image);
});

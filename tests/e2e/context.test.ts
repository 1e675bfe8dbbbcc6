import { expect, test } from '@jest/globals';
import { chatDelta, type ReceivedRequest, type Reply, sse } from '../support/model-server.js';
import { call, useTrial } from '../support/trial.js';

const trial = useTrial();
const PNG =
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==';

const answer = ({ toolNames }: ReceivedRequest): Reply => [
  { text: toolNames.length > 0 ? 'Answer.' : 'The gist.' },
];

test.each(['The latest wish.', '/compact'])(
  'a loaded session of three times the window takes %s although summaries overflow too',
  async (prompt) => {
    const first = await trial.open();
    for (let turn = 0; turn < 10; turn += 1) await first.turn([], `Filler ${turn}. `.repeat(1500));
    await first.agent.quit();

    const chat = await trial.reopen(first);
    trial.model.script = (request) =>
      request.bytes > 50_000 ? { status: 400, message: 'prompt is too long' } : answer(request);

    expect((await chat.send(prompt)).stopReason).toBe('end_turn');
    expect(chat.agent.text()).toMatch(/Answer\.|held about [\d,]+ tokens and now holds [\d,]+/);

    await chat.send('And then?');
    expect(trial.model.requests.at(-1)?.text).toMatch(/The gist[^]*And then/);
    expect(chat.agent.text()).toMatch(/Answer\.$/);
  },
);

test('a change of mode, of instructions and of process leaves what was sent as it was', async () => {
  trial.file('AGENTS.md', 'Use tabs.');
  const first = await trial.open();
  const [, before] = (await first.turn([call('read_file', { path: 'AGENTS.md' })])).requests;
  await first.request('session/set_mode', { modeId: 'plan' });
  await first.agent.quit();

  trial.file('AGENTS.md', 'Use spaces.');
  const [after] = (await (await trial.reopen(first)).turn()).requests;

  expect(after.body.tools).toEqual(before.body.tools);
  expect(after.body.messages.slice(0, before.body.messages.length)).toEqual(before.body.messages);
  expect(after.text).toMatch(/Use spaces[^]*Mode: plan/);
});

test('an image that the server refuses becomes a note and is not sent again', async () => {
  const chat = await trial.open();
  const hasImage = ({ body }: ReceivedRequest) => JSON.stringify(body).includes(PNG);
  trial.model.script = (request) =>
    hasImage(request) ? { status: 500, message: 'image input is not supported' } : answer(request);

  await chat.send([{ type: 'image', mimeType: 'image/png', data: PNG }]);
  await chat.send('And now?');

  expect(trial.model.requests.map(hasImage)).toEqual([true, false, false]);
  expect(chat.agent.text()).toMatch(/image was left out[^]*Answer\.[^]*Answer\./);
});

test('arguments that were cut touch no file, and the next request still parses', async () => {
  const cut = { name: 'write_file', arguments: '{"path":"f","content":"hal' };
  const raw = sse(
    chatDelta({ tool_calls: [{ index: 0, id: 'c1', function: cut }] }),
    chatDelta({}, 'length'),
  );
  const { requests, stopReason } = await (await trial.open()).turn([{ raw }]);

  expect([stopReason, trial.exists('f')]).toEqual(['end_turn', false]);
  expect(requests[1].body.messages.at(-2).tool_calls[0].function.arguments).toBe('{}');
});

test('a reply that breaks off is retried in sight, and both halves replay', async () => {
  trial.configure({ limits: { modelRetryDelaySeconds: 0.01 } });
  const chat = await trial.open();
  const { text } = await chat.turn([[{ text: 'Half' }, { cut: true }], [{ text: 'Whole.' }]]);
  expect(text).toMatch(/Half[^]*Retrying[^]*Whole\./);

  await chat.agent.quit();
  expect((await trial.reopen(chat)).agent.text()).toMatch(/Half[^]*Whole\./);
});

import { describe, expect, test } from '@jest/globals';
import type { PromptPart } from '../../../src/domain/base/events/messages.js';
import { type Core, count, createCore } from '../../support/core.js';

const MENTION: PromptPart = { type: 'mention', uri: 'file:///project/my%20notes.md', text: 'x' };
const text = (value: string): PromptPart => ({ type: 'text', text: value });

async function submitted(...parts: PromptPart[]) {
  const core = createCore();
  const chat = await core.open();

  core.model.script = () => 'Ok.';
  await chat.handle.submit({ inputId: 'input', parts });
  await core.clock.advance(1000);

  return { core, chat };
}

describe('text after a mention', () => {
  test.each([' !important is ignored here', ' /clear is what it calls', '! Look at it'])(
    'is no command if it goes on with the sentence: "%s"',
    async (rest) => {
      const { core } = await submitted(MENTION, text(rest));

      expect([core.terminal.commands, count(core.model.requests[0], rest)]).toEqual([[], 1]);
    },
  );

  test('is a command if the editor has only put its context first', async () => {
    const { core } = await submitted(MENTION, text('!date'));

    expect([core.terminal.commands.length, core.model.requests]).toEqual([1, []]);
  });
});

describe('a mention in a command', () => {
  test.each(['/review', '/btw', '/goal'])('is part of what %s is given', async (command) => {
    const { core } = await submitted(text(`${command} why is `), MENTION, text(' so slow'));
    const [request] = core.model.requests;

    expect([count(request, 'why is \\"my notes.md\\" so slow'), count(request, 'so slow')]).toEqual(
      [1, 1],
    );
  });

  test('is part of it at the end too', async () => {
    const { core } = await submitted(text('/review '), {
      ...MENTION,
      uri: 'file:///project/a#L3:5',
    });

    expect(count(core.model.requests[0], 'uncommitted changes.\\na#L3-5')).toBe(1);
  });

  test('is read by a side question', async () => {
    const { core } = await submitted(text('/btw why?'), { ...MENTION, text: 'its text' });

    expect(count(core.model.requests[0], 'its text')).toBe(1);
  });

  test('keeps a !command from running without it', async () => {
    await expect(submitted(text('!git stash -- '), MENTION)).rejects.toThrow('nothing was run');
  });

  test("is only the editor's context if it comes straight after the last word", async () => {
    const { core } = await submitted(text('!date'), MENTION);

    expect(core.terminal.commands).toHaveLength(1);
  });
});

describe('the title', () => {
  const titlesAfter = async (...parts: PromptPart[]) =>
    (await submitted(...parts)).chat.all('title_changed').map(({ title }) => title);

  test('names a mentioned file as the user knows it', async () => {
    expect(await titlesAfter(text('Read'), MENTION)).toEqual(['Read @my notes.md']);
  });

  test('leaves out piped input', async () => {
    const piped = { ...MENTION, uri: 'stdin:' };

    expect(await titlesAfter(text('Review this'), piped)).toEqual(['Review this']);
  });

  test('of a session that begins with a goal is its objective', async () => {
    expect(await titlesAfter(text('/goal Pass the tests --budget 1'))).toEqual(['Pass the tests']);
  });
});

test('a !command that its terminal refuses fails on its card, and runs nowhere else', async () => {
  const core = createCore();
  const terminal = { start: () => Promise.reject(new Error('No terminal today.')) };
  const handle = await core.runtime.open(
    { target: { kind: 'new' }, cwd: '/project', additionalDirectories: [], mcpServers: [] },
    { id: 'editor', environment: {}, services: () => ({ terminal }) },
    new AbortController().signal,
  );

  await handle.submit({ inputId: 'input', parts: [text('!date')] });
  await core.clock.settle();

  expect((await handle.next())?.find(({ type }) => type === 'tool_finished')).toMatchObject({
    status: 'failed',
    display: [{ text: expect.stringContaining('No terminal today.') }],
  });
  expect(core.terminal.commands).toEqual([]);
});

test('linked files past their limit are refused, and none stays staged', async () => {
  const { handle } = await createCore({ stagedArtifactBytes: 1000 }).open();
  const upload = () =>
    handle.upload({ type: 'text', text: 'x'.repeat(600) }, new AbortController().signal);

  const artifactId = await upload();
  await expect(upload()).rejects.toMatchObject({ code: 'invalid_input' });

  const parts: PromptPart[] = [{ type: 'link', uri: 'file:///a', name: 'a', artifactId }];
  await expect(handle.submit({ inputId: 'input', parts })).rejects.toThrow('is gone');
});

describe('an attachment that a deny rule hides', () => {
  const attached = (uri: string): PromptPart => ({ type: 'mention', uri, text: 'HIDDEN' });

  function denying(core: Core, ...deny: string[]) {
    core.configurations.change({ permissions: { allow: [], deny } });
  }

  test.each([
    'file:///project/keys/a%20b.txt?symbol=x#L1:2',
    'file://localhost/project/src/../keys/a',
    'file:///project/c#1/a',
    'file://keys/a',
    '/project/keys/a#L3',
    'keys/a',
    'zed:///agent/selection?path=%2Fproject%2Fkeys%2Fa#L1:2',
  ])('is withheld when it is named as %s', async (uri) => {
    const core = createCore();
    denying(core, 'read_file(keys/**)', 'read_file(c#1/a)');
    const chat = await core.open();

    core.model.script = ['Ok.'];
    await chat.handle.submit({ inputId: 'input', parts: [text('Look'), attached(uri)] });
    await core.clock.advance(1000);

    expect(JSON.stringify([chat.events, core.model.requests])).not.toContain('HIDDEN');
    expect([count(core.model.requests[0], 'deny rule'), chat.all('notice').length]).toEqual([1, 1]);
  });

  test('is withheld from a command too, and by the rules of a client that has joined', async () => {
    const core = createCore({}, 'finish');
    denying(core, 'read_file(a)');
    const first = await core.open();
    denying(core, 'read_file(b)');
    const second = await core.load(first, {}, 'second');
    const parts = [text('/status'), attached('file:///project/a'), attached('file:///project/b')];

    await second.handle.submit({ inputId: 'input', parts });
    await core.clock.settle();

    expect(second.all('command_entered')).toHaveLength(1);
    expect(JSON.stringify(second.events)).not.toContain('HIDDEN');
  });
});

test.each([
  ['Faster.', 'input_queued'],
  ['/status', 'command_entered'],
])('the text that was shown before %s is stored before it', async (text, type) => {
  const core = createCore();

  core.model.script = [[{ text: 'So far' }, { hang: true }]];

  const chat = await core.open();
  await chat.send('Go.');

  const seen = chat.events.length;
  await chat.send(text);

  expect(chat.events.slice(seen, seen + 2)).toMatchObject([
    { type: 'message_delta', text: 'So far', seq: expect.any(Number) },
    { type },
  ]);
});

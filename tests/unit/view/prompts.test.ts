import { describe, expect, test } from '@jest/globals';
import { Deferred } from '../../../src/domain/base/async.js';
import type { PromptPart } from '../../../src/domain/base/events/messages.js';
import { Failure } from '../../../src/domain/base/failure.js';
import { Bench, CARD, link, text } from './bench.js';

const image = (data = 'AAAA'): PromptPart => ({ type: 'image', mimeType: 'image/png', data });

describe('a prompt', () => {
  test('is answered only after its last update is delivered', async () => {
    const { bench, prompt, handle } = await Bench.busy();

    bench.sink.pause();
    handle.say('Done.');
    handle.settle();
    await bench.settle();
    expect(prompt.isSettled).toBe(false);

    bench.sink.resume();
    await bench.settle();
    expect([prompt.value, bench.sink.text()]).toEqual(['end_turn', 'Done.']);
  });

  test('fails if its last update is not delivered, and the session is released', async () => {
    const { bench, prompt, handle } = await Bench.busy();

    bench.sink.pause();
    handle.say('Done.');
    handle.settle();
    await bench.clock.advance(30_000);

    expect(prompt.error).toMatchObject({ code: 'update_timeout' });
    expect(bench.runtime.calls.at(-1)).toBe('detach');
    expect((await bench.prompt()).error).toMatchObject({ code: 'unknown_session' });
  });

  test('is answered as cancelled only once that is stored, also if delivery fails meanwhile', async () => {
    const bench = await Bench.idle();
    const stored = new Deferred();
    const prompt = await bench.prompt();

    bench.sink.pause();
    bench.handle.say('Hello.');
    await bench.clock.advance(29_999);
    bench.handle.stop = () => stored.promise;
    await bench.cancel();
    await bench.clock.advance(1);
    expect([bench.runtime.calls.at(-1), prompt.isSettled]).toEqual(['detach', false]);

    stored.resolve();
    await bench.settle();
    expect(prompt.value).toBe('cancelled');
  });

  test('is answered after its last update, also if the session settles its cancel late', async () => {
    const { bench, prompt, handle } = await Bench.busy();

    bench.sink.pause();
    handle.say('Hello.');
    handle.stop = () => new Deferred().promise;
    await bench.cancel();
    await bench.clock.advance(5000);
    handle.settle({ stopReason: 'cancelled' });
    await bench.settle();
    expect(prompt.isSettled).toBe(false);

    bench.sink.resume();
    await bench.settle();
    expect([prompt.value, bench.sink.text()]).toEqual(['cancelled', 'Hello.']);
  });

  test('fails as the session says, or as its submission did', async () => {
    const { bench, prompt, handle } = await Bench.busy();
    handle.settle({ failure: { code: 'auth_required', message: 'No key.', retryable: false } });
    handle.submit = () => Promise.reject(new Failure('storage', 'The disk is full.'));

    expect((await bench.prompt()).error).toMatchObject({ code: 'storage' });
    expect(prompt.error).toMatchObject({ code: 'auth_required', message: 'No key.' });
  });

  test('fails when the subscription is lost, after its cards have ended', async () => {
    const { bench, prompt, handle } = await Bench.busy();
    handle.emit({ type: 'tool_called', card: CARD });
    await bench.settle();

    handle.lose(new Failure('host_lost', 'The host died.'));
    await bench.settle();

    expect(prompt.error).toMatchObject({ code: 'host_lost' });
    expect(bench.sink.updates.at(-1)).toMatchObject({ status: 'interrupted' });
    expect(bench.runtime.calls.at(-1)).toBe('detach');
  });

  test("is not echoed, while another editor's is shown", async () => {
    const { bench, handle } = await Bench.busy();

    handle.emit({
      type: 'input_queued',
      entry: { id: 'x', source: 'user', parts: [text('Mine')] },
    });
    await bench.settle();

    expect(bench.sink.text('user')).toBe('Mine');
  });

  test.each([
    ['promptImages', [image(), image(), image()], [image(), image()]],
    ['promptImageBytes', [image('A'.repeat(13))], [image('A'.repeat(12))]],
    ['promptCharacters', [text('12345'), text('678901')], [text('1234567890')]],
    ['promptTextBytes', [text('€'.repeat(7))], [text('€'.repeat(6))]],
  ])('past %s is refused before anything is stored', async (limit, tooMuch, justEnough) => {
    const limits = { promptImages: 2, promptImageBytes: 12, promptCharacters: 10 };
    const bench = await Bench.idle({ limits: { ...limits, promptTextBytes: 18 } });

    const refused = await bench.prompt(tooMuch);
    await bench.prompt(justEnough);

    expect(refused.error).toMatchObject({ code: 'invalid_input', data: { resource: limit } });
    expect(bench.handle.submissions.map(({ parts }) => parts)).toEqual([justEnough]);
  });

  test('that is blank is refused', async () => {
    const bench = await Bench.idle();

    expect((await bench.prompt([text(' \n')])).error).toMatchObject({ code: 'invalid_input' });
  });
});

describe('links', () => {
  test('are uploaded and named by artifact, or become a note', async () => {
    const bench = await Bench.idle();

    await bench.prompt([link('a.txt'), link('src')]);

    expect(bench.handle.uploads).toEqual([
      { type: 'text', text: expect.stringContaining('alpha') },
    ]);
    expect(bench.handle.submissions[0].parts).toEqual([
      { ...link('a.txt'), artifactId: 'artifact_1' },
      { ...link('src'), note: expect.stringContaining('folder') },
    ]);
  });

  test('that are no regular file refuse the prompt, with nothing staged', async () => {
    const bench = await Bench.idle();
    bench.disk.kindOf = async (path) => (path.endsWith('pipe') ? 'other' : 'file');

    const prompt = await bench.prompt([link('a.txt'), link('pipe')]);

    expect(prompt.error).toMatchObject({ code: 'resource_not_file' });
    expect([bench.handle.uploads, bench.handle.submissions]).toEqual([[], []]);
  });

  test("count towards the prompt's limits", async () => {
    const bench = await Bench.idle({ limits: { promptCharacters: 30 } });

    expect((await bench.prompt([link('a.txt')])).error).toMatchObject({ code: 'invalid_input' });
  });

  test('keep a later prompt from overtaking theirs', async () => {
    const bench = await Bench.idle();
    const upload = new Deferred<string>();
    bench.handle.upload = () => upload.promise;

    await bench.prompt([link('a.txt')]);
    await bench.prompt([text('Second')]);
    upload.resolve('artifact_1');
    await bench.settle();

    expect(bench.handle.submissions.map(({ parts }) => parts[0].type)).toEqual(['link', 'text']);
  });

  test('are not looked for when the prompt has none', async () => {
    const bench = await Bench.idle();
    bench.linkSource = () => Promise.reject(new Error('not needed'));

    await bench.prompt();

    expect(bench.handle.submissions).toHaveLength(1);
  });
});

describe('steering', () => {
  test('is answered as soon as it is stored', async () => {
    const { bench, prompt } = await Bench.busy();

    expect(await bench.steer('Use tabs')).toBe('injected');
    expect(prompt.isSettled).toBe(false);
  });

  test('starts no turn if it is only meant for a running one', async () => {
    expect(await (await Bench.idle()).steer('Use tabs', true)).toBe('not_running');
  });

  test('shows the failure of a turn that it started', async () => {
    const bench = await Bench.idle();

    expect(await bench.steer('Go')).toBe('started');
    bench.handle.settle({ failure: { code: 'model', message: 'Too busy.', retryable: true } });
    await bench.settle();

    expect(bench.notices()).toEqual(['Too busy.']);
  });

  test('shows the failure of a command, but leaves that of the turn to its prompt', async () => {
    const { bench, handle } = await Bench.busy();
    const failed = (message: string) => ({ failure: { code: 'any', message, retryable: false } });

    await bench.steer('Use tabs');
    await bench.steer('/export');

    const [, message, command] = handle.submissions;

    handle.emit(
      { type: 'input_queued', entry: { id: message.inputId, source: 'user', parts: [] } },
      { type: 'command_entered', inputId: command.inputId, parts: [] },
      { type: 'input_settled', inputId: command.inputId, outcome: failed('Disk full.') },
    );
    handle.settle(failed('Too busy.'), 1);
    await bench.settle();

    expect(bench.notices()).toEqual(['Disk full.']);
  });
});

describe('a turn that cannot be shown', () => {
  test('fails its prompt and is stopped, and the session takes the next', async () => {
    const { bench, prompt, handle } = await Bench.busy();
    const blocks = [{ type: 'text' as const, text: 'Changed' }];

    handle.say('First');
    handle.emit({ type: 'assistant_message', messageId: 'message_1', model: 'm', blocks });
    handle.settle();
    handle.turnId = 'a_later_turn';
    await bench.settle();

    expect(prompt.error).toMatchObject({ code: 'unsupported_stream_revision' });
    expect(handle.stops).toEqual([{ turnId: 'turn_1', inputIds: [handle.submissions[0].inputId] }]);

    const next = await bench.prompt();
    handle.startTurn('turn_2');
    handle.settle();
    await bench.settle();
    expect(next.value).toBe('end_turn');
  });
});

describe('a result announced without its content', () => {
  const result = {
    type: 'tool_finished' as const,
    callId: CARD.callId,
    status: 'completed' as const,
    content: [],
    display: [],
  };

  async function announce(bench: Bench) {
    bench.handle.emit(
      { type: 'tool_called', card: CARD },
      { ...result, contentOmitted: true, seq: 1 },
    );
    bench.handle.settle();
    await bench.settle();
  }

  test('is filled in from the transcript', async () => {
    const { bench, prompt } = await Bench.busy();
    bench.runtime.store({ ...result, display: [{ type: 'text', text: 'the whole result' }] });

    await announce(bench);

    expect(JSON.stringify(bench.sink.updates.at(-1))).toContain('the whole result');
    expect(prompt.value).toBe('end_turn');
  });

  test('prevents end_turn if the transcript lacks it', async () => {
    const { bench, prompt } = await Bench.busy();

    await announce(bench);

    expect(prompt.error).toMatchObject({ code: 'tool_result_missing' });
  });

  test('is not waited for after a cancel', async () => {
    const { bench, prompt, handle } = await Bench.busy();
    handle.transcript = async function* () {
      yield await new Promise<never>(() => {});
    };

    await announce(bench);
    await bench.cancel();

    expect(prompt.value).toBe('cancelled');
  });
});

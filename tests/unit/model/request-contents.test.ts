import { describe, expect, test } from '@jest/globals';
import type { ScriptedCall } from '../../../src/adapters/memory/scripted-model.js';
import { SavedConversation } from '../../../src/domain/base/events/saved-state.js';
import { Failure } from '../../../src/domain/base/failure.js';
import { Conversation } from '../../../src/domain/model/context/conversation.js';
import { buildRequest } from '../../../src/domain/model/context/request.js';
import { btwCommand } from '../../../src/domain/session/commands/btw.js';
import { checkRules, hiddenRules } from '../../../src/domain/tools/mcp/hidden-rules.js';
import type { Tool } from '../../../src/domain/tools/tool.js';
import type { ModelInfo, ModelRequest } from '../../../src/ports/model.js';
import { createCore } from '../../support/core.js';
import { ModelSteps, PNG, textIn } from '../../support/model-steps.js';

const object = (properties: object) => ({ type: 'object', properties });
const tool = (name: string, properties = {}) =>
  ({
    name,
    spec: () => ({ name, description: 'Acts.', parameters: object(properties) }),
  }) as unknown as Tool;
const last = (steps: ModelSteps) => steps.model.requests.at(-1)!;
const numbers = (request: ModelRequest, pattern: RegExp) =>
  [...textIn(request).matchAll(pattern)].map((match) => Number(match[1]));
const thoughts = (request: ModelRequest) => numbers(request, /signed-(\d+)/g);
const images = (request: ModelRequest) => numbers(request, /shot-(\d+)/g);
const shot = (number: number) => ({ ...PNG, data: `shot-${number}`.padEnd(100, '=') });

/** The next request of the conversation as a snapshot gives it back. */
function afterSnapshot({ conversation, model, settings }: ModelSteps, tools: Tool[] = []) {
  const saved = SavedConversation.parse(JSON.parse(JSON.stringify(conversation.save())));

  return buildRequest({
    ...{ cacheKey: 'key', settings, info: model.describe(settings.model) },
    conversation: Conversation.from(saved),
    tools: tools.map((each) => each.spec()),
  }).request;
}

describe('thinking that is bound to what came before it', () => {
  async function thinkTwice(info: Partial<ModelInfo> = {}) {
    let count = 0;
    const steps = new ModelSteps(
      () => [{ thought: 'Hm.', opaque: `signed-${++count}` }, { text: 'So.' }],
      { bindsThinking: true, ...info },
    );
    await steps.say('One.').run();
    await steps.say([shot(1)]).run();

    return steps;
  }

  test('is sent while nothing has changed, also after a snapshot', async () => {
    const steps = await thinkTwice();
    steps.say('Three.');

    expect(thoughts(steps.request)).toEqual([1, 2]);
    expect(afterSnapshot(steps)).toEqual(steps.request);
  });

  test('is left out once the tools change, and later requests extend that one', async () => {
    const steps = await thinkTwice();
    const tools = [tool('added')];
    await steps.say('Three.').run({ tools });
    const first = last(steps);
    await steps.say('Four.').run({ tools });

    expect([thoughts(first), thoughts(last(steps))]).toEqual([[], [3]]);
    expect(last(steps).messages.slice(0, first.messages.length)).toEqual(first.messages);
    expect(thoughts(afterSnapshot(steps, tools))).toEqual([3, 4]);
    expect(steps.notices).toEqual([]);
  });

  test('is left out under a new system prompt', async () => {
    const steps = await thinkTwice();
    await steps.store({ type: 'system_prompt', text: 'Be brief.' }).say('Three.').run();

    expect(thoughts(steps.say('Four.').request)).toEqual([3]);
  });

  test('is kept by a rewind, a fork and a subagent', async () => {
    const core = createCore();
    const { model } = core;
    const info = model.describe('scripted/model');
    const calls: Record<number, ScriptedCall> = {
      2: { name: 'delegate', args: { task: 'Look.' } },
      3: { name: 'read_file', args: { path: 'a' } },
    };
    model.describe = () => ({ ...info, bindsThinking: true });
    model.script = (_, index) => [
      { thought: 'Hm.', opaque: `signed-${index}` },
      calls[index] ? { tool: calls[index] } : { text: 'So.' },
    ];

    const chat = await core.open();
    for (const prompt of ['One.', 'Two.', '/rewind 1 chat']) await chat.prompt(prompt);
    await (await core.open({ target: { kind: 'fork', sessionId: chat.sessionId } })).prompt('Go.');

    expect(model.requests.map(thoughts)).toEqual([[], [0], [0], [], [3], [0, 2]]);
  });

  test('is kept by a model that does not bind it', async () => {
    const steps = await thinkTwice({ bindsThinking: false });
    await steps.say('Three.').run({ tools: [tool('added')] });

    expect(thoughts(last(steps))).toEqual([1, 2]);
  });

  test('is left out of what a compaction keeps', async () => {
    const steps = await thinkTwice();
    const keepFromSeq = steps.conversation.items[2].seq;
    steps.store({
      ...{ type: 'compaction_finished', compactionId: 'c', status: 'completed' },
      ...{ summary: 'Earlier.', keepFromSeq, tokensBefore: 1 },
    });

    expect(textIn(steps.request)).toContain('So.');
    expect(thoughts(steps.request)).toEqual([]);
  });

  test('is left out after a dropped image, and kept before it', async () => {
    const steps = await thinkTwice({ maxImages: 1 });

    expect(thoughts(steps.say([shot(2)]).request)).toEqual([1]);
  });

  test('is left out if it was stored without its prefix, and of a side question', async () => {
    const steps = await thinkTwice();
    steps.say('Three.').reply([
      { type: 'thought', text: '', opaque: 'signed-9' },
      { type: 'text', text: 'So.' },
    ]);
    await steps.command(btwCommand(steps), 'Why?');

    expect([thoughts(steps.request), thoughts(last(steps))]).toEqual([[1, 2], []]);
  });
});

test('a GIF becomes a note for a model that takes none', () => {
  const steps = new ModelSteps([], { refusesGif: true });
  steps.say([{ ...shot(1), mimeType: 'image/gif' }, shot(2)]);

  expect(images(steps.request)).toEqual([2]);
  expect(textIn(steps.request)).toContain('no GIF');
});

describe('too many images', () => {
  async function show(steps: ModelSteps, count: number) {
    const seen: number[][] = [];

    for (let number = 1; number <= count; number += 1) {
      await steps.say([shot(number)]).run();
      seen.push(images(last(steps)));
    }

    return seen;
  }

  const refusing = (isRefused: (sent: number[]) => boolean, data?: Failure['data']) =>
    new ModelSteps((request) =>
      isRefused(images(request)) ? new Failure('image_rejected', 'No.', { data }) : 'Seen.',
    );

  test.each([{ maxImages: 4 }, { maxTotalImageBytes: 400 }])(
    'lose their older half at a known limit, and both are told: %o',
    async (info) => {
      const steps = new ModelSteps(() => 'Seen.', info);

      expect((await show(steps, 7)).slice(3)).toEqual([
        [1, 2, 3, 4],
        [4, 5],
        [4, 5, 6],
        [4, 5, 6, 7],
      ]);
      expect(textIn(last(steps))).toContain('room only for newer ones');
      expect(steps.notices).toEqual([expect.stringContaining('the oldest 3')]);
    },
  );

  test('that came together stay together if they fit', () => {
    const steps = new ModelSteps([], { maxImages: 4 }).say([shot(1), shot(2)]).answer('Seen.');

    expect(images(steps.say([shot(3), shot(4), shot(5)]).request)).toEqual([3, 4, 5]);
  });

  test.each([{ excess: 'bytes' }, { excess: 'count' }, { excess: 'count', maxImages: 5 }])(
    'teach the limit with one refusal, and the newest is seen: %o',
    async (data) => {
      const steps = refusing((sent) => sent.length > 5, data as Failure['data']);
      const seen = await show(steps, 14);

      expect(seen.map((sent) => sent.at(-1))).toEqual(seen.map((_, index) => index + 1));
      expect(steps.model.requests).toHaveLength(15);
      expect(afterSnapshot(steps)).toEqual(steps.request);
      expect(steps.conversation.limitsOf(steps.settings.model).window).toBeUndefined();
    },
  );

  test('teach no limit if the newest is refused by itself', async () => {
    const steps = refusing((sent) => sent.includes(3), { excess: 'bytes' });

    expect((await show(steps, 6)).at(-1)).toEqual([4, 5, 6]);
  });

  test('go from the oldest on if the refusal names no limit', async () => {
    const steps = refusing((sent) => sent.length > 2);

    expect((await show(steps, 4)).slice(2)).toEqual([[3], [3, 4]]);
  });
});

describe("a tool's schema", () => {
  const mail = { type: 'string', pattern: '^(?!\\.)(?!.*\\.\\.)[\\w.]+@\\w+$' };
  const word = { type: 'string', pattern: '^\\w+$' };
  const list = { type: 'array', maxItems: 2, items: { anyOf: [mail, { type: 'null' }] } };
  const properties = { pattern: word, maxItems: list, kept: { default: mail } };

  test.each([false, true])('loses only what is refused; bounds: %s', async (refusesBounds) => {
    const steps = new ModelSteps(['Hi.'], { refusesBounds });
    await steps.say('Go.').run({ tools: [tool('act', properties)] });
    const items = { anyOf: [{ type: 'string' }, { type: 'null' }] };

    expect(last(steps).tools[0].parameters.properties).toEqual({
      ...properties,
      maxItems: { type: 'array', maxItems: refusesBounds ? undefined : 2, items },
    });
  });

  test('that is refused by name is made plain, and then not offered', async () => {
    const refusal = new Failure('schema_rejected', 'No.', { data: { tool: 'bad' } });
    const steps = new ModelSteps(({ tools }) => (tools.length > 1 ? refusal : 'Hi.'));
    const tools = [tool('good', { word }), tool('bad', { word })];
    await steps.say('Go.').run({ tools });

    expect(steps.notices).toEqual([
      'Going on with a plainer schema for bad: No.',
      'Going on without the tool bad: No.',
    ]);
    expect(afterSnapshot(steps, tools).tools).toEqual([tools[0].spec()]);
  });

  test.each(['schema_rejected', 'request_rejected'])('is made plain after %s', async (code) => {
    const steps = new ModelSteps(({ tools }) =>
      JSON.stringify(tools).includes('pattern') ? new Failure(code, 'No.') : 'Hi.',
    );
    const own = tool('own', { count: { type: 'integer', minimum: 1 } });
    await steps.say('Go.').run({ tools: [own, tool('mcp__a__act', { word })] });

    expect(steps.notices).toEqual(['Going on with plainer schemas for MCP tools: No.']);
    expect(last(steps).tools[0]).toEqual(own.spec());
  });

  test('of a built-in tool is made plain last, and only if that helps', async () => {
    const refusal = new Failure('schema_rejected', 'No.');
    const steps = new ModelSteps([refusal, refusal, refusal, refusal, refusal, 'Hi.']);
    const tools = [tool('own', { word }), tool('mcp__a__act', { word })];

    await expect(steps.say('Go.').run({ tools })).rejects.toBe(refusal);
    expect(steps.stored('model_limit_learned')).toEqual([]);

    await steps.run({ tools });
    expect(steps.notices).toEqual(['Going on with plainer schemas for all tools: No.']);
  });

  const text = (pattern: string) => ({ type: 'string', pattern });

  test.each([
    [list, ['a.b@c', null], true],
    [list, ['a..b@c'], false],
    [list, ['.a@c'], false],
    [list, ['nobody'], false],
    [list, ['a@c', 'a@c', 'a@c'], false],
    [{ exclusiveMaximum: 5000 }, 5000, false],
    [{ maximum: 5000 }, 5000, true],
    [text('^(?!undefined$|null$)'), 'null', false],
    [text('^(?=.*[)(])\\S+$'), 'f(', true],
    [text('^(?!a)b|a'), 'a', true],
    [text('^[\\p{L} ]+$'), 'Zoë', true],
    [text('^[\\p{L} ]+$'), 'R2', false],
    [text('^\\w+(?<!_)$'), 'a_', false],
    [text('^(?!b)(a+)+$'), `${'a'.repeat(200)}!`, false],
    [text('^(a)\\1$'), 'aa', true],
    [text('^a(?!b)'), 'ac', true],
    [{ anyOf: [mail, word] }, 'word', true],
  ])('still binds a call: %j with %j passes: %s', async (schema, value, passes) => {
    const check = checkRules('act', hiddenRules({ value }, object({ value: schema })));

    expect(await check.catch(({ code }) => code)).toBe(passes ? undefined : 'invalid_input');
  });
});

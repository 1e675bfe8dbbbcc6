// Requests from a command that has begun, from the tool's context to the editor's card.
import { describe, expect, test } from '@jest/globals';
import * as z from 'zod';
import { createRuntime } from '../../../../src/composition/root-container.js';
import { Deferred } from '../../../../src/domain/base/async.js';
import {
  defineTool,
  type ToolContext,
  type ToolResult,
} from '../../../../src/domain/tools/tool.js';
import type { EditorCapabilities } from '../../../../src/ports/update-sink.js';
import { calls, createCore } from '../../../support/core.js';
import { presenting } from '../../../support/presenting.js';

const NOTE = { type: 'markdown', text: 'Runs in the sandbox.' } as const;
const HOST = { type: 'text', text: 'example.test' } as const;
const STARTED: ToolResult = { content: 'Started.', display: [NOTE] };
const EXITED: ToolResult = {
  content: 'one two',
  display: [{ type: 'text', text: 'one two' }, NOTE],
  exit: { code: 0, signal: null },
};

const KINDS: [string, Partial<EditorCapabilities>][] = [
  ["the editor's terminal", { terminal: true }],
  ['a display terminal', { displayTerminal: true }],
  ['text', {}],
];

/** A session in which a command has begun, and goes on until the test ends it. */
async function running(capabilities: Partial<EditorCapabilities> = {}) {
  const core = createCore();
  const begun = new Deferred<ToolContext>();
  const result = new Deferred<ToolResult>();

  const tool = defineTool({
    name: 'serve',
    description: 'Serves.',
    kind: 'execute',
    input: z.object({}),
    describe: () => ({ title: 'serve', command: { cwd: '/project' } }),
    action: (_, context) => ({
      accesses: [{ type: 'internal' }],
      run: () => (begun.resolve(context), result.promise),
    }),
  });

  core.runtime = createRuntime({ ...core.adapters, tools: [tool] });
  core.model.script = [calls('serve', {}), 'Done.'];

  const chat = await core.open();
  const editor = presenting(capabilities);
  let shown = 0;

  await chat.send('Serve.');

  const context = await begun.promise;

  /** Brings the editor up to date, and returns the changes of cards that this took. */
  const catchUp = async () => {
    const before = editor.sink.ofType('card_changed').length;

    await core.clock.settle();
    await editor.show(...chat.events.slice(shown, (shown = chat.events.length)));

    return editor.sink.ofType('card_changed').slice(before);
  };

  const reach = () =>
    context
      .perform({
        accesses: [{ type: 'fetch', url: 'https://example.test/' }],
        preview: () => [HOST],
        run: async () => 'allowed',
      })
      .catch(() => 'refused');

  const askUntil = (signal: AbortSignal) =>
    context
      .ask(
        {
          kind: 'permission',
          preview: [HOST],
          options: [{ id: 'no', kind: 'reject_once', label: 'No' }],
        },
        signal,
      )
      .catch(() => 'withdrawn');

  context.progress({ display: [NOTE], terminalId: 't' });
  context.progress({ output: { sequence: 0, text: 'one ' } });
  await catchUp();

  const card = () => editor.card(context.callId);

  return { core, chat, context, result, card, catchUp, reach, askUntil };
}

describe.each(KINDS)('with %s', (_, capabilities) => {
  test('a running card is left to each request, comes back, and ends truly', async () => {
    const { chat, context, result, card, catchUp, reach } = await running(capabilities);
    const { content } = card();

    expect(content).toContainEqual(NOTE);

    const first = reach();
    await catchUp();
    expect(chat.all('interaction_asked')[0].interaction).toMatchObject({
      card: { callId: context.callId },
      request: { preview: [HOST], allowance: { rules: ['fetch_url(example.test)'] } },
    });

    await chat.choose('reject_once');
    expect(await catchUp()).toMatchObject([{ status: 'in_progress', content }]);

    const second = reach();
    await catchUp();
    context.progress({ output: { sequence: 1, text: 'two' } });
    expect((await catchUp()).filter((change) => change.content ?? change.status)).toEqual([]);

    await chat.choose('allow_once');
    expect(await catchUp()).toMatchObject([{ status: 'in_progress' }]);
    expect([await first, await second]).toEqual(['refused', 'allowed']);
    expect((card().text + card().terminal).includes('one two')).toBe(!capabilities.terminal);

    result.resolve(EXITED);
    await catchUp();
    expect(card().status).toBe('completed');
    expect(card().content).toContainEqual(NOTE);

    const later = presenting(capabilities);
    await later.replay(chat.events.filter(({ seq }) => seq !== undefined));
    expect(later.card(context.callId).content).toContainEqual(NOTE);
  });

  test('a finished card is borrowed between turns, and is as before afterwards', async () => {
    const { chat, result, card, catchUp, askUntil } = await running(capabilities);

    result.resolve(STARTED);
    await catchUp();

    const { content } = card();
    const answer = askUntil(new AbortController().signal);

    expect(await catchUp()).toEqual([]);
    await chat.choose('reject_once');

    expect(await answer).toEqual({ type: 'selected', optionId: 'no' });
    expect(await catchUp()).toMatchObject([{ content }, { status: 'completed' }]);
  });
});

test("a command's end withdraws its request", async () => {
  const { chat, result, card, catchUp, reach } = await running();
  const answer = reach();

  await catchUp();
  result.resolve(EXITED);
  await catchUp();

  expect([await answer, card().status]).toEqual(['refused', 'completed']);
  expect(chat.all('interaction_settled')).toHaveLength(1);
});

test('a request with a signal of its own outlasts its call and its turn, until that aborts', async () => {
  const { chat, result, card, catchUp, askUntil } = await running();
  const command = new AbortController();
  const answer = askUntil(command.signal);

  await catchUp();
  result.resolve(STARTED);

  expect(await catchUp()).toEqual([]);
  expect([chat.all('turn_ended').length, chat.all('interaction_settled')]).toEqual([1, []]);

  command.abort();
  await catchUp();

  expect(await answer).toBe('withdrawn');
  expect(card()).toMatchObject({ status: 'completed', content: [NOTE] });
});

test('a load after a crash makes nothing of the request of a finished call', async () => {
  const { core, chat, context, result, catchUp, askUntil } = await running();

  result.resolve(STARTED);
  await catchUp();
  void askUntil(new AbortController().signal);
  await catchUp();
  core.crash();

  const loaded = await core.load(chat);
  const editor = presenting();

  await editor.replay(chat.events.filter(({ seq }) => seq !== undefined));

  expect([loaded.all('interaction_asked'), core.model.requests.length]).toEqual([[], 2]);
  expect(editor.card(context.callId)).toMatchObject({ status: 'completed', content: [NOTE] });
});

test('an editor that never saw the card gets it finished', async () => {
  const { chat, context, result, catchUp, askUntil } = await running();
  const editor = presenting();

  result.resolve(STARTED);
  await catchUp();
  void askUntil(new AbortController().signal);
  await catchUp();
  await editor.show(...chat.all('interaction_asked'));

  expect(editor.card(context.callId).status).toBe('completed');
});

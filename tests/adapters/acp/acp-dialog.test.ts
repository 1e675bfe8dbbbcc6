import { agent, client } from '@agentclientprotocol/sdk/unstable';
import { expect, test } from '@jest/globals';
import { AcpDialog } from '../../../src/adapters/acp/dialog.js';
import { toSubject } from '../../../src/adapters/acp/v1/tool-call.js';
import { fenced, prose } from '../../../src/domain/view/projection/card-content.js';
import type { ChoiceDialog } from '../../../src/ports/dialog.js';
import type { Json } from '../../support/editor.js';

const option = (id: string, kind = 'allow_once') => ({ id, label: `Pick ${id}`, kind });

/** The editor answers each request with its last option of the next of these kinds. */
async function choose(name: string, dialog: Json, ...kinds: string[]) {
  const shown: Json[] = [];
  const editor = client().onRequest('session/request_permission', ({ params }) => {
    const wanted = kinds[shown.push(params.toolCall) - 1];
    const { optionId } = params.options.findLast(({ kind }) => kind === wanted)!;

    return { outcome: { outcome: 'selected', optionId } };
  });
  const link = agent().connect(editor);

  const whole: ChoiceDialog = {
    place: { sessionId: 'session', callId: 'call' },
    content: [],
    options: [option('yes')],
    ...dialog,
    header: { name: 'tool', kind: 'other', title: 'Title', locations: [], ...dialog.header },
  };

  const chosen = await new AcpDialog(link.client, { clientInfo: { name, version: '1' } }, toSubject)
    .choose(whole, new AbortController().signal)
    .finally(() => link.close());

  return { chosen, shown };
}

test.each([
  ['rm -r build', undefined],
  ['rm -r', [{ content: { text: expect.stringContaining('rm -r build') } }]],
])('a command is repeated only if its title, %s, lacks some of it', async (title, content) => {
  const dialog = { header: { kind: 'execute', title }, content: [fenced('rm -r build')] };
  const [call] = (await choose('zed', dialog, 'allow_once')).shown;

  expect({ title: call.title, content: call.content }).toMatchObject({ title, content });
});

test('an editor that shows only titles gets the text and the labels there', async () => {
  const dialog = {
    content: [prose('# Plan')],
    options: [option('a'), option('b', 'allow_always')],
  };
  const { shown } = await choose('CodeCompanion.nvim', dialog, 'allow_always');

  expect(shown).toMatchObject([
    { title: 'Title\n\n# Plan\n\n- Accept: Pick a\n- Always accept: Pick b' },
  ]);
});

test('such an editor is offered options of one kind one at a time', async () => {
  const dialog = { options: [option('a'), option('b'), option('c'), option('no', 'reject_once')] };
  const second = await choose('CodeCompanion.nvim', dialog, 'reject_once', 'allow_once');
  const none = await choose('CodeCompanion.nvim', dialog, ...Array(3).fill('reject_once'));

  expect([second.chosen, none.chosen]).toEqual(['b', 'no']);
  expect(second.shown[1].title).toContain('- Accept: Pick b');
});

test('its legend names only the "always" that it keeps', async () => {
  const options = [option('a'), option('wide', 'allow_always'), option('narrow', 'allow_always')];
  const { chosen, shown } = await choose('CodeCompanion.nvim', { options }, 'allow_always');

  expect([chosen, shown[0].title]).toEqual([
    'narrow',
    'Title\n\n- Accept: Pick a\n- Always accept: Pick narrow',
  ]);
});

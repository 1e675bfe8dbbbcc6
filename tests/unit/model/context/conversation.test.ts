import { describe, expect, test } from '@jest/globals';
import { Conversation } from '../../../../src/domain/model/context/conversation.js';
import { ModelSteps, PNG, textIn } from '../../../support/model-steps.js';

const roles = (steps: ModelSteps) => steps.request.messages.map(({ role }) => role);

describe('prompts', () => {
  test.each([
    ['file:///w/a.ts#L10:12', '/w/a.ts (lines 10-12)'],
    ['file:///w/a.ts#L10-L12', '/w/a.ts (lines 10-12)'],
    ['file:///w/a.ts?symbol=main#L10', '/w/a.ts (line 10)'],
    ['file:///w/my%20docs/100%2525.md', '/w/my docs/100%25.md'],
    ['file:///w/50%/%C3%A9.md', '/w/50%/é.md'],
    ['file:///c%3A/w/a.ts', 'c:\\w\\a.ts'],
    ['zed:///agent/thread/1', 'zed:///agent/thread/1'],
  ])('a mention of %s names its place and holds its text', (uri, place) => {
    const { request } = new ModelSteps().say([{ type: 'mention', uri, text: 'unsaved' }]);

    expect(request.messages).toEqual([
      {
        role: 'user',
        content: [{ type: 'text', text: `Attached: ${place}\n\`\`\`\nunsaved\n\`\`\`` }],
      },
    ]);
  });

  test('a link brings its content, or the note that says why not', () => {
    const { request } = new ModelSteps().say([
      { type: 'link', uri: 'file:///w/a', name: 'a', content: { type: 'text', text: 'alpha' } },
      { type: 'link', uri: 'file:///w/b.png', name: 'b', content: PNG },
      { type: 'link', uri: 'file:///w/docs', name: 'docs', note: 'It is a folder.' },
    ]);

    expect(textIn(request)).toMatch(/\/w\/a.*alpha.*b\.png.*iVBOR.*\/w\/docs.*It is a folder/);
  });

  test('an expansion replaces the command and keeps what came with it', () => {
    const steps = new ModelSteps().say([PNG, { type: 'text', text: '/review' }], {
      expansion: 'Review it.',
    });

    expect(steps.request.messages).toEqual([
      { role: 'user', content: [PNG, { type: 'text', text: 'Review it.' }] },
    ]);
  });

  test("another agent's message does not pass for the user's", () => {
    const steps = new ModelSteps().say('Done.', { source: 'agent', from: 'scout' });

    expect(textIn(steps.request)).toMatch(/Message from the agent.*scout.*Done/);
  });

  test('an entry enters once, when it is taken, and never after being discarded', () => {
    const steps = new ModelSteps().say('First.');

    for (const id of ['kept', 'dropped']) {
      const parts = [{ type: 'text', text: id } as const];
      steps.store({ type: 'input_queued', entry: { id, source: 'user', parts } });
    }
    expect(textIn(steps.request)).not.toContain('kept');

    steps.store(
      { type: 'input_discarded', entryIds: ['dropped'] },
      { type: 'input_taken', entryIds: ['kept', 'dropped', 'lost'] },
      { type: 'input_taken', entryIds: ['kept'] },
    );
    expect(textIn(steps.request).match(/kept|dropped/g)).toEqual(['kept']);
  });
});

describe('calls and results', () => {
  test('a note stored between a call and its result comes after the result', () => {
    const steps = new ModelSteps().say('Go.').call('c');
    steps.store({ type: 'context_note', text: 'Meanwhile.' }).finish('c', 'result');

    expect(roles(steps)).toEqual(['user', 'assistant', 'tool', 'user']);
    expect(textIn(steps.request)).toContain('<context_note>\\nMeanwhile.\\n</context_note>');
  });

  test('a call without a result is reported as interrupted, with unknown outcome', () => {
    const [, , result] = new ModelSteps().say('Go.').call('c').say('Next.').request.messages;

    expect(result).toMatchObject({ role: 'tool', callId: 'c', failed: true });
    expect(JSON.stringify(result)).toMatch(/interrupted.*unknown/);
  });

  test('a result that answers no call of the model is ignored', () => {
    expect(roles(new ModelSteps().say('Go.').finish('shell', 'output'))).toEqual(['user']);
  });

  test('a result that would fill a small window is cut, and says so', () => {
    const steps = new ModelSteps([], { contextWindow: 4000 }).say('Go.').call('c');
    const text = textIn(steps.finish('c', `start${'x'.repeat(50_000)}end`).request);

    expect(text.length).toBeLessThan(9000);
    expect(text).toMatch(/start.*characters cut.*end/);
  });
});

describe('replies', () => {
  test('a reply that the user stopped stays, without its unsigned thinking', () => {
    const steps = new ModelSteps().say('Go.');
    steps.reply(
      [
        { type: 'thought', text: 'Hm' },
        { type: 'text', text: 'Half' },
      ],
      true,
    );

    expect(steps.say('Next.').request.messages[1]).toEqual({
      role: 'assistant',
      blocks: [{ type: 'text', text: 'Half' }],
    });
  });

  test('signed thinking returns unchanged to its own model only', () => {
    const thought = { type: 'thought', text: '', opaque: { signature: 's' } } as const;
    const text = { type: 'text', text: 'Hi.' } as const;
    const steps = new ModelSteps().say('Go.').reply([thought, text]).say('Next.');
    expect(steps.request.messages[1]).toEqual({ role: 'assistant', blocks: [thought, text] });

    steps.settings = { mode: 'default', model: 'scripted/other' };
    expect(steps.request.messages[1]).toEqual({ role: 'assistant', blocks: [text] });
  });

  test('signatures do not outlive the system prompt that they were made under', () => {
    const steps = new ModelSteps().say('Go.').reply([{ type: 'text', text: 'Hi.', opaque: 'sig' }]);

    expect(textIn(steps.store({ type: 'system_prompt', text: 'New.' }).request)).not.toContain(
      'sig',
    );
  });

  test('a refused turn is dropped, also if it was compacted, but not what Berth noted in it', () => {
    const steps = new ModelSteps().say('Fine.').answer('Yes.');
    steps.store({ type: 'turn_started', turnId: 't' }).say('Forbidden.');
    steps.store(
      { type: 'context_note', text: 'Plan mode.', topic: 'mode', digest: 'd' },
      { type: 'compaction_finished', compactionId: 'c', status: 'completed', summary: 'Forbidden' },
      { type: 'turn_ended', turnId: 't', outcome: { stopReason: 'refusal' } },
    );

    expect(textIn(steps.request)).toMatch(/Fine.*Yes.*Plan mode/);
    expect(textIn(steps.request)).not.toContain('Forbidden');
  });
});

test('a setting reaches the request only if the model offers its value', () => {
  const steps = new ModelSteps([], { reasoningEfforts: ['high'], verbosities: ['low'] }).say('Go.');
  const values = { reasoningEffort: 'high', responseVerbosity: 'low', serviceTier: 'flex' };
  steps.settings = { ...steps.settings, ...values };

  const { reasoningEffort, verbosity, serviceTier } = steps.request;
  expect([reasoningEffort, verbosity, serviceTier]).toEqual(['high', 'low', undefined]);
});

test('the path of a call that is interrupted after a snapshot is not looked at again', () => {
  const before = new Conversation();
  const card = { callId: 'c', name: 'read_file', locations: [{ path: '/hung/a' }] };

  before.apply({ type: 'assistant_message', model: 'm', blocks: [], seq: 1 }, []);
  before.apply({ type: 'tool_called', card, seq: 2 }, []);

  const after = Conversation.from(before.save());
  expect([...after.touched]).toEqual(['/hung/a']);

  after.apply({ type: 'tool_finished', callId: 'c', status: 'interrupted', seq: 4 }, []);
  expect([...after.touched]).toEqual([]);
});

test('a snapshot made after a clear is the same when it has been loaded', () => {
  const before = new Conversation();

  before.apply({ type: 'assistant_message', model: 'm', blocks: [], seq: 1 }, []);
  before.apply({ type: 'context_cleared', seq: 2 }, []);

  expect(before.save().items).toEqual([]);
  expect(Conversation.from(before.save()).save()).toEqual(before.save());
});

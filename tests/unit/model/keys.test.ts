import { describe, expect, test } from '@jest/globals';
import type { Script } from '../../../src/adapters/memory/scripted-model.js';
import { CallPreviews } from '../../../src/domain/model/show-reply.js';
import { editFileTool } from '../../../src/domain/tools/edit-file.js';
import { ModelSteps } from '../../support/model-steps.js';

const KEY = 'sk-made-up-for-these-tests';

function withKey(script: Script = []) {
  const steps = new ModelSteps(script).say('Go.');
  steps.redactor.add([KEY]);

  return steps;
}

const pieces = (steps: ModelSteps) => steps.announced('message_delta').map(({ text }) => text);

describe('a key that the model utters', () => {
  test('is blanked wherever the stream splits it, in what is shown and what is stored', async () => {
    const text = `So sk-${KEY}, ${KEY}`;

    for (let cut = 1; cut < text.length; cut += 1) {
      const steps = withKey([[{ text: text.slice(0, cut) }, { text: text.slice(cut) }]]);
      await steps.run();

      expect(pieces(steps).join('')).toBe('So sk-[redacted], [redacted]');
      expect(steps.stored('assistant_message')[0].blocks).toEqual([
        { type: 'text', text: 'So sk-[redacted], [redacted]' },
      ]);
    }
  });

  test('never reaches a tool', async () => {
    const steps = withKey([[{ tool: { name: 'run_command', args: { command: `echo ${KEY}` } } }]]);

    expect((await steps.run()).calls[0].arguments).toBe('{"command":"echo [redacted]"}');
  });

  test("is blanked in a call's preview", () => {
    const steps = withKey();
    const previews = new CallPreviews(steps.ids, [editFileTool], steps.recorder, steps.redactor);

    for (const piece of ['x'.repeat(300), ...KEY, '"}']) previews.append(0, 'edit_file', piece);

    const shown = steps.announced('tool_preview').map(({ text }) => text);
    expect(shown.slice(1).join('')).toBe('[redacted]"}');
  });
});

test('only what could start a key is held back, until the reply moves on or is cancelled', async () => {
  const steps = withKey([[{ thought: 'Cats' }, { text: 'So.' }, { text: ' Ask' }, { hang: true }]]);
  const result = steps.run();

  await steps.clock.settle();
  expect(pieces(steps)).toEqual(['Cat', 's', 'So.', ' A']);

  steps.controller.abort();
  await result.catch(() => {});
  expect(steps.stored('assistant_message')[0].blocks.at(-1)).toMatchObject({ text: 'So. Ask' });
});

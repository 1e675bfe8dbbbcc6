import assert from 'node:assert/strict';
import type { Update, UpdateSink } from '../../../src/ports/update-sink.js';

export interface UpdateSinkSubject {
  readonly sink: UpdateSink;

  /** The text of the agent's chunks that have reached the editor, once all have. */
  received(): Promise<string>;

  disconnect(): void;
}

function chunk(text: string): Update {
  return { type: 'chunk', role: 'agent', messageId: 'message_1', text };
}

export const updateSinkContract: readonly {
  name: string;
  run(subject: UpdateSinkSubject): Promise<void>;
}[] = [
  {
    name: 'delivers updates whole and in order',
    async run(subject) {
      await subject.sink.send([chunk('one '), chunk('"two"\n')]);
      await subject.sink.send([chunk('😀')]);

      assert.equal(await subject.received(), 'one "two"\n😀');
    },
  },
  {
    name: 'rejects once the editor is gone',
    async run(subject) {
      subject.disconnect();

      await assert.rejects(subject.sink.send([chunk('lost')]));
    },
  },
];

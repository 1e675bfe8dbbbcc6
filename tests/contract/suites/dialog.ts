import assert from 'node:assert/strict';
import type { ChoiceDialog, DialogPort, FormDialog, FormReply } from '../../../src/ports/dialog.js';

/** What the user, or a broken editor, does with every dialog from now on. */
export type UserBehaviour =
  | { readonly choose?: string; readonly fill?: FormReply }
  | 'fail'
  | 'wait';

interface DialogSubject {
  /** It must have forms. */
  readonly dialog: DialogPort;

  behave(behaviour: UserBehaviour): void;
}

const place = { sessionId: 'session', callId: 'call' };

const CHOICE: ChoiceDialog = {
  place,
  header: { name: 'run_command', kind: 'execute', title: 'ls', locations: [] },
  content: [],
  options: [{ id: 'allow', label: 'Allow', kind: 'allow_once' }],
};

const FORM: FormDialog = {
  place,
  message: 'About you',
  fields: [{ key: 'age', title: 'Age', type: 'integer', required: true }],
};

const patient = (): AbortSignal => new AbortController().signal;

export const dialogContract: readonly {
  name: string;
  run(subject: DialogSubject): Promise<void>;
}[] = [
  {
    name: 'gives the chosen option, or none if the dialog is dismissed',
    async run(subject) {
      for (const choose of ['allow', undefined]) {
        subject.behave({ choose });
        assert.equal(await subject.dialog.choose(CHOICE, patient()), choose);
      }
    },
  },
  {
    name: 'tells a filled form from a declined and a dismissed one',
    async run(subject) {
      const replies: FormReply[] = [
        { type: 'answered', values: { age: 7 } },
        { type: 'declined' },
        { type: 'cancelled' },
      ];

      for (const fill of replies) {
        subject.behave({ fill });
        assert.deepEqual(await subject.dialog.fill(FORM, patient()), fill);
      }
    },
  },
  {
    name: 'rejects when the editor fails',
    async run(subject) {
      subject.behave('fail');

      await assert.rejects(subject.dialog.choose(CHOICE, patient()));
      await assert.rejects(subject.dialog.fill(FORM, patient()));
    },
  },
  {
    name: 'rejects on abort without waiting for the user',
    async run(subject) {
      const controller = new AbortController();
      subject.behave('wait');

      const choice = assert.rejects(subject.dialog.choose(CHOICE, controller.signal));
      const form = assert.rejects(subject.dialog.fill(FORM, controller.signal));
      controller.abort();

      await Promise.all([choice, form]);
    },
  },
];

import type { PermissionOption } from '../../domain/base/events/interactions.js';
import { Failure } from '../../domain/base/failure.js';
import {
  type ChoiceDialog,
  type DialogPort,
  type FormDialog,
  type FormReply,
  NobodyToAsk,
} from '../../ports/dialog.js';
import type { OpenOptions } from './api.js';

function optionFor(answer: unknown, options: readonly PermissionOption[]): string | undefined {
  if (typeof answer === 'boolean') {
    return options.find(({ kind }) => kind === (answer ? 'allow_once' : 'reject_once'))?.id;
  }

  const chosen = options.find(({ id }) => id === answer);
  if (chosen) return chosen.id;

  const ids = options.map(({ id }) => id).join(', ');

  throw new Failure('invalid_input', `onPermission must return true, false or one of ${ids}.`);
}

/** Puts requests and questions to the embedder's callbacks. */
export class CallbackDialog implements DialogPort {
  readonly hasForms = true;

  constructor(private readonly callbacks: Pick<OpenOptions, 'onPermission' | 'onQuestion'>) {}

  async choose(dialog: ChoiceDialog, signal: AbortSignal): Promise<string | undefined> {
    const { onPermission } = this.callbacks;
    const { place, header, content, options } = dialog;
    const { name, kind, title, input } = header;

    if (!onPermission) {
      throw new NobodyToAsk(
        `${name} needs permission. Pass onPermission to open(), or allow it by a mode, a rule or a policy.`,
      );
    }

    const request = {
      call: { id: place.callId, name, kind, title, input },
      preview: content.filter((item) => item.type !== 'terminal' && item.type !== 'subagent'),
      options,
    };

    return optionFor(await onPermission(structuredClone(request), signal), options);
  }

  async fill({ place, message, fields }: FormDialog, signal: AbortSignal): Promise<FormReply> {
    const { onQuestion } = this.callbacks;
    if (!onQuestion) throw new NobodyToAsk();

    const question = structuredClone({ callId: place.callId, message, fields });
    const values = await onQuestion(question, signal);

    return values ? { type: 'answered', values } : { type: 'declined' };
  }
}

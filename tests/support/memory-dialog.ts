import { abortable, Deferred } from '../../src/domain/base/async.js';
import type { ChoiceDialog, DialogPort, FormDialog, FormReply } from '../../src/ports/dialog.js';

interface ShownDialog<Dialog, Reply> {
  readonly dialog: Dialog;
  /** Aborted once the dialog has been withdrawn. */
  readonly signal: AbortSignal;
  /** Resolve it to answer as the user, or reject it to fail as the editor. */
  readonly reply: Deferred<Reply>;
}

/** Keeps every dialog open until a test replies to it, by hand or through a hook. */
export class MemoryDialog implements DialogPort {
  readonly choices: ShownDialog<ChoiceDialog, string | undefined>[] = [];
  readonly forms: ShownDialog<FormDialog, FormReply>[] = [];

  onChoice?: (shown: ShownDialog<ChoiceDialog, string | undefined>) => void;
  onForm?: (shown: ShownDialog<FormDialog, FormReply>) => void;

  constructor(readonly hasForms: boolean = false) {}

  choose(dialog: ChoiceDialog, signal: AbortSignal): Promise<string | undefined> {
    const shown = { dialog, signal, reply: new Deferred<string | undefined>() };

    this.choices.push(shown);
    this.onChoice?.(shown);

    return abortable(shown.reply.promise, signal);
  }

  fill(dialog: FormDialog, signal: AbortSignal): Promise<FormReply> {
    const shown = { dialog, signal, reply: new Deferred<FormReply>() };

    this.forms.push(shown);
    this.onForm?.(shown);

    return abortable(shown.reply.promise, signal);
  }
}

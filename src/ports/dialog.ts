import type {
  Allowance,
  Answer,
  PermissionOption,
  QuestionField,
} from '../domain/base/events/interactions.js';
import { Failure } from '../domain/base/failure.js';
import type { CardContent, CardHeader } from './update-sink.js';

/** The card that a dialog belongs to, under the ids that the editor knows it by. */
export interface DialogPlace {
  readonly sessionId: string;
  readonly callId: string;
}

export interface ChoiceDialog {
  readonly place: DialogPlace;
  readonly header: CardHeader;
  readonly content: readonly CardContent[];
  readonly options: readonly PermissionOption[];
  readonly allowance?: Allowance;
}

export interface FormDialog {
  readonly place: DialogPlace;
  readonly message: string;
  readonly fields: readonly QuestionField[];
  /** Whether a choice may be answered in the user's own words. */
  readonly isOpen?: boolean;
}

export interface LinkDialog {
  readonly sessionId: string;
  readonly linkId: string;
  readonly message: string;
  readonly url: string;
}

/** The chosen option's id, alone or with the reason that the user gave. Undefined if dismissed. */
export type ChoiceReply = string | { optionId: string; reason: string } | undefined;

export type FormReply = Exclude<Answer, { type: 'selected' }>;

/** How a dialog fails where no person is there. `advice` is for whoever runs Berth that way. */
export class NobodyToAsk extends Failure {
  constructor(readonly advice?: string) {
    super('unattended', advice ?? 'There is nobody to ask.');
  }
}

/**
 * Puts something to the user. An abort withdraws the dialog and rejects at once; so does a failing
 * editor. Replies are passed on as the editor gave them, so they may not fit what was asked.
 */
export interface DialogPort {
  /** Whether `fill` may be called. Every editor can `choose`. */
  readonly hasForms: boolean;

  /** Whether its forms can be open. */
  readonly takesOwnWords?: boolean;

  choose(dialog: ChoiceDialog, signal: AbortSignal): Promise<ChoiceReply>;

  fill(dialog: FormDialog, signal: AbortSignal): Promise<FormReply>;

  /**
   * Only where the editor can open pages. Resolves to whether the user agreed to. Here the abort
   * says that the page has served its purpose, which the editor is told even after it has replied.
   */
  readonly openLink?: (dialog: LinkDialog, signal: AbortSignal) => Promise<boolean>;
}

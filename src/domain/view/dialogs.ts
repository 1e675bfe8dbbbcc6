import {
  type DialogPlace,
  type DialogPort,
  type LinkDialog,
  NobodyToAsk,
} from '../../ports/dialog.js';
import { abortable, reasonOf } from '../base/async.js';
import type { Card, Display } from '../base/events/cards.js';
import type {
  Allowance,
  Answer,
  Interaction,
  InteractionRequest,
  PermissionOption,
} from '../base/events/interactions.js';
import { Failure, messageOf } from '../base/failure.js';
import type { Limits } from '../base/limits.js';
import { cutMiddle, oneLine } from '../base/text/cut.js';
import { headerOf, previewContent } from './projection/card-content.js';
import { askByChoices, checkValues, needsTyping } from './questions.js';

const TITLE_CHARACTERS = 200;
const REASON_CHARACTERS = 8000;
const DISMISSED: Answer = { type: 'cancelled' };
const UNATTENDED: Answer = { type: 'declined', unattended: true };

/** The requests that every editor can be asked, one way or another. */
type AskableRequest = Exclude<InteractionRequest, { kind: 'other' }>;
type AskableInteraction = Interaction & { readonly request: AskableRequest };

interface Choice {
  readonly place: DialogPlace;
  readonly card: Card;
  readonly preview: readonly Display[];
  readonly options: readonly PermissionOption[];
  readonly allowance?: Allowance;
}

interface DialogsDependencies {
  readonly dialog: DialogPort;
  readonly limits: Limits;
  /** Resolves once everything shown so far has reached the editor. */
  readonly flush: () => Promise<void>;
  readonly answer: (interactionId: string, answer: Answer) => void;
  /** Shows Markdown as a message of the agent's. */
  readonly say: (messageId: string, text: string) => void;
  /** Tells the user why a dialog counted as dismissed. */
  readonly warn: (description: string) => void;
}

/** The interactions that one attachment has put to its user. Whatever goes wrong is a refusal. */
export class Dialogs {
  private readonly open = new Map<string, AbortController>();

  constructor(private readonly dependencies: DialogsDependencies) {}

  /** Returns at once: updates go on while the user thinks. */
  ask(interaction: AskableInteraction, place: DialogPlace): void {
    if (this.open.has(interaction.id)) return;

    const controller = new AbortController();
    this.open.set(interaction.id, controller);

    void this.run(interaction, place, controller.signal);
  }

  /** Returns at once. The link is open until it is withdrawn, and only a refusal is an answer. */
  offerLink(link: LinkDialog): void {
    const { dialog, say } = this.dependencies;
    const { linkId, message, url } = link;
    const asText = (): void => say(linkId, `${message}\n\n<${url}>\n\n`);

    if (!dialog.openLink) {
      asText();

      return;
    }

    const controller = new AbortController();
    const { signal } = controller;

    this.open.set(linkId, controller);

    dialog.openLink(link, signal).then(
      (isAccepted) => {
        if (!isAccepted && !signal.aborted) this.dismiss(linkId);
      },
      () => {
        if (!signal.aborted) asText();
      },
    );
  }

  /** Takes the dialog away without answering it. */
  withdraw(interactionId: string): void {
    this.open.get(interactionId)?.abort();
    this.open.delete(interactionId);
  }

  /** Leaves them pending in the session, so that the next editor is asked. */
  withdrawAll(): void {
    for (const interactionId of [...this.open.keys()]) this.withdraw(interactionId);
  }

  dismissAll(): void {
    for (const interactionId of [...this.open.keys()]) this.dismiss(interactionId);
  }

  dismiss(interactionId: string): void {
    this.withdraw(interactionId);
    this.dependencies.answer(interactionId, DISMISSED);
  }

  private async run(
    { id, card, request }: AskableInteraction,
    place: DialogPlace,
    signal: AbortSignal,
  ): Promise<void> {
    let answer = DISMISSED;

    try {
      await abortable(this.dependencies.flush(), signal);
      answer = await this.put(request, card, place, signal);
    } catch (error) {
      const warning = error instanceof NobodyToAsk ? error.advice : messageOf(error);

      if (error instanceof NobodyToAsk) answer = UNATTENDED;
      if (warning !== undefined && !signal.aborted) this.dependencies.warn(warning);
    }

    if (signal.aborted) return;

    this.open.delete(id);
    this.dependencies.answer(id, answer);
  }

  private async put(
    request: AskableRequest,
    card: Card,
    place: DialogPlace,
    signal: AbortSignal,
  ): Promise<Answer> {
    if (signal.aborted) throw reasonOf(signal);

    if (request.kind === 'permission') {
      return (await this.choose({ ...request, place, card }, signal)) ?? DISMISSED;
    }

    const { dialog, warn } = this.dependencies;
    const { message, fields } = request;
    // A model understands any answer, and an MCP server only those that it has listed.
    const isOpen = request.origin === 'agent' && dialog.takesOwnWords === true;

    // Nothing is ever answered for the user.
    if (!dialog.hasForms && needsTyping(fields)) {
      warn(
        `This editor has no forms to type an answer into. ${oneLine(message, TITLE_CHARACTERS)}`,
      );

      return { type: 'declined' };
    }

    const reply = dialog.hasForms
      ? await dialog.fill({ place, message, fields, ...(isOpen && { isOpen }) }, signal)
      : await askByChoices(message, fields, async (title, text, options) => {
          const step = { ...card, title: title || card.title };
          const preview = text === '' ? [] : [{ type: 'markdown', text } as const];

          return (await this.choose({ place, card: step, preview, options }, signal))?.optionId;
        });

    if (reply.type !== 'answered') return reply;

    return { type: 'answered', values: checkValues(fields, reply.values, isOpen) };
  }

  private async choose(
    { place, card, preview, options, allowance }: Choice,
    signal: AbortSignal,
  ): Promise<Extract<Answer, { type: 'selected' }> | undefined> {
    if (signal.aborted) throw reasonOf(signal);

    const { dialog, limits } = this.dependencies;
    const header = headerOf(card, limits);
    const content = previewContent(preview, limits);
    const reply = await dialog.choose({ place, header, content, options, allowance }, signal);
    if (reply === undefined) return undefined;

    const { optionId, reason = '' } = typeof reply === 'string' ? { optionId: reply } : reply;

    if (!options.some(({ id }) => id === optionId)) {
      throw new Failure('invalid_input', 'The editor chose an option that was not offered.');
    }

    const words = cutMiddle(reason.trim(), REASON_CHARACTERS);

    return { type: 'selected', optionId, ...(words && { reason: words }) };
  }
}

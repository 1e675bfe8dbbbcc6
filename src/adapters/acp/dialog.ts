import type * as acp from '@agentclientprotocol/sdk/unstable';
import * as z from 'zod';
import { onAbort } from '../../domain/base/async.js';
import type { PermissionOption, QuestionField } from '../../domain/base/events/interactions.js';
import { Failure, messageOf } from '../../domain/base/failure.js';
import { fence } from '../../domain/base/text/format.js';
import {
  type ChoiceDialog,
  type ChoiceReply,
  type DialogPort,
  type FormDialog,
  type FormReply,
  type LinkDialog,
  NobodyToAsk,
} from '../../ports/dialog.js';
import type { CardChanged, CardHeader } from '../../ports/update-sink.js';
import { habitsOf } from './editor-habits.js';

/** What an editor that shows only titles calls each kind that it offers. */
const KIND_NAMES: Partial<Record<PermissionOption['kind'], string>> = {
  allow_once: 'Accept',
  allow_always: 'Always accept',
  reject_once: 'Reject',
};

const NEXT: PermissionOption = { id: 'next', label: 'Show the next choice', kind: 'reject_once' };

type Editor = Pick<acp.InitializeRequest, 'clientCapabilities' | 'clientInfo'>;

/** The editor's end of a connection, in either version. */
interface Peer {
  request(method: string, params: object, options: acp.SendRequestOptions): Promise<unknown>;
  notify(method: 'elicitation/complete', params: { elicitationId: string }): Promise<void>;
}

/** The fields in which a version's permission request says what it is about. */
type Subject = (card: CardChanged & { readonly header: CardHeader }) => object | Promise<object>;

/** A command is its card's title, which editors show in full. */
function withoutRepeats(dialog: ChoiceDialog): ChoiceDialog {
  const { kind, title } = dialog.header;
  const repeat = kind === 'execute' ? fence(title) : undefined;
  const content = dialog.content.filter((item) => item.type !== 'markdown' || item.text !== repeat);

  return { ...dialog, content };
}

/** The dialog with its text, and what each kind of answer means, in its title. */
function inTitle(dialog: ChoiceDialog): ChoiceDialog {
  const { header, content, options } = dialog;
  const texts = content.flatMap((item) => (item.type === 'markdown' ? [item.text] : []));
  const legend = options.flatMap(({ kind, label }) => {
    const name = KIND_NAMES[kind];

    return name === undefined || name === label ? [] : [`- ${name}: ${label}`];
  });
  const title = [header.title, ...texts, legend.join('\n')].join('\n\n').trimEnd();

  return { ...dialog, header: { ...header, title } };
}

/** Dialogs as ACP's permission requests and, where the editor has them, as its forms. */
export class AcpDialog implements DialogPort {
  readonly hasForms: boolean;
  readonly takesOwnWords: boolean;
  readonly openLink: DialogPort['openLink'];
  /** The client answers by itself, so no refusal is a person's. */
  private readonly isUnattended: boolean;
  private readonly showsOnlyTitles: boolean;

  constructor(
    private readonly client: Peer,
    { clientCapabilities, clientInfo }: Editor,
    private readonly subjectOf: Subject,
  ) {
    this.hasForms = Boolean(clientCapabilities?.elicitation?.form);
    this.takesOwnWords = clientCapabilities?._meta?.['berth/other'] === true;
    this.isUnattended = clientCapabilities?._meta?.['berth/unattended'] === true;
    this.showsOnlyTitles = habitsOf(clientInfo).showsOnlyTitles === true;

    if (clientCapabilities?.elicitation?.url && !this.isUnattended) {
      this.openLink = (dialog, signal) => this.elicitUrl(dialog, signal);
    }
  }

  async choose(given: ChoiceDialog, signal: AbortSignal): Promise<ChoiceReply> {
    const dialog = withoutRepeats(given);
    const reply = await (this.showsOnlyTitles
      ? this.requestByKinds(dialog, signal)
      : this.request(dialog, signal));
    const id = typeof reply === 'object' ? reply.optionId : reply;
    const chosen = dialog.options.find((option) => option.id === id);

    if (this.isUnattended && !chosen?.kind.startsWith('allow')) throw new NobodyToAsk();

    return reply;
  }

  async fill(
    { place, message, fields, isOpen }: FormDialog,
    signal: AbortSignal,
  ): Promise<FormReply> {
    const params: acp.CreateElicitationRequest = {
      mode: 'form',
      sessionId: place.sessionId,
      toolCallId: place.callId,
      message,
      requestedSchema: {
        type: 'object',
        properties: Object.fromEntries(fields.map((field) => [field.key, toProperty(field)])),
        required: fields.filter(({ required }) => required).map(({ key }) => key),
      },
      ...(isOpen && { _meta: { 'berth/other': true } }),
    };

    const { action, content } = await this.ask('elicitation/create', params, formReply(), signal);

    if (this.isUnattended && action !== 'accept') throw new NobodyToAsk();
    if (action === 'decline') return { type: 'declined' };
    if (action !== 'accept') return { type: 'cancelled' };

    const given = Object.entries(content ?? {}).flatMap(([key, value]) =>
      value === null ? [] : [[key, value] as const],
    );

    return { type: 'answered', values: Object.fromEntries(given) };
  }

  private async elicitUrl(
    { linkId: elicitationId, ...link }: LinkDialog,
    signal: AbortSignal,
  ): Promise<boolean> {
    const params: acp.CreateElicitationRequest = { mode: 'url', elicitationId, ...link };

    const unlisten = onAbort(signal, () => {
      this.client.notify('elicitation/complete', { elicitationId }).catch(() => undefined);
    });

    const { action } = await this.ask('elicitation/create', params, formReply(), signal);
    if (action !== 'accept') unlisten();

    return action === 'accept';
  }

  /** Options of one kind cannot be told apart there, so they are offered one after another. */
  private async requestByKinds(dialog: ChoiceDialog, signal: AbortSignal): Promise<ChoiceReply> {
    const accepting = dialog.options.filter(({ kind }) => kind === 'allow_once');
    const earlier = accepting.slice(0, -1);
    const text = `Choices: ${accepting.map(({ label }) => label).join(' · ')}`;

    for (const option of earlier) {
      const content = [...dialog.content, { type: 'markdown', text } as const];
      const id = await this.request(
        inTitle({ ...dialog, content, options: [option, NEXT] }),
        signal,
      );

      if (id !== NEXT.id) return id;
    }

    // The legend must not name an option that the editor drops.
    const options = dialog.options.filter(
      (option, _, all) => option === all.findLast(({ kind }) => kind === option.kind),
    );

    return this.request(inTitle({ ...dialog, options }), signal);
  }

  private async request(dialog: ChoiceDialog, signal: AbortSignal): Promise<ChoiceReply> {
    const { place, header, content, options, allowance = null } = dialog;

    // No content leaves the card as it is.
    const subject = await this.subjectOf({
      type: 'card_changed',
      callId: place.callId,
      header,
      ...(content.length > 0 && { content }),
    });

    const params = {
      sessionId: place.sessionId,
      ...subject,
      options: options.map(({ id, label, kind }) => ({ optionId: id, name: label, kind })),
      ...(this.isUnattended && { _meta: { 'berth/allowance': allowance } }),
    };

    const { outcome, _meta } = await this.ask(
      'session/request_permission',
      params,
      choiceReply(),
      signal,
    );
    if (outcome.outcome !== 'selected') return undefined;

    const { optionId } = outcome;
    const reason = _meta?.['berth/reason'];

    return typeof reason === 'string' ? { optionId, reason } : optionId;
  }

  /** The SDK passes replies on unchecked. */
  private async ask<Reply>(
    method: string,
    params: object,
    schema: z.ZodType<Reply>,
    signal: AbortSignal,
  ): Promise<Reply> {
    const reply = await this.client
      .request(method, params, { cancellationSignal: signal, stopWaitingOnCancel: true })
      .catch((cause: unknown) => {
        const message = `The editor could not ask you: ${messageOf(cause)}`;

        throw new Failure('dialog_failed', message, { cause });
      });

    const parsed = schema.safeParse(reply);
    if (parsed.success) return parsed.data;

    throw new Failure('dialog_failed', `The editor's reply to ${method} was not understood.`);
  }
}

type Choice = Pick<acp.RequestPermissionResponse, 'outcome' | '_meta'>;

function choiceReply(): z.ZodType<Choice> {
  return z.object({
    outcome: z.union([
      z.object({ outcome: z.literal('selected'), optionId: z.string() }),
      z.object({ outcome: z.literal('cancelled') }),
    ]),
    _meta: z.record(z.string(), z.unknown()).nullish().catch(undefined),
  });
}

interface Form {
  readonly action: string;
  readonly content?: Record<string, acp.ElicitationContentValue | null> | null;
}

function formReply(): z.ZodType<Form> {
  const value = z.union([z.string(), z.number(), z.boolean(), z.array(z.string()), z.null()]);

  return z.object({ action: z.string(), content: z.record(z.string(), value).nullish() });
}

function toProperty(field: QuestionField): acp.ElicitationPropertySchema {
  const { type, title, description, options = [] } = field;
  const choices = options.map(({ value, label }) => ({ const: value, title: label }));
  const shown = { title, description, default: field.default };

  if (type === 'choice') return { type: 'string', ...shown, oneOf: choices };
  if (type === 'choices') return { type: 'array', ...shown, items: { anyOf: choices } };

  return { type, ...shown };
}

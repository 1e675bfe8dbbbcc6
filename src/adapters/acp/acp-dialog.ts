import * as z from 'zod';
import type * as acp from '@agentclientprotocol/sdk/unstable';
import type { QuestionField } from '../../domain/events/interactions.js';
import { Failure, messageOf } from '../../domain/failure.js';
import type { ChoiceDialog, DialogPort, FormDialog, FormReply } from '../../ports/dialog.js';
import { toToolCallUpdate } from './acp-tool-call.js';

/** Dialogs as ACP's permission requests and, where the editor has them, as its forms. */
export class AcpDialog implements DialogPort {
  constructor(
    private readonly client: acp.AgentContext,
    readonly hasForms: boolean,
  ) {}

  async choose(dialog: ChoiceDialog, signal: AbortSignal): Promise<string | undefined> {
    const { place, header, content, options } = dialog;

    const params: acp.RequestPermissionRequest = {
      sessionId: place.sessionId,
      // No content leaves the card as it is.
      toolCall: toToolCallUpdate({
        type: 'card_changed',
        callId: place.callId,
        header,
        ...(content.length > 0 && { content }),
      }),
      options: options.map(({ id, label, kind }) => ({ optionId: id, name: label, kind })),
    };

    const { outcome } = await this.ask('session/request_permission', params, choiceReply(), signal);

    return outcome.outcome === 'selected' ? outcome.optionId : undefined;
  }

  async fill({ place, message, fields }: FormDialog, signal: AbortSignal): Promise<FormReply> {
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
    };

    const { action, content } = await this.ask('elicitation/create', params, formReply(), signal);

    if (action === 'decline') return { type: 'declined' };
    if (action !== 'accept') return { type: 'cancelled' };

    const given = Object.entries(content ?? {}).flatMap(([key, value]) =>
      value === null ? [] : [[key, value] as const],
    );

    return { type: 'answered', values: Object.fromEntries(given) };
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

type Choice = Pick<acp.RequestPermissionResponse, 'outcome'>;

function choiceReply(): z.ZodType<Choice> {
  return z.object({
    outcome: z.union([
      z.object({ outcome: z.literal('selected'), optionId: z.string() }),
      z.object({ outcome: z.literal('cancelled') }),
    ]),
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

  if (type === 'choice') return { type: 'string', title, description, oneOf: choices };
  if (type === 'choices') return { type: 'array', title, description, items: { anyOf: choices } };

  return { type, title, description };
}

import * as z from 'zod';
import { Budget, Json } from './values.js';

const TextPart = z.object({ type: z.literal('text'), text: z.string() });

/** `data` is base64. */
const ImagePart = z.object({ type: z.literal('image'), mimeType: z.string(), data: z.string() });

/** What a model can be given. */
export const ContentPart = z.discriminatedUnion('type', [TextPart, ImagePart]);
export type ContentPart = z.infer<typeof ContentPart>;

/** What a user can send. */
export const PromptPart = z.discriminatedUnion('type', [
  TextPart,

  /** `uri` names the file that it shows, until the session has held that against its rules. */
  ImagePart.extend({ uri: z.string().optional() }),

  /** A file or selection whose text the editor sent along. */
  z.object({ type: z.literal('mention'), uri: z.string(), text: z.string() }),

  /**
   * A link. One that was read is submitted with an `artifactId`, which the session replaces by the
   * artifact's `content`. One that was not, or whose image was scaled, has a `note` that says so.
   */
  z.object({
    type: z.literal('link'),
    uri: z.string(),
    name: z.string(),
    /** A PDF that the editor sent along, as base64, until it has been read. */
    pdf: z.string().optional(),
    artifactId: z.string().optional(),
    content: ContentPart.optional(),
    note: z.string().optional(),
  }),
]);
export type PromptPart = z.infer<typeof PromptPart>;

/** Digests of an idempotency key and of the message as it was sent. Masking leaves these alone. */
export const InputKey = z.object({ id: z.string(), content: z.string() });
export type InputKey = z.infer<typeof InputKey>;

export const InboxEntry = z.object({
  id: z.string(),
  /** Only `user` entries are shown as the user's messages. */
  source: z.enum(['user', 'agent', 'background', 'goal']),
  /** The name of the agent that sent it. */
  from: z.string().optional(),
  parts: z.array(PromptPart),
  /** What a slash command stands for. The model gets it in place of the first text part. */
  expansion: z.string().optional(),
  /** The client whose work it comes from, and for which a turn that it starts will run. */
  clientId: z.string().optional(),
  /** Its sender waits for no answer, so a stop holds it back but does not discard it. */
  isSteering: z.boolean().optional(),
  key: InputKey.optional(),
  /** Of a prompt. It is text, since a store may change the order of keys. */
  outputSchema: z.string().optional(),
  /** Of a prompt. */
  budget: Budget.optional(),
  /** Of a report or a message: the budgets of the work that it comes from. */
  budgetIds: z.array(z.string()).optional(),
});
export type InboxEntry = z.infer<typeof InboxEntry>;

export const Channel = z.enum(['text', 'thought']);
export type Channel = z.infer<typeof Channel>;

/** `opaque` holds signatures and the like: only the model that wrote it gets it back. */
export const AssistantBlock = z.discriminatedUnion('type', [
  z.object({ type: z.literal('text'), text: z.string(), opaque: Json.optional() }),
  z.object({ type: z.literal('thought'), text: z.string(), opaque: Json.optional() }),
  z.object({
    type: z.literal('tool_call'),
    /** Berth's own id, unique in the session. It is also the id of the call's card. */
    callId: z.string(),
    providerId: z.string().optional(),
    name: z.string(),
    /** As the model wrote them, so they may not parse. */
    arguments: z.string(),
    opaque: Json.optional(),
  }),
]);
export type AssistantBlock = z.infer<typeof AssistantBlock>;
export type ToolCallBlock = Extract<AssistantBlock, { type: 'tool_call' }>;

import type { ModelInfo, ModelRequest, ToolSpec } from '../../../ports/model.js';
import type { ContentPart } from '../../base/events/messages.js';
import type { LearnedLimits } from '../../base/events/saved-state.js';
import type { Settings } from '../../base/events/values.js';
import type { Conversation } from './conversation.js';
import type { Item } from './items.js';
import { offeredTools } from './offered-tools.js';
import { openingPrefix } from './prefix.js';
import { validMessages, type ValidMessages } from './valid-messages.js';

interface RequestSource {
  readonly cacheKey: string;
  readonly conversation: Conversation;
  readonly info: ModelInfo;
  readonly settings: Settings;
  readonly tools: readonly ToolSpec[];
  /** A last user message that is no part of the conversation. */
  readonly question?: readonly ContentPart[];
  /** Stands in for what the conversation has learned about the model. */
  readonly learned?: LearnedLimits;
}

export interface BuiltRequest extends Omit<ValidMessages, 'messages'> {
  readonly request: ModelRequest;
  /** The model as this conversation has found it to be. */
  readonly info: ModelInfo;
}

function ifOffered(value: string | undefined, offered: readonly string[]): string | undefined {
  return offered.find((candidate) => candidate === value);
}

/** The model's window, or the smaller one that its server has turned out to have. */
export function windowOf(conversation: Conversation, info: ModelInfo): number {
  return Math.min(info.contextWindow, conversation.limitsOf(info.id).window ?? Infinity);
}

/** The one step that makes a valid request out of any conversation, for any model. */
export function buildRequest(source: RequestSource): BuiltRequest {
  const { cacheKey, conversation, settings, question } = source;
  const learned = source.learned ?? conversation.limitsOf(settings.model);
  const info: ModelInfo = {
    ...source.info,
    id: settings.model,
    images: source.info.images && !learned.noImages,
    maxImages: learned.maxImages ?? source.info.maxImages,
    maxTotalImageBytes: learned.maxTotalImageBytes ?? source.info.maxTotalImageBytes,
    contextWindow: windowOf(conversation, source.info),
  };

  const items: readonly Item[] = question
    ? [...conversation.items, { kind: 'input', seq: Infinity, content: [...question] }]
    : conversation.items;

  const system = conversation.systemPrompt?.text.toWellFormed() ?? '';
  const tools = offeredTools(source.tools, info, learned);
  // Behind a gateway's own name for it, such a model is known only by its refusal.
  const isBound = info.bindsThinking === true || learned.signaturesFromSeq > 0;

  const { messages, ...facts } = validMessages(items, {
    info,
    opening: isBound ? openingPrefix({ system, tools }) : undefined,
    imagesFromSeq: learned.imagesFromSeq,
    // A signature may be bound to the system prompt under which it was made.
    signaturesFromSeq: Math.max(learned.signaturesFromSeq, conversation.systemPrompt?.seq ?? 0),
  });

  const request: ModelRequest = {
    model: settings.model,
    system,
    messages,
    tools,
    cacheKey,
    reasoningEffort: ifOffered(settings.reasoningEffort, info.reasoningEfforts),
    serviceTier: ifOffered(settings.serviceTier, info.serviceTiers),
    verbosity: ifOffered(settings.responseVerbosity, info.verbosities),
  };

  return { request, info, ...facts };
}

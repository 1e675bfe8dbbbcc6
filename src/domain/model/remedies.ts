import type { ModelRequest } from '../../ports/model.js';
import type { LearnedLimits } from '../base/events/saved-state.js';
import type { Failure } from '../base/failure.js';
import { MIB } from '../base/limits.js';
import { learn, type Lesson } from './context/learned-limits.js';
import { ALL_TOOLS, hasRefinements, isFromMcp, MCP_TOOLS } from './context/offered-tools.js';
import type { BuiltRequest } from './context/request.js';
import { sum } from './context/tokens.js';
import type { SentImage } from './context/valid-messages.js';

/** Below this, an overflow that names no window says too little to cap all later requests. */
const SMALLEST_GUESSED_WINDOW = 16_000;

/** Something in the history that the model refused, and that later requests can leave out. */
export interface Remedy extends Lesson {
  /** For the user, unless building the next request tells them anyway. */
  readonly warning?: string;
}

/** A remedy for a refusal whose cause is in doubt. It is kept only if the request then succeeds. */
export interface Guess {
  readonly remedy: Remedy;
  readonly failure: Failure;
}

const WITHOUT_IMAGES: Remedy = { limit: 'stored_images', warning: 'Going on without images' };
const WITHOUT_THINKING: Remedy = {
  limit: 'stored_signatures',
  warning: 'Going on without earlier thinking',
};

const PLAIN_MCP_SCHEMAS: Remedy = {
  limit: 'plain_schema',
  tool: MCP_TOOLS,
  warning: 'Going on with plainer schemas for MCP tools',
};

const PLAIN_SCHEMAS: Remedy = {
  limit: 'plain_schema',
  tool: ALL_TOOLS,
  warning: 'Going on with plainer schemas for all tools',
};

/** The part of what was refused that is taken for the limit, if the provider states none. */
const ACCEPTED_SHARE = 2 / 3;

function bytesOf(images: readonly SentImage[]): number {
  return sum(images, ({ bytes }) => bytes);
}

export function statedWindow(failure: Failure): number | undefined {
  const window = failure.data?.window;

  return typeof window === 'number' && window > 0 ? window : undefined;
}

/** The window that an overflow reveals: the stated one, or a little under the refused size. */
export function windowFrom(failure: Failure, refusedTokens: number): number | undefined {
  const guess = Math.floor(refusedTokens * 0.9);

  return statedWindow(failure) ?? (guess >= SMALLEST_GUESSED_WINDOW ? guess : undefined);
}

/** For a cause that the provider names. */
export function remedyFor(
  failure: Failure,
  { request, sentImages }: BuiltRequest,
): Remedy | undefined {
  switch (failure.code) {
    case 'signature_rejected':
      return WITHOUT_THINKING;
    case 'images_unsupported':
      return sentImages.length > 0 ? { limit: 'no_images' } : undefined;
    case 'schema_rejected':
      return schemaRemedy(failure, request);
    default:
      return undefined;
  }
}

function schemaRemedy({ data }: Failure, { tools }: ModelRequest): Remedy | undefined {
  const blamed = tools.find(({ name }) => name === data?.tool);
  if (!blamed) return undefined;

  const tool = blamed.name;

  return hasRefinements(blamed)
    ? { limit: 'plain_schema', tool, warning: `Going on with a plainer schema for ${tool}` }
    : { limit: 'no_tool', tool, warning: `Going on without the tool ${tool}` };
}

export function blamesImages(failure: Failure, { sentImages }: BuiltRequest): boolean {
  if (failure.code === 'image_rejected') return sentImages.length > 0;

  // A body that is too large for its images' bytes says nothing about the window.
  return (
    failure.code === 'context_overflow' &&
    statedWindow(failure) === undefined &&
    bytesOf(sentImages) > MIB
  );
}

/** Without the older images, if there are any, and then without all. */
function imageSuspects(images: readonly SentImage[]): Remedy[] {
  const keepFromSeq = images.at(-1)?.seq;
  if (keepFromSeq === undefined) return [];

  const older: Remedy = {
    ...WITHOUT_IMAGES,
    keepFromSeq,
    warning: 'Going on without older images',
  };

  return images.some(({ seq }) => seq < keepFromSeq) ? [older, WITHOUT_IMAGES] : [WITHOUT_IMAGES];
}

/** Leaves out some of the images that were refused, the oldest first. */
export function fewerImages({ data }: Failure, images: readonly SentImage[]): Remedy {
  if (images.length > 1 && data?.excess === 'bytes') {
    return { limit: 'image_bytes', most: Math.floor(bytesOf(images) * ACCEPTED_SHARE) };
  }

  if (images.length > 1 && data?.excess === 'count') {
    const stated = Number(data.maxImages);
    const most = stated < images.length ? stated : Math.floor(images.length * ACCEPTED_SHARE);

    return { limit: 'image_count', most };
  }

  return imageSuspects(images)[0] ?? WITHOUT_IMAGES;
}

function hasSignatures({ messages }: ModelRequest): boolean {
  return messages.some(
    (message) => message.role === 'assistant' && message.blocks.some(({ opaque }) => opaque),
  );
}

/** What could be left out of a request whose refusal does not say which part is at fault. */
export function suspectsIn({ code }: Failure, { request, sentImages }: BuiltRequest): Remedy[] {
  const refined = request.tools.filter(hasRefinements);
  const foreign = refined.some(isFromMcp) ? [PLAIN_MCP_SCHEMAS] : [];

  if (code === 'schema_rejected') {
    return refined.every(isFromMcp) ? foreign : [...foreign, PLAIN_SCHEMAS];
  }

  return [
    ...imageSuspects(sentImages),
    ...(hasSignatures(request) ? [WITHOUT_THINKING] : []),
    ...foreign,
  ];
}

/** The limits as they would be with the guess confirmed. */
export function assuming(known: LearnedLimits, { remedy }: Guess): LearnedLimits {
  return learn(known, { ...remedy, seq: Infinity });
}

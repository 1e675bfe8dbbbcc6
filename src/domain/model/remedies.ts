import type { ModelRequest } from '../../ports/model.js';
import type { LearnedLimits } from '../base/events/saved-state.js';
import type { EventOf } from '../base/events/session-event.js';
import type { Failure } from '../base/failure.js';
import { MIB } from '../base/limits.js';
import { learn } from './context/learned-limits.js';
import { sum } from './context/tokens.js';

/** Below this, an overflow that names no window says too little to cap all later requests. */
const SMALLEST_GUESSED_WINDOW = 16_000;

/** Something in the history that the model refused, and that later requests can leave out. */
export interface Remedy {
  readonly limit: EventOf<'model_limit_learned'>['limit'];
  /** For the user, unless building the next request tells them anyway. */
  readonly warning?: string;
}

/** A remedy for a refusal that names no cause. It is kept only if the request then succeeds. */
export interface Guess {
  readonly remedy: Remedy;
  readonly failure: Failure;
}

const WITHOUT_IMAGES: Remedy = { limit: 'stored_images', warning: 'Going on without images' };
const WITHOUT_THINKING: Remedy = {
  limit: 'stored_signatures',
  warning: 'Going on without earlier thinking',
};

function imageBytes({ messages }: ModelRequest): number {
  const parts = messages.flatMap((message) =>
    message.role === 'assistant' ? [] : message.content,
  );

  return sum(parts, (part) => (part.type === 'image' ? part.data.length : 0));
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

export function remedyFor(failure: Failure, request: ModelRequest): Remedy | undefined {
  switch (failure.code) {
    case 'signature_rejected':
      return WITHOUT_THINKING;
    case 'images_unsupported':
      return imageBytes(request) > 0 ? { limit: 'no_images' } : undefined;
    case 'image_rejected':
      return imageBytes(request) > 0 ? WITHOUT_IMAGES : undefined;
    case 'context_overflow': {
      // A body that is too large for its images' bytes says nothing about the window.
      const isForImages = statedWindow(failure) === undefined && imageBytes(request) > MIB;

      return isForImages ? WITHOUT_IMAGES : undefined;
    }
    default:
      return undefined;
  }
}

function hasSignatures({ messages }: ModelRequest): boolean {
  return messages.some(
    (message) => message.role === 'assistant' && message.blocks.some(({ opaque }) => opaque),
  );
}

/** What could be left out of a request that was refused for no known reason. */
export function suspectsIn(request: ModelRequest): Remedy[] {
  return [
    ...(imageBytes(request) > 0 ? [WITHOUT_IMAGES] : []),
    ...(hasSignatures(request) ? [WITHOUT_THINKING] : []),
  ];
}

/** The limits as they would be with the guess confirmed. */
export function assuming(known: LearnedLimits, { remedy }: Guess): LearnedLimits {
  return learn(known, { limit: remedy.limit, seq: Infinity });
}

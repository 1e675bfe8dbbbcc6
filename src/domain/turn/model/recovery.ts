import type { ModelRequest } from '../../../ports/model.js';
import type { EventOf } from '../../events/session-event.js';
import type { Failure } from '../../failure.js';
import { MIB } from '../../limits/units.js';
import { sum } from '../context/tokens.js';

/** Below this, an overflow that names no window says too little to cap all later requests. */
const SMALLEST_GUESSED_WINDOW = 16_000;

/** Something in the history that the model refused, and that later requests can leave out. */
export interface Remedy {
  readonly limit: EventOf<'model_limit_learned'>['limit'];
  /** For the user, unless building the next request tells them anyway. */
  readonly warning?: string;
}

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
  const withoutImages = { limit: 'stored_images', warning: 'Going on without images' } as const;

  switch (failure.code) {
    case 'signature_rejected':
      return { limit: 'stored_signatures', warning: 'Going on without earlier thinking' };
    case 'images_unsupported':
      return imageBytes(request) > 0 ? { limit: 'no_images' } : undefined;
    case 'image_rejected':
      return imageBytes(request) > 0 ? withoutImages : undefined;
    case 'context_overflow': {
      // A body that is too large for its images' bytes says nothing about the window.
      const isForImages = statedWindow(failure) === undefined && imageBytes(request) > MIB;

      return isForImages ? withoutImages : undefined;
    }
    default:
      return undefined;
  }
}

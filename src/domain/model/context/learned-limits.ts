import type { LearnedLimits } from '../../base/events/saved-state.js';
import type { EventOf } from '../../base/events/session-event.js';

export const NOTHING_LEARNED: LearnedLimits = {
  noImages: false,
  imagesFromSeq: 0,
  signaturesFromSeq: 0,
};

type Lesson = Pick<EventOf<'model_limit_learned'>, 'limit' | 'tokens'> & { readonly seq: number };

export function learn(known: LearnedLimits, { limit, tokens, seq }: Lesson): LearnedLimits {
  switch (limit) {
    case 'no_images':
      return { ...known, noImages: true };
    case 'stored_images':
      return { ...known, imagesFromSeq: seq };
    case 'stored_signatures':
      return { ...known, signaturesFromSeq: seq };
    case 'window':
      return tokens !== undefined && tokens > 0 ? { ...known, window: tokens } : known;
  }
}

import type { EventOf } from '../../base/events/session-event.js';

/** What one model has refused in this conversation. */
export interface LearnedLimits {
  readonly noImages: boolean;
  /** Images stored before this `seq` are left out. */
  readonly imagesFromSeq: number;
  /** Thinking and signatures stored before this `seq` are left out. */
  readonly signaturesFromSeq: number;
  readonly window?: number;
}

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

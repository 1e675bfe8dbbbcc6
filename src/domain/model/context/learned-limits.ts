import type { LearnedLimits } from '../../base/events/saved-state.js';
import type { EventOf } from '../../base/events/session-event.js';

export const NOTHING_LEARNED: LearnedLimits = {
  noImages: false,
  imagesFromSeq: 0,
  signaturesFromSeq: 0,
};

export type Lesson = Pick<
  EventOf<'model_limit_learned'>,
  'limit' | 'tokens' | 'most' | 'keepFromSeq' | 'tool'
>;

export function learn(
  known: LearnedLimits,
  lesson: Lesson & { readonly seq: number },
): LearnedLimits {
  const { limit, tokens, most, seq, keepFromSeq = seq, tool = '' } = lesson;

  switch (limit) {
    case 'no_images':
      return { ...known, noImages: true };
    case 'stored_images':
      return { ...known, imagesFromSeq: keepFromSeq };
    case 'image_count':
      return { ...known, maxImages: most };
    case 'image_bytes':
      return { ...known, maxTotalImageBytes: most };
    case 'plain_schema':
      return { ...known, plainTools: [...(known.plainTools ?? []), tool] };
    case 'no_tool':
      return { ...known, refusedTools: [...(known.refusedTools ?? []), tool] };
    case 'stored_signatures':
      return { ...known, signaturesFromSeq: seq };
    case 'window':
      return tokens !== undefined && tokens > 0 ? { ...known, window: tokens } : known;
  }
}

import type { ModelInfo } from '../../../ports/model.js';
import type { ContentPart } from '../../base/events/messages.js';
import type { Item } from './items.js';

type Image = Extract<ContentPart, { type: 'image' }>;

const IMAGE_TYPES = new Set(['image/png', 'image/jpeg', 'image/gif', 'image/webp']);

export function whyUnfit(image: Image, info: ModelInfo): string | undefined {
  if (!info.images) return 'this model does not take images';
  if (image.data === '') return 'it is empty';
  if (!IMAGE_TYPES.has(image.mimeType)) return 'only PNG, JPEG, GIF and WebP can be sent';
  if (info.refusesGif && image.mimeType === 'image/gif')
    return 'this model takes PNG, JPEG and WebP, but no GIF';

  const limit = info.maxImageBytes ?? Infinity;

  return image.data.length > limit ? `it is over the limit of ${limit} bytes as base64` : undefined;
}

/** The sizes of the images that could be sent, in groups that were new to the model together. */
function batchesOf(items: readonly Item[], info: ModelInfo, fromSeq: number): number[][] {
  const batches: number[][] = [];
  let batch: number[] | undefined;

  function add(source?: { seq: number; content: readonly ContentPart[] }): void {
    if (!source || source.seq < fromSeq) return;

    for (const part of source.content) {
      if (part.type !== 'image' || whyUnfit(part, info)) continue;

      if (!batch) batches.push((batch = []));
      batch.push(part.data.length);
    }
  }

  for (const item of items) {
    if (item.kind === 'input') add(item);
    if (item.kind !== 'reply') continue;

    batch = undefined;
    for (const block of item.blocks) {
      if (block.type === 'tool_call') add(item.results.get(block.callId));
    }
  }

  return batches;
}

/**
 * How many of the oldest images a request has no room for. Each drop costs the prompt cache, so it
 * frees half of the room. Images that are new go only if they alone do not fit, and the last never.
 */
export function crowdedOut(items: readonly Item[], info: ModelInfo, fromSeq: number): number {
  const { maxImages = Infinity, maxTotalImageBytes = Infinity } = info;
  const kept: number[] = [];
  let bytes = 0;
  let dropped = 0;

  const isOver = (share: number): boolean =>
    kept.length > maxImages * share || bytes > maxTotalImageBytes * share;

  function shrink(share: number, spared: number): void {
    for (; kept.length > spared && isOver(share); dropped += 1) bytes -= kept.shift() ?? 0;
  }

  for (const batch of batchesOf(items, info, fromSeq)) {
    for (const size of batch) {
      kept.push(size);
      bytes += size;
    }

    if (isOver(1)) shrink(0.5, batch.length);
    shrink(1, 1);
  }

  return dropped;
}

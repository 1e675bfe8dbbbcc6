import type { CardContent, CardHeader } from '../../../ports/update-sink.js';
import type { Card, Display } from '../../base/events/cards.js';
import type { Limits } from '../../base/limits.js';
import { cutMiddle, head } from '../../base/text/cut.js';
import { code, fence } from '../../base/text/format.js';
import { approximateSize } from '../../base/text/size.js';
import { bytesOf, payloadBytes } from './update-queue.js';

const FENCE_CHARACTERS = '```\n\n```'.length;
const MOST_LOCATIONS = 100;
const PATH_CHARACTERS = 4096;
/** More texts than this are shown as one, since each would get too little of the budget. */
const MOST_TEXTS = 8;

const ESCAPE = '\u001b';
const TERMINAL_CODES = new RegExp(`${ESCAPE}\\[[0-?]*[ -/]*[@-~]`, 'g');

export function prose(text: string): CardContent {
  return { type: 'markdown', text };
}

/** Raw output as a code block. Colour codes mean nothing there. */
export function fenced(text: string): CardContent {
  return prose(fence(text.replace(TERMINAL_CODES, '')));
}

/** The characters of raw output that fit a card together with their fence. */
export function outputBudget(limits: Limits): number {
  return Math.max(1, limits.cardDisplayCharacters - FENCE_CHARACTERS);
}

function withFewTexts(display: readonly Display[]): readonly Display[] {
  const texts = display.flatMap((item) => (item.type === 'text' ? [item.text] : []));
  if (texts.length <= MOST_TEXTS) return display;

  const others = display.filter(({ type }) => type !== 'text');

  return [{ type: 'text', text: texts.join('\n') }, ...others];
}

/** The most that each text may keep so that all fit the budget. Short ones stay whole. */
function fairShare(display: readonly Display[], type: 'text' | 'markdown', budget: number): number {
  const lengths = display.flatMap((item) => (item.type === type ? [item.text.length] : []));
  let left = budget;

  for (const [index, length] of lengths.sort((a, b) => a - b).entries()) {
    const share = Math.floor(left / (lengths.length - index));
    if (length > share) return share;

    left -= length;
  }

  return budget;
}

function tooLarge(item: Display): CardContent {
  if (item.type !== 'diff') return prose('The image is too large to show.');

  return prose(`The change to ${code(head(item.path, PATH_CHARACTERS))} is too large to show.`);
}

/** Replaces by a note whatever would make the update too large to send. */
function withinPayload(
  display: readonly Display[],
  limits: Limits,
  render: (item: Display) => CardContent,
): CardContent[] {
  let room = payloadBytes(limits);

  return display.map((item) => {
    const content = render(item);
    if (content.type === 'markdown') return content;

    const bytes = bytesOf(content);
    if (bytes > room) return tooLarge(item);

    room -= bytes;

    return content;
  });
}

function render(item: Display, textShare: number, proseShare: number): CardContent {
  if (item.type === 'text') return fenced(cutMiddle(item.text, textShare));

  return item.type === 'markdown' ? prose(cutMiddle(item.text, proseShare)) : item;
}

/** A result as its card shows it. All its raw text shares one budget. */
export function resultContent(display: readonly Display[], limits: Limits): CardContent[] {
  const shown = withFewTexts(display.filter((item) => !('text' in item) || item.text !== ''));
  const textShare = fairShare(shown, 'text', outputBudget(limits));
  const proseShare = fairShare(shown, 'markdown', limits.cardCharacters);

  return withinPayload(shown, limits, (item) => render(item, textShare, proseShare));
}

/** What the user is asked to approve. It is cut only where it could not be sent otherwise. */
export function previewContent(display: readonly Display[], limits: Limits): CardContent[] {
  const share = payloadBytes(limits);

  return withinPayload(display, limits, (item) => render(item, share, share));
}

export function headerOf(card: Card, limits: Limits): CardHeader {
  const { name, kind, title, locations, input } = card;
  const showsInput = input !== undefined && approximateSize(input) <= limits.cardCharacters;

  return {
    name,
    kind,
    title: head(title, limits.cardDisplayCharacters),
    locations: locations
      .filter(({ path }) => path.length <= PATH_CHARACTERS)
      .slice(0, MOST_LOCATIONS),
    ...(showsInput && { input }),
  };
}

import { structuredPatch } from 'diff';
import type { Display } from '../../base/events/cards.js';
import { code, fence, markedLines } from '../../base/text/format.js';
import { quote } from './prose.js';

/** The cost of a diff grows with the square of the lines that differ. */
const MOST_CHANGED_LINES = 2000;

function diffLines(oldText: string, newText: string): string[] {
  const options = { context: 3, maxEditLength: MOST_CHANGED_LINES };
  const patch = structuredPatch('', '', oldText, newText, undefined, undefined, options);

  return patch
    ? patch.hunks.flatMap(({ lines }, index) => (index === 0 ? lines : ['@@', ...lines]))
    : [...markedLines('-', oldText), ...markedLines('+', newText)];
}

/** One piece of a card as Markdown. Empty if it shows nothing. */
export function showDisplay(display: Display): string {
  switch (display.type) {
    case 'text':
      return display.text.trim() && fence(display.text);
    case 'markdown':
      return display.text.trim() && quote(display.text);
    case 'image':
      return `An image (${code(display.mimeType)})`;
    case 'diff':
      return `${code(display.path)}\n\n${fence(diffLines(display.oldText ?? '', display.newText).join('\n'), 'diff')}`;
  }
}

import assert from 'node:assert/strict';
import { renderMarkdown } from '../../../src/client/view/markdown.js';
import { inColour } from '../../../src/client/view/palette.js';
import { sanitize, Sanitizer } from '../../../src/client/view/sanitizer.js';
import { plainText } from '../../../src/domain/terminal/plain-text.js';
import { textTargets } from '../target.js';

const ESCAPES = ['\x1b[1;31mred\x1b[0m\r\n', '\x1b]8;;https://a\x07link\x1b\\ \x9b2J\x08😀'];

const sanitiser = textTargets({
  name: 'sanitiser',
  samples: ESCAPES,

  read(text) {
    const stream = new Sanitizer();
    const pieces = text.split('').map((unit) => stream.push(unit));

    assert.doesNotMatch(sanitize(text), /[^\P{Cc}\t\n]|\u202e/u);
    assert.equal(pieces.join(''), sanitize(text), 'It does not matter where a stream is cut.');
  },
});

const commandOutput = textTargets({
  name: 'command output',
  samples: ESCAPES,
  read: (text) => assert.ok(!plainText(text).includes('\x1b')),
});

const markdown = textTargets({
  name: 'Markdown',
  longest: 128 * 1024,
  samples: [
    '# A **b _c_** `d` ~~e~~ [f](g) \\*\n\n> 日本語 😀\n---\n',
    '1. a\n   - b\n```ts\n\tc\n```\n',
    '| a | b |\n|:--|--:|\n| c \\| d | **e** |\n',
  ],

  read(text) {
    for (const width of [1, 80, Infinity])
      renderMarkdown(sanitize(text), { width, paint: inColour });
  },
});

export const CLIENT_TARGETS = [...sanitiser, ...commandOutput, ...markdown];

import { expect, test } from '@jest/globals';
import { CardView } from '../../src/client/view/card-view.js';
import { Card } from '../../src/client/view/card.js';
import { noColour } from '../../src/client/view/layout.js';
import { TerminalTails } from '../../src/client/view/terminal-tails.js';

const COMMAND = String.raw`rm a*b c*d && find . -exec ls {} \;`;

test.each([COMMAND, `\`\`\`sh\n${COMMAND}\n\`\`\``])(
  'a request shows %j as it will run',
  (text) => {
    const view = new CardView({ paint: noColour, width: 80 }, '/project', new TerminalTails());
    const card = new Card();

    card.title = 'Clean up';
    card.kind = 'execute';
    card.content = [{ type: 'content', content: { type: 'text', text } }];

    expect(view.whole(card).join('\n')).toContain(COMMAND);
  },
);

test.each([
  ['`reboot`', '`reboot`'],
  ['ls\u200b\u{e0041} a\u200db 👨\u200d👩', 'ls\\u200b\\ue0041 a\\u200db 👨\u200d👩'],
])('a request hides no part of %j', (command, shown) => {
  const view = new CardView({ paint: noColour, width: 80 }, '/project', new TerminalTails());
  const card = new Card();

  card.merge({ toolCallId: 'c', title: command, kind: 'execute', rawInput: { command } }, {});

  expect(view.whole(card).join('\n')).toContain(shown);
});

test('a card of /diff is shown whole, with its excerpts under one heading', () => {
  const view = new CardView({ paint: noColour, width: 80 }, '/project', new TerminalTails());
  const card = new Card();

  const content = Array.from({ length: 40 }, (_, index) => ({
    type: 'diff' as const,
    path: '/project/a',
    oldText: 'old\n',
    newText: 'new\n',
    _meta: { 'berth/excerpt': { oldLine: index * 10 + 1, newLine: index * 10 + 1 } },
  }));

  card.merge({ toolCallId: 'c', name: 'diff', status: 'completed', content }, {});
  const rows = view.finished(card);

  expect(rows.filter((row) => / a \+/.test(row))).toEqual(['  a +40 -40']);
  expect(rows.at(-1)).toMatch(/391 \+ new/);
});

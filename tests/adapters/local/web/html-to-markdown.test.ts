import { expect, test } from '@jest/globals';
import { htmlToMarkdown } from '../../../../src/adapters/local/web/html-to-markdown.js';
import { DEFAULT_LIMITS } from '../../../../src/domain/base/limits.js';

const UNHURRIED = { ...DEFAULT_LIMITS, fetchHtmlSeconds: 60 };

const convert = (html: string, limits = UNHURRIED) =>
  htmlToMarkdown(html, new URL('https://a.test/docs/page'), limits);

test.each([
  ['the title', '<head><title>Guide</title></head><p>max_size * 2', '# Guide\n\nmax_size * 2'],
  [
    'no scripts, styles, drawings or comments',
    'a<SCRIPT>x("<p>")</script><style>p{}</style><svg a="b"/> b<!-- <script> --> c<script>cut',
    'a b c',
  ],
  [
    'links that can be fetched',
    '<a href="../api">API</a> <a href="#top">Top</a> <a href="javascript:f()">Menu</a>',
    '[API](https://a.test/api) Top Menu',
  ],
  [
    'no inline images',
    '<img alt="Plot" src="data:image/png;base64,AAAA"><img src="a.png">',
    '![Plot]()',
  ],
  [
    'code as written',
    '<pre><code class="language-js">a &lt; b\n  ```</code></pre>',
    '````js\na < b\n  ```\n````',
  ],
  [
    'the lines of highlighted code',
    '<pre><span>a<br></span><div>b</div><div>c<br></div><div>d</div>\ne</pre>',
    '```\na\nb\nc\nd\ne\n```',
  ],
  ["links from the page's base", '<base href="/v2/"><a href=a>A</a>', '[A](https://a.test/v2/a)'],
  [
    'tables',
    '<table><thead><tr><th>A<th>B</thead><tr><td><td><p>1|2</p></table>',
    '| A | B |\n| --- | --- |\n|  | 1\\|2 |',
  ],
])('the Markdown has %s', (_name, html, text) => {
  expect(convert(html)).toEqual({ text, truncated: false });
});

test('a page with too many tags is cut', () => {
  const limits = { ...UNHURRIED, fetchHtmlTags: 2 };

  expect(convert('<p>a<p>b<p>c', limits)).toEqual({ text: 'a\n\nb', truncated: true });
});

test('a page that is nested too deeply still gives its words', () => {
  expect(convert(`${'<span>'.repeat(15_000)}words`).text).toBe('words');
});

test('markup that would take minutes to convert gives its words instead', () => {
  const page = Array.from({ length: 1500 }, (_, id) => `<p><b id="${id}">word`).join('');

  const { text } = convert(page, { ...DEFAULT_LIMITS, fetchHtmlSeconds: 0.05 });

  expect(text.split('\n')).toEqual(Array(1500).fill('word'));
});

test('a huge run of blanks is shortened', () => {
  const { text } = convert(`<pre>a${' '.repeat(500_000)}b</pre>`);

  expect(text).toMatch(/^```\na {120}b\n```$/);
});

import assert from 'node:assert/strict';
import { Readable } from 'node:stream';
import { brotliCompressSync, gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { decode, encodeOver, pieceDecoder } from '../../../src/adapters/local/files/encoding.js';
import { pageText, readBody } from '../../../src/adapters/local/web/download.js';
import { verdictIn } from '../../../src/domain/agent/goals.js';
import { DEFAULT_LIMITS } from '../../../src/domain/base/limits.js';
import { referencesIn } from '../../../src/domain/base/text/references.js';
import { readRule } from '../../../src/domain/model/context/rule-file.js';
import { ThinkTags } from '../../../src/domain/model/think-tags.js';
import { isAfterCursor } from '../../../src/domain/runtime/listing.js';
import { closeFences } from '../../../src/domain/session/export/export-markdown.js';
import { readFrontMatter } from '../../../src/domain/tools/skills/front-matter.js';
import { parseFileUri } from '../../../src/domain/workspace/file-uri.js';
import { displayPath, isAbsolute, resolvePath } from '../../../src/domain/workspace/paths.js';
import { chunkSizes, chunksOf, flipped, flips, textsLike } from '../mutations.js';
import { target, textTargets } from '../target.js';

const uris = textTargets({
  name: 'file URIs',
  samples: ['file:///w/a%20b/%C3%A9.ts#L3:9', 'file:///c%3A/w/../a', 'file://server/share/a#L1'],

  read(uri) {
    for (const cwd of ['/w', 'C:\\w']) {
      const { path = cwd, line = 1, lines = 1 } = parseFileUri(uri, cwd) ?? {};

      assert.ok(isAbsolute(path) && !path.includes('\0') && line >= 1 && lines >= 1);
    }
  },
});

const frontMatter = textTargets({
  name: 'front matter',
  samples: [
    '---\nname: "a \\"b\\" \\u00e9" # c\nargument-hint: [a] [b]\n---\nDo $ARGUMENTS.',
    "  ---\n  description: >-\n    one\n    two\n  'tags':\n  - 'it''s'\n  ...\n",
  ],
  read: readFrontMatter,
});

const imports = textTargets({
  name: 'instruction imports',
  longest: DEFAULT_LIMITS.instructionFileBytes,
  samples: ["See @docs/a\\ b.md#c, `@d` <!-- @e --> and @~/f's.", '> 1. ~~~ a\n@b\n~~~\n```\n@c'],

  read(text) {
    for (const name of referencesIn(text)) assert.match(name, /^[^\0\n]+$/);
  },
});

const rules = textTargets({
  name: 'instruction rules',
  longest: DEFAULT_LIMITS.instructionFileBytes,
  samples: [
    '---\nglobs: ["src/**/*.{ts,tsx}", docs/]\n---\nA',
    '---\npaths:\n  - *.py\n  - a\n---\n',
  ],

  read(text) {
    const { occasion } = readRule(text);

    if (occasion.type === 'files') occasion.fits('src/a/b.ts');
  },
});

function partedThinking(pieces: string[]) {
  const tags = new ThinkTags();
  const parted = { text: '', thought: '' };
  const found = [...pieces.flatMap((piece) => tags.push(piece)), ...tags.end()];

  for (const { type, text } of found) parted[type] += text;

  return parted;
}

const thinking = textTargets({
  name: 'think tags',
  samples: [' <think> a </thi </think> b <think>', '[THINK]a[/THINK]', '<thinking>a</think'],
  read: (text) => assert.deepEqual(partedThinking([...text]), partedThinking([text])),
});

const fences = textTargets({
  name: 'exported Markdown',
  samples: ['```ts\na\n```', ' ~~~ b\rc'],
  read: closeFences,
});

const pages = textTargets({
  name: 'web pages',
  share: 0.2,
  samples: [
    '<!doctype html><meta charset="latin1"><title>T</title><h1>A&nbsp;<a href="../b?c">é</a></h1>',
    '<table><thead><tr><th>a|<tbody><tr><td><img alt=b src=//c/d></table><!-- e --><svg a/>',
    '<ol start=3><li><pre class=lang-ts><code>```</code></pre><blockquote><b>a</b></ol><script>',
  ],
  read: (html) =>
    pageText(Buffer.from(html), 'text/html', new URL('https://example.com/a/'), DEFAULT_LIMITS),
});

const saved = fc
  .tuple(
    textsLike(['\ufeffcafé €\r\n', 'plain words\n', '😀 日本語']),
    fc.constantFrom('utf8' as const, 'utf16le' as const, 'latin1' as const),
    flips,
  )
  .map(([text, encoding, flip]) => flipped(Buffer.from(text, encoding), flip));

const files = fc.tuple(fc.oneof(saved, fc.uint8Array()), chunkSizes);

const decoding = target('text decoding', 1, files, ([content, size]) => {
  const bytes = Buffer.from(content);
  const pieces = [...chunksOf(bytes, size)];

  const { text, encoding, isLossy } = decode(bytes);

  // Broken UTF-16 may be refused. Anything else is saved as it was read.
  if (encoding === 'utf-8' || !isLossy) {
    assert.deepEqual(encodeOver('/a', bytes, text), bytes);
  }

  pieces.forEach(pieceDecoder(pieces[0] ?? bytes));
});

const BODY_BYTES = 100;
const COMPRESSORS = { gzip: gzipSync, br: brotliCompressSync };

const bodies = fc.tuple(fc.constantFrom('gzip' as const, 'br' as const), fc.nat(200), flips);

const compression = target('compressed bodies', 0.2, bodies, async ([encoding, length, flip]) => {
  const sent = flipped(COMPRESSORS[encoding]('a'.repeat(length)), flip);

  try {
    const { bytes, truncated } = await readBody(Readable.from([sent]), encoding, BODY_BYTES);

    assert.ok(bytes.length <= BODY_BYTES);
    assert.ok(flip || truncated === length > BODY_BYTES);
  } catch (error) {
    assert.ok(flip && Object.hasOwn(error as Error, 'errno'), error as Error);
  }
});

const paths = textTargets({
  name: 'paths',
  samples: ['../a/./b//c/', 'C:\\w\\..\\a', '\\\\server\\share\\a', '/w/a'],

  read(text) {
    for (const cwd of ['/w', 'C:\\w']) {
      const path = resolvePath(cwd, text);

      assert.ok(isAbsolute(path));
      assert.equal(resolvePath(cwd, path), path);
      displayPath(cwd, path);
    }
  },
});

const cursors = textTargets({
  name: 'cursors',
  samples: ['after:1700000000000:session_a1'],
  read: (cursor) => isAfterCursor(cursor)({ sessionId: 'a', updatedAt: 1 }),
});

const verdicts = textTargets({
  name: 'verdicts',
  samples: ['It holds.\n**VERDICT: achieved**\n', '> verdict - blocked\nVERDICT: incomplete'],
  read: (report) => assert.ok(verdictIn(report) !== 'achieved' || /achieved/i.test(report)),
});

export const DOCUMENT_TARGETS = [
  ...[...uris, ...frontMatter, ...fences, ...pages, decoding, compression],
  ...[...imports, ...rules, ...thinking, ...paths, ...cursors, ...verdicts],
];

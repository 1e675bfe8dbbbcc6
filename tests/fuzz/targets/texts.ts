import assert from 'node:assert/strict';
import fc from 'fast-check';
import { valueIn } from '../../../src/domain/agent/reply-value.js';
import { storeFailure } from '../../../src/domain/agent/store-call.js';
import { budgetIn } from '../../../src/domain/base/text/budget.js';
import { Redactor, StreamedText } from '../../../src/domain/base/text/redactor.js';
import { referencesIn } from '../../../src/domain/base/text/references.js';
import { encodingFor } from '../../../src/domain/runtime/content.js';
import { pathsOf } from '../../../src/domain/session/attached-files.js';
import { isAbsolute } from '../../../src/domain/workspace/paths.js';
import { target, textTargets } from '../target.js';

const replies = textTargets({
  name: 'values in replies',
  samples: [
    'It is:\n```json\n{"a": ["b\\"", 1]}\n```\nSee [1].',
    '~~~ \r\n[[ {a: 1}]]\r\n~~~',
    '``json {"a": 1}``',
    'Found: {"a": "}"}.\n',
  ],
  read: (reply) => valueIn(reply, { enum: ['a'] }),
});

const wrapped = fc.tuple(
  fc.dictionary(fc.string(), fc.jsonValue()).map((value) => JSON.stringify(value, null, 1)),
  fc.constantFrom(
    ['', ''],
    ['Here it is:\n```json\n', '\n```\nSee [1] for more.'],
    ['~~~\r\n', '\r\n~~~'],
    ['The result: ', '.'],
    ['```json\n', ''],
  ),
);

const found = target('a value among words', 1, wrapped, ([json, [before, after]]) =>
  assert.equal(valueIn(before + json + after, {}), json),
);

const references = textTargets({
  name: 'references',
  samples: ['See @a\\ b.md#c, `@d` <!-- @e -->\n\n> 1. ~~~ f\r\n@g\n~~~', '@a ``b ` c``\n \n```\n'],
  read: (text) => assert.ok(referencesIn(text).every((name) => name && !name.includes('\0'))),
});

const budgets = textTargets({
  name: 'budgets',
  samples: ['1,500,000 tokens', '1.5m', '$0.50', '12 usd'],
  read: (text) => assert.ok(Object.values(budgetIn(text) ?? {}).every((amount) => amount >= 0)),
});

const attachments = textTargets({
  name: 'attached files',
  samples: ['file:///c%3A/w/a%20b#L1:2', 'zed:///agent/file?path=/w/a', '../a b'],

  read(uri) {
    for (const cwd of ['/w', 'C:\\w']) assert.ok(pathsOf(uri, cwd).every(isAbsolute));
  },
});

const storeErrors = textTargets({
  name: "a store's errors",
  samples: ['No route to postgres://me:p@ss@db.test:5432/a.'],
  read: (text) => storeFailure('read', new Error(text)),
});

const contents = textTargets({
  name: 'stored strings',
  samples: ['QUJDRA==', 'QUJDREU=', 'é \ud83d'],

  read(text) {
    const encoding = encodingFor(text);

    assert.ok(Buffer.from(text, encoding).toString(encoding) === text);
  },
});

const SECRETS = ['abababab', 'babacccc', 'cc/cc"cc'];
const pieces = fc.array(fc.constantFrom('a', 'ab', 'aba', 'ba', 'cc', '/', '"', ' ', ...SECRETS));

const streams = target('streamed secrets', 1, pieces, (given) => {
  const stream = new StreamedText(new Redactor(SECRETS));
  const shown = given.map((piece) => stream.push(piece)).join('') + stream.release();

  assert.ok(!SECRETS.some((secret) => shown.includes(secret)), shown);
});

export const TEXT_TARGETS = [
  ...[...replies, found, ...references, ...budgets, ...attachments],
  ...[...storeErrors, ...contents, streams],
];

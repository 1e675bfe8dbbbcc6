import { inspect } from 'node:util';
import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { Redactor, StreamedText } from '../../../../src/domain/base/text/redactor.js';

const KEY = 'abc/def+ghi"jkl==';

test.each([
  ['as it is', KEY],
  ['in a URL', 'abc%2Fdef%2Bghi%22jkl%3D%3D'],
  ['in JSON', 'abc/def+ghi\\"jkl=='],
  ['in JSON that escapes slashes', 'abc\\/def+ghi\\"jkl=='],
])('a key is blanked when it is echoed %s', (_, echo) => {
  expect(new Redactor([KEY]).text(`Bad key ${echo}.`)).toBe('Bad key [redacted].');
});

test.each([
  ['export -p', "it's-pa\\$\\$-1"],
  ['set -x', "it'\\''s-pa$$-1"],
])('a password is masked as `%s` quotes it', (_, echo) => {
  expect(new Redactor(["it's-pa$$-1"]).text(echo)).toBe('[redacted]');
});

test.each(['dummy"pass\\word', 'dummy\\"it\'s`\\', 'dummy"it\'s\\word'])(
  'the secret %s is masked in an object, also as JSON within one',
  (secret) => {
    const json = JSON.stringify({ secret });

    for (const echo of [json, inspect({ secret }), inspect({ json }), JSON.stringify({ json })])
      expect(new Redactor([secret]).text(echo)).toMatch(/["'`]\[redacted\]\\?["'`]/);
  },
);

test.each([
  ["Python's repr", 'dümmy"&\\\'\\\\1'],
  ["Python's JSON", 'd\\u00fcmmy\\"&\'\\\\1'],
  ["Go's JSON", 'dümmy\\"\\u0026\'\\\\1'],
])('a secret is masked in %s', (_, echo) => {
  expect(new Redactor(['dümmy"&\'\\1']).text(echo)).toBe('[redacted]');
});

test.each(['test', 'postgres', 'sk-1234', 'sk-no-key-required', 'your-api-key-here', '100000000'])(
  'the placeholder %s is left in ordinary text',
  (value) => {
    expect(new Redactor([value]).text(`use ${value}`)).toBe(`use ${value}`);
  },
);

test('a short password, overlapping secrets and the lines of a private key are masked', () => {
  const key =
    '-----BEGIN KEY-----\ndummydummydummydummy1\ndummydummydummydummy2\n-----END KEY-----';
  const redactor = new Redactor(['hunter22', 'aaaaaa-bbbbbb', 'bbbbbb-cccccc', key]);

  expect(redactor.text('hunter22 aaaaaa-bbbbbb-cccccc 7:dummydummydummydummy2\r')).toBe(
    '[redacted] [redacted] 7:[redacted]\r',
  );
});

test("the fields that say what a value is are spared, but not in others' data", () => {
  const [type, masked] = ['assistant_message', '[redacted]_message'];

  expect(
    new Redactor(['assistant']).data({ type, code: 'An assistant', text: type, input: [{ type }] }),
  ).toEqual({ type, code: 'An [redacted]', text: masked, input: [{ type: masked }] });
});

test('a stream is masked as the whole text would be, wherever it is split', () => {
  const secrets = ['sk-0123456789s', 'sk-0123456789s-longer', '789s-and-so-on'];
  const piece = fc.constantFrom(...secrets, 'sk-01', '-and-so-on', 's', ' ', '😀');

  fc.assert(
    fc.property(fc.array(piece), fc.integer({ min: 1, max: 20 }), (pieces, size) => {
      const redactor = new Redactor(secrets);
      const stream = new StreamedText(redactor);
      const text = pieces.join('');
      const shown = (text.match(new RegExp(`.{1,${size}}`, 'g')) ?? []).map((it) =>
        stream.push(it),
      );

      expect(shown.join('') + stream.release()).toBe(redactor.text(text));
    }),
    { seed: 8, numRuns: 500 },
  );
});

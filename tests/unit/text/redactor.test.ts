import { expect, test } from '@jest/globals';
import { Redactor } from '../../../src/domain/text/redactor.js';

const KEY = 'abc/def+ghi"jkl==';

test.each([
  ['as it is', KEY],
  ['in a URL', 'abc%2Fdef%2Bghi%22jkl%3D%3D'],
  ['in JSON', 'abc/def+ghi\\"jkl=='],
  ['in JSON that escapes slashes', 'abc\\/def+ghi\\"jkl=='],
])('a key is blanked when it is echoed %s', (_, echo) => {
  expect(new Redactor([KEY]).text(`Bad key ${echo}.`)).toBe('Bad key [redacted].');
});

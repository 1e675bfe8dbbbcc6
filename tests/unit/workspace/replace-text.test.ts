import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { occurrences } from '../../../src/domain/workspace/replace-text.js';

test('finds just what a search at every offset finds', () => {
  const unit = fc.constantFrom('a', 'b', 'aaaa');
  const needles = fc.string({ unit, minLength: 1, maxLength: 6 });

  fc.assert(
    fc.property(fc.string({ unit, maxLength: 60, size: 'max' }), needles, (text, needle) => {
      const offsets = [...text].map((_, at) => at).filter((at) => text.startsWith(needle, at));

      expect([...occurrences(text, needle)]).toEqual(offsets);
    }),
    { seed: 4, numRuns: 300 },
  );
});

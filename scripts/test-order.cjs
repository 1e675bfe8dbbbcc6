// On a fresh checkout Jest takes the largest files first, but the slowest tests are short files
// that start processes. One of those at the very end would leave the other cores idle.
const { default: Sequencer } = require('@jest/test-sequencer');

const SLOW = /[\\/]tests[\\/](?:simulation|fuzz|e2e)[\\/]/;

module.exports = class SlowFirst extends Sequencer {
  sort(tests) {
    const sorted = super.sort(tests);

    return [
      ...sorted.filter(({ path }) => SLOW.test(path)),
      ...sorted.filter(({ path }) => !SLOW.test(path)),
    ];
  }
};

// Jest enables an AsyncLocalStorage for each test file and never disables it. On Node 20 every
// promise then pays for all the files that its worker has run.
const { AsyncLocalStorage } = require('node:async_hooks');
const { TestEnvironment } = require('jest-environment-node');

const { run } = AsyncLocalStorage.prototype;
const used = new Set();

AsyncLocalStorage.prototype.run = function (...args) {
  used.add(this);

  return run.apply(this, args);
};

module.exports = class TidyEnvironment extends TestEnvironment {
  teardown() {
    for (const storage of used) storage.disable();
    used.clear();

    return super.teardown();
  }
};

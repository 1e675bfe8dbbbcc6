/** Ends a test run with one plain line of totals, for CI logs. */
module.exports = class CountReporter {
  onRunComplete(_contexts, results) {
    const failed = results.numFailedTests + results.numRuntimeErrorTestSuites;

    process.stdout.write(`${results.numPassedTests} passed, ${failed} failed\n`);
  }
};

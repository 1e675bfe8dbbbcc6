// Preloaded into an agent. On SIGUSR2 it collects the garbage and reports what is left.
require('node:v8').setFlagsFromString('--expose-gc');
const collect = require('node:vm').runInNewContext('gc');

process.on('SIGUSR2', () => {
  collect();

  // Buffers are freed a moment after the collection that finds them.
  setImmediate(() => {
    collect();

    const { heapUsed, external } = process.memoryUsage();
    process.stderr.write(`heap ${heapUsed + external}\n`);
  });
});

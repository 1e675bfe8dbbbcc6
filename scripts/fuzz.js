import { runBundled } from './run-bundled.js';

await runBundled('tests/fuzz/main.ts');

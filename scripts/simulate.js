import { runBundled } from './run-bundled.js';

await runBundled('tests/simulation/main.ts');

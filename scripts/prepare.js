// npm runs this when it packs Berth or installs it from git, and after `npm install` in a checkout.
import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';

// The flags of the npm that runs this script are inherited, and are not meant for these steps.
const HERE = ['--global=false', '--dry-run=false', `--prefix=${process.cwd()}`];

function npm(...args) {
  // Stdout is left to npm, which prints the tarball's name there.
  execFileSync(process.execPath, [process.env.npm_execpath, ...args, ...HERE], {
    stdio: ['ignore', 2, 2],
  });
}

if (existsSync('node_modules/esbuild')) {
  npm('run', 'build');
} else if (!existsSync('dist/berth.js')) {
  // A global install from git brings no development dependencies.
  npm('ci', '--include=dev', '--ignore-scripts', '--no-audit', '--no-fund');
  npm('run', 'build');
}

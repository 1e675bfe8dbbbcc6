// npm runs this when it packs Berth or installs it from git, and after `npm install` in a checkout.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, realpathSync, rmSync, unlinkSync } from 'node:fs';
import { join } from 'node:path';

const { npm_config_global_prefix: prefix = '', npm_package_name: name = '' } = process.env;
const installed = join(prefix, process.platform === 'win32' ? '' : 'lib', 'node_modules', name);

// The flags of the npm that runs this script are inherited, and are not meant for these steps.
const HERE = ['--global=false', '--location=project', `--prefix=${process.cwd()}`];
const QUIETLY = ['--ignore-scripts', '--no-audit', '--no-fund'];

function npm(...args) {
  // Stdout is left to npm, which prints the tarball's name there.
  execFileSync(process.execPath, [process.env.npm_execpath, ...args, '--dry-run=false'], {
    stdio: ['ignore', 2, 2],
  });
}

function build() {
  if (existsSync('node_modules/esbuild')) {
    npm('run', 'build', ...HERE);
  } else if (!existsSync('dist/berth.js')) {
    // A global install from git brings no development dependencies.
    npm('ci', '--include=dev', ...QUIETLY, ...HERE);
    npm('run', 'build', ...HERE);
  }
}

/**
 * To prepare a package from git, npm runs a second npm in a temporary clone. That one inherits
 * `--global`, so it puts a link to the clone where the first is installing, and the clone is then
 * deleted. A link that a user made with `npm link` is not made while preparing, and stays.
 */
function isLinkedByMistake() {
  return (
    process.env._PACOTE_NO_PREPARE_ !== undefined &&
    existsSync(installed) &&
    realpathSync(installed) === realpathSync('.')
  );
}

if (isLinkedByMistake()) {
  const tarball = `${name}-${process.env.npm_package_version}.tgz`;

  // At once, since the first npm is still unpacking dependencies there.
  unlinkSync(installed);
  mkdirSync(installed, { recursive: true });
  build();

  npm('pack', ...QUIETLY, ...HERE);

  // Some dependencies went with the folder that the link replaced, so all are installed afresh.
  // npm 10 fails if it has to move the rest aside itself.
  rmSync(installed, { recursive: true, maxRetries: 3 });
  npm('install', '--global', `--prefix=${prefix}`, ...QUIETLY, `./${tarball}`);
  rmSync(tarball);
} else {
  build();
}

// Packs what is built and tries it as a user's project would, without touching the network.
import { execFile } from 'node:child_process';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { promisify } from 'node:util';

const project = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'berth-package-')));
const installed = join(project, 'node_modules', 'berth-acp');
const { dependencies, bin } = JSON.parse(fs.readFileSync('package.json', 'utf8'));

const asUser = {
  cwd: project,
  env: { PATH: process.env.PATH, HOME: project, BERTH_MODEL: 'builtin/offline' },
  timeout: 120_000,
};

async function run(command, args, options) {
  const running = promisify(execFile)(command, args, options);
  running.child.stdin.end();

  return (await running).stdout;
}

const node = (args, options) => run(process.execPath, args, options);
const tool = (name, ...args) => node([fs.realpathSync(`node_modules/.bin/${name}`), ...args]);

async function pack() {
  const packed = await node([
    process.env.npm_execpath,
    'pack',
    '--json',
    '--ignore-scripts',
    '--pack-destination',
    project,
  ]);

  return join(project, JSON.parse(packed)[0].filename);
}

/** Only what the package declares is within its reach, so a missing dependency shows. */
async function install(tarball) {
  fs.mkdirSync(installed, { recursive: true });
  await run('tar', ['-xzf', tarball, '-C', installed, '--strip-components=1']);

  for (const name of [...Object.keys(dependencies), '@types/node']) {
    const link = join(project, 'node_modules', name);

    fs.mkdirSync(dirname(link), { recursive: true });
    fs.symlinkSync(resolve('node_modules', name), link, 'junction');
  }

  fs.writeFileSync(join(project, 'package.json'), '{ "name": "a-user", "type": "module" }');
}

/** Most of the library loads at first use, so each of its files is linked now. */
function loadEveryChunk() {
  const folder = join(installed, 'dist', 'library', 'chunks');
  const chunks = fs.readdirSync(folder).filter((name) => name.endsWith('.js'));

  return node(['--input-type=module', '-e', chunks.map((name) => `import './${name}';`).join('')], {
    ...asUser,
    cwd: folder,
  });
}

async function runExamples() {
  const examples = fs.readdirSync('docs/examples');
  const compilerOptions = {
    module: 'nodenext',
    strict: true,
    exactOptionalPropertyTypes: true,
    types: ['node'],
    lib: ['es2022'],
  };

  fs.cpSync('docs/examples', project, { recursive: true });
  fs.writeFileSync(join(project, 'tsconfig.json'), JSON.stringify({ compilerOptions }));
  await tool('tsc', '--project', project);

  for (const name of examples) await node([name.replace(/\.ts$/, '.js')], asUser);
}

async function runCommand() {
  const answer = await node([join(installed, bin.berth), 'run', 'search a-user'], asUser);

  if (!answer.includes('package.json')) throw new Error(`berth run answered: ${answer}`);
}

/** The decoder is a program of its own, which both builds must find, as it must its libraries. */
async function runDecoder() {
  const program = `
    import { createBerth } from 'berth-acp';

    const berth = createBerth();
    const session = await berth.open({ cwd: process.cwd() });
    console.log((await session.prompt('read cut.pdf')).text);
    await berth.close();`;

  fs.writeFileSync(join(project, 'cut.pdf'), '%PDF-1.4');

  for (const args of [
    [join(installed, bin.berth), 'run', 'read cut.pdf'],
    ['--input-type=module', '-e', program],
  ]) {
    const answer = await node(args, asUser);

    if (!answer.includes('it is damaged')) throw new Error(`Reading a PDF gave: ${answer}`);
  }
}

/** The store connects only at its first use, so this needs no database. */
async function useDatabaseStore() {
  const program = `
    import { createBerth } from 'berth-acp';
    import { postgresStore } from 'berth-acp/postgres';

    const store = postgresStore('postgres://berth@127.0.0.1:1/berth');
    await createBerth({ ports: { store } }).close();
    await store.close();`;

  await node(['--input-type=module', '-e', program], asUser);
}

async function check(name, work) {
  try {
    await work;
    console.log(`ok    ${name}`);
  } catch (error) {
    console.error(`FAIL  ${name}\n${error.stdout ?? ''}${error.message}`);
    process.exitCode = 1;
  }
}

try {
  const tarball = await pack();
  await install(tarball);

  await Promise.all([
    check('publint', tool('publint', 'run', tarball, '--strict')),
    check('attw', tool('attw', tarball, '--profile', 'esm-only')),
    check('the command runs a turn', runCommand()),
    check('the command and the library decode a file', runDecoder()),
    check('berth-acp/postgres loads', useDatabaseStore()),
    check('every file of the library loads', loadEveryChunk()),
    check('the examples compile and run', runExamples()),
  ]);
} finally {
  fs.rmSync(project, { recursive: true, force: true });
}

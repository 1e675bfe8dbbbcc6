// Builds the command: a small launcher, the program in one file, and its large packages apart.
import { createHash } from 'node:crypto';
import { chmodSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { build } from 'esbuild';
import { compileSchema } from './compile-schema.js';
import { lazySchemas } from './lazy-schemas.js';
import { buildProtocolV2, protocolV2Apart } from './protocol-v2-apart.js';
import { recordBytecode } from './record-bytecode.js';

/** No start needs these, so none has to read past them. They share no class with the program. */
const LARGE_PACKAGES = [
  '@modelcontextprotocol/client',
  'ajv/dist/2019.js',
  'ajv/dist/2020.js',
  'execa',
  'marked',
  'pg',
  're2js',
  'turndown',
  'unbash',
  'undici',
  'ws',
];

const outdir = resolve(process.argv[2] ?? 'dist');
const { version } = JSON.parse(readFileSync('package.json', 'utf8'));

const fileOf = (name) => `packages/${name.replace(/^@|\.js$/g, '').replaceAll('/', '-')}`;

const largePackagesApart = {
  name: 'large-packages-apart',
  setup: ({ onResolve }) =>
    onResolve({ filter: /^[^.]/ }, ({ path }) =>
      LARGE_PACKAGES.includes(path) ? { path: `./${fileOf(path)}.js`, external: true } : undefined,
    ),
};

async function importSource(path) {
  const options = { entryPoints: [path], bundle: true, format: 'esm', write: false };
  const [{ text }] = (await build(options)).outputFiles;

  return import(`data:text/javascript;base64,${Buffer.from(text).toString('base64')}`);
}

const compiledEventCheck = {
  name: 'compiled-event-check',
  setup: ({ onLoad }) =>
    onLoad({ filter: /is-session-event\.ts$/ }, async () => {
      const { SessionEvent } = await importSource('src/domain/base/events/session-event.ts');

      return { contents: compileSchema(SessionEvent, 'isSessionEvent') };
    }),
};

/** Its own search for its binary loads ten more files, while the first session waits for its lock. */
const lockBinaries = {
  name: 'lock-binaries',
  setup: ({ onLoad }) =>
    onLoad({ filter: /fs-native-extensions[\\/]binding\.js$/ }, () => ({
      contents:
        'module.exports = require(`./prebuilds/${process.platform}-${process.arch}/fs-native-extensions.node`);',
    })),
};

const options = {
  outdir,
  bundle: true,
  // It loads faster than a graph of ES modules, and its bytecode can be cached. What is behind an
  // `import()` is still evaluated only when that is reached.
  format: 'cjs',
  supported: { 'dynamic-import': false },
  platform: 'node',
  target: 'node20.19',
  // Names are kept for stack traces.
  minifyWhitespace: true,
  minifySyntax: true,
  lineLimit: 200,
  define: {
    BERTH_VERSION: JSON.stringify(version),
    'import.meta.url': '__filename',
    'import.meta.dirname': '__dirname',
  },
  logLevel: 'warning',
};

rmSync(outdir, { recursive: true, force: true });

await Promise.all([
  buildProtocolV2(options),
  build({
    ...options,
    entryPoints: LARGE_PACKAGES.map((name) => ({ in: name, out: fileOf(name) })),
  }),
  build({
    ...options,
    entryPoints: { program: 'src/cli/main.ts' },
    mainFields: ['module', 'main'],
    // The launcher runs it as a script. Wrapping it there would hold a second copy in memory.
    banner: { js: '(function (module, require, __filename) {' },
    footer: { js: '})' },
    // It finds its binary relative to its own files.
    external: ['@vscode/ripgrep'],
    loader: { '.node': 'copy' },
    assetNames: 'packages/[name]-[hash]',
    // The SDK then uses setImmediate. On Node 22 and later, a channel loads the whole fetch stack.
    define: { ...options.define, MessageChannel: 'undefined' },
    plugins: [protocolV2Apart, largePackagesApart, compiledEventCheck, lockBinaries, lazySchemas],
  }),
  // Processes of their own. Their libraries stay outside, since one finds its WebAssembly by path.
  build({
    entryPoints: {
      decoder: 'src/adapters/local/decoder/main.ts',
      connector: 'src/adapters/local/sandbox/connector.ts',
    },
    outdir,
    outExtension: { '.js': '.mjs' },
    bundle: true,
    packages: 'external',
    format: 'esm',
    platform: 'node',
    target: options.target,
    logLevel: 'warning',
  }),
]);

/**
 * esbuild remembers that a module failed to load, and here that is because a package could not be
 * read just then. Imports come first in a module, so none is half done when it is tried again.
 */
function withRetriedImports(text) {
  const helper = /var __esm=\(fn,res,err\)=>.*?throw err=\[e\],e\}\};/;
  const retrying =
    'var __esm=(fn,res)=>()=>{const todo=fn;fn=0;try{return todo&&(res=Object.values(todo)[0]()),res}catch(e){throw fn=todo,e}};';

  if (!helper.test(text)) throw new Error("esbuild's module loader has changed.");

  return text.replace(helper, retrying);
}

/** esbuild leaves regular expressions as they are, and one "…" makes V8 double the source's size. */
function asAscii(text) {
  const escape = (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;

  return text.replace(/[\u0080-\uffff]/g, escape);
}

const program = asAscii(withRetriedImports(readFileSync(`${outdir}/program.js`, 'utf8')));

writeFileSync(`${outdir}/program.js`, program);

const buildId = createHash('sha256').update(program).digest('hex');

await build({
  ...options,
  entryPoints: { berth: 'src/cli/launch.ts' },
  define: { ...options.define, BERTH_BUILD_ID: JSON.stringify(buildId) },
});

writeFileSync(`${outdir}/package.json`, '{ "type": "commonjs" }\n');
chmodSync(`${outdir}/berth.js`, 0o755);

await recordBytecode(outdir).catch((error) => {
  console.warn(`Berth will start more slowly, since its bytecode was not stored: ${error.message}`);
});

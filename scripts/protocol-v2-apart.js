// Keeps the SDK's ACP v2 in a file of its own, which no v1 client's start has to read. The program
// lends it zod and the SDK's JSON-RPC core: they have bytecode there, and `RequestError` stays one class.
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { lazySchemas } from './lazy-schemas.js';

const ENTRY = '@agentclientprotocol/sdk/experimental/v2/unstable';

/** The agent's file is read while an editor waits, so it has only what the agent needs. */
const AGENT = {
  file: 'packages/acp-v2',
  names: ['agent', 'assertSupportedMcpServers', 'RequestError'],
};

/** The router would bring a second copy of v1 along. */
const CLIENT = {
  file: 'packages/acp-v2-client',
  names: Object.keys(await import(ENTRY)).filter((name) => !/router/i.test(name)),
};

const sdk = join(dirname(fileURLToPath(import.meta.resolve(ENTRY))), '../..');
const core = join(sdk, 'core/jsonrpc.js');

/** Lending all of zod would put all of it into the program. */
function zodNames() {
  const files = [
    'v2/unstable/schema/zod.gen.js',
    'v2/unstable/schema/guards.gen.js',
    'core/schema-deserialize.js',
  ];
  const code = files
    .map((file) => readFileSync(join(sdk, file), 'utf8').replace(/^\s*(?:\/\/|\/?\*).*$/gm, ''))
    .join('\n');

  return [...new Set(['lazy', ...code.match(/(?<=\bz\s*\.)\w+/g)])];
}

export const protocolV2Apart = {
  name: 'protocol-v2-apart',
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^@agentclientprotocol\/sdk\/experimental\/v2/ }, ({ path, importer }) => {
      if (path !== ENTRY) return { errors: [{ text: `Import ${ENTRY}.` }] };

      return { path: /adapters[\\/]acp/.test(importer) ? 'agent' : 'client', namespace: 'v2' };
    });
    onResolve({ filter: /packages\/acp-v2/ }, ({ path }) => ({ path, external: true }));

    onLoad({ filter: /./, namespace: 'v2' }, ({ path }) => {
      const { file, names } = path === 'agent' ? AGENT : CLIENT;
      const zod = zodNames().map((name) => `${name}: z.${name}`);

      const contents = `
        import * as z from 'zod/v4';
        import * as core from ${JSON.stringify(core)};
        export const { ${names.join()} } = require('./${file}.js')({ zod: { ${zod.join()} }, core });`;

      return { contents, resolveDir: sdk };
    });
  },
};

const borrowed = {
  name: 'borrowed',
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^zod\/v4$/ }, () => ({ path: 'zod', namespace: 'lent' }));
    onResolve({ filter: /\/jsonrpc\.js$/ }, () => ({ path: 'core', namespace: 'lent' }));
    onLoad({ filter: /./, namespace: 'lent' }, ({ path }) => ({
      contents: `module.exports = lent.${path};`,
    }));
  },
};

export function buildProtocolV2({ outdir, ...options }) {
  const buildOne = ({ file, names }) =>
    build({
      ...options,
      stdin: { contents: `export { ${names.join()} } from '${ENTRY}';`, resolveDir: sdk },
      outfile: join(outdir, `${file}.js`),
      banner: { js: 'module.exports = (lent) => { const module = {};' },
      footer: { js: 'return module.exports; };' },
      plugins: [borrowed, lazySchemas],
    });

  return Promise.all([AGENT, CLIENT].map(buildOne));
}

// The SDK builds some 280 schemas for ACP v1 as it loads, and a start needs few of them. Here each is
// built at its first use, which saves a twentieth of the start and 6 MiB.
import { readFile } from 'node:fs/promises';

const DEFINITION = /^export const (z[A-Z]\w*) = ([^]*?);$/gm;
const REFERENCE = /\bz[A-Z]\w*/g;

/** They refer to each other as built, since the SDK looks into the members of a union. */
function deferred(_, name, schema) {
  return `let ${name}Built;
    const ${name}Once = () => (${name}Built ??= ${schema.replace(REFERENCE, '$&Once()')});
    export const ${name} = /* @__PURE__ */ z.lazy(${name}Once);`;
}

export const lazySchemas = {
  name: 'lazy-schemas',
  setup: ({ onLoad }) =>
    onLoad({ filter: /agentclientprotocol.*v1.*zod\.gen\.js$/ }, async ({ path }) => ({
      contents: (await readFile(path, 'utf8')).replace(DEFINITION, deferred),
    })),
};

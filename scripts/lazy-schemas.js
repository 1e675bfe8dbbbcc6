// The SDK builds some 280 schemas a version as it loads, and a start needs few of them. Here each is
// built at its first use, which saves a twentieth of the start and 6 MiB.
import { readFile } from 'node:fs/promises';

const DEFINITION = /^export const (z[A-Z]\w*) = ([^]*?);$/gm;
const REFERENCE = /\bz[A-Z]\w*/g;

/** The SDK reads its shape as it loads. */
export const NEEDED_AT_ONCE = 'zMcpCapabilities';

/** They refer to each other as built, since the SDK looks into the members of a union. */
function deferred(_, name, schema) {
  const exported = name === NEEDED_AT_ONCE ? `${name}Once()` : `z.lazy(${name}Once)`;

  return `let ${name}Built;
    const ${name}Once = () => (${name}Built ??= ${schema.replace(REFERENCE, '$&Once()')});
    export const ${name} = /* @__PURE__ */ ${exported};`;
}

export const lazySchemas = {
  name: 'lazy-schemas',
  setup: ({ onLoad }) =>
    onLoad({ filter: /agentclientprotocol.*zod\.gen\.js$/ }, async ({ path }) => ({
      contents: (await readFile(path, 'utf8')).replace(DEFINITION, deferred),
    })),
};

import { createRequire } from 'node:module';
import { expect, test } from '@jest/globals';
import { build } from 'esbuild';
import * as z from 'zod';
import { lazySchemas, NEEDED_AT_ONCE } from '../../scripts/lazy-schemas.js';

async function bundled(version, plugins) {
  const path = `node_modules/@agentclientprotocol/sdk/dist/${version}/unstable/schema/zod.gen.js`;
  const options = { bundle: true, write: false, format: 'cjs', external: ['zod/v4'], plugins };
  const { outputFiles } = await build({ ...options, entryPoints: [path] });
  const module = { exports: {} };

  new Function('module', 'require', outputFiles[0].text)(module, createRequire(import.meta.url));

  return Object.entries(module.exports).filter(([name]) => name !== NEEDED_AT_ONCE);
}

const described = (schema) => z.toJSONSchema(schema, { io: 'input', unrepresentable: 'any' });

test.each(['v1', 'v2'])(
  'each schema of %s is put off, and is the same once built',
  async (version) => {
    const [eager, lazy] = await Promise.all([
      bundled(version, []),
      bundled(version, [lazySchemas]),
    ]);

    expect(eager.length).toBeGreaterThan(200);
    expect(
      lazy.map(([name, schema]) => [name, schema.def.type, described(schema.unwrap())]),
    ).toEqual(eager.map(([name, schema]) => [name, 'lazy', described(schema)]));
  },
);

import { createRequire } from 'node:module';
import { expect, test } from '@jest/globals';
import { build } from 'esbuild';
import * as z from 'zod';
import { lazySchemas } from '../../scripts/lazy-schemas.js';

const SCHEMAS = 'node_modules/@agentclientprotocol/sdk/dist/v1/unstable/schema/zod.gen.js';

async function bundled(plugins) {
  const options = { bundle: true, write: false, format: 'cjs', external: ['zod/v4'], plugins };
  const { outputFiles } = await build({ ...options, entryPoints: [SCHEMAS] });
  const module = { exports: {} };

  new Function('module', 'require', outputFiles[0].text)(module, createRequire(import.meta.url));

  return Object.entries(module.exports);
}

const described = (schema) => z.toJSONSchema(schema, { io: 'input', unrepresentable: 'any' });

test("each of the SDK's schemas is put off, and is the same once it is built", async () => {
  const [eager, lazy] = await Promise.all([bundled([]), bundled([lazySchemas])]);

  expect(eager.length).toBeGreaterThan(200);
  expect(lazy.map(([name, schema]) => [name, schema.def.type, described(schema.unwrap())])).toEqual(
    eager.map(([name, schema]) => [name, 'lazy', described(schema)]),
  );
});

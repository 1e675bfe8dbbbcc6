import { createRequire } from 'node:module';
import { Ajv2020 } from 'ajv/dist/2020.js';
import type { Editor, Json } from './editor.js';
import { orderBreaches } from './v2-order.js';

// Each test file compiles the schema anew, which costs more than all that it validates.
const ajv = new Ajv2020({
  strict: false,
  validateFormats: false,
  validateSchema: false,
  inlineRefs: false,
  code: { optimize: false },
});
const definitions = new Map<number, Json>();

function definitionsOf(version: number): Json {
  if (!definitions.has(version)) {
    const { $defs } = createRequire(import.meta.url)(
      `../../node_modules/@agentclientprotocol/sdk/schema/v${version}/schema.unstable.json`,
    );

    definitions.set(version, $defs);
    ajv.addSchema({ $id: `v${version}`, $defs });
  }

  return definitions.get(version);
}

export function fits(
  version: number,
  method: string | undefined,
  isResponse: boolean,
  value: unknown,
) {
  const defined = definitionsOf(version);
  const names = Object.keys(defined).filter(
    (name) => defined[name]['x-method'] === method && name.endsWith('Response') === isResponse,
  );

  if (names.length === 0) return version === 1 || /^[_$]/.test(method ?? '');

  return names.some((name) => ajv.validate(`v${version}#/$defs/${name}`, value));
}

/** The agent's messages that are no JSON-RPC, or that break the rules of the agreed version. */
export function schemaBreaches(editor: Editor): Json[] {
  const { received, methods } = editor;
  let version = 1;

  const breaches = received.filter((message) => {
    version = message.result?.protocolVersion ?? version;

    if (message.jsonrpc !== '2.0') return true;
    if (message.method) return !fits(version, message.method, false, message.params);

    return !message.error && !fits(version, methods.get(message.id), true, message.result);
  });

  return version === 2 ? [...breaches, ...orderBreaches(editor)] : breaches;
}

import { createRequire } from 'node:module';
import { Ajv2020 } from 'ajv/dist/2020.js';
import type { Editor, Json } from './editor.js';

const schema: Json = createRequire(import.meta.url)(
  '../../node_modules/@agentclientprotocol/sdk/schema/v1/schema.unstable.json',
);

const ajv = new Ajv2020({ strict: false, validateFormats: false, validateSchema: false });
ajv.addSchema({ $id: 'acp', $defs: schema.$defs });

function fits(method: string | undefined, isResponse: boolean, value: unknown) {
  const names = Object.keys(schema.$defs).filter(
    (name) => schema.$defs[name]['x-method'] === method && name.endsWith('Response') === isResponse,
  );

  return names.length === 0 || names.some((name) => ajv.validate(`acp#/$defs/${name}`, value));
}

/** The agent's messages that are no JSON-RPC, or do not match the protocol's schema. */
export function schemaBreaches({ received, methods }: Editor): Json[] {
  return received.filter((message) => {
    if (message.jsonrpc !== '2.0') return true;
    if (message.method) return !fits(message.method, false, message.params);

    return !message.error && !fits(methods.get(message.id), true, message.result);
  });
}

import { createRequire } from 'node:module';
import { Ajv2020 } from 'ajv/dist/2020.js';
import type { Json } from '../../support/editor.js';

const schema: Json = createRequire(import.meta.url)(
  '../../../node_modules/@agentclientprotocol/sdk/schema/v2/schema.unstable.json',
);

const ajv = new Ajv2020({ strict: false, validateFormats: false, validateSchema: false });
ajv.addSchema({ $id: 'acp', $defs: schema.$defs });

function fits(method: string | undefined, isResponse: boolean, value: unknown) {
  const names = Object.keys(schema.$defs).filter(
    (name) => schema.$defs[name]['x-method'] === method && name.endsWith('Response') === isResponse,
  );

  return names.length === 0 || names.some((name) => ajv.validate(`acp#/$defs/${name}`, value));
}

/** What one side sent that does not match the schema. `heard` has the requests that it answered. */
export function v2Breaches(sent: Json[], heard: Json[]): Json[] {
  const open = heard.filter(({ method, id }) => method && id !== undefined);

  // An id may be used again once its request is answered.
  const answered = ({ id }: Json) =>
    open.splice(
      open.findIndex((request) => request.id === id),
      1,
    )[0].method;

  return sent.filter((message) => {
    if (message.method) return !fits(message.method, false, message.params);

    const method = answered(message);

    return !message.error && !fits(method, true, message.result);
  });
}

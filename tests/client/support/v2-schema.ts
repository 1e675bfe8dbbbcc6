import type { Json } from '../../support/editor.js';
import { fits } from '../../support/wire-schema.js';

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
    if (message.method) return !fits(2, message.method, false, message.params);

    const method = answered(message);

    return !message.error && !fits(2, method, true, message.result);
  });
}

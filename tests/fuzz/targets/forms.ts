import assert from 'node:assert/strict';
import { client, ndJsonStream } from '@agentclientprotocol/sdk/unstable';
import fc from 'fast-check';
import type { Asker, ChoiceQuestion } from '../../../src/client/ask/asker.js';
import { canFill, Form } from '../../../src/client/ask/form.js';
import { sanitize } from '../../../src/client/view/sanitizer.js';
import type { Json } from '../../support/editor.js';
import { garbled, garblings, textsLike } from '../mutations.js';
import { target } from '../target.js';

const titled = [{ const: 'r', title: 'Red', description: 'Warm' }];

const SCHEMA = {
  type: 'object',
  properties: {
    colour: { type: 'string', title: 'Colour', oneOf: titled, default: 'r' },
    sides: { type: 'array', minItems: 1, items: { type: 'string', enum: ['a'] }, default: ['a'] },
    shades: { type: 'array', maxItems: 1, items: { anyOf: titled } },
    age: { type: 'integer', minimum: 0, maximum: 9, default: 1 },
    mail: { type: 'string', description: 'Yours', format: 'email', maxLength: 30 },
    word: { type: 'string', pattern: '^[a-z]+$', minLength: 1, default: 'a' },
    sure: { type: 'boolean', default: true },
  },
  required: ['colour', 'age'],
};

/** The form as the protocol's library hands it over, or undefined if that refuses it. */
async function admitted(schema: string) {
  const params = `{"sessionId":"s","mode":"form","message":"m","requestedSchema":${schema}}`;
  const line = `{"jsonrpc":"2.0","id":1,"method":"elicitation/create","params":${params}}\n`;
  const input = new ReadableStream({ start: (it) => it.enqueue(Buffer.from(line)) });
  let passed: Json;

  const connection = client({ name: 'fuzz' })
    .onRequest('elicitation/create', (request: Json) => {
      passed = request.params.requestedSchema;

      return { action: 'cancel' };
    })
    .connect(ndJsonStream(new WritableStream(), input));

  await new Promise(setImmediate);
  connection.close();

  return passed;
}

/** Picks the first choice and types one text, until it has had enough. */
function userWhoTypes(typed: string): Asker {
  let patience = 20;

  const read = (text = '') => assert.equal(sanitize(text), text);

  function pick({ message, choices }: ChoiceQuestion) {
    [message, ...choices.flatMap(({ label, hint }) => [label, hint])].forEach(read);

    return (patience -= 1) > 0 && choices.length > 0;
  }

  return {
    pickOne: async (question) => (pick(question) ? 0 : undefined),
    pickMany: async (question) => (pick(question) ? [0] : undefined),

    async askText({ message, initial, check }) {
      const complaint = check(typed);
      [message, initial, complaint].forEach(read);

      return complaint ? (initial ?? '') : typed;
    },
  };
}

const answers = textsLike(['7', 'a@b.test', 'word']);

export const FORM_TARGET = target(
  "an agent's forms",
  1,
  fc.tuple(garblings, answers),
  async ([garbling, typed]) => {
    const schema = await admitted(garbled(SCHEMA, garbling));
    if (!schema || !canFill(schema)) return;

    const form = new Form(userWhoTypes(typed), new AbortController().signal);
    const content = await form.fill(schema);

    for (const name of Object.keys(content ?? {}))
      assert.ok(Object.hasOwn(schema.properties, name));
  },
);

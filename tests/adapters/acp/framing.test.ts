import { Writable, PassThrough } from 'node:stream';
import { describe, expect, test } from '@jest/globals';
import { LineTransport } from '../../../src/adapters/acp/line-transport.js';
import { KEY, Wire } from './wire.js';

describe('lines', () => {
  test('are whole when a write ends inside a character', async () => {
    const input = new PassThrough();
    const { readable } = new LineTransport({
      input,
      output: new PassThrough(),
      maxBytes: () => 100,
      presentError: (error) => error,
    });

    for (const byte of Buffer.from('{"text":"é😀"}\n')) input.write(Buffer.of(byte));

    expect((await readable.getReader().read()).value).toEqual({ text: 'é😀' });
  });

  test.each([
    ['garbage', 'not json', -32700],
    ['a number', '7', -32600],
    ['a batch', '[{"jsonrpc":"2.0","id":1,"method":"logout"}]', -32600],
    ['another object', `{"method":7,"key":"${KEY}"}`, -32600],
    ['too long', `{"text":"${'x'.repeat(5000)}"}`, -32600],
  ])('that are %s get one error without an id, and the connection lives', async (_, line, code) => {
    const wire = await Wire.initialized();

    wire.input.write(`${line}\n`);

    expect((await wire.request('session/list')).result.sessions).toHaveLength(1);
    expect(wire.received.filter(({ error }) => error)).toMatchObject([
      { id: null, error: { code } },
    ]);
    expect(JSON.stringify(wire.received)).not.toContain(KEY);
  });

  test('may be blank, or have a byte-order mark and a carriage return', async () => {
    const wire = await Wire.initialized();

    wire.input.write('\r\n\ufeff{"jsonrpc":"2.0","id":1,"method":"session/list"}\r\n');

    expect(await wire.response(1)).toHaveProperty('result');
    expect(wire.received).toHaveLength(2);
  });

  test('are all answered, in order, when they come faster than they are handled', async () => {
    const wire = await Wire.initialized();
    const ids = Array.from({ length: 300 }, (_, index) => `list_${index}`);

    for (const id of ids) wire.send({ id, method: 'session/list' });
    await wire.response('list_299');

    expect(wire.received.slice(1).map(({ id }) => id)).toEqual(ids);
  });

  test('never hold half a surrogate pair', async () => {
    const wire = await Wire.initialized();
    const title = 'a\ud83d \\ud83d \\\udc00 😀';

    const { result } = await wire.request('session/set_title', { sessionId: 's', title });

    expect(result.title).toBe(title.toWellFormed());
  });
});

describe('the transport', () => {
  const transportTo = (output: Writable, input = new PassThrough()) =>
    new LineTransport({ input, output, maxBytes: () => 100, presentError: (error) => error });

  test('counts a message as sent only once it is written', async () => {
    const callbacks: (() => void)[] = [];
    const output = new Writable({ write: (_chunk, _encoding, done) => void callbacks.push(done) });
    let isSent = false;

    const sending = transportTo(output).send({ jsonrpc: '2.0', method: 'm' });
    void sending.then(() => (isSent = true));
    await new Promise((resolve) => setImmediate(resolve));
    expect([callbacks.length, isSent]).toEqual([1, false]);

    callbacks[0]();
    await sending;
  });

  test('fails the request whose reply was too long', async () => {
    const input = new PassThrough();
    const reader = transportTo(new PassThrough(), input).readable.getReader();

    input.write(`{"jsonrpc":"2.0","id":4,"result":{"content":"${'x'.repeat(200)}"}}\n`);

    expect((await reader.read()).value).toMatchObject({ id: 4, error: { code: -32603 } });
  });
});

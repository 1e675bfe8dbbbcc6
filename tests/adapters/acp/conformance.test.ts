import { expect, test } from '@jest/globals';
import { SETUP, Wire } from './wire.js';

test('a request before initialize is refused, and the handshake still works', async () => {
  const wire = new Wire();

  expect((await wire.request('session/new', SETUP)).error.code).toBe(-32600);
  expect((await wire.request('initialize', { protocolVersion: 1 })).result.agentInfo).toMatchObject(
    { name: 'berth', version: '1.2.3' },
  );
});

test.each(['session/archive', 'providers/list', '_other/extension', 'constructor'])(
  '%s is an unknown method',
  async (method) => {
    const { error } = await (await Wire.initialized()).request(method, { sessionId: 's' });

    expect(error).toMatchObject({ code: -32601, data: { method } });
    expect(Object.keys(error)).toEqual(['code', 'message', 'data']);
  },
);

test.each([0, '', 'seven', -1])('a request is answered under its id %j', async (id) => {
  const wire = await Wire.initialized();

  wire.send({ id, method: 'auth/status', params: { _meta: { unknown: true } } });

  expect((await wire.response(id)).result.state).toBe('unauthenticated');
});

test.each([
  ['_other/news', {}],
  ['session/new', SETUP],
  ['session/cancel', { sessionId: 'unknown' }],
  ['$/cancel_request', { requestId: 'unknown' }],
])('the notification %s with %j gets no answer, and does no harm', async (method, params) => {
  const wire = await Wire.initialized();

  wire.send({ method, params });
  const next = await wire.request('auth/status');

  expect(wire.received.slice(1)).toEqual([next]);
});

test.each(['session/close', 'session/delete', 'logout'])(
  '%s has an object as its empty result',
  async (method) => {
    const wire = await Wire.initialized();

    expect((await wire.request(method, { sessionId: 'unknown' })).result).toEqual({});
  },
);

test.each([{}, { url: {} }, { form: null }])(
  'elicitation %j allows no form',
  async (elicitation) => {
    const wire = await Wire.busy({ elicitation });
    const card = {
      callId: 'call',
      name: 'ask',
      kind: 'other' as const,
      title: 'Ask',
      locations: [],
    };
    const fields = [{ key: 'k', title: 'Sure?', type: 'boolean', required: true }];

    wire.runtime.handle.emit({
      type: 'interaction_asked',
      interaction: {
        id: 'ask',
        card,
        request: { kind: 'question', origin: 'agent', message: 'Go', fields },
      },
    });
    await wire.call('session/request_permission');

    expect(wire.received.map(({ method }) => method)).not.toContain('elicitation/create');
  },
);

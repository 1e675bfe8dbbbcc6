import { describe, expect, test } from '@jest/globals';
import { Failure } from '../../../src/domain/base/failure.js';
import { HELLO, KEY, SETUP, Wire } from './wire.js';

describe('initialize', () => {
  test.each([
    [{}, undefined],
    [{ auth: { terminal: true } }, { type: 'terminal', args: ['login'] }],
    [
      { _meta: { 'terminal-auth': true } },
      { _meta: { 'terminal-auth': { command: '/bin/node' } } },
    ],
  ])('offers a terminal sign-in only as %j allows', async (capabilities, login) => {
    const { authMethods } = (await Wire.initialized(capabilities)).received[0].result;

    expect(authMethods).toMatchObject([
      ...(login ? [login] : []),
      { id: 'reload' },
      { id: 'offline' },
    ]);
    expect(authMethods[0].type).toBe(login?.type);
  });

  test('says that it takes steering', async () => {
    const { result } = await new Wire().request('initialize', { protocolVersion: 1 });

    expect(result).toMatchObject({ protocolVersion: 1, _meta: { steering: { supported: true } } });
  });
});

describe('sign-in', () => {
  test('announces its state only when that changes', async () => {
    const wire = await Wire.initialized();

    await wire.request('logout');
    await wire.request('authenticate', { methodId: 'reload' });
    await wire.request('authenticate', { methodId: 'login' });
    await wire.request('authenticate', { methodId: 'offline' });

    expect(wire.received.filter(({ method }) => method).map(({ params }) => params)).toEqual([
      { state: 'authenticated', accounts: [{ label: 'openai' }] },
      { state: 'not_required', accounts: [] },
    ]);
    expect((await wire.request('auth/status')).result.state).toBe('not_required');
  });
});

describe('opening a session', () => {
  test.each(['session/new', 'session/load', 'session/resume', 'session/fork'])(
    'by %s gives the mode twice, and lists the commands after the response',
    async (method) => {
      const wire = await Wire.initialized();

      const response = await wire.request(method, { ...SETUP, sessionId: 'stored' });
      const update = await wire.call('session/update');

      expect(wire.received.slice(1)).toEqual([response, update]);
      expect(update.params.update.sessionUpdate).toBe('available_commands_update');
      expect(response.result).toMatchObject({
        modes: { currentModeId: 'default', availableModes: [{ id: 'default' }, { id: 'plan' }] },
        configOptions: [{ id: 'mode', currentValue: 'default' }],
      });
    },
  );

  test('passes on its folders, servers and system prompt', async () => {
    const wire = await Wire.initialized();
    const pairs = [{ name: 'A', value: 'b' }];

    await wire.request('session/new', {
      cwd: '/project',
      additionalDirectories: ['/other'],
      mcpServers: [
        { name: 'local', command: 'serve', args: ['-v'], env: pairs },
        { name: 'remote', type: 'sse', url: 'http://127.0.0.1:1', headers: pairs },
      ],
      systemPrompt: { mode: 'override', content: HELLO.prompt },
    });

    expect(wire.runtime.requests[0]).toMatchObject({
      additionalDirectories: ['/other'],
      mcpServers: [
        { transport: 'stdio', args: ['-v'], env: { A: 'b' } },
        { transport: 'sse', headers: { A: 'b' } },
      ],
      customPrompt: { mode: 'override', text: 'Hello' },
    });
  });
});

describe('errors', () => {
  const image = { type: 'image', mimeType: 'image/png', data: 'AAAA' };

  test.each([
    ['session/new', { mcpServers: [] }, /params\.cwd/],
    ['session/new', { ...SETUP, systemPrompt: { mode: 'prepend', content: [] } }, /prepend/],
    ['session/new', { ...SETUP, systemPrompt: { mode: 'append', content: [image] } }, /image/],
    ['session/list', { cwd: 'relative' }, /absolute/],
    ['session/prompt', { ...HELLO, prompt: [{ ...image, type: 'audio' }] }, /audio/],
    ['_session/steering', { sessionId: 's', prompt: 'text' }, /params\.prompt/],
    ['authenticate', { methodId: 'magic' }, /magic/],
  ])("name the caller's mistake in %s (%#)", async (method, params, message) => {
    const wire = await Wire.initialized();

    const { error } = await wire.request(method, params);

    expect(error).toMatchObject({ code: -32602, data: { details: error.message } });
    expect(error.message).toMatch(message);
    expect(error.message).toMatch(message);
    expect(wire.runtime.calls).toEqual([]);
  });

  test.each([
    [new Failure('auth_required', 'Sign in.'), -32000, {}],
    [new Failure('resource_not_file', 'A FIFO.'), -32602, {}],
    [new Error('Oops.'), -32603, { code: 'internal', retryable: false, details: 'Oops.' }],
    [
      new Failure('capacity', 'Full.', { retryable: true, data: { limit: 2 } }),
      -32603,
      { code: 'capacity', retryable: true, limit: 2 },
    ],
  ])('get their code from the type of %s', async (failure, code, data) => {
    const wire = await Wire.initialized();
    wire.runtime.beforeOpen = () => Promise.reject(failure);

    expect((await wire.request('session/new', SETUP)).error).toMatchObject({ code, data });
  });

  test('name an unknown session', async () => {
    const { error } = await (await Wire.initialized()).request('session/prompt', HELLO);

    expect(error).toMatchObject({ code: -32002, data: { sessionId: HELLO.sessionId } });
  });

  test('have a message of one line, and no key', async () => {
    const wire = await Wire.initialized();
    wire.runtime.beforeOpen = () => Promise.reject(new Error(`Refused:\n${KEY}`));

    expect((await wire.request('session/new', SETUP)).error).toMatchObject({
      message: 'Refused: [redacted]',
      data: { details: 'Refused:\n[redacted]' },
    });
  });
});

describe('a turn', () => {
  const card = {
    callId: 'call_1',
    name: 'ask',
    kind: 'other' as const,
    title: 'Ask',
    locations: [],
  };
  const options = [{ id: 'yes', label: 'Allow', kind: 'allow_once' as const }];

  const ask = (wire: Wire, request: object = { kind: 'permission', preview: [], options }) =>
    wire.runtime.handle.emit({
      type: 'interaction_asked',
      interaction: { id: 'ask_1', card, request },
    });

  test('is cancelled by $/cancel_request', async () => {
    const wire = await Wire.busy();

    wire.send({ method: '$/cancel_request', params: { requestId: 'prompt' } });
    await wire.until(() => wire.runtime.handle.stops.length);
    wire.runtime.handle.settle();

    expect((await wire.response('prompt')).result).toEqual({ stopReason: 'cancelled' });
  });

  test('is neither cancelled nor refused when the input ends', async () => {
    const wire = await Wire.busy();
    ask(wire);
    await wire.call('session/request_permission');

    wire.input.end();
    await wire.server.closed;

    expect(wire.runtime.calls).toEqual(['open', 'ready', 'submit', 'detach']);
    expect(wire.runtime.handle.answers).toEqual([]);
  });

  test('is let go of when the output breaks', async () => {
    const wire = await Wire.busy();

    wire.output.destroy(new Error('EPIPE'));
    await wire.server.closed;

    expect(wire.runtime.calls.at(-1)).toBe('detach');
  });

  test('is steered, or not started, as the editor asks', async () => {
    const wire = await Wire.busy();
    const steer = async (_meta?: object) =>
      (await wire.request('_session/steering', { ...HELLO, _meta })).result;

    expect(await steer()).toEqual({ outcome: 'injected' });
    wire.runtime.handle.turnId = undefined;
    expect(await steer()).toEqual({ outcome: 'startedNewTurn' });
    expect(await steer({ steering: { idleBehavior: 'promptRequired' } })).toEqual({
      outcome: 'promptRequired',
      reason: 'noRunningTurn',
    });
  });

  test('takes embedded text, images and binaries', async () => {
    const wire = await Wire.busy();
    const resource = (rest: object) => ({
      type: 'resource',
      resource: { uri: 'file:///a', ...rest },
    });
    const prompt = [
      resource({ text: 'hi' }),
      resource({ blob: btoa('hi') }),
      resource({ blob: 'AAAA', mimeType: 'image/png' }),
      resource({ blob: 'AAAA' }),
    ];

    await wire.request('_session/steering', { ...HELLO, prompt });

    expect(wire.runtime.handle.submissions[1].parts).toMatchObject([
      { type: 'mention', text: 'hi' },
      { type: 'mention', text: 'hi' },
      { type: 'image', data: 'AAAA' },
      { type: 'link', note: expect.stringContaining('binary') },
    ]);
  });

  test.each([
    [{ result: { outcome: { outcome: 'selected', optionId: 'yes' } } }, 'selected'],
    [{ result: { outcome: { outcome: 'cancelled' } } }, 'cancelled'],
    [{ result: { junk: 1 } }, 'cancelled'],
    [{ error: { code: -32603, message: 'No window' } }, 'cancelled'],
  ])('takes the permission reply %j as %s', async (reply, type) => {
    const wire = await Wire.busy();
    ask(wire);

    const { id, params } = await wire.call('session/request_permission');
    expect(wire.received.at(-2).params.update.toolCallId).toBe(params.toolCall.toolCallId);
    wire.send({ id, ...reply });

    expect((await wire.until(() => wire.runtime.handle.answers[0]))[1].type).toBe(type);
  });

  test('asks a question in a form where the editor has them', async () => {
    const wire = await Wire.busy({ elicitation: { form: {} } });
    const field = { key: 'k', title: 'Fruit?', type: 'choices', required: true };
    const fields = [{ ...field, options: [{ value: 'a', label: 'Apple' }] }];
    ask(wire, { kind: 'question', origin: 'agent', message: 'Lunch', fields });

    const { id, params } = await wire.call('elicitation/create');
    wire.send({ id, result: { action: 'accept', content: { k: ['a'], other: null } } });

    expect(params.requestedSchema).toMatchObject({
      properties: { k: { type: 'array', items: { anyOf: [{ const: 'a', title: 'Apple' }] } } },
      required: ['k'],
    });
    expect(await wire.until(() => wire.runtime.handle.answers[0])).toEqual([
      'ask_1',
      { type: 'answered', values: { k: ['a'] } },
    ]);
  });
});

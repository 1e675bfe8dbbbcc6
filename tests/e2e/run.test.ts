import { describe, expect, test } from '@jest/globals';
import {
  isRunning,
  offering,
  say,
  scriptedAgent,
  useClients,
} from '../client/support/client-process.js';
import { call, until, useTrial } from '../support/trial.js';

const trial = useTrial();
const clients = useClients(trial);

const UNSET = { BERTH_MODEL: undefined, OPENAI_BASE_URL: undefined, OPENAI_API_KEY: undefined };

describe('berth run', () => {
  test('takes piped input as context, and keeps the answer apart from the progress', async () => {
    trial.script([call('run_command', { command: 'echo live' }), [{ text: 'An \u001b[2Janswer' }]]);

    const args = ['run', '--mode', 'yolo', '--model', 'openai/other', 'explain'];
    const { status, stdout, stderr } = await trial.cli(args, { input: 'piped words' });

    expect([status, stdout]).toEqual([0, 'An answer\n']);
    expect(stderr).toMatch(/▸ echo live\n {2}live\n✓ echo live/);
    expect(stderr).not.toContain('Title:');
    expect(trial.model.requests[0].text).toContain('piped words');
    expect(trial.model.requests[0].model).toBe('other');
  });

  test('continues the latest session, and prints only new updates as JSON', async () => {
    trial.script([[{ text: 'First.' }], [{ text: 'Second.' }]]);
    await trial.cli(['run', 'remember pelican']);

    const { stdout } = await trial.cli(['run', '--continue', '--json', 'again']);
    const updates = stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));

    expect(updates.flatMap(({ content }) => content?.text ?? [])).toEqual(['Second.']);
    expect(trial.model.requests[1].text).toContain('pelican');
  });

  test('with nothing set up, says how to, and works offline only when told to', async () => {
    trial.file('notes.txt', 'the needle\n');

    const unset = await trial.cli(['run', 'search needle'], { env: UNSET });
    const offline = await trial.cli(['run', '--model', 'builtin/offline', 'search needle'], {
      env: UNSET,
    });

    expect(unset).toMatchObject({ status: 1, stderr: expect.stringContaining('berth login') });
    expect(offline).toMatchObject({ status: 0, stdout: expect.stringContaining('notes.txt') });
  });

  test('never runs piped text that starts with an exclamation mark as a command', async () => {
    await trial.cli(['run'], { input: '!touch ran' });

    expect(trial.exists('ran')).toBe(false);
    expect(trial.model.requests[0].text).toContain('!touch ran');
  });

  test('exits 130 on Ctrl-C and leaves no command behind, though its input stays open', async () => {
    trial.script([call('run_command', { command: 'echo $$ > pid; exec sleep 300' })]);

    const client = clients.piped(['run', '--mode', 'yolo', 'go']);
    const pid = await until(() => trial.exists('pid') && Number(trial.content('pid')));
    client.child.kill('SIGINT');

    expect(await client.status).toBe(130);
    expect(client.stderr).toContain('Nothing was piped in');
    expect(isRunning(Number(pid))).toBe(false);
  });

  test.each([
    [['rnu'], /Did you mean run/],
    [['host', 'stpo'], /Did you mean "berth host stop"/],
    [['run', '--wrong', 'x'], /unknown option/],
    [['run', '--cleartext', 'x'], /goes with --connect/],
    [['run', '--cwd', 'nowhere', 'x'], /no such folder/],
    [['run', '--continue', '--session', 'a', 'x'], /cannot be used with/],
    [['run', '--mode', 'wrong', 'x'], /Choose from: default/],
    [['run', '--model', 'wrong', 'x'], /provider\/model/],
    [['run', '--allow', 'run_command(a && b)', 'x'], /single command/],
    [['chat', '--allow', 'run_comand'], /nearest name is "run_command"/],
    [['run'], /no prompt/],
  ])('exits 2 for %j', async (args, message) => {
    const result = await trial.cli(args);

    expect(result).toEqual({ status: 2, stdout: '', stderr: expect.stringMatching(message) });
  });
});

describe('berth run with another agent', () => {
  test('serves files and terminals, and ends the commands that were never released', async () => {
    const path = trial.file('a.txt', '\ufeffone\r\ntwo\r\nthree\r\n');
    const env = [{ name: 'WORD', value: 'aé€' }];
    const agent = scriptedAgent(trial, {
      'session/prompt': [
        [
          { request: 'fs/read_text_file', params: { path, line: 2, limit: 1 } },
          { request: 'fs/read_text_file', params: { path: trial.path('missing') } },
          { request: 'fs/read_text_file', params: { path: 'relative' } },
          { request: 'fs/write_text_file', params: { path, content: 'new\r\n' } },
          {
            request: 'terminal/create',
            params: {
              command: 'sh',
              args: ['-c', 'printf "$WORD$0"; exit 7', "'$X"],
              env,
              outputByteLimit: 7,
            },
          },
          { request: 'terminal/wait_for_exit' },
          { request: 'terminal/output' },
          { request: 'terminal/release' },
          { request: 'terminal/output' },
          { request: 'terminal/create', params: { command: 'sleep 300' } },
          { request: 'terminal/kill' },
          { request: 'terminal/wait_for_exit' },
          { request: 'terminal/create', params: { command: 'sleep 300 & echo $! > pid' } },
          { request: 'terminal/wait_for_exit' },
        ],
      ],
    });

    expect((await trial.cli(['run', ...agent.flags, 'go'])).status).toBe(0);

    expect(agent.heard('answer fs/read_text_file')).toMatchObject([
      { content: 'two\r\n' },
      { error: { code: -32002 } },
      { error: { code: -32602 } },
    ]);
    expect(trial.content('a.txt')).toBe('\ufeffnew\r\n');
    expect(agent.heard('answer terminal/output')).toMatchObject([
      { output: "€'$X", truncated: true, exitStatus: { exitCode: 7 } },
      { error: { code: -32002 } },
    ]);
    expect(agent.heard('answer terminal/wait_for_exit')[1].signal).toMatch(/^SIG/);
    expect(isRunning(Number(trial.content('pid')))).toBe(false);
  });

  test('uses resume, modes, options, MCP transports and close as they are advertised', async () => {
    const availableModes = ['a', 'b'].map((id) => ({ id, name: id }));
    const model = { id: 'llm', name: 'Model', category: 'model', type: 'select', options: [] };
    const configOptions = [{ ...model, currentValue: 'old' }];
    const agent = scriptedAgent(trial, {
      initialize: offering({ sessionCapabilities: { resume: {}, close: {} } }),
      'session/resume': [
        [{ result: { modes: { currentModeId: 'a', availableModes }, configOptions } }],
      ],
      'session/set_config_option': [[{ result: { configOptions } }]],
      'session/prompt': [[{ update: { sessionUpdate: 'from_the_future' } }, say('ok')]],
    });
    trial.configure({ mcpServers: { near: { command: 'tool' }, far: { url: trial.model.url } } });

    const flags = ['--session', 's9', '--mode', 'b', '--model', 'new'];
    const result = await trial.cli(['run', ...agent.flags, ...flags, 'go']);

    expect(result).toEqual({ status: 0, stdout: 'ok\n', stderr: '' });
    expect(agent.heard('session/resume')[0].mcpServers).toMatchObject([{ name: 'near' }]);
    expect(agent.heard('session/set_config_option')).toMatchObject([
      { configId: 'llm', value: 'new' },
    ]);
    expect(agent.heard('session/set_mode')).toMatchObject([{ modeId: 'b' }]);
    expect(agent.heard('session/close')).toEqual([{ sessionId: 's9' }]);
  });

  test('refuses --allow, which only Berth takes', async () => {
    const agent = scriptedAgent(trial, {});
    const result = await trial.cli(['run', ...agent.flags, '--allow', 'run_command', 'go']);

    expect(result).toMatchObject({ status: 2, stderr: expect.stringMatching(/not take --allow/) });
    expect(agent.methods()).not.toContain('session/prompt');
  });

  test.each([
    ['anything-goes', [{ sessionId: 's9', modeId: 'ask' }]],
    ['plan', []],
  ])("goes on from the mode %s in no freer one than a new session's", async (stored, changes) => {
    const availableModes = ['anything-goes', 'ask', 'plan'].map((id) => ({ id, name: id }));
    const inMode = (currentModeId: string) => ({ modes: { currentModeId, availableModes } });
    const agent = scriptedAgent(trial, {
      initialize: offering({ sessionCapabilities: { resume: {} } }),
      'session/resume': [[{ result: inMode(stored) }]],
      'session/new': [[{ result: { sessionId: 'new', ...inMode('ask') } }]],
    });

    expect((await trial.cli(['run', ...agent.flags, '--session', 's9', 'go'])).status).toBe(0);
    expect(agent.heard('session/set_mode')).toEqual(changes);
  });

  test('takes an abort error after its own cancel for a cancellation', async () => {
    const error = {
      code: -32603,
      message: 'Internal',
      data: { details: 'This operation was aborted' },
    };
    const agent = scriptedAgent(trial, {
      'session/prompt': [[say('begun'), { awaitCancel: true, error }]],
    });
    const client = clients.piped(['run', ...agent.flags, 'go']);

    client.child.stdin.end();
    await client.see('begun');
    client.child.kill('SIGINT');

    expect([await client.status, client.stderr]).toEqual([130, 'Stopped.\n']);
  });

  test('stops quietly, and ends the agent, when its output is closed', async () => {
    const agent = scriptedAgent(trial, { 'session/prompt': [[say('more\n', 1e6)]] });
    const client = clients.piped(['run', ...agent.flags, 'go']);

    client.child.stdin.end();
    client.child.stdout.destroy();

    expect([await client.status, client.stderr]).toEqual([1, '']);
    expect(isRunning(agent.heard('started')[0].pid)).toBe(false);
  });

  test('signs in by the only method, and names the methods if there are more', async () => {
    const run = async (...authMethods: object[]) => {
      const agent = scriptedAgent(trial, {
        initialize: offering({}, { authMethods }),
        'session/prompt': [[{ error: { code: -32000, message: 'Sign in first' } }], [say('ok')]],
      });

      return { ...(await trial.cli(['run', ...agent.flags, 'go'])), heard: agent.heard };
    };
    const key = { id: 'key', name: 'Key' };

    const several = await run(key, { id: 'web', name: 'Browser' });
    expect(several).toMatchObject({ status: 1, stderr: expect.stringMatching(/Key, Browser/) });

    const one = await run(key);
    expect(one).toMatchObject({ status: 0, stdout: 'ok\n' });
    expect(one.heard('authenticate')).toEqual([{ methodId: 'key' }]);
  });

  test('keeps the words of another session out of the answer', async () => {
    const stray = {
      notify: 'session/update',
      params: { sessionId: 'x', update: say('no').update },
    };
    const agent = scriptedAgent(trial, { 'session/prompt': [[stray, say('yes')]] });

    expect(await trial.cli(['run', ...agent.flags, 'go'])).toMatchObject({ stdout: 'yes\n' });
  });

  const failure = { code: -32603, message: 'Internal', data: { details: 'Buy more credit.' } };

  test.each([
    [
      'is too old',
      { initialize: [[{ result: { protocolVersion: 0 } }]] },
      /protocol version 1 or 2/,
    ],
    [
      'crashes',
      { 'session/prompt': [[{ crash: 'Oops\n    at x (y:1)\n' }]] },
      /code 3\.\n {2}Oops\n$/,
    ],
    ['fails', { 'session/prompt': [[{ error: failure }]] }, /^berth: Buy more credit\.\n$/],
    [
      'fails with a cause of its own shape',
      { 'session/prompt': [[{ error: { ...failure, data: { reason: 'No credit' } } }]] },
      /Internal: .*No credit/,
    ],
    ['leaves out the stop reason', { 'session/prompt': [[{ result: {} }]] }, /valid "stopReason"/],
    ['stops early', { 'session/prompt': [[{ result: { stopReason: 'max_tokens' } }]] }, /cut off/],
  ])('exits 1 with the cause when the agent %s', async (_name, script, message) => {
    const result = await trial.cli(['run', ...scriptedAgent(trial, script).flags, 'go']);

    expect(result).toMatchObject({ status: 1, stderr: expect.stringMatching(message) });
  });

  test.each([
    ['no-such-agent', /was not found/],
    ['cat', /serves ACP/],
  ])('exits 1 when the agent is %s', async (command, message) => {
    const result = await trial.cli(['run', '--agent', command, 'go']);

    expect(result).toMatchObject({ status: 1, stderr: expect.stringMatching(message) });
  });
});

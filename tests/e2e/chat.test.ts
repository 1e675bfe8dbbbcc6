import { describe, expect, test } from '@jest/globals';
import {
  HAS_PTY,
  offering,
  say,
  scriptedAgent,
  useClients,
} from '../client/support/client-process.js';
import { call, until, useTrial } from '../support/trial.js';

const trial = useTrial();
const clients = useClients(trial);

const [ENTER, UP, DOWN, CTRL_C, CTRL_D] = ['\r', '\u001b[A', '\u001b[B', '\u0003', '\u0004'];
const CTRL_Z = '\u001a';
const ESC = '\u001b[27u';
/** A request takes keys once it names them. */
const KEYS = '↑↓ Enter';
const NEEDS_SIGN_IN = [[{ error: { code: -32000, message: 'Sign in first.' } }], []];

describe('berth chat without a terminal', () => {
  test('falls back to the offline model, with a notice, when nothing is set up', async () => {
    const env = { BERTH_MODEL: undefined, OPENAI_BASE_URL: undefined, OPENAI_API_KEY: undefined };
    trial.file('notes.txt', 'the needle\n');

    const { status, stdout } = await trial.cli(['chat'], { env, input: 'search needle\n' });

    expect(status).toBe(0);
    expect(stdout).toMatch(/No model is set up[^]*notes\.txt/);
  });

  test('takes prompts, answers and its own commands line by line', async () => {
    trial.script([call('write_file', { path: 'a', content: 'x\n' }), [{ text: 'Written.' }]]);

    const input = [
      'write it',
      '1',
      '/mode plan',
      '/new',
      '/sessions',
      '1',
      '/new',
      '/delete',
      '1',
      '/sessions',
    ];
    const { status, stdout } = await trial.cli(['chat'], { input: input.join('\n') });

    expect(trial.content('a')).toBe('x\n');
    expect(stdout).toMatch(/1 \+ x[^]*Always allow[^]*Always reject[^]*Written\.[^]*Mode: Plan/);
    expect(stdout).toMatch(
      /1\. write it[^]*› write it[^]*Written\.[^]*Deleted[^]*no other session/,
    );
    expect(status).toBe(1);
  });

  test("lists the agent's commands at a /help that comes first, and sends nothing after /exit", async () => {
    const { stdout } = await trial.cli(['chat'], { input: '/help\n/exit\n/mode plan\nnever\n' });

    expect(stdout).toMatch(/\/exit[^]*\/compact/);
    expect(stdout).not.toContain('Mode: Plan');
  });

  test('takes no further line after Ctrl-C', async () => {
    trial.script([[{ text: 'Thinking' }, { hang: true }]]);
    const chat = clients.piped(['chat']);

    chat.type('first\nsecond\n');
    await chat.see('Thinking');
    chat.child.kill('SIGINT');

    expect(await chat.status).toBe(130);
    expect(chat.stdout).toContain('Stopped.');
    expect(trial.model.requests).toHaveLength(1);
  });

  test("keeps a background subagent's card open past the turn, but not the session", async () => {
    trial.model.script = ({ toolNames, results }) => {
      if (!toolNames.includes('delegate')) return [{ hang: true }];

      return results.length > 0
        ? [{ text: 'Delegated.' }]
        : call('delegate', { task: 'Dig.', background: true });
    };

    const { stdout } = await trial.cli(['chat'], { input: 'go\n/mode plan\n/new\n' });

    expect(stdout).toMatch(/Delegated[^]*Mode: Plan[^]*Interrupted\.\nStarted a new session/);
  });

  test('asks a lone question once, and takes a free answer', async () => {
    trial.script([call('ask_user', { questions: [{ question: 'Which?', options: ['A', 'B'] }] })]);

    const { stdout } = await trial.cli(['chat'], { input: 'go\n3\nNeither\n' });

    expect(stdout).toMatch(/^Which\?\n {2}1\. A\n[^]*Which\? → Neither/);
  });

  test('sends another agent the reason for a rejection as the next message', async () => {
    const options = ['allow_once', 'reject_once'].map((kind) => ({
      kind,
      optionId: kind,
      name: kind,
    }));
    const params = { toolCall: { toolCallId: 'c', title: 'Delete' }, options };
    const agent = scriptedAgent(trial, {
      'session/prompt': [[{ request: 'session/request_permission', params }], []],
    });

    await trial.cli(['chat', ...agent.flags], { input: 'go\nr\n!keep it\n' });

    expect(agent.heard('answer session/request_permission')).toEqual([
      { outcome: { outcome: 'selected', optionId: 'reject_once' } },
    ]);
    expect(agent.heard('session/prompt')[1].prompt[0].text).toBe('I rejected that: !keep it');
  });

  test('does not call a mistyped session deleted', async () => {
    const { status, stdout } = await trial.cli(['chat'], { input: '/delete typo\n' });

    expect([status, stdout]).toEqual([1, 'There is no session "typo".\n']);
  });

  test('keeps its mode through a sign-in', async () => {
    const input = '/login\n1\n/status\n';
    const { stdout } = await trial.cli(['chat', '--mode', 'plan'], { input });

    expect(stdout.split('The sign-in is complete')[1]).toMatch(/Mode\W+plan/i);
  });

  test('signs in when the agent asks for it, follows a page to its end, and signs out', async () => {
    const page = {
      mode: 'url',
      elicitationId: 'e',
      url: 'https://example.test/a',
      message: 'Open',
    };
    const agent = scriptedAgent(trial, {
      initialize: offering({ auth: { logout: {} } }, { authMethods: [{ id: 'key', name: 'Key' }] }),
      'session/new': NEEDS_SIGN_IN,
      'session/prompt': [
        [
          { request: 'elicitation/create', params: page },
          { notify: 'elicitation/complete', params: { elicitationId: 'e' } },
          { notify: 'auth/status_update', params: { state: 'authenticated' } },
        ],
      ],
    });

    const { stdout } = await trial.cli(['chat', ...agent.flags], {
      input: 'go\nyes\n/logout\n',
    });

    expect(stdout).toMatch(
      /Sign in first[^]*example\.test\/a[^]*complete[^]*Signed in[^]*Signed out/,
    );
    expect(agent.heard('authenticate')).toEqual([{ methodId: 'key' }]);
    expect(agent.heard('answer elicitation/create')).toEqual([{ action: 'accept' }]);
    expect(agent.methods()).toContain('logout');
  });

  test('tells of changed settings, titles and usage, and sets a switch', async () => {
    const fast = (currentValue: boolean) => [
      { id: 'fast', name: 'Fast', type: 'boolean', currentValue },
    ];
    const title = (title: string) => ({ update: { sessionUpdate: 'session_info_update', title } });
    const agent = scriptedAgent(trial, {
      'session/new': [[{ result: { sessionId: 's', configOptions: fast(false) } }]],
      'session/set_config_option': [[{ result: { configOptions: fast(true) } }]],
      'session/prompt': [
        [
          { update: { sessionUpdate: 'config_option_update', configOptions: fast(false) } },
          title('go'),
          title('A'),
          title('B\u001b[2J'),
          { update: { sessionUpdate: 'usage_update', used: 5, size: 10 } },
        ],
      ],
    });

    const { stdout } = await trial.cli(['chat', ...agent.flags], { input: '/options fast on\ngo' });

    expect(stdout).toBe('Fast: On\nFast: Off\nTitle: A\nTitle: B\n5/10 tokens (50%)\n');
    expect(agent.heard('session/set_config_option')).toMatchObject([
      { type: 'boolean', value: true },
    ]);
  });
});

(HAS_PTY ? describe : describe.skip)('berth chat on a terminal', () => {
  test("numbers a diff by the file's own lines", async () => {
    const lines = Array.from(
      { length: 900 },
      (_, index) => `const value${index + 1} = compute(first);\n`,
    );
    trial.file('long.js', lines.join(''));
    trial.script([
      call('edit_file', { path: 'long.js', old_text: 'value700', new_text: 'renamed' }),
    ]);

    const chat = clients.onTerminal([]);
    await chat.see('openai/scripted');
    chat.type(`edit${ENTER}`);
    await chat.see('Allow once');

    expect(chat.stdout).toMatch(/700.{0,20}\+ const renamed/);
  });

  test('completes, asks, steers, stops, recalls, and restores the terminal', async () => {
    trial.file('notes.txt', 'old\n');
    trial.script([
      call('edit_file', { path: 'notes.txt', old_text: 'old', new_text: 'new' }),
      [{ text: 'It is **changed**.\u001b]0;title\u0007' }, { hang: true }],
    ]);

    const chat = clients.onTerminal([]);
    await chat.see('openai/scripted');
    chat.type(`edit @no\t${ENTER}`);

    await chat.see(KEYS);
    expect(chat.stdout).toContain('\u001b[32m+ new');
    chat.type('y');

    await chat.see('It is changed.');
    chat.type(`\u001b[200~two${ENTER}lines\u001b[201~${ENTER}`);
    await chat.see('  lines');

    // Only acknowledged steering outlives a stop, and the next line waits for that.
    chat.type(` /help${ENTER}`);
    await chat.see('Shift-Tab');
    chat.type(CTRL_C);

    await chat.see('Stopped.');
    chat.type(`${UP}${UP}again${ENTER}`);
    await chat.see('Done.');
    chat.type(CTRL_D);

    expect(await chat.status).toBe(0);
    expect(trial.content('notes.txt')).toBe('new\n');
    expect(trial.model.requests.at(-1)?.text).toMatch(/two\nlines[^]*edit @notes\.txt again/);
    expect(chat.stdout).not.toContain('0;title');
    expect(chat.stdout.split('\u001b[?2004l').at(-1)).toContain('restored');
  });

  test('passes a reason to the model, and goes back at Esc Esc', async () => {
    trial.script([call('write_file', { path: 'a', content: 'x\n' })]);

    const chat = clients.onTerminal([]);
    await chat.see('openai/scripted');
    chat.type(`write \`a\`${ENTER}`);
    await chat.see(KEYS);
    chat.type('r');
    await chat.see('Why');
    chat.type('Call it b');
    await chat.see('Call it b');
    chat.type(ENTER);
    await chat.see('Done.');

    // Esc only stops for as long as the turn lasts.
    await until(() => !chat.stdout.split('\u001b[?25l').at(-1)?.includes('Working'), 'the end');
    chat.type(ESC + ESC);
    await chat.see('1 write `a`');
    chat.type('1');
    await chat.see('Only the conversation');
    chat.type('2');
    await chat.see('The conversation went back');

    expect(trial.model.requests[1].results).toEqual([expect.stringContaining('"Call it b"')]);
    expect(chat.stdout).not.toContain('Your last prompts');
  });

  test('stops a turn that it did not start, and leaves at a second Ctrl-C', async () => {
    const agent = scriptedAgent(trial, { initialize: offering({ loadSession: true }) });
    const chat = clients.onTerminal(['chat', '--session', 's7', ...agent.flags]);

    await chat.see('/help');
    chat.type(`/help${ENTER}`);
    await chat.see('Shift-Tab');
    chat.type(CTRL_C);
    await until(() => agent.heard('session/cancel').length, 'the cancel');
    chat.type(CTRL_C + CTRL_C);

    expect(await chat.status).toBe(0);
    expect(agent.heard('session/cancel')[0]).toEqual({ sessionId: 's7' });
  });

  test('a menu takes keys again after Ctrl-Z', async () => {
    const chat = clients.onTerminal([], { resumes: true });

    await chat.see('openai/scripted');
    chat.type(`/mode${ENTER}`);
    await chat.see('Yolo');
    chat.type(CTRL_Z);
    await chat.see('suspended');
    await chat.see('Yolo');
    chat.type(DOWN + ENTER);

    await chat.see('Mode: Auto-edit');
    chat.type(CTRL_D);
    expect(await chat.status).toBe(0);
  });

  test('in a narrow window without colour, signs in by a program and reports a crash', async () => {
    const authMethods = [{ id: 't', name: 'Program', type: 'terminal', args: ['log in'] }];
    const agent = scriptedAgent(trial, {
      initialize: offering({}, { authMethods }),
      'session/new': NEEDS_SIGN_IN,
      'session/prompt': [[say('alpha beta gamma delta epsilon'), { crash: 'Oops' }]],
    });
    const chat = clients.onTerminal(['chat', ...agent.flags], {
      columns: 20,
      env: { NO_COLOR: '1' },
    });

    await chat.see('Program');
    chat.type(ENTER);
    await until(() => agent.heard('session/new').length === 2, 'the session');
    chat.type(`go${ENTER}`);

    expect(await chat.status).toBe(1);
    expect(agent.heard('started')[1].furtherArguments).toEqual(['log in']);
    expect(chat.stdout).toMatch(/alpha beta gamma\r\ndelta epsilon[^]*Oops[^]*restored/);
    expect(chat.stdout).not.toMatch(/\[\d+m/);
  });

  test('berth run asks there too, and Ctrl-C in a question cancels the turn', async () => {
    const options = ['allow_once', 'allow_always'].map((kind) => ({
      kind,
      optionId: kind,
      name: kind,
    }));
    const ask = (title: string) => ({
      request: 'session/request_permission',
      params: { toolCall: { toolCallId: title, title }, options },
    });
    const agent = scriptedAgent(trial, {
      'session/prompt': [
        [ask('first'), ask('second'), { awaitCancel: true, result: { stopReason: 'cancelled' } }],
      ],
    });
    const run = clients.onTerminal(['run', ...agent.flags, 'go']);

    await run.see(KEYS);
    run.type(DOWN + ENTER);
    await run.see('second');
    await run.see('allow_always');
    run.type(CTRL_C);

    expect(await run.status).toBe(130);
    expect(agent.heard('answer session/request_permission')).toEqual([
      { outcome: { outcome: 'selected', optionId: 'allow_always' } },
      { outcome: { outcome: 'cancelled' } },
    ]);
    expect(run.stdout).toContain('restored');
  });
});

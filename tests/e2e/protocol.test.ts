import { setTimeout as sleep } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';
import { describe, expect, test } from '@jest/globals';
import { cardsIn, textIn } from '../support/editor.js';
import { type Agent, call, until, useTrial } from '../support/trial.js';

const trial = useTrial();
const NEVER = () => new Promise(() => {});

/** The messages before and after the first answer to a prompt. */
function aroundAnswer({ received }: Agent) {
  const index = received.findIndex((message) => message.result?.stopReason);

  return { before: received.slice(0, index), after: received.slice(index + 1) };
}

describe('cancel', () => {
  test("closes the model's stream, and no chunk follows the answer", async () => {
    const chat = await trial.open();
    trial.model.script = async function* () {
      for (;;) yield await sleep(5, { text: 'word ' });
    };

    const prompt = chat.send('Talk.');
    await until(() => chat.agent.text().includes('word word word'));
    chat.cancel();

    expect(await prompt).toMatchObject({ stopReason: 'cancelled' });
    await until(() => trial.model.requests[0].aborted);
    await chat.turn();
    expect(textIn(aroundAnswer(chat.agent).after)).toBe('Done.');
  });

  test('ends a running command, starts no further one, and gives each call a result', async () => {
    const chat = await trial.open();
    const commands = ['touch started; sleep 60', 'touch b'];
    trial.script([
      commands.map((command) => ({ tool: { name: 'run_command', args: { command } } })),
    ]);

    const prompt = chat.send('Run.');
    await until(() => trial.exists('started'));
    chat.cancel();
    await prompt;

    const cards = cardsIn(aroundAnswer(chat.agent).before);
    expect(cards.map(({ status }) => status)).toEqual(['failed', 'failed']);
    expect((await chat.turn()).requests[0].results).toHaveLength(2);
    expect(trial.exists('b')).toBe(false);
  });

  test('waits for no open dialog, and withdraws it', async () => {
    const handlers = { 'session/request_permission': NEVER };
    const chat = await trial.open({ mode: 'default', handlers });
    trial.script([call('run_command', { command: 'touch a' })]);

    const prompt = chat.send('Run.');
    await until(() => chat.agent.calls('session/request_permission').length);
    chat.cancel();

    expect(await prompt).toMatchObject({ stopReason: 'cancelled' });
    expect(chat.agent.calls('$/cancel_request')).toHaveLength(1);
    expect((await chat.turn()).stopReason).toBe('end_turn');
  });

  test('waits for no link that the editor is slow to read, and starts no turn', async () => {
    const capabilities = { fs: { readTextFile: true } };
    const chat = await trial.open({ capabilities, handlers: { 'fs/read_text_file': NEVER } });
    const uri = pathToFileURL(trial.file('a.txt', 'text')).href;

    const prompt = chat.send([{ type: 'resource_link', name: 'a.txt', uri }]);
    await until(() => chat.agent.calls('fs/read_text_file').length);
    chat.cancel();

    expect(await prompt).toMatchObject({ stopReason: 'cancelled' });
    expect((await chat.turn()).requests[0].text).not.toContain('a.txt');
    expect(trial.model.requests).toHaveLength(1);
  });

  test('straight between two prompts answers each, in order', async () => {
    const chat = await trial.open();
    trial.model.script = ({ text }) => [
      text.includes('Second') ? { text: 'Done.' } : { hang: true },
    ];

    const first = chat.send('First');
    chat.cancel();
    const answers = await Promise.all([first, chat.send('Second')]);

    expect(answers).toMatchObject([{ stopReason: 'cancelled' }, { stopReason: 'end_turn' }]);
    expect(textIn(aroundAnswer(chat.agent).after)).toBe('Done.');
  });
});

describe('the wire', () => {
  test('holds only JSON-RPC with debug logging, and names no session before its answer', async () => {
    const { agent, sessionId } = await trial.open({ env: { BERTH_LOG: 'debug' } });
    await agent.quit();

    const named = agent.received.filter((message) => JSON.stringify(message).includes(sessionId));

    expect(agent.received.filter(({ jsonrpc }) => jsonrpc !== '2.0')).toEqual([]);
    expect(named.slice(0, 2)).toMatchObject([
      { result: { sessionId } },
      { params: { update: { sessionUpdate: 'available_commands_update' } } },
    ]);
  });

  test('gives a slow editor the exact text before the answer', async () => {
    const chat = await trial.open();
    const letters = Array.from({ length: 2000 }, (_, index) => 'abcdéfg'[index % 7]);
    trial.script([letters.map((text) => ({ text }))]);

    chat.agent.fromAgent.pause();
    const prompt = chat.send('Spell.');
    await (
      await until(() => trial.model.requests[0])
    ).closed;
    chat.agent.fromAgent.resume();
    await prompt;
    await chat.agent.quit();

    const { before, after } = aroundAnswer(chat.agent);
    expect([textIn(before), textIn(after)]).toEqual([letters.join(''), '']);
  });

  test('takes a load, a change of mode and a prompt that are sent without waiting', async () => {
    const first = await trial.open();
    await first.turn([[{ text: 'Earlier.' }]]);
    await first.agent.quit();

    const agent = await trial.launch();
    const { sessionId } = first;
    const [, , answer] = await Promise.all([
      agent.request('session/load', { sessionId, cwd: trial.cwd, mcpServers: [] }),
      agent.request('session/set_mode', { sessionId, modeId: 'plan' }),
      agent.request('session/prompt', { sessionId, prompt: [{ type: 'text', text: 'Again.' }] }),
    ]);

    expect([answer.stopReason, agent.text()]).toEqual(['end_turn', 'Earlier.Done.']);
  });

  test('follows the configured limits on lines, pages and terminals', async () => {
    trial.configure({
      limits: { messageBytes: 5000, sessionsPerPage: 1, terminalOutputBytes: 99 },
    });
    const chat = await trial.open({ capabilities: { terminal: true } });
    const { agent } = chat;

    await chat.turn([call('run_command', { command: 'true' })]);
    agent.child.stdin.write(`${JSON.stringify({ padding: 'x'.repeat(5000) })}\n`);
    await trial.open({ agent });

    expect(agent.calls('terminal/create')).toMatchObject([{ outputByteLimit: 99 }]);
    expect(agent.received.find(({ id }) => id === null)?.error.message).toContain('5000 bytes');
    expect((await agent.request('session/list', {})).sessions).toHaveLength(1);
  });

  test('has both forms of the mode in step when a change is answered', async () => {
    const { agent } = await trial.open({ mode: 'plan' });

    expect(agent.received.slice(-3)).toMatchObject([
      { params: { update: { sessionUpdate: 'config_option_update' } } },
      { params: { update: { currentModeId: 'plan' } } },
      { result: {} },
    ]);
  });

  test('lets a user with no model sign in to the offline one', async () => {
    const env = { BERTH_MODEL: undefined, OPENAI_BASE_URL: undefined, OPENAI_API_KEY: undefined };
    const agent = await trial.launch({ env });
    await expect(trial.open({ agent })).rejects.toMatchObject({ code: -32000 });

    await agent.request('authenticate', { methodId: 'offline' });

    expect(await (await trial.open({ agent })).send('Hello')).toMatchObject({
      stopReason: 'end_turn',
    });
    expect(agent.calls('auth/status_update')).toMatchObject([{ state: 'not_required' }]);
  });
});

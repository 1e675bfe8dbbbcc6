import * as fs from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from '@jest/globals';
import { cardsIn, type Json, textIn, updatesIn } from '../support/editor.js';
import { stillRunning, pidsIn } from '../support/processes.js';
import { call, type Chat, until, useTrial } from '../support/trial.js';

const trial = useTrial();

const shell = (command: string) => call('run_command', { command });
const logOf = ({ sessionId }: Chat) => join(trial.home, 'sessions', `${sessionId}.jsonl`);
const linesOf = (name: string) => (trial.exists(name) ? pidsIn(trial.content(name)) : []);

const settingsOf = ({ setup }: Chat) =>
  Object.fromEntries(setup.configOptions.map((option: Json) => [option.id, option.currentValue]));

describe('after a restart', () => {
  test('load replays all before it answers, resume nothing, and both keep the history', async () => {
    trial.file('fruit.txt', 'plum\n');
    const chat = await trial.open();
    const edit = {
      name: 'edit_file',
      args: { path: 'fruit.txt', old_text: 'plum', new_text: 'fig' },
    };
    await chat.turn([[{ text: 'Editing.' }, { tool: edit }]], 'Change it.');
    await chat.agent.quit();

    trial.file('fruit.txt', 'plum\n');
    const stored = fs.readFileSync(logOf(chat));
    const loaded = await trial.reopen(chat);
    const afterLoad = await loaded.turn();
    await loaded.agent.quit();

    fs.writeFileSync(logOf(chat), stored);
    const resumed = await trial.reopen(chat, { method: 'session/resume' });
    const afterResume = await resumed.turn();

    const shown = updatesIn(loaded.replay).map((update) => update.content?.text ?? update.kind);
    expect(shown.filter(Boolean)).toEqual(['Change it.', 'Editing.', 'edit', 'Done.']);
    expect(cardsIn(loaded.replay)).toMatchObject([
      { status: 'completed', content: [{ type: 'diff', newText: 'fig\n' }] },
    ]);
    expect(updatesIn(resumed.replay).filter(({ content }) => content)).toEqual([]);
    expect(afterResume.requests[0].body).toEqual(afterLoad.requests[0].body);
    expect(afterLoad.requests[0].text).toMatch(/Change it\.[^]*Editing\.[^]*Done\./);
    expect(trial.content('fruit.txt')).toBe('plum\n');
  });

  test('the model, effort and mode are as chosen, and a model that is gone is replaced', async () => {
    const provider = (models: object) => ({ baseUrl: `${trial.model.url}/v1`, models });
    delete trial.env.BERTH_MODEL;
    trial.configure({
      model: 'one/a',
      providers: { one: provider({ a: {} }), two: provider({ b: { reasoning: true } }) },
    });
    const chosen = { model: 'two/b', reasoning_effort: 'high', mode: 'plan' };
    const chat = await trial.open();
    for (const [configId, value] of Object.entries(chosen))
      await chat.request('session/set_config_option', { configId, value });
    await chat.agent.crash();

    const loaded = await trial.reopen(chat);
    expect(settingsOf(loaded)).toMatchObject(chosen);
    expect((await loaded.turn()).requests[0].body).toMatchObject({
      model: 'b',
      reasoning_effort: 'high',
    });
    await loaded.agent.quit();

    trial.configure({ model: 'one/a', providers: { one: provider({ a: {} }) } });
    const replaced = await trial.reopen(chat);
    expect(settingsOf(replaced)).toMatchObject({ model: 'one/a', mode: 'plan' });
    expect((await replaced.turn()).requests[0].model).toBe('a');
    expect(replaced.agent.text()).toContain('one/a');
  });

  test('a command that was running is not run again, and its outcome is called unknown', async () => {
    const chat = await trial.open();
    void chat.turn([shell('echo $$ >> runs; while [ -e runs ]; do sleep 0.1; done')]).catch(String);
    await until(() => linesOf('runs').length);
    await chat.agent.crash();

    const loaded = await trial.reopen(chat);
    const { requests } = await loaded.turn();

    expect(cardsIn(loaded.replay)).toMatchObject([{ status: 'failed' }]);
    expect(requests[0].results).toEqual([expect.stringMatching(/interrupted.*unknown/)]);
    expect(linesOf('runs')).toHaveLength(1);
  });

  test('garbage in the middle of a log costs only its record, with a notice', async () => {
    const chat = await trial.open();
    for (const word of ['first', 'second', 'third'])
      await chat.turn([[{ text: `The ${word} answer.` }]], `The ${word} question.`);
    await chat.agent.quit();

    const damaged = fs
      .readFileSync(logOf(chat), 'latin1')
      .replace(/^.*second question.*$/m, '\0\xff{"type":');
    fs.writeFileSync(logOf(chat), damaged, 'latin1');

    const loaded = await trial.reopen(chat);
    const { stopReason, requests } = await loaded.turn();

    expect(stopReason).toBe('end_turn');
    expect(loaded.agent.text()).toMatch(/first answer[^]*second answer[^]*third answer/);
    expect(loaded.agent.text()).toMatch(/damaged/);
    expect(requests[0].text).toMatch(/first question[^]*third question/);
    expect(fs.readFileSync(logOf(chat), 'latin1').startsWith(damaged)).toBe(true);
  });
});

test('a session has one owner across processes, until it closes the session or dies', async () => {
  const first = await trial.open();
  const agent = await trial.launch();

  await expect(trial.reopen(first, { agent })).rejects.toMatchObject({
    data: { code: 'session_locked' },
    message: expect.stringMatching(new RegExp(`${first.agent.child.pid}[^]*--shared`)),
  });
  await first.turn([], 'From the first.');
  await first.request('session/close');

  const second = await trial.reopen(first, { agent });
  await second.turn([], 'From the second.');
  await agent.crash();

  const { replay } = await trial.reopen(first, { agent: first.agent });
  expect(textIn(replay, 'user_message_chunk')).toBe('From the first.From the second.');
});

test('a cancel before the model has begun to answer leaves no stray error', async () => {
  const chat = await trial.open();
  await chat.turn();
  trial.model.script = () => new Promise(() => chat.cancel());

  expect(await chat.send('Think hard.')).toMatchObject({ stopReason: 'cancelled' });
  await trial.model.requests[1].closed;

  expect((await chat.turn()).requests).toHaveLength(1);
  expect(chat.agent.stderr).toBe('');
});

test('an id that is a path names no session, and touches no file', async () => {
  const chat = await trial.open();
  const stored = fs.readFileSync(logOf(chat), 'utf8');
  const bystander = trial.file('bystander.jsonl', stored);
  const ids = ['../../project/bystander', trial.path('bystander'), `./${chat.sessionId}`, '..', ''];

  for (const sessionId of ids) {
    const params = { sessionId, cwd: trial.cwd, mcpServers: [] };

    for (const method of ['session/load', 'session/resume', 'session/fork'])
      await expect(chat.request(method, params)).rejects.toMatchObject({ code: -32002 });

    await chat.request('session/delete', { sessionId }).catch(String);
  }

  expect(fs.readFileSync(bystander, 'utf8')).toBe(stored);
  expect(fs.readdirSync(trial.cwd)).toEqual(['bystander.jsonl']);
  expect((await chat.turn()).stopReason).toBe('end_turn');
});

test.each(['SIGTERM', 'SIGINT', 'SIGHUP'] as const)(
  '%s ends the commands of every session, and the sessions load again',
  async (signal) => {
    const first = await trial.open();
    const second = await trial.open({ agent: first.agent });
    trial.model.script = () =>
      shell("trap '' TERM; sleep 300 & printf '%s\\n' $$ $! >> pids; wait");
    void first.send('Wait.');
    void second.send('Wait.');
    await until(() => linesOf('pids').length === 4);

    first.agent.child.kill(signal);
    await first.agent.exited;
    await until(() => stillRunning(linesOf('pids')).length === 0, 'every process to end');

    const loaded = await trial.reopen(second);
    expect(cardsIn(loaded.replay)).toMatchObject([{ status: 'failed' }]);
    expect((await loaded.turn()).stopReason).toBe('end_turn');
  },
);

describe('an editor that stops reading', () => {
  function* flood() {
    for (let index = 0; ; index += 1) yield { text: `${index} ${'word '.repeat(200)}` };
  }

  test("has the model's stream closed and its prompt failed, and can load again", async () => {
    trial.configure({ limits: { updateWriteSeconds: 1 } });
    const chat = await trial.open();
    chat.agent.fromAgent.pause();

    const turn = chat.turn([flood()], 'Flood.').catch((error) => error);
    await until(() => trial.model.requests[0]?.aborted, 'the stream to be closed');
    chat.agent.fromAgent.resume();
    expect(await turn).toMatchObject({ code: -32603 });

    const loaded = await trial.reopen(chat, { agent: chat.agent });
    expect(textIn(loaded.replay)).toContain('word word');
    expect((await loaded.turn()).stopReason).toBe('end_turn');
  });

  test('is sent little of what a command printed meanwhile', async () => {
    const chat = await trial.open();
    chat.agent.fromAgent.pause();

    const turn = chat.turn([shell('echo first; yes | head -c 20000000; echo last; touch done')]);
    await until(() => trial.exists('done'));
    chat.agent.fromAgent.resume();

    const { results, messages } = await turn;
    expect(results[0]).toMatch(/^first\n[^]*characters cut[^]*last\n/);
    expect(JSON.stringify(messages).length).toBeLessThan(5e6);
  });

  test('does not keep the process from ending', async () => {
    const chat = await trial.open();
    chat.agent.fromAgent.pause();
    trial.script([flood()]);
    void chat.send('Flood.');
    await until(() => trial.model.requests[0]?.sent > 1000);

    chat.agent.toAgent.end();

    expect(await chat.agent.exited).toEqual([0, null]);
  });
});

// Needs an empty folder on a file system of a few MiB that the test may fill, such as a tmpfs.
const SMALL_DISK = process.env.BERTH_TEST_SMALL_DISK;

(SMALL_DISK ? test : test.skip)('a full disk fails the turn and harms nothing', async () => {
  const folder = fs.mkdtempSync(join(SMALL_DISK!, 'berth-'));
  const ballast = join(folder, 'ballast');
  const fill = () => expect(() => fs.writeFileSync(ballast, Buffer.alloc(2 ** 26))).toThrow();
  const isFull = { code: -32603, message: expect.stringContaining('disk is full') };
  const long = 'long '.repeat(5000);
  trial.env.BERTH_HOME = join(folder, 'home');

  try {
    const chat = await trial.open();
    await chat.turn([], 'Before.');

    fill();
    await expect(chat.turn([], long)).rejects.toMatchObject(isFull);
    await expect(trial.open({ agent: chat.agent })).rejects.toMatchObject(isFull);
    await expect(chat.turn([[{ text: long }]], 'During.')).rejects.toMatchObject(isFull);

    fs.rmSync(ballast);
    expect((await chat.turn([], 'After.')).stopReason).toBe('end_turn');
    await chat.agent.quit();

    fill();
    const { replay } = await trial.reopen(chat);
    expect(textIn(replay, 'user_message_chunk')).toMatch(/^Before\..*After\.$/);
    expect(textIn(replay)).not.toMatch(/damaged/);
  } finally {
    fs.rmSync(folder, { recursive: true });
  }
});

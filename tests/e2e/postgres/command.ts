import * as fs from 'node:fs';
import { join } from 'node:path';
import { beforeEach, expect, test } from '@jest/globals';
import { textIn } from '../../support/editor.js';
import { type Cluster, PASSWORD } from '../../support/postgres.js';
import { call, until, useTrial } from '../../support/trial.js';
import { useStores } from './stores.js';

const shell = (command: string) => call('run_command', { command });

export function commandTests(cluster: Cluster) {
  const trial = useTrial();
  const db = useStores(cluster);
  const elsewhere = () => ({ env: { BERTH_HOME: join(trial.root, 'elsewhere') } });

  beforeEach(() => void (trial.env.BERTH_STORE = db.url()));

  test('after kill -9 another machine undoes an edit, reads kept output in a fork, and deletes', async () => {
    trial.file('fruit.txt', 'plum\n');

    const chat = await trial.open();
    const edit = call('edit_file', { path: 'fruit.txt', old_text: 'plum', new_text: 'fig' });
    const { results } = await chat.turn([shell('seq 1 20000'), edit]);
    const [path] = /\/\S+\.txt/.exec(results[0]!)!;

    await chat.agent.crash();
    fs.rmSync(trial.home, { recursive: true });

    const loaded = await trial.reopen(chat, elsewhere());
    const { agent } = loaded;
    const fork = await trial.reopen(chat, { agent, method: 'session/fork' });

    await loaded.send('/undo');
    expect(trial.content('fruit.txt')).toBe('plum\n');

    await loaded.request('session/delete');

    const read = await fork.turn([call('read_file', { path, offset: 10_000, limit: 1 })]);
    const kept = join(elsewhere().env.BERTH_HOME, 'sessions');

    expect(read.results[0]).toMatch(/^10000\s/);
    expect(fs.readdirSync(kept)).toEqual([`${fork.sessionId}.files`]);

    await fork.request('session/delete');
    expect(fs.readdirSync(kept)).toEqual([]);
    expect([await db.count('berth_contents'), await db.count('berth_sessions')]).toEqual([0, 0]);
  });

  test("another machine leaves a command's changes alone, and the first can still undo them", async () => {
    trial.file('fruit.txt', 'plum\n');

    const chat = await trial.open();

    await chat.turn([shell('echo fig > fruit.txt')]);
    await chat.request('session/close');

    const away = await trial.reopen(chat, elsewhere());

    expect((await away.turn([], '/undo')).text).toMatch(/on another machine.*: `fruit.txt`/);
    await away.request('session/close');

    const back = await trial.reopen(chat, { agent: chat.agent });

    for (const command of ['/redo', '/undo']) await back.send(command);
    expect(trial.content('fruit.txt')).toBe('plum\n');
  });

  test('a crash of the database in the middle of a turn loses nothing', async () => {
    const chat = await trial.open();
    const turn = chat.turn([
      shell('touch started; until [ -e go ]; do sleep 0.02; done; echo plum; touch ended'),
    ]);

    await until(() => trial.exists('started'));
    await cluster.stop();
    trial.file('go', '');
    await until(() => trial.exists('ended')).finally(() => cluster.start());

    expect(await turn).toMatchObject({
      stopReason: 'end_turn',
      results: [expect.stringContaining('plum')],
    });
    expect(await db.sql('select count(*) = max(seq) as whole from berth_records')).toEqual([
      { whole: true },
    ]);
    expect(await db.count(`berth_records where body like '%"turn_ended"%'`)).toBe(1);
  });

  test('an owner that is paused loses its session, and writes no more to it', async () => {
    const chat = await trial.open();
    const { child } = chat.agent;
    const next = await trial.launch(elsewhere());

    await chat.turn([[{ text: 'First.' }]]);
    child.kill('SIGSTOP');

    try {
      await db.sql('update berth_owners set expires_at = now()');
      await (await trial.reopen(chat, { agent: next })).turn([[{ text: 'Second.' }]]);
    } finally {
      child.kill('SIGCONT');
    }

    // It hears of the takeover either before this prompt or during it.
    await expect(chat.turn([], 'Too late.')).rejects.toThrow(/taken it over|is not open/);
    expect(await db.count("berth_records where body like '%Too late%'")).toBe(0);

    await next.quit();
    expect(textIn((await trial.reopen(chat, { agent: chat.agent })).replay)).toMatch(
      /First\.Second\.$/,
    );
  });

  test('a load tells of rows that were removed, and the session goes on', async () => {
    const chat = await trial.open();

    await chat.turn([[{ text: 'First.' }]]);
    await chat.turn([[{ text: 'Second.' }]]);
    await chat.request('session/close');
    await db.sql(
      "delete from berth_records where body like '%First.%' or seq = (select max(seq) from berth_records)",
    );

    const loaded = await trial.reopen(chat, { agent: chat.agent });

    expect((await loaded.turn()).requests[0].text).toContain('Second.');
    expect(chat.agent.text()).toMatch(/Skipped \d+ damaged records/);
  });

  test('a shared host takes the store from the configuration, hides the password, and tells a client with another', async () => {
    trial.env = { ...trial.env, BERTH_STORE: undefined, PGPASSWORD: PASSWORD, BERTH_LOG: 'debug' };
    trial.configure({ store: db.url({ password: '' }) });
    trial.file('notes.txt', PASSWORD);

    const args = ['acp', '--shared'];

    try {
      const chat = await trial.open({ args });
      const { results } = await chat.turn([shell('env > seen; cat notes.txt')]);

      expect(results[0]).toContain('[redacted]');
      expect(trial.content('seen')).not.toContain('made-up');
      expect(await db.count('berth_records')).toBeGreaterThan(0);
      expect(await db.count("berth_records where body like '%made-up%'")).toBe(0);

      const other = await trial.launch({ args, env: { BERTH_STORE: cluster.url() } });

      await expect(other.request('session/list', {})).rejects.toThrow(
        /keeps sessions in PostgreSQL at [^ ]+ as berth with .* but this Berth is set to keep them in PostgreSQL/,
      );
      expect(JSON.stringify(other.received)).not.toContain('made-up');
    } finally {
      await trial.cli(['host', 'stop']);
    }
  });

  test('pg is loaded only for a database, and sessions are copied into it by command', async () => {
    const probe = trial.file(
      'probe.cjs',
      `process.on('exit', () => console.error(Object.keys(require.cache).filter((path) => /[\\\\/]pg\\b[^\\\\/]*\\.js$/.test(path)).length))`,
    );
    const env = { NODE_OPTIONS: `--require ${probe}` };
    const chat = await trial.open({ env: { ...env, BERTH_STORE: undefined } });

    await chat.turn();
    await chat.agent.quit();
    await until(() => chat.agent.stderr);
    expect(chat.agent.stderr).toBe('0\n');

    expect(await trial.cli(['sessions', 'copy', '--all', '--to', 'postgres'], { env })).toEqual({
      status: 0,
      stdout: `Copied: ${chat.sessionId}\n`,
      stderr: '1\n',
    });
    expect((await trial.cli(['sessions'], elsewhere())).stdout).toContain(chat.sessionId);
  });

  test('the doctor tries the database, and shows no password', async () => {
    const env = {
      BERTH_STORE: db.url({ password: `${PASSWORD}!` }),
      BERTH_MODEL: 'builtin/offline',
    };
    const { status, stdout } = await trial.cli(['doctor'], { env });

    expect(status).toBe(1);
    expect(stdout).toMatch(/FAIL {2}Sessions: .*password authentication failed/);
    expect(stdout).not.toContain('made-up');
  });
}

import assert from 'node:assert/strict';
import { Cluster, POSTGRES_BIN } from '../../support/postgres.js';
import { type Agent, call, type Trial } from '../../support/trial.js';
import { ratio, round } from '../figure.js';
import { forgetTraffic, interleaved, timed, timedTurn } from '../timing.js';

async function toolSteps(trial: Trial, cluster: Cluster, scale: number) {
  const notes = Array.from({ length: Math.min(50 * scale, 499) }, (_, index) => `note-${index}`);
  const reads = notes.map((note) => call('read_file', { path: trial.file(note, note) }));
  const agents = [
    await trial.launch({ env: { BERTH_STORE: cluster.url() } }),
    await trial.launch(),
  ];

  const step = (agent: Agent) => async () => {
    const { ms, results } = await timedTurn(trial, await trial.open({ agent }), reads);

    assert.ok(notes.every((note, index) => results[index]!.includes(note)));

    return ms / notes.length;
  };

  return interleaved(5, agents.map(step));
}

/** One real session, and rows like its own. The 60 oldest are the only others in its folder. */
async function agentWith(trial: Trial, cluster: Cluster, count: number) {
  const schema = await cluster.newSchema();
  const chat = await trial.open({ env: { BERTH_STORE: schema.url() } });

  await chat.turn();
  await schema.sql(`
    insert into berth_sessions (id, label, folder, updated_at, last_seq, origin_seq)
    select id || n, label, case when n > ${count - 60} then folder else md5((n % 100)::text) end,
      updated_at - n, 0, 0
    from berth_sessions, generate_series(2, ${count}) n;
    analyze berth_sessions`);

  return chat.agent;
}

export default async function* (trial: Trial, scale: number) {
  assert.ok(POSTGRES_BIN, "This needs Debian's postgresql.");

  const cluster = new Cluster(true);

  try {
    await cluster.create();
    yield ratio('One tool step, against the file store', await toolSteps(trial, cluster, scale), 3);

    const count = 100_000 * scale;
    const agents = [await agentWith(trial, cluster, count), await agentWith(trial, cluster, 1000)];

    for (const [which, query] of [
      ['', {}],
      [' in one folder', { cwd: trial.cwd }],
    ] as const) {
      const firstPage = (agent: Agent) => () =>
        timed(async () =>
          assert.equal((await agent.request('session/list', query)).sessions.length, 50),
        );

      const times = await interleaved(51, agents.map(firstPage));

      forgetTraffic(trial);
      yield ratio(`First page${which} of ${round(count)} sessions, against 1,000`, times, 2);
    }
  } finally {
    await Promise.all(trial.agents.map((agent) => agent.quit()));
    await cluster.destroy();
  }
}

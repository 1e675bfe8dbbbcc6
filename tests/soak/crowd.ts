// Two servers on one database keep 500 sessions open through 10,000 turns.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { growth, increase, round } from '../bench/figure.js';
import { heapBytes, PROBED, residentBytes } from '../bench/gauges.js';
import { type Machine, startMachine } from '../support/machine.js';
import { Cluster, POSTGRES_BIN } from '../support/postgres.js';
import { call, type Trial } from '../support/trial.js';

const SESSIONS = 500;
const TURNS = 10_000;
const AT_ONCE = 25;

/**
 * An open session holds its history, so its memory rightly grows with each turn. Sessions are
 * replaced in rotation after this many, which keeps the same amount of history open throughout.
 */
const TURNS_PER_SESSION = 5;

const CONNECTIONS = `
  select coalesce(max(count), 0)::int as most from (
    select count(*) from pg_stat_activity where application_name like 'server%'
    group by application_name
  ) each`;

const OWNED = 'select count(*)::int from berth_sessions s join berth_owners o on o.id = s.owner';

/** Gives each session one turn. */
async function sweep({ editor }: Machine, sessionIds: string[], atOnce: number) {
  const left = [...sessionIds];

  const work = async () => {
    for (let sessionId; (sessionId = left.pop());) {
      const prompt = [{ type: 'text', text: left.length % 4 === 0 ? 'Read the note.' : 'Go on.' }];
      const { stopReason } = await editor.request('session/prompt', { sessionId, prompt });

      assert.equal(stopReason, 'end_turn');
      editor.received.length = 0;
    }
  };

  await Promise.all(Array.from({ length: atOnce }, work));
}

async function memoryOf(machine: Machine) {
  const agent = {
    child: machine.child,
    get stderr() {
      return machine.output();
    },
  };

  return { heap: await heapBytes(agent), resident: residentBytes(agent) };
}

export default async function* (trial: Trial, scale: number) {
  assert.ok(POSTGRES_BIN, "This needs Debian's postgresql.");

  const cluster = new Cluster();
  const machines: Machine[] = [];
  let [peak, isWatching] = [0, true];

  trial.file('note.txt', 'A note.\n'.repeat(20));
  trial.model.script = ({ body }) => {
    trial.model.requests.length = 0;

    return JSON.stringify(body.messages.at(-1)).includes('Read the note')
      ? call('read_file', { path: 'note.txt' })
      : [{ text: 'That ' }, { text: 'is done.' }];
  };

  async function watch() {
    for (; isWatching; await sleep(50)) {
      peak = Math.max(peak, (await cluster.sql(CONNECTIONS))[0].most);
    }
  }

  /** Opens the sessions that are lacking, and replaces those whose time is up. */
  function renewed({ editor }: Machine, sessionIds: string[], done: number) {
    const renew = async (_: unknown, index: number) => {
      const sessionId = sessionIds[index];
      if (sessionId && (index + done) % TURNS_PER_SESSION > 0) return sessionId;
      if (sessionId) await editor.request('session/close', { sessionId });

      return (await editor.request('session/new', { cwd: trial.cwd, mcpServers: [] })).sessionId;
    };

    return Promise.all(Array.from({ length: SESSIONS / 2 }, renew));
  }

  try {
    await cluster.create();

    for (const name of ['server0', 'server1']) {
      const limits = { residentSessions: SESSIONS };

      machines.push(await startMachine(trial, name, { store: cluster.url(), limits, env: PROBED }));
    }

    const watching = watch().catch((error) => error);
    const sessions: string[][] = [[], []];
    const sweeps = Math.max(TURNS_PER_SESSION + 2, Math.round((TURNS * scale) / SESSIONS));
    const samples = [];

    for (let done = 0; done < sweeps; done++) {
      const atOnce = done === 0 ? SESSIONS : AT_ONCE;

      await Promise.all(
        machines.map(async (machine, index) => {
          sessions[index] = await renewed(machine, sessions[index]!, done);
          await sweep(machine, sessions[index], atOnce);
        }),
      );

      trial.model.http.closeIdleConnections();
      await sleep(200);
      samples.push(await Promise.all(machines.map(memoryOf)));
      console.error(`${(done + 1) * SESSIONS} turns: ${JSON.stringify(samples.at(-1))}`);
    }

    isWatching = false;
    assert.ifError(await watching);
    assert.equal((await cluster.sql(OWNED))[0].count, SESSIONS, 'Not all sessions are open');

    yield increase(`Most connections of one server, with ${SESSIONS} sessions`, [0, peak], 20);

    // The first sweeps compile the code, and bring the sessions to their mix of ages.
    for (const [index, { name }] of machines.entries()) {
      const [early, late] = [samples[TURNS_PER_SESSION]![index]!, samples.at(-1)![index]!];
      const over = `of ${name}, from turn ${round((TURNS_PER_SESSION + 1) * SESSIONS)} to ${round(sweeps * SESSIONS)} of both`;

      yield growth(`Heap ${over}`, [early.heap, late.heap], 5);
      yield growth(`Resident memory of ${name}`, [early.resident, late.resident], 32);
    }
  } finally {
    isWatching = false;
    await Promise.all(machines.map((machine) => machine.stop()));
    await cluster.destroy();
  }
}

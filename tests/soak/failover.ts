// Two servers on one database, which are killed, paused and restarted while sessions work and move.
// SOAK_SEED=N runs only the rounds that led up to that one, on its sessions.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { round } from '../bench/figure.js';
import { cardsIn, type Json, textIn } from '../support/editor.js';
import { type Machine, startMachine } from '../support/machine.js';
import type { ReceivedRequest, Step } from '../support/model-server.js';
import { Cluster, POSTGRES_BIN } from '../support/postgres.js';
import { seededRandom } from '../support/seeded-random.js';
import { type Trial, until } from '../support/trial.js';

const ROUNDS = 200;
const SITES = 4;
const SESSIONS = 3;
const ROUNDS_PER_SESSION = 5;
const LEASE_MS = 3000;
const HANG_MS = 90_000;

const FAULTS = ['kill', 'kill', 'pause', 'pause', 'fast', 'immediate'] as const;

/** How a request may fail while something is broken. */
const EXCUSES = /The agent is gone|another Berth|is not open|no longer open|PostgreSQL at/;

/** Notes each record that comes from another server than the one that last took its session. */
const WATCH = `
  create table takers (id text primary key, server text);
  create table intrusions (id text, seq bigint, server text);

  create function note_taker() returns trigger language plpgsql as $$ begin
    insert into takers values (new.id, current_setting('application_name'))
    on conflict (id) do update set server = excluded.server;
    return null;
  end $$;

  create function note_writer() returns trigger language plpgsql as $$ begin
    insert into intrusions select id, new.seq, current_setting('application_name') from takers
    where id = new.session_id and server <> current_setting('application_name');
    return null;
  end $$;

  create trigger taken after update of claim on berth_sessions for each row
    when (new.claim is not null) execute function note_taker();
  create trigger written after insert on berth_records for each row execute function note_writer()`;

const BROKEN_LOGS = `
  select id from berth_sessions s, lateral (
    select count(*) as records, count(distinct body::json ->> 'seq') as numbers, max(seq) as last
    from berth_records where session_id = s.id
  ) r where not (records = last_seq and numbers = last_seq and last = last_seq)`;

type Random = () => number;

const pick = <T>(items: readonly T[], random: Random) =>
  items[Math.floor(random() * items.length)]!;
const countOf = (part: string, text: string) => text.split(part).length - 1;

const tally = new Map<string, number>();
const count = (what: string) => tally.set(what, (tally.get(what) ?? 0) + 1);
const counted = (...kinds: string[]) =>
  kinds.map((kind) => `${round(tally.get(kind) ?? 0)} ${kind}`).join(', ');

/** Every prompt that has reached the model. Berth sends none that it has not stored. */
const heard = new Set<string>();
let marks = 0;

/** A prompt names its own steps. Each reply and each call has a mark that no other has. */
async function* reply({ body, text }: ReceivedRequest): AsyncIterable<Step> {
  const [prompt = '', steps = ''] = [...text.matchAll(/<prompt \d+ (\w*)>/g)].at(-1) ?? [];
  const messages: Json[] = body.messages;
  const since = messages.slice(messages.findLastIndex((m) => JSON.stringify(m).includes(prompt)));
  const step = steps[since.filter(({ role }) => role === 'tool').length];
  const mark = `mark${(marks += 1)}x`;
  const last = step === undefined ? [`answers${prompt.split(' ')[1]}x`] : [];

  heard.add(prompt);

  for (const word of ['<reply', 'that', 'takes', 'its', 'time', ...last, `${mark}>`]) {
    yield { text: `${word} ` };
    await sleep(25);
  }

  const command = `echo ${mark} >> ledger; sleep 0.2; echo ran-${mark}`;
  const content = `${mark}\n`.repeat(2000);

  if (step === 'c') yield { tool: { name: 'run_command', args: { command } } };
  if (step === 'w') yield { tool: { name: 'write_file', args: { path: 'note', content } } };
  if (step === 'r') yield { tool: { name: 'read_file', args: { path: 'ledger', limit: 1 } } };
}

/** One session, and all that the servers have acknowledged of it. */
class User {
  private readonly prompts: { text: string; isAnswered: boolean }[] = [];
  private readonly finishedCalls = new Set<string>();
  /** Where it was last loaded. That server may have lost it since. */
  private machine?: Machine;

  constructor(
    private readonly site: Site,
    readonly sessionId: string,
    machine: Machine,
  ) {
    this.machine = machine;
  }

  async work(random: Random) {
    for (let turns = 2; turns > 0; turns--) {
      const steps = pick(['', 'c', 'w', 'r', 'cw', 'rc'], random);
      const [moves, target] = [random() < 0.3, pick([0, 1], random)];

      await this.excused(async () => {
        if (moves || !this.machine) await this.load(this.site.machines[target]!);
        await this.prompt(steps);
      });
    }
  }

  /** Leaves a prompt with a server that does not answer, and goes on at the other. */
  async flee(from: Machine, to: Machine) {
    if (this.machine !== from) return;

    const abandoned = this.excused(() => this.prompt('c'));

    this.machine = undefined;
    this.site.pending.push(abandoned);

    for (const end = Date.now() + 2 * LEASE_MS; !this.machine && Date.now() < end;) {
      await this.excused(() => this.load(to)).then(() => this.machine ?? sleep(100));
    }

    if (!this.machine) return;

    count('takeovers');
    this.site.pending.push(this.excused(() => this.prompt('r')));
  }

  /** Reads the tool calls that a client was shown as completed. */
  watch({ editor }: Machine) {
    for (const { toolCallId, status } of cardsIn(this.own(editor.received))) {
      if (status === 'completed') this.finishedCalls.add(toolCallId);
    }
  }

  /** Nothing is broken by now, so nothing may fail. */
  async check(machine: Machine) {
    for (const each of this.site.machines) await this.close(each);

    const replay = await this.load(machine);
    const [asked, said] = [textIn(replay, 'user_message_chunk'), textIn(replay)];
    const cards = cardsIn(replay);

    for (const { text, isAnswered } of this.prompts) {
      const times = countOf(text, asked);
      const answers = countOf(`answers${text.split(' ')[1]}x`, said);

      assert.ok(times === 1 || (times === 0 && !heard.has(text)), `${text} is there ${times}×`);
      assert.ok(!isAnswered || answers === 1, `The answer to ${text} is there ${answers}×`);
    }

    for (const mark of said.match(/mark\d+x/g) ?? []) assert.equal(countOf(mark, said), 1, mark);

    for (const id of this.finishedCalls) {
      const card = cards.find(({ toolCallId }) => toolCallId === id);

      assert.equal(card?.status, 'completed', `The call ${id} is no longer completed`);
    }

    await this.prompt('');
    assert.doesNotMatch(JSON.stringify(this.own(machine.editor.received)), /damaged|missing/i);
    count('checks');
  }

  async close({ editor }: Machine) {
    await editor.request('session/close', { sessionId: this.sessionId }).catch(() => undefined);
  }

  private async load(machine: Machine) {
    const { editor } = machine;
    const { sessionId, machine: former } = this;

    this.machine = undefined;
    if (former) await this.close(former);

    const from = editor.received.length;

    await editor.request('session/load', { sessionId, cwd: this.site.cwd, mcpServers: [] });
    this.machine = machine;

    return this.own(editor.received.slice(from));
  }

  private async prompt(steps: string) {
    const prompt = { text: `<prompt ${(marks += 1)} ${steps}>`, isAnswered: false };
    const { machine, sessionId } = this;
    if (!machine) return;

    this.prompts.push(prompt);

    try {
      const { stopReason } = await machine.editor.request('session/prompt', {
        sessionId,
        prompt: [{ type: 'text', text: prompt.text }],
      });

      // One that a later prompt has joined is answered together with that.
      prompt.isAnswered = stopReason === 'end_turn' && this.prompts.at(-1) === prompt;
      count(stopReason === 'end_turn' ? 'answered' : 'cancelled');
    } catch (error) {
      if (this.machine === machine) this.machine = undefined;
      count('failed');
      throw error;
    }
  }

  private async excused(work: () => Promise<unknown>) {
    await work().catch((error) => EXCUSES.test(error.message) || this.site.surprises.push(error));
  }

  private own(messages: Json[]) {
    return messages.filter(({ params }) => params?.sessionId === this.sessionId);
  }
}

/** A database, its two servers and their users. */
class Site {
  readonly cluster = new Cluster();
  readonly machines: Machine[] = [];
  readonly pending: Promise<unknown>[] = [];
  readonly surprises: Error[] = [];
  readonly cwd: string;

  private users: User[] = [];

  constructor(
    private readonly trial: Trial,
    private readonly name: string,
  ) {
    this.cwd = trial.path(name);
    trial.file(`${name}/ledger`, 'first\n');
  }

  async start() {
    await this.cluster.create();
    for (const index of [0, 1]) await this.startServer(index);
    await this.machines[0]!.editor.request('session/list');
    await this.cluster.sql(WATCH);
  }

  async stop() {
    await Promise.all(this.machines.map((machine) => machine.crash()));
    await this.cluster.destroy();
  }

  async renewUsers() {
    for (const user of this.users) for (const machine of this.machines) await user.close(machine);

    this.users = [];

    for (let index = 0; index < SESSIONS; index++) {
      const machine = this.machines[index % 2]!;
      const params = { cwd: this.cwd, mcpServers: [] };
      const { sessionId } = await machine.editor.request('session/new', params);

      this.users.push(new User(this, sessionId, machine));
    }
  }

  async round(seed: number) {
    const random = seededRandom(seed);
    const branch = () => seededRandom(random());
    const faults = [pick(FAULTS, random)];
    const isOfServer = (fault: string) => fault === 'kill' || fault === 'pause';

    // Sometimes a server and the database fail together.
    if (random() < 0.25) {
      const others = FAULTS.filter((fault) => isOfServer(fault) !== isOfServer(faults[0]!));

      faults.push(pick(others, random));
    }

    this.pending.push(...this.users.map((user) => user.work(branch())));
    await Promise.all(faults.map((fault) => this.suffer(fault, branch())));
    while (this.pending.length > 0) await Promise.all(this.pending.splice(0));

    await this.check(random);
  }

  private async suffer(fault: (typeof FAULTS)[number], random: Random) {
    const index = pick([0, 1], random);
    const [victim, other] = [this.machines[index]!, this.machines[1 - index]!];
    const flight = () =>
      Promise.all(this.users.map((user) => random() < 0.8 && user.flee(victim, other)));

    await sleep(random() * 1000);
    count(fault);

    if (fault === 'kill') {
      await victim.crash();
      await Promise.all([flight(), this.startServer(index)]);
      this.review(victim);
    } else if (fault === 'pause') {
      victim.child.kill('SIGSTOP');
      await Promise.all([flight(), sleep(LEASE_MS * 1.1)]);
      victim.child.kill('SIGCONT');
    } else {
      await this.cluster.stop(fault);
      await sleep(random() < 0.2 ? LEASE_MS * 1.2 : random() * 300);
      await this.cluster.start();
    }
  }

  private async check(random: Random) {
    if (this.surprises[0]) throw this.surprises[0];

    for (const machine of this.machines) this.review(machine);
    await Promise.all(this.users.map((user) => user.check(pick(this.machines, random))));

    const ran = this.trial.content(`${this.name}/ledger`).split('\n');

    assert.equal(new Set(ran).size, ran.length, 'A command ran twice');
    assert.deepEqual(await this.cluster.sql('select * from intrusions'), [], 'A second writer');
    assert.deepEqual(await this.cluster.sql(BROKEN_LOGS), [], 'A seq is skipped or used twice');
  }

  private review(machine: Machine) {
    for (const user of this.users) user.watch(machine);

    machine.editor.received.length = 0;
    assert.doesNotMatch(machine.output(), /made-up|Stopping|\n +at /);
  }

  /** A server does not start without its database, so this tries again as a supervisor would. */
  private async startServer(index: number) {
    const start = () =>
      startMachine(this.trial, `${this.name}-${index}`, {
        store: `${this.cluster.url()}?lease_seconds=${LEASE_MS / 1000}`,
        limits: { snapshotBytes: 8192, serverSilenceSeconds: 600 },
      }).catch((error) => void assert.match(error.message, /PostgreSQL at/));

    this.machines[index] = await until(start, 'a server');
  }
}

/** The seeds, in runs that each begin with new sessions. */
function runsOf(scale: number) {
  const only = Number(process.env.SOAK_SEED);
  const [first, end] = Number.isInteger(only)
    ? [only - (only % ROUNDS_PER_SESSION), only + 1]
    : [0, Math.ceil(ROUNDS * scale)];
  const seeds = Array.from({ length: end - first }, (_, index) => first + index);
  const runs = [];

  while (seeds.length > 0) runs.push(seeds.splice(0, ROUNDS_PER_SESSION));

  return runs;
}

async function hang() {
  await sleep(HANG_MS, undefined, { ref: false });
  throw new Error('A request was never answered');
}

export default async function* (trial: Trial, scale: number) {
  assert.ok(POSTGRES_BIN, "This needs Debian's postgresql.");

  const runs = runsOf(scale);
  const failures: string[] = [];
  let sites = 0;

  trial.model.script = (request) => ((trial.model.requests.length = 0), reply(request));

  /** A failure ends its run, and the rest go on at a new site. */
  async function takeRuns() {
    const site = new Site(trial, `site${(sites += 1)}`);
    let seed = runs[0]?.[0];

    try {
      await site.start();

      for (let run; (run = runs.shift());) {
        for (seed of run) {
          if (seed === run[0]) await site.renewUsers();
          await Promise.race([site.round(seed), hang()]);
          count('rounds');
        }

        console.error(counted('rounds'));
      }
    } catch (error) {
      failures.push(`SOAK_SEED=${seed}: ${String(error).split('\n')[0]}`);
      console.error(`SOAK_SEED=${seed} failed.`, error);

      for (const { name, child, output } of site.machines) {
        console.error(`${name}, ${child.signalCode ?? child.exitCode ?? 'running'}:\n${output()}`);
      }
    } finally {
      await site.stop();
    }

    if (runs.length > 0 && failures.length < SITES) await takeRuns();
  }

  await Promise.all(runs.slice(0, SITES).map(takeRuns));

  yield {
    label: `Failures in ${counted('rounds')}`,
    value: failures.length,
    target: 0,
    unit: '',
    detail:
      failures.join('; ') ||
      `Faults: ${counted(...new Set(FAULTS))}. Prompts: ${counted('answered', 'cancelled', 'failed')}. ${counted('takeovers', 'checks')}`,
  };
}

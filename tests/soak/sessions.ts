import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { growth, increase, round } from '../bench/figure.js';
import { children, descriptors, heapBytes, PROBED, residentBytes } from '../bench/gauges.js';
import { forgetTraffic } from '../bench/timing.js';
import type { Reply } from '../support/model-server.js';
import { seededRandom } from '../support/seeded-random.js';
import { call, type Chat, type Trial } from '../support/trial.js';

const SESSIONS = 32;
const PHASES = 10;

const DONE = [{ thought: 'Hm.' }, { text: 'That ' }, { text: 'is done.' }];
const shell = (command: string) => call('run_command', { command });

interface Kind {
  /** The model's first reply. `name` is the prompt's own. */
  reply(name: string): Reply;
  outcome: 'end_turn' | 'cancelled' | 'failed';
}

const KINDS: Kind[] = [
  { reply: () => DONE, outcome: 'end_turn' },
  { reply: () => call('read_file', { path: 'note.txt' }), outcome: 'end_turn' },
  { reply: () => call('read_file', { path: 'missing.txt' }), outcome: 'end_turn' },
  { reply: (name) => call('write_file', { path: name, content: name }), outcome: 'end_turn' },
  { reply: () => call('search', { pattern: 'note', path: 'note.txt' }), outcome: 'end_turn' },
  { reply: () => call('delegate', { task: 'Have a look.' }), outcome: 'end_turn' },
  { reply: () => shell('seq 20; exit 1'), outcome: 'end_turn' },
  { reply: () => [{ text: 'Half' }, { cut: true }], outcome: 'end_turn' },
  { reply: () => ({ status: 503, message: 'Overloaded' }), outcome: 'end_turn' },
  { reply: () => ({ status: 400, message: 'Refused' }), outcome: 'failed' },
  { reply: () => [{ text: 'Wait' }, { hang: true }], outcome: 'cancelled' },
  { reply: () => shell('sleep 600 & wait'), outcome: 'cancelled' },
];

/** Sends prompts of seeded kinds, and checks that each ends as its kind must. */
class User {
  private readonly firstReplies = new Map<string, () => Reply>();
  private prompts = 0;

  constructor(private readonly trial: Trial) {
    trial.model.script = ({ body }) => {
      const name =
        JSON.stringify(body.messages.at(-1))
          .match(/prompt-\d+/g)
          ?.at(-1) ?? '';
      const reply = this.firstReplies.get(name);

      forgetTraffic(trial);

      return reply?.() ?? DONE;
    };
  }

  async prompt(chat: Chat, random: () => number) {
    const name = `prompt-${this.prompts++}`;
    const kind = KINDS[Math.floor(random() * KINDS.length)]!;
    const patience = random() * 200;

    this.firstReplies.set(name, () => {
      // A refused request may be sent again in a plainer form, and is then refused again.
      if (kind.outcome !== 'failed') this.firstReplies.delete(name);
      if (kind.outcome === 'cancelled') void sleep(patience).then(() => chat.cancel());

      return kind.reply(name);
    });

    const outcome = await chat.send(name).then(
      ({ stopReason }) => stopReason,
      (error) => (error.message.includes('Refused') ? 'failed' : error.message),
    );

    this.firstReplies.delete(name);
    assert.equal(outcome, kind.outcome, `${name} ended with: ${outcome}`);
  }

  async work(chat: Chat, turns: number, random: () => number) {
    for (let turn = 0; turn < turns; turn++) {
      await this.prompt(chat, random);

      const chance = random();
      if (chance < 0.02) await chat.request('session/close');
      if (chance < 0.05) await this.trial.reopen(chat, { agent: chat.agent });
    }
  }
}

/**
 * An open session holds its history, so its memory rightly grows with each turn. Each phase has new
 * sessions and is measured while they are still open, which makes the phases comparable.
 */
export default async function* (trial: Trial, scale: number) {
  trial.configure({ limits: { modelRetryDelaySeconds: 0.01 } });
  trial.file('note.txt', 'A note.\n'.repeat(20));

  const agent = await trial.launch({ env: PROBED });
  const user = new User(trial);
  const turns = Math.ceil((10_000 * scale) / PHASES / SESSIONS);
  const samples = [];

  for (let phase = 0; phase < PHASES; phase++) {
    const chats = await Promise.all(Array.from({ length: SESSIONS }, () => trial.open({ agent })));

    await Promise.all(
      chats.map((chat, index) => user.work(chat, turns, seededRandom(phase * SESSIONS + index))),
    );

    // Cancelled commands are still ending, and the pool of connections varies with the last burst.
    await sleep(1000);
    trial.model.http.closeIdleConnections();
    await sleep(200);

    samples.push({
      heap: await heapBytes(agent),
      resident: residentBytes(agent),
      descriptors: descriptors(agent),
      children: children(agent),
    });

    console.error(`${(phase + 1) * SESSIONS * turns} turns: ${JSON.stringify(samples.at(-1))}`);
    await Promise.all(chats.map((chat) => chat.request('session/close')));
  }

  // The first phase loads and compiles the code.
  const [early, late] = [samples[1]!, samples.at(-1)!];
  const total = round(PHASES * SESSIONS * turns);
  const complaints = agent.stderr.split('\n').filter((line) => !/^(heap \d+)?$/.test(line));

  yield growth(`Heap over ${total} turns, ${SESSIONS} at once`, [early.heap, late.heap], 5);
  yield growth('Resident memory', [early.resident, late.resident], 32);
  yield increase('Descriptors', [early.descriptors, late.descriptors]);
  yield increase('Child processes', [0, Math.max(...samples.map((sample) => sample.children))]);
  yield {
    label: 'Lines on stderr',
    value: complaints.length,
    target: 0,
    unit: '',
    detail: complaints[0],
  };
}

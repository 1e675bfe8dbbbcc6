import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { type Agent, BERTH, type Chat, type Trial } from '../../support/trial.js';
import { growth, MIB, ratio, round } from '../figure.js';
import { heapBytes, PROBED } from '../gauges.js';
import { configureWires, eventsOf, prepared, words } from '../replies.js';
import { interleaved, timed, timedTurn } from '../timing.js';

const args = ['acp', '--shared'];
const CLIENTS = 20;
const LAST_WORD = 'Finished.';

const replyOf = (count: number) =>
  prepared(eventsOf('openai-chat', [...words(count - 1), { text: LAST_WORD }]));

/** A host in the foreground, so that its heap can be measured. */
async function startHost(trial: Trial) {
  const child = spawn(process.execPath, [BERTH, 'host', 'start', '--foreground'], {
    env: { ...trial.env, ...PROBED },
  });
  const host = { child, stderr: '', exited: once(child, 'exit') };

  child.stderr.on('data', (data) => (host.stderr += data));
  await Promise.race([once(child.stdout, 'data'), host.exited]);

  return host;
}

function lastWordTo({ fromAgent }: Agent) {
  return new Promise<void>((resolve) => {
    let tail = '';

    const watch = (data: Buffer) => {
      const text = tail + data.toString();

      tail = text.slice(-LAST_WORD.length);
      if (!text.includes(LAST_WORD)) return;

      fromAgent.off('data', watch);
      resolve();
    };

    fromAgent.on('data', watch);
  });
}

async function* alone(trial: Trial, count: number) {
  const chats = [await trial.open({ args }), await trial.open()];
  const reply = replyOf(count);

  const streams = chats.map(({ agent }) => async () => {
    const chat = await trial.open({ agent });
    const { ms } = await timedTurn(trial, chat, [reply]);

    await chat.request('session/close');

    return ms;
  });

  const label = `${round(count)} deltas through the host, against one process`;
  yield ratio(label, await interleaved(9, streams), 2);

  const prompts = chats.map((chat) => async () => (await timedTurn(trial, chat)).chunkMs);
  const [shared, own] = await interleaved(101, prompts);

  yield {
    label: "What the host adds to a warm prompt's first chunk",
    value: shared! - own!,
    target: 3,
    unit: 'ms',
    detail: `${round(shared!)} against ${round(own!)} ms`,
  };
}

/** The same readers hold two sessions. One of these also has a client that never reads. */
async function* crowded(trial: Trial, count: number, heap: () => Promise<number>) {
  const reply = replyOf(count);
  const burdened = await trial.open({ args });
  const free = await trial.open({ agent: burdened.agent });
  const watchers: Agent[] = [];

  while (watchers.length < CLIENTS - 2) {
    const { agent } = await trial.reopen(burdened, { args });

    await trial.reopen(free, { agent });
    watchers.push(agent);
  }

  (await trial.reopen(burdened, { args })).agent.fromAgent.pause();

  const turnIn = (chat: Chat) => () =>
    timed(() => Promise.all([...watchers.map(lastWordTo), timedTurn(trial, chat, [reply])]));

  const times = await interleaved(15, [burdened, free].map(turnIn));
  yield ratio(`${CLIENTS - 1} clients beside one that never reads, against without`, times, 1.2);

  const turns = 40;
  const before = await heap();

  for (let turn = 0; turn < turns; turn++) await turnIn(burdened)();

  // A resident session keeps its transcript: each reply as it streamed, and whole.
  const replyMib = words(count).reduce((sum, { text }) => sum + text.length, 0) / MIB;
  const label = `The host's heap over ${turns} more such turns, of ${round(turns * replyMib)} MiB`;

  yield growth(label, [before, await heap()], 4 + 2 * turns * replyMib);
}

export default async function* (trial: Trial, scale: number) {
  // The client that never reads would otherwise let go of the session after 30 s.
  configureWires(trial, { limits: { updateWriteSeconds: 3600 } });

  const count = 20_000 * scale;
  const host = await startHost(trial);

  try {
    yield* alone(trial, count);
    yield* crowded(trial, count, () => heapBytes(host));
  } finally {
    // The clients go first, or they might start another host.
    await Promise.all(trial.agents.map((agent) => agent.quit()));
    host.child.kill();
    await host.exited;
  }
}

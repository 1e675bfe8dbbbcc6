// An ACP agent for trying the client. It reads what to do from the JSON file named by its
// argument, and appends all that it hears to the same name plus ".log".
import { appendFileSync, readFileSync } from 'node:fs';
import { Readable, Writable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';

const [scriptPath, ...furtherArguments] = process.argv.slice(2);
const script = JSON.parse(readFileSync(scriptPath, 'utf8'));
const { agent, ndJsonStream, RequestError } = await import(
  `@agentclientprotocol/sdk/${script.version === 2 ? 'experimental/v2/' : ''}unstable`
);
const log = (entry) => appendFileSync(`${scriptPath}.log`, `${JSON.stringify(entry)}\n`);

log({ method: 'started', params: { pid: process.pid, furtherArguments } });
if (furtherArguments.length > 0) process.exit(0);

let cancelled = Promise.resolve();
let cancel = () => {};
let terminalId;

async function perform(step, client, sessionId) {
  if (step.update) {
    for (let done = 0; done < (step.times ?? 1); done += 1) {
      await client.notify('session/update', { sessionId, update: step.update });
    }
  }

  if (step.notify) await client.notify(step.notify, step.params);

  if (step.request) {
    const result = await client
      .request(step.request, { sessionId, terminalId, ...step.params })
      .catch(({ code, message }) => ({ error: { code, message } }));

    terminalId = result?.terminalId ?? terminalId;
    log({ method: `answer ${step.request}`, params: result });
  }

  if (step.awaitCancel) await cancelled;
  if (step.hang) await new Promise(() => setInterval(() => {}, 1000));
  if (step.error) throw new RequestError(step.error.code, step.error.message, step.error.data);
  if (step.crash) await crash(step.crash);
}

/** What was sent before must have left the process, however slowly the client reads. */
async function crash(words) {
  do await sleep(1);
  while (process.stdout.writableLength > 0);

  await new Promise((resolve) => process.stderr.write(words, resolve));
  process.exit(3);
}

const V1_RESULTS = {
  initialize: { protocolVersion: 1 },
  'session/new': { sessionId: 's1' },
  'session/prompt': { stopReason: 'end_turn' },
};

const V2_RESULTS = {
  ...V1_RESULTS,
  initialize: { protocolVersion: 2, info: { name: 'scripted', version: '1' } },
  'session/prompt': { messageId: 'own' },
};

const DEFAULT_RESULTS = script.version === 2 ? V2_RESULTS : V1_RESULTS;

/** Each method has a list of replies, of which the last repeats. A reply is a list of steps. */
async function answer({ method, params, client }) {
  log({ method, params });
  if (method === 'session/prompt') cancelled = new Promise((resolve) => (cancel = resolve));

  const replies = script[method] ?? [[]];
  const steps = replies.length > 1 ? replies.shift() : replies[0];
  const performAll = async () => {
    for (const step of steps) await perform(step, client, params.sessionId);
  };

  // In v2 the reply to a prompt is only its receipt.
  if (script.version === 2 && method === 'session/prompt') setImmediate(performAll);
  else await performAll();

  return steps.at(-1)?.result ?? DEFAULT_RESULTS[method] ?? {};
}

/** Both directions go to the log, for the tests to hold against the schema. */
const tap = (method) =>
  new TransformStream({
    transform(params, controller) {
      log({ method, params });
      controller.enqueue(params);
    },
  });

function tapped({ readable, writable }) {
  const outgoing = tap('wire out');

  outgoing.readable.pipeTo(writable).catch(() => {});

  return { readable: readable.pipeThrough(tap('wire in')), writable: outgoing.writable };
}

const stream = ndJsonStream(Writable.toWeb(process.stdout), Readable.toWeb(process.stdin));

const app = agent({ name: 'scripted' })
  .onRequest('initialize', answer)
  .onRequest('*', answer)
  .onNotification('session/cancel', ({ method, params }) => {
    log({ method, params });
    cancel();
  });

if (script.isRouted) {
  const v2 = await import('@agentclientprotocol/sdk/experimental/v2/unstable');

  v2.agentProtocolRouter().withV1(app).connect(stream);
} else {
  app.connect(script.version === 2 ? tapped(stream) : stream);
}

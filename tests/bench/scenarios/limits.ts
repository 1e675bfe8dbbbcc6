import assert from 'node:assert/strict';
import { resolve } from 'node:path';
import { DEFAULT_LIMITS, type Limits } from '../../../src/domain/base/limits.js';
import type { Json } from '../../support/editor.js';
import { call, type Chat, type Trial, until } from '../../support/trial.js';
import { startWebServer } from '../../support/web-server.js';
import { KIB, MIB, round } from '../figure.js';
import { cpuMs, peakDuring } from '../gauges.js';
import { configureWires } from '../replies.js';
import { forgetTraffic } from '../timing.js';

const HEAP_MIB = 512;
const LONGEST_MS = 180_000;
const PNG_SIGNATURE = '\x89PNG\r\n\x1a\n';

/** Goes up to an amount, and tells what came of it. */
type Attempt = (amount: number, chat: Chat, trial: Trial) => Promise<string>;

/** What comes of an attempt at the limit, and of one with one more. */
type Edge = [within: RegExp, beyond: RegExp, attempt: Attempt];

const text = (bytes: number) => Buffer.alloc(bytes, 'A line of text.\n').toString();
const png = (bytes: number) => Buffer.from(PNG_SIGNATURE.padEnd(bytes), 'latin1');
const times = <T>(count: number, make: (index: number) => T) =>
  Array.from({ length: count }, (_, index) => make(index));

const image = (data: string) => ({ type: 'image', mimeType: 'image/png', data });
const prompt = async (chat: Chat, parts: string | Json[]) =>
  (await chat.turn([], parts)).stopReason;
const use = async (chat: Chat, tool: string, args: object) =>
  (await chat.turn([call(tool, args)])).results[0];

const EDGES: Partial<Record<keyof Limits, Edge>> = {
  messageBytes: [
    /sessions/,
    /limit messageBytes/,
    async (bytes, { agent }) => {
      const from = agent.received.length;
      const request = '{"jsonrpc":"2.0","id":"large","method":"session/list","params":{}';

      agent.toAgent.write(`${request.padEnd(bytes - 1)}}\n`);

      return JSON.stringify(await until(() => agent.received.slice(from).find((m) => 'id' in m)));
    },
  ],
  promptCharacters: [
    /end_turn/,
    /characters of text/,
    (length, chat) => prompt(chat, text(length)),
  ],
  promptTextBytes: [
    /end_turn/,
    /bytes of text/,
    (bytes, chat) => prompt(chat, '€'.repeat(bytes / 3) + 'x'.repeat(bytes % 3)),
  ],
  promptImageBytes: [
    /end_turn/,
    /bytes of image data/,
    (bytes, chat) => {
      const mebibyte = png((MIB * 3) / 4).toString('base64');
      const images = times(Math.floor(bytes / MIB), () => mebibyte);

      images[0] += 'AAAA'.repeat(bytes % MIB);

      return prompt(chat, images.map(image));
    },
  ],
  modelReplyCharacters: [
    /end_turn/,
    /was stopped/,
    async (length, chat) => {
      const deltas = times(Math.ceil(length / KIB), (index) => ({
        text: `${index} ${text(KIB)}`.slice(0, Math.min(KIB, length - index * KIB)),
      }));

      return (await chat.turn([deltas])).stopReason;
    },
  ],
  editBytes: [
    /^Edited/,
    /large/,
    (bytes, chat, trial) => {
      const path = trial.file('large.txt', `old${text(bytes - 3)}`);

      return use(chat, 'edit_file', { path, old_text: 'old', new_text: 'new' });
    },
  ],
  decodedFileBytes: [
    /is damaged/,
    /larger than/,
    (bytes, chat, trial) => use(chat, 'read_file', { path: trial.file('large.png', png(bytes)) }),
  ],
  commandBytes: [
    /Exit code 0/,
    /is longer than/,
    (bytes, chat) => use(chat, 'run_command', { command: `true '${text(bytes - 7)}'` }),
  ],
  fetchBytes: [
    /The end/,
    /goes on/,
    async (bytes, chat) => {
      const server = await startWebServer();
      const page = `${'<html><!--'.padEnd(bytes - 10)}-->The end`;

      return use(chat, 'fetch_url', { url: server.serve(page) }).finally(() => server.close());
    },
  ],
  mcpMessageBytes: [
    /characters cut/,
    /more than \d+ bytes/,
    async (bytes, { agent }, trial) => {
      const args = [resolve('tests/support/mcp-server.js')];
      const mcpServers = [{ name: 's', command: process.execPath, args, env: [] }];
      const chat = await trial.open({ agent, params: { mcpServers } });
      const answer = { jsonrpc: '2.0', id: 0, result: { content: [{ type: 'text', text: '' }] } };

      return use(chat, 'mcp__s__flood', { bytes: bytes - JSON.stringify(answer).length });
    },
  ],
  turnRequests: [
    /end_turn/,
    /max_turn_requests/,
    async (requests, chat) => {
      const reads = times(requests - 1, (id) => call('read_file', { path: `${id}` }));

      return (await chat.turn(reads)).stopReason;
    },
  ],
  turnCards: [
    /end_turn/,
    /tool cards/,
    async (cards, chat) => {
      const reads = times(cards, (id) => ({
        tool: { name: 'read_file', args: { path: `${id}` } },
      }));

      return (await chat.turn([reads])).stopReason;
    },
  ],
};

/** The default size limits, met and passed by one. An agent that outgrows its heap or time dies. */
export default async function* (trial: Trial) {
  configureWires(trial);

  for (const [name, [within, beyond, attempt]] of Object.entries(EDGES)) {
    const limit = DEFAULT_LIMITS[name as keyof Limits];
    const agent = await trial.launch({ env: { NODE_OPTIONS: `--max-old-space-size=${HEAP_MIB}` } });
    const deadline = setTimeout(() => void agent.crash(), LONGEST_MS).unref();

    async function tryAmount(amount: number, expected: RegExp) {
      const chat = await trial.open({ agent });
      const outcome = await attempt(amount, chat, trial).catch((error) => error.message);

      assert.match(outcome.slice(0, 100 * KIB), expected, `${name}: ${outcome.slice(0, 300)}`);

      // Whatever came of it, the session can be loaded and used.
      await trial.reopen(chat, { agent });
      assert.equal(await prompt(chat, 'Go on.'), 'end_turn');
      await chat.request('session/close');
      forgetTraffic(trial);
    }

    const [, peak] = await peakDuring(agent, async () => {
      await tryAmount(limit, within);
      await tryAmount(limit + 1, beyond);
    });

    const detail = `${round(cpuMs(agent))} ms of CPU`;

    clearTimeout(deadline);
    await agent.quit();

    const label = `Peak memory at \`${name}\` and one beyond`;
    yield { label, value: peak! / MIB, target: 1.5 * HEAP_MIB, unit: 'MiB', detail };
  }
}

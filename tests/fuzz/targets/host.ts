import assert from 'node:assert/strict';
import type { Socket } from 'node:net';
import { PassThrough } from 'node:stream';
import fc from 'fast-check';
import type { LinkListener } from '../../../src/adapters/host/rpc-channel.js';
import { SocketLink } from '../../../src/adapters/host/socket/socket-link.js';
import { createMemoryHost } from '../../adapters/host/memory-host.js';
import type { Json } from '../../support/editor.js';
import {
  changed,
  changes,
  chunkSizes,
  chunksOf,
  flipped,
  flips,
  shuffled,
  shuffles,
} from '../mutations.js';
import { target } from '../target.js';

const FRAME_BYTES = 64;

const stream = fc.record({
  frames: fc.array(fc.string({ unit: 'grapheme', maxLength: 4 })),
  flip: flips,
  size: chunkSizes,
});

const framing = target('host framing', 1, stream, ({ frames, flip, size }) => {
  const socket = new PassThrough();
  const link = new SocketLink(socket as unknown as Socket, FRAME_BYTES);
  const received: string[] = [];
  const sent: Buffer[] = [];

  socket.write = (bytes: Buffer) => sent.push(bytes) > 0;
  link.listen({ onFrame: (frame) => received.push(frame), onClose() {} });

  for (const frame of frames) link.send(frame);
  for (const chunk of chunksOf(flipped(Buffer.concat(sent), flip), size))
    socket.emit('data', chunk);

  if (!flip) assert.deepEqual(received, frames);
  assert.ok(received.every(({ length }) => length <= FRAME_BYTES));
});

/** A host in which one editor has had a turn. */
async function afterOneTurn() {
  const fakes = createMemoryHost();
  fakes.model.script = () => 'Done.';

  const client = await fakes.openClient();
  assert.equal(await client.prompt(), 'end_turn');
  await client.setMode('plan');

  return { fakes, client };
}

const damage = fc.record({ shuffles, changes, flip: flips });

/** That editor's own frames come again, damaged, over a link of their own. */
const frames = target('host frames', 0.1, damage, async (input) => {
  const { fakes, client } = await afterOneTurn();
  const answers: Json[] = [];
  let listener: LinkListener | undefined;

  const recorded = fakes.network.frames
    .filter(({ to }) => to === 'host')
    .map(({ text }) => JSON.parse(text));
  const numbered = shuffled(recorded, input.shuffles).map((it, at) => ({ ...it, frame: at + 1 }));
  const text = changed(numbered, input.changes).map(JSON.stringify).join('\n');

  fakes.network.server!.accept({
    listen: (given) => (listener = given),
    send: (frame) => answers.push(JSON.parse(frame)),
    close() {},
  });

  for (const frame of flipped(text, input.flip).toString().split('\n')) {
    listener?.onFrame(frame);
    await fakes.settle();
  }

  listener?.onClose();

  assert.deepEqual(
    answers.filter(({ error }) => error?.data?.code === 'internal'),
    [],
  );
  assert.equal(await (await fakes.openClient()).prompt(), 'end_turn', 'Others are still served.');

  await client.connection.disconnect();
});

export const HOST_TARGETS = [framing, frames];

import type * as acp from '@agentclientprotocol/sdk/experimental/v2/unstable';
import { Cancellables } from '../../../src/adapters/acp/v2/cancellables.js';
import { V2UpdateSink } from '../../../src/adapters/acp/v2/update-sink.js';
import { Redactor } from '../../../src/domain/base/text/redactor.js';
import type { View } from '../view.js';
import type { World } from '../world.js';

const FINAL = new Set(['completed', 'failed', 'cancelled']);

/** What the real v2 sink makes of a view's updates. It runs last, so that it moves no seed's course. */
async function wireOf({ screen, sessionId }: View) {
  const wire: acp.UpdateSessionNotification[] = [];
  const notify = async (_method: string, sent: readonly unknown[]) =>
    void wire.push(...(sent as typeof wire));

  await new V2UpdateSink(
    { notify },
    { sessionId, cancellables: new Cancellables(), redactor: new Redactor() },
  ).send(screen.updates);

  return wire as { sessionId: string; update: Record<string, unknown> }[];
}

/** What a client of v2 may count on. `isAtRest` if nothing more was coming to the view. */
export async function checkV2Wire(world: World, view: View, isAtRest: boolean) {
  const wire = await wireOf(view);
  const echoes = new Map<unknown, string>();
  const statuses = new Map<string, unknown>();
  let state: unknown;

  for (const { sessionId, update } of wire) {
    const { sessionUpdate: kind, messageId, toolCallId, status } = update;

    if (kind === 'user_message_chunk')
      echoes.set(
        messageId,
        (echoes.get(messageId) ?? '') + (update.content as acp.TextContent).text,
      );
    if (kind === 'state_update' && sessionId === view.sessionId) state = update.state;
    if (kind !== 'tool_call_update' || !status) continue;

    const call = `${sessionId} ${toolCallId}`;
    const before = statuses.get(call);

    world.check(
      !FINAL.has(before as string) || before === status,
      'a finished call never changes',
      call,
    );
    world.check(
      status !== 'pending' || (before ?? status) === status,
      'no call returns to pending',
      call,
    );
    statuses.set(call, status);
  }

  for (const { messageId, text } of world.ledger.of(view.sessionId).keyed) {
    world.check((echoes.get(messageId) ?? text) === text, 'a message is echoed at most once', text);
  }

  if (!isAtRest) return;

  world.check((state ?? 'idle') === 'idle', 'running becomes idle', view.sessionId);

  for (const messageId of view.state === 'open' ? view.receipts : []) {
    world.check(echoes.has(messageId), "a receipt's message is echoed", messageId);
  }
}

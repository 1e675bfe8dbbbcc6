import type { SessionInfo } from '@agentclientprotocol/sdk/unstable';
import { Failure } from '../../domain/failure.js';
import { count } from '../../domain/text/count.js';
import { pickFrom } from '../ask/asker.js';
import { label } from '../view/layout.js';
import type { CommandContext } from './chat-commands.js';

const UNITS = [
  { name: 'day', ms: 86_400_000 },
  { name: 'hour', ms: 3_600_000 },
  { name: 'minute', ms: 60_000 },
];

/** Lets the user pick one of this folder's other sessions. */
export async function pickSession(
  { conversation, console, setup, signal }: CommandContext,
  message: string,
): Promise<string | undefined> {
  const all = await conversation.catalog.list();
  const items = all.filter(({ sessionId }) => sessionId !== conversation.session.id);
  if (items.length === 0) throw new Failure('invalid_input', 'This folder has no other session.');

  const now = setup.services.clock.now();
  const describe = ({ sessionId, title, updatedAt }: SessionInfo): { label: string } => {
    const age = updatedAt ? ` (${ago(now - Date.parse(updatedAt))})` : '';

    return { label: label(title ?? sessionId, 60) + age };
  };

  return (await pickFrom(console.asker, { message, items }, describe, signal))?.sessionId;
}

function ago(ms: number): string {
  const unit = UNITS.find((each) => ms >= each.ms);

  return unit ? `${count(Math.floor(ms / unit.ms), unit.name)} ago` : 'just now';
}

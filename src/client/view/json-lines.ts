import type { SessionNotification } from '@agentclientprotocol/sdk/unstable';
import { reveal } from './sanitizer.js';

/** An update as one line. JSON leaves some control characters as they are: they are escaped too. */
export function jsonLine({ sessionId, update }: SessionNotification): string {
  return `${reveal(JSON.stringify({ ...update, sessionId }))}\n`;
}

import type { SessionNotification } from '@agentclientprotocol/sdk/unstable';
import { isTooDeep, TOO_DEEP } from '../../domain/base/text/json.js';
import { reveal } from './sanitizer.js';

/** An update as one line. JSON leaves some control characters as they are: they are escaped too. */
export function jsonLine({ sessionId, update }: SessionNotification): string {
  const members = Object.entries({ ...update, sessionId }).map(
    ([name, value]): [string, unknown] => [name, isTooDeep(value) ? TOO_DEEP : value],
  );

  return `${reveal(JSON.stringify(Object.fromEntries(members)))}\n`;
}

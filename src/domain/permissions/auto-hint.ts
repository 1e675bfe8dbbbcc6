import type { Display } from '../base/events/cards.js';
import type { InteractionRequest } from '../base/events/interactions.js';

/** Without marks, since a client may show a command's request as it is. */
const HINT = 'In auto mode, commands like this run in a sandbox without asking.';

export function withAutoHint(preview: readonly Display[]): Display[] {
  return [...preview, { type: 'markdown', text: HINT }];
}

export function hasAutoHint(request: InteractionRequest): boolean {
  return (
    request.kind === 'permission' &&
    request.preview.some((item) => item.type === 'markdown' && item.text === HINT)
  );
}

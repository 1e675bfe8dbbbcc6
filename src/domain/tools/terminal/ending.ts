import type { ExitStatus } from '../../base/events/cards.js';

export type StopCause =
  | { readonly type: 'timeout'; readonly seconds: number }
  | { readonly type: 'cancelled' }
  | { readonly type: 'stopped' }
  | { readonly type: 'lost'; readonly message: string };

/** How a command came to its end. */
export type Ending = (StopCause | { readonly type: 'exited' }) & { readonly exit: ExitStatus };

export const UNKNOWN_EXIT: ExitStatus = { code: null, signal: null };

export function succeeded({ type, exit }: Ending): boolean {
  return type === 'exited' && exit.code === 0;
}

export function describeExit({ code, signal }: ExitStatus): string {
  if (signal !== null) return `Ended by signal ${signal}.`;

  return code === null ? 'Ended without an exit code.' : `Exit code ${code}.`;
}

export function describeEnding(ending: Ending): string {
  switch (ending.type) {
    case 'exited':
      return describeExit(ending.exit);
    case 'timeout':
      return `Timed out after ${ending.seconds} s and was stopped. If it needs longer, raise timeout_seconds or run it in the background.`;
    case 'cancelled':
      return 'Cancelled before it finished. It may have done part of its work.';
    case 'stopped':
      return 'Stopped before it finished.';
    case 'lost':
      return `${ending.message} Check what the command did before running it again.`;
  }
}

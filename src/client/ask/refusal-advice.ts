import type { RequestPermissionRequest } from '@agentclientprotocol/sdk/unstable';
import { Allowance } from '../../domain/base/events/interactions.js';
import type { Setting } from '../session/settings.js';
import { quoteWord } from '../shell-words.js';
import type { Card } from '../view/card.js';

export const ASK_IN_A_TERMINAL = 'To answer it, run again in a terminal.';

function flagsFor(allowance: Allowance): string {
  if ('mode' in allowance) return `--mode ${allowance.mode}`;

  return allowance.rules.map((rule) => `--allow ${quoteWord(rule)}`).join(' ');
}

/** Says how a call that nobody could be asked about can be allowed. */
export function adviceFor(
  { kind }: Card,
  { options, _meta }: RequestPermissionRequest,
  modes: Setting | undefined,
): string {
  // Berth says what would allow it, or null if nothing would.
  const told = Allowance.nullable().safeParse(_meta?.['berth/allowance']);
  if (told.data) {
    const flags = flagsFor(told.data);
    const what = flags === '--allow run_command' ? 'it, and every other command' : 'it';

    return `To allow ${what}, run again with ${flags}`;
  }

  // An agent that cannot send a form offers each answer to a question as a way to allow the call.
  const answers = options.filter((option) => option.kind === 'allow_once');
  const isQuestion = kind !== 'switch_mode' && answers.length > 1;
  const others = modes?.values.map(({ value }) => value).filter((v) => v !== modes.current) ?? [];

  if (told.success || isQuestion || others.length === 0) return ASK_IN_A_TERMINAL;

  return `To allow it, run again in a terminal or with another --mode: ${others.join(', ')}.`;
}

import type { AgentKind, Outcome } from '../../base/events/values.js';
import { wasRefused } from '../../base/failure.js';

/** What subagents call the session's own agent. */
export const PARENT = 'parent';

/** What models and Claude Code's files call a subagent of no special kind. */
export const GENERAL = 'general-purpose';

export const READING_TOOLS = ['read_file', 'search', 'find_files', 'use_skill'];

export const EXPLORE: AgentKind = {
  name: 'explore',
  prompt: 'You can only search and read. Find what the task asks for, and name it as path:line.',
  tools: READING_TOOLS,
};

export interface SubagentEnd {
  readonly name: string;
  readonly outcome: Outcome;
  /** Its last reply. */
  readonly text: string;
}

export function roleOf(name: string, kind?: AgentKind): string {
  const role = [
    `You are the subagent "${name}". The agent "parent" gave you one task, and sees only your final reply and what you send with send_message.`,
    'Do the task without asking back, then reply with what you did and found, including the paths and facts that the parent needs.',
  ].join(' ');

  return kind ? `${role}\n\n${kind.prompt}` : role;
}

const EARLY_STOPS = {
  max_tokens: 'its reply reached the length limit',
  max_turn_requests: 'it kept repeating a call, or reached the limit on model requests',
  refusal: 'the model refused',
};

const FINAL = 'That is final: tell the user, and do not have the task done in another way.';

/** What the parent is told. */
export function describeEnd(end: SubagentEnd): string {
  return wasRefused(end.outcome) ? `${howItEnded(end)}\n\n${FINAL}` : howItEnded(end);
}

function howItEnded({ name, outcome, text }: SubagentEnd): string {
  if ('failure' in outcome) return `Subagent "${name}" failed: ${outcome.failure.message}`;

  switch (outcome.stopReason) {
    case 'end_turn':
      return `Subagent "${name}" finished:\n\n${text}`;
    case 'cancelled':
      return `Subagent "${name}" was stopped by the user before it finished.`;
    default: {
      const lastWords = text && ` Its last words:\n\n${text}`;

      return `Subagent "${name}" stopped early: ${EARLY_STOPS[outcome.stopReason]}.${lastWords}`;
    }
  }
}

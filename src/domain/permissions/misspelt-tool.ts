import { distance, nearestName } from '../setup/nearest-name.js';

export const BUILT_IN_TOOL_NAMES: readonly string[] = [
  'ask_user',
  'command_output',
  'delegate',
  'edit_file',
  'exit_plan_mode',
  'fetch_url',
  'find_files',
  'read_file',
  'run_command',
  'search',
  'send_message',
  'stop_command',
  'update_plan',
  'use_skill',
  'write_file',
];

/** Swapping two letters counts as two. */
const MOST_SLIPS = 2;

/**
 * The built-in tool that a rule's name was meant to be, if it is only nearly one. Any other name
 * may be that of an MCP server's tool or an embedder's.
 */
export function toolMeantBy(name: string): string | undefined {
  if (name.endsWith('*') || BUILT_IN_TOOL_NAMES.includes(name)) return undefined;

  const typed = name.toLowerCase();
  const nearest = nearestName(typed, BUILT_IN_TOOL_NAMES);
  if (distance(typed, nearest) <= MOST_SLIPS) return nearest;

  // Other agents call their tools `Read` and `Edit`.
  return BUILT_IN_TOOL_NAMES.find((tool) => tool.startsWith(`${typed}_`));
}

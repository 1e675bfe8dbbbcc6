import type { Mode } from '../base/events/values.js';

interface ModeDescription {
  readonly name: string;
  /** For the user. */
  readonly description: string;
  /** For the model. */
  readonly instruction: string;
}

export const MODE_IDS: readonly Mode[] = ['default', 'auto-edit', 'plan', 'yolo'];

export const MODES: Readonly<Record<Mode, ModeDescription>> = {
  default: {
    name: 'Default',
    description: 'Asks before edits and commands',
    instruction: 'Berth asks the user before edits and commands, so just make the call.',
  },
  'auto-edit': {
    name: 'Auto-edit',
    description: 'Edits the project freely, and asks before commands',
    instruction: 'Edits in the project apply at once. Berth asks the user before commands.',
  },
  plan: {
    name: 'Plan',
    description: 'Reads and plans, and changes nothing',
    instruction:
      'Edits and commands are refused. Read and search, then present your plan with exit_plan_mode.',
  },
  yolo: {
    name: 'Yolo',
    description: 'Does everything without asking, except what a deny rule forbids',
    instruction: 'Calls run without asking the user, so take care with what cannot be undone.',
  },
};

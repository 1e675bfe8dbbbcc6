import * as z from 'zod';
import { type Answer, isUnattended, type PermissionOption } from '../base/events/interactions.js';
import type { Mode } from '../base/events/values.js';
import { defineTool, type Tool } from './tool.js';

export interface ModeSwitch {
  mode(): Mode;
  setMode(mode: Mode): Promise<void>;
}

/**
 * Some editors show only the kinds and keep the last option of each, so that one does no more than
 * its kind says. The most careful comes first, since some clients take the first that allows.
 */
const CHOICES: readonly (PermissionOption & { id: Mode })[] = [
  { id: 'default', kind: 'allow_once', label: 'Go ahead, and ask before edits (default)' },
  {
    id: 'auto',
    kind: 'allow_always',
    label: 'Go ahead, edit freely and run commands in a sandbox (auto)',
  },
  { id: 'auto-edit', kind: 'allow_always', label: 'Go ahead, and edit freely (auto-edit)' },
  { id: 'plan', kind: 'reject_once', label: 'Stay in plan mode' },
];

const input = z.object({ plan: z.string().min(1) });

function whyNotApproved(answer: Answer, mode: Mode): string {
  if (isUnattended(answer)) {
    return `Nobody could be asked to approve the plan, and the mode is ${mode}. Give the plan as your answer.`;
  }

  if (answer.type === 'selected' && answer.reason) {
    return `The user did not approve the plan, and the mode is ${mode}. They said: ${answer.reason}`;
  }

  return answer.type === 'selected'
    ? `The user did not approve the plan, and the mode is ${mode}. Ask what to change.`
    : `The request was dismissed or could not be shown, and the mode is ${mode}. Give the plan in your reply.`;
}

/** Offered in every mode, so that a change of mode leaves the model's tools as they are. */
export function exitPlanModeTool(modes: ModeSwitch): Tool {
  return defineTool({
    name: 'exit_plan_mode',
    description: 'In plan mode only: show the finished plan (Markdown) and ask to carry it out.',
    kind: 'switch_mode',
    input,
    describe: () => ({ title: 'Review the plan' }),

    async run({ plan }, context) {
      if (context.agentId !== undefined) {
        return {
          content: 'Only the main agent can leave plan mode. Report your plan.',
          failed: true,
        };
      }

      if (modes.mode() !== 'plan') {
        return {
          content: `The mode is ${modes.mode()}, not plan. Go on with the work.`,
          failed: true,
        };
      }

      const display = [{ type: 'markdown' as const, text: plan }];
      const options = CHOICES.filter(({ id }) => id !== 'auto' || context.workspace.sandbox);
      const answer = await context.ask({
        kind: 'permission',
        preview: display,
        options,
        allowance: { mode: 'auto-edit' },
      });
      const chosen = options.find(({ id }) => answer.type === 'selected' && answer.optionId === id);

      if (!chosen || chosen.id === 'plan') {
        return { content: whyNotApproved(answer, modes.mode()), display, failed: true };
      }

      await modes.setMode(chosen.id);

      return {
        content: `The user approved the plan. The mode is now ${chosen.id}. Carry it out.`,
        display,
      };
    },
  });
}

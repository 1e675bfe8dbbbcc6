import type { Goals } from '../../agent/goals.js';
import type { SessionState } from '../../agent/session-state.js';
import type { Goal } from '../../base/events/values.js';
import { Failure } from '../../base/failure.js';
import type { Limits } from '../../base/limits.js';
import { budgetIn } from '../../base/text/budget.js';
import type { ActionCommand, CommandContext } from './command.js';

const BUDGET_FLAG = /(?:^|\s)--budget(?:=|\s+|$)(\S*)/;

const HEADLINES: Readonly<Record<Goal['status'], string>> = {
  active: 'Goal in progress',
  paused: 'Goal paused (`/goal resume` goes on)',
  achieved: 'Goal achieved and verified',
  blocked: 'Goal blocked (`/goal resume` tries again)',
  spent: 'Goal stopped: its budget is spent (`/goal resume --budget TOKENS` adds more)',
};

function parseBudget(text: string): number {
  const { tokens = 0 } = budgetIn(text) ?? {};
  if (tokens > 0 && Number.isSafeInteger(tokens)) return tokens;

  throw new Failure(
    'invalid_input',
    `--budget needs a number of tokens, such as 500000 or 500k, not "${text}".`,
  );
}

function describe(goal: Goal | undefined): string {
  if (!goal) return 'There is no goal. Set one with `/goal OBJECTIVE [--budget TOKENS]`.';

  const usage = `${goal.usedTokens} of ${goal.budgetTokens} tokens used.`;
  const obstacle = goal.status === 'blocked' && goal.verdict ? [goal.verdict] : [];

  return [`**${HEADLINES[goal.status]}:** ${goal.objective}`, ...obstacle, usage].join('\n\n');
}

/** It follows the model's last message, to which some editors would join it. */
function afterTurns(goal: Goal | undefined): string {
  return `\n\n${describe(goal)}`;
}

export function goalCommand(goals: Goals, state: SessionState, limits: Limits): ActionCommand {
  async function resume(extraTokens: number | undefined, context: CommandContext): Promise<void> {
    const { goal } = state;
    if (!goal || goal.status === 'achieved') return;

    const budgetTokens = extraTokens ? goal.usedTokens + extraTokens : goal.budgetTokens;

    await goals.pursue({ ...goal, budgetTokens }, context);
  }

  return {
    name: 'goal',
    description: 'Work until a fresh subagent confirms the objective',
    hint: 'objective [--budget TOKENS] | status | pause | resume | clear',

    async run(args, context) {
      const flag = BUDGET_FLAG.exec(args)?.[1];
      const budget = flag === undefined ? undefined : parseBudget(flag);
      const objective = args.replace(BUDGET_FLAG, '').trim();

      switch (objective.toLowerCase()) {
        case '':
        case 'status':
          break;
        case 'pause':
          await goals.pause();
          break;
        case 'clear':
          await goals.clear();

          return 'The goal is cleared.';
        case 'resume':
          await resume(budget, context);

          return afterTurns(state.goal);
        default: {
          const budgetTokens = budget ?? limits.goalBudgetTokens;
          const goal: Goal = { objective, status: 'active', budgetTokens, usedTokens: 0 };

          await goals.pursue(goal, context);

          return afterTurns(state.goal);
        }
      }

      return describe(state.goal);
    },
  };
}

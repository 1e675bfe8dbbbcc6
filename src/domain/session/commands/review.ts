import type { PromptCommand } from './command.js';

const DEFAULT_SUBJECT =
  "Review the uncommitted changes: staged, unstaged and untracked. If there are none, review this branch's commits since it left the main branch, or else the last commit.";

const METHOD = `Read the whole change, then the code around it: callers, tests and the project's instructions. Change no file.

Look for what the change breaks or leaves out: wrong results, unhandled errors and edge cases, races, security holes, data loss, broken compatibility, needless cost, and behaviour without a test. Check each suspicion against the code before you report it. Skip matters of taste and faults that were there before.

List the findings, the most serious first. Give each its path and line, the input or situation that triggers it, what goes wrong, and the smallest fix. End with whether the change is ready, and what you could not check. If you find nothing, say so.`;

export const reviewCommand: PromptCommand = {
  name: 'review',
  description: 'Review the uncommitted changes, or what you name',
  hint: 'branch, commit, files or focus',

  expand(args) {
    const subject = args
      ? `Review code as the user asks here. Unless they name what to review, it is the uncommitted changes.\n${args}`
      : DEFAULT_SUBJECT;

    return `${subject}\n\n${METHOD}`;
  },
};

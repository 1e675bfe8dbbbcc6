import type { PromptCommand } from './command.js';

const INIT_TASK = `Write an AGENTS.md at the root of this project. Coding agents get that file with every request, so each line must save them a mistake or a search.

Look before you write: the README, the build and CI files, the layout, a few typical source files and tests, and any instructions for other agents (CLAUDE.md, .cursor/rules, .github/copilot-instructions.md).

Cover only what you found:
- The exact commands to install, build, lint and test, and to run a single test.
- Where things live and how the main parts depend on one another, as far as a listing does not show it.
- Conventions that no formatter or linter enforces.
- Traps: generated files, required services or variables, slow steps.

Leave out general advice and secrets, and invent no command. Aim for under 60 lines. If AGENTS.md exists, keep what is still true and edit the rest. Change no other file.`;

export const initCommand: PromptCommand = {
  name: 'init',
  description: 'Write or update AGENTS.md for this project',
  hint: 'what it should stress',
  expand: (args) => (args ? `${INIT_TASK}\n\nThe user adds:\n${args}` : INIT_TASK),
};

const DEFAULT_SUBJECT =
  "Review the uncommitted changes: staged, unstaged and untracked. If there are none, review this branch's commits since it left the main branch, or else the last commit.";

const REVIEW_METHOD = `Read the whole change, then the code around it: callers, tests and the project's instructions. Change no file.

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

    return `${subject}\n\n${REVIEW_METHOD}`;
  },
};

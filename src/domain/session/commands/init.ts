import type { PromptCommand } from './command.js';

const PROMPT = `Write an AGENTS.md at the root of this project. Coding agents get that file with every request, so each line must save them a mistake or a search.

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
  expand: (args) => (args ? `${PROMPT}\n\nThe user adds:\n${args}` : PROMPT),
};

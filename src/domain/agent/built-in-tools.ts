import type { ClockPort } from '../../ports/clock.js';
import { abortable, waitAtMost } from '../base/async.js';
import type { Limits } from '../base/limits.js';
import { askUserTool } from '../tools/ask-user.js';
import { commandOutputTool, stopCommandTool } from '../tools/background-tools.js';
import { editFileTool } from '../tools/edit-file.js';
import { exitPlanModeTool, type ModeSwitch } from '../tools/exit-plan-mode.js';
import { fetchUrlTool } from '../tools/fetch-url.js';
import { findFilesTool } from '../tools/find-files.js';
import { readFileTool } from '../tools/read-file.js';
import { runCommandTool } from '../tools/run-command.js';
import { searchTool } from '../tools/search.js';
import type { PromptLibrary } from '../tools/skills/prompt-library.js';
import type { ShellCommands } from '../tools/terminal/shell-commands.js';
import type { Tool } from '../tools/tool.js';
import type { ToolSource } from '../tools/toolbox.js';
import { updatePlanTool } from '../tools/update-plan.js';
import { writeFileTool } from '../tools/write-file.js';
import type { Workspace } from '../workspace/workspace.js';
import type { Caller } from './agent-run.js';
import { delegateTool } from './subagents/delegate.js';
import { sendMessageTool } from './subagents/send-message.js';
import type { Subagents } from './subagents/subagents.js';

interface SessionParts {
  readonly commands: ShellCommands;
  readonly library: PromptLibrary;
  readonly clock: ClockPort;
  readonly limits: Limits;
}

interface LeadParts {
  readonly modes: ModeSwitch;
  readonly subagents: Subagents;
}

/** How to make each tool, by its name. One that lacks what it needs is not offered. */
type Makers<Parts, Context> = Record<string, (parts: Parts, context: Context) => Tool | undefined>;

const FOR_EVERY_AGENT: Makers<SessionParts, Workspace> = {
  read_file: () => readFileTool,
  write_file: () => writeFileTool,
  edit_file: () => editFileTool,
  search: () => searchTool,
  find_files: () => findFilesTool,
  run_command: ({ commands, limits }) => runCommandTool(commands, limits),
  command_output: ({ commands, limits }) => commandOutputTool(commands, limits),
  stop_command: ({ commands }) => stopCommandTool(commands),
  fetch_url: (_parts, { web }) => web && fetchUrlTool(web),
  use_skill: ({ library }) => library.skillTool,
};

const FOR_THE_LEAD: Makers<LeadParts, Caller> = {
  update_plan: () => updatePlanTool,
  exit_plan_mode: ({ modes }) => exitPlanModeTool(modes),
  ask_user: () => askUserTool,
  delegate: ({ subagents }, caller) => delegateTool(subagents, caller),
  send_message: ({ subagents }, caller) =>
    sendMessageTool((to, text) => subagents.send(to, text, caller)),
};

/** Known before any session is, so that the rules of a configuration can be held against them. */
export const BUILT_IN_TOOL_NAMES = Object.keys({ ...FOR_EVERY_AGENT, ...FOR_THE_LEAD });

function made<Parts, Context>(
  makers: Makers<Parts, Context>,
  parts: Parts,
  context: Context,
  { absentTools }: Workspace,
): Tool[] {
  return Object.entries(makers)
    .filter(([name]) => !absentTools?.includes(name))
    .map(([, make]) => make(parts, context))
    .filter((tool) => tool !== undefined);
}

/** The tools of every agent. */
export function builtInTools(parts: SessionParts): ToolSource {
  const { commands, clock, limits } = parts;

  return {
    tools: (workspace) => made(FOR_EVERY_AGENT, parts, workspace, workspace),

    // A cancelled command reports before its processes are gone; the next turn must not meet them.
    prepare: (signal) =>
      abortable(waitAtMost(clock, limits.cleanupSeconds * 1000, commands.cleanedUp()), signal),
  };
}

/** The further tools of the agent that the user talks to. */
export function leadTools(parts: LeadParts, caller: Caller): Tool[] {
  return made(FOR_THE_LEAD, parts, caller, caller.client.workspace);
}

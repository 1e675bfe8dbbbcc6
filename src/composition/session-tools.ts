import { abortable } from '../domain/async/abort.js';
import { waitAtMost } from '../domain/async/time.js';
import type { Subagents } from '../domain/subagents/subagents.js';
import { askUserTool } from '../domain/tools/ask-user.js';
import { commandOutputTool } from '../domain/tools/command-output.js';
import { delegateTool } from '../domain/tools/delegate.js';
import { editFileTool } from '../domain/tools/edit-file.js';
import { exitPlanModeTool } from '../domain/tools/exit-plan-mode.js';
import { fetchUrlTool } from '../domain/tools/fetch-url.js';
import { findFilesTool } from '../domain/tools/find-files.js';
import { readFileTool } from '../domain/tools/read-file.js';
import { runCommandTool } from '../domain/tools/run-command.js';
import { searchTool } from '../domain/tools/search.js';
import { sendMessageTool } from '../domain/tools/send-message.js';
import { stopCommandTool } from '../domain/tools/stop-command.js';
import type { Tool } from '../domain/tools/tool.js';
import { updatePlanTool } from '../domain/tools/update-plan.js';
import { writeFileTool } from '../domain/tools/write-file.js';
import type { Caller } from '../domain/turn/agent-run.js';
import type { ToolSource } from '../domain/turn/toolbox.js';
import type { Foundation } from './session-foundation.js';

/** The tools of every agent. */
export function builtInTools({ background, clock, limits }: Foundation): ToolSource {
  const tools = [
    readFileTool,
    writeFileTool,
    editFileTool,
    searchTool,
    findFilesTool,
    runCommandTool(background),
    commandOutputTool(background),
    stopCommandTool(background),
  ];

  return {
    tools: ({ web }) => (web ? [...tools, fetchUrlTool(web)] : tools),

    // A cancelled command reports before its processes are gone; the next turn must not meet them.
    prepare: (signal) =>
      abortable(waitAtMost(clock, limits.cleanupSeconds * 1000, background.cleanedUp()), signal),
  };
}

/** The further tools of the agent that the user talks to. */
export function leadTools(
  { state, settings }: Foundation,
  subagents: Subagents,
  caller: Caller,
): Tool[] {
  return [
    updatePlanTool,
    exitPlanModeTool({
      mode: () => state.settings.mode,
      setMode: (mode) => settings.setMode(mode),
    }),
    askUserTool,
    delegateTool(subagents, caller),
    sendMessageTool((to, text) => subagents.send(to, text, caller)),
  ];
}

import type { ContainerModule } from 'inversify';
import type { Caller } from '../domain/agent/agent-run.js';
import { Checkpoints } from '../domain/agent/checkpoints.js';
import { Goals } from '../domain/agent/goals.js';
import { Journal } from '../domain/agent/journal.js';
import { PendingInteractions } from '../domain/agent/pending-interactions.js';
import { ProjectTrust } from '../domain/agent/project-trust.js';
import { SessionState } from '../domain/agent/session-state.js';
import { AgentKinds } from '../domain/agent/subagents/agent-kinds.js';
import { Subagents } from '../domain/agent/subagents/subagents.js';
import { ToolRunner } from '../domain/agent/tool-runner.js';
import { Redactor } from '../domain/base/text/redactor.js';
import { Briefing } from '../domain/model/context/briefing.js';
import { PermissionGate } from '../domain/permissions/permission-gate.js';
import type { Opening } from '../domain/runtime/opening.js';
import { btwCommand } from '../domain/session/commands/btw.js';
import { CommandRegistry } from '../domain/session/commands/command-registry.js';
import { clearCommand, compactCommand } from '../domain/session/commands/context.js';
import { doctorCommand } from '../domain/session/commands/doctor.js';
import { exportCommand } from '../domain/session/commands/export.js';
import { goalCommand } from '../domain/session/commands/goal.js';
import { goingBackCommands } from '../domain/session/commands/going-back.js';
import { grantsCommand } from '../domain/session/commands/grants.js';
import { mcpCommand } from '../domain/session/commands/mcp.js';
import { initCommand, reviewCommand } from '../domain/session/commands/prompts.js';
import {
  contextCommand,
  costCommand,
  helpCommand,
  statusCommand,
} from '../domain/session/commands/reports.js';
import { serverPrompts } from '../domain/session/commands/server-prompts.js';
import { tasksCommand } from '../domain/session/commands/tasks.js';
import { trustCommand } from '../domain/session/commands/trust.js';
import { Submissions } from '../domain/session/submissions.js';
import { Turns } from '../domain/session/turns.js';
import { UserCommands } from '../domain/session/user-commands.js';
import { ServerPool } from '../domain/tools/mcp/server-pool.js';
import { runCommandTool } from '../domain/tools/run-command.js';
import { PromptLibrary } from '../domain/tools/skills/prompt-library.js';
import { ShellCommands } from '../domain/tools/terminal/shell-commands.js';
import type { Tool } from '../domain/tools/tool.js';
import { Toolbox } from '../domain/tools/toolbox.js';
import type { Workspace } from '../domain/workspace/workspace.js';
import { ClockPort } from '../ports/clock.js';
import { GrantStorePort } from '../ports/grant-store.js';
import { IdPort } from '../ports/ids.js';
import type { Adapters } from './adapters.js';
import { Clients } from './client-container.js';
import { token, bindings } from './container.js';
import { Config, LeadTools, SessionId, SessionLimits } from './session-tokens.js';

const ShellTool = token<Tool>('ShellTool');
const OfferedTools = token<(caller: Caller) => readonly Tool[]>('OfferedTools');

/** Slash commands, in the order that `/help` lists them, and `!commands`. */
export function commandBindings({
  commands: extra = [],
  doctorFor,
  hasRemoteFiles,
}: Adapters): ContainerModule {
  return bindings(({ part, value }) => {
    value(CommandRegistry, (get) => {
      const [state, limits, clients] = [get(SessionState), get(SessionLimits), get(Clients)];
      const [clock, ids, redactor] = [get(ClockPort), get(IdPort), get(Redactor)];
      const live = serverPrompts(get(ServerPool));
      const registry = new CommandRegistry([get(PromptLibrary)], redactor, live);

      registry.add([
        helpCommand(registry),
        statusCommand(state),
        contextCommand({ limits }),
        costCommand,
        compactCommand({ clock, ids, limits, redactor }),
        clearCommand,
        initCommand,
        reviewCommand,
        ...goingBackCommands({
          state,
          journal: get(Journal),
          subagents: get(Subagents),
          commands: get(ShellCommands),
          checkpoints: get(Checkpoints),
          goals: get(Goals),
          gate: get(PermissionGate),
          limits,
        }),
        trustCommand(get(ProjectTrust), get(ServerPool)),
        exportCommand({ userHome: get(Config).userHome, hasRemoteFiles }),
        grantsCommand(get(GrantStorePort), get(ProjectTrust)),
        mcpCommand({
          pool: get(ServerPool),
          interactions: get(PendingInteractions),
          clock,
          limits,
        }),
        tasksCommand(get(Subagents), get(ShellCommands)),
        goalCommand(get(Goals), state, limits),
        btwCommand({
          clock,
          limits,
          redactor,
          untold: ({ conversation, workspace, settings, recorder }) =>
            get(Briefing).update({
              conversation,
              workspace,
              settings,
              customPrompt: state.customPrompt,
              extras: [],
              refresh: false,
              warn: (title) =>
                recorder.emit({ type: 'notice', notice: { severity: 'warning', title } }),
            }),
        }),
      ]);

      if (doctorFor) {
        const openingOf = (workspace: Workspace): Opening => clients.openingOf(workspace);
        const sources = [
          get(Briefing).instructions,
          get(PromptLibrary),
          get(AgentKinds),
          get(ProjectTrust),
        ];

        registry.add([doctorCommand({ openingOf, servicesFor: doctorFor, sources })]);
      }

      registry.add(extra);

      get(ServerPool).onPromptsChanged = () =>
        get(Journal).emit({ type: 'commands_changed', commands: registry.list() });

      return registry;
    });

    value(ShellTool, (get) => runCommandTool(get(ShellCommands), get(SessionLimits)));

    value(OfferedTools, (get) => {
      const [toolbox, ownTools] = [get(Toolbox), get(LeadTools)];

      return (caller) => toolbox.offered(caller.client.workspace, ownTools(caller));
    });

    part(UserCommands, {
      sessionId: SessionId,
      state: SessionState,
      journal: Journal,
      submissions: Submissions,
      turns: Turns,
      toolRunner: ToolRunner,
      shellTool: ShellTool,
      toolsFor: OfferedTools,
      ids: IdPort,
      redactor: Redactor,
    });
  });
}

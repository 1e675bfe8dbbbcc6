import type { ContainerModule } from 'inversify';
import { BUILT_IN_TOOL_NAMES, builtInTools, leadTools } from '../domain/agent/built-in-tools.js';
import { Checkpoints } from '../domain/agent/checkpoints.js';
import { Inboxes } from '../domain/agent/inboxes.js';
import { Journal } from '../domain/agent/journal.js';
import { PendingInteractions } from '../domain/agent/pending-interactions.js';
import { ProjectTrust } from '../domain/agent/project-trust.js';
import { SessionState } from '../domain/agent/session-state.js';
import { AgentKinds } from '../domain/agent/subagents/agent-kinds.js';
import { Subagents } from '../domain/agent/subagents/subagents.js';
import { ToolRunner } from '../domain/agent/tool-runner.js';
import { messageOf } from '../domain/base/failure.js';
import { Redactor } from '../domain/base/text/redactor.js';
import { PermissionGate } from '../domain/permissions/permission-gate.js';
import { startedLines } from '../domain/permissions/started-lines.js';
import { CommandRegistry } from '../domain/session/commands/command-registry.js';
import { SessionSettings } from '../domain/session/session-settings.js';
import { ownSkillFolders } from '../domain/setup/places.js';
import { KeptOutputs } from '../domain/tools/kept-output.js';
import { ServerPool } from '../domain/tools/mcp/server-pool.js';
import { PromptFolders } from '../domain/tools/skills/prompt-folders.js';
import { PromptLibrary } from '../domain/tools/skills/prompt-library.js';
import { ShellCommands } from '../domain/tools/terminal/shell-commands.js';
import { Toolbox } from '../domain/tools/toolbox.js';
import { ClockPort } from '../ports/clock.js';
import type { Hook } from '../ports/configuration.js';
import { GrantStorePort } from '../ports/grant-store.js';
import { IdPort } from '../ports/ids.js';
import { LocalDiskPort } from '../ports/local-disk.js';
import { LoggerPort } from '../ports/logger.js';
import type { Adapters } from './adapters.js';
import { Clients } from './client-container.js';
import { token, bindings, Disposer } from './container.js';
import { Config, LeadTools, Models, SessionId, SessionLimits } from './session-tokens.js';

const HooksInUse = token<() => readonly Hook[]>('HooksInUse');

/** What the model can call, and the route that a call takes. */
export function toolBindings({
  configurations,
  policy,
  outputs,
  outputCopies,
  learnTokens,
  tools: extra = [],
}: Adapters): ContainerModule {
  return bindings(({ part, value }) => {
    value(KeptOutputs, (get) =>
      get(Disposer).own(
        new KeptOutputs({
          store: outputs,
          copies: outputCopies?.(),
          sessionId: get(SessionId),
          ids: get(IdPort),
          clock: get(ClockPort),
          limits: get(SessionLimits),
        }),
      ),
    );

    value(PermissionGate, (get) => {
      const { permissions: rules, home, userHome, childEnvironment: environment } = get(Config);
      const sessionId = get(SessionId);
      const [{ providers }, hooksInUse, trust] = [get(Config), get(HooksInUse), get(ProjectTrust)];

      return new PermissionGate({
        rules,
        grants: get(GrantStorePort),
        home,
        userHome,
        skillFolders: ownSkillFolders(get(Config)),
        environment,
        keptOutput: get(KeptOutputs).folder,
        startedLines: ({ mcp }) =>
          startedLines({
            hooks: hooksInUse(),
            servers: [...(mcp?.servers ?? []), ...trust.trusted.flatMap(({ servers }) => servers)],
            providers,
            home,
          }),
        policy: policy && ((request) => policy({ ...request, sessionId })),
      });
    });

    part(ToolRunner, {
      sessionId: SessionId,
      state: SessionState,
      gate: PermissionGate,
      interactions: PendingInteractions,
      clock: ClockPort,
      limits: SessionLimits,
      redactor: Redactor,
      outputs: KeptOutputs,
      checkpoints: Checkpoints,
      commands: ShellCommands,
      ids: IdPort,
      hooksInUse: HooksInUse,
    });

    value(Checkpoints, () => new Checkpoints());

    value(HooksInUse, (get) => {
      const [{ hooks = [] }, trust] = [get(Config), get(ProjectTrust)];

      return () => [...hooks, ...trust.hooks];
    });

    value(ProjectTrust, (get) => {
      const clients = get(Clients);
      const { workspace } = clients.opener;
      const { environment } = clients.openingOf(workspace);

      return new ProjectTrust({
        offers: get(Config).offers ?? [],
        readOffers: async () =>
          (await configurations.load(environment, workspace.disk && workspace.cwd)).offers ?? [],
        grants: get(GrantStorePort),
        servers: get(ServerPool),
        recorder: get(Journal),
      });
    });

    value(ShellCommands, (get) => {
      const [state, inboxes, logger] = [get(SessionState), get(Inboxes), get(LoggerPort)];

      const warn = (error: unknown): void =>
        logger.log('warn', "A command's report was not stored.", { cause: messageOf(error) });

      const commands = new ShellCommands({
        ids: get(IdPort),
        limits: get(SessionLimits),
        onFinished: ({ text, agentId, clientId, budgetIds }) => {
          const message = { source: 'background', clientId, budgetIds, text } as const;
          const entry = inboxes.entryFor(message);

          inboxes.report(message, { to: state.agent(agentId) }, entry).catch(warn);

          return () => inboxes.withdraw(entry.id).catch(warn);
        },
      });

      return get(Disposer).own(commands);
    });

    value(ServerPool, (get) =>
      get(Disposer).own(
        new ServerPool({
          recorder: get(Journal),
          clock: get(ClockPort),
          limits: get(SessionLimits),
        }),
      ),
    );

    value(PromptFolders, (get) => {
      const { workspace } = get(Clients).opener;
      const gate = get(PermissionGate);

      return new PromptFolders({
        disk: get(LocalDiskPort),
        limits: get(SessionLimits),
        recorder: get(Journal),
        home: get(Config).home,
        homes: get(Config),
        project: workspace.disk && !workspace.ignoresProject ? workspace.cwd : undefined,
        hiddenFiles: () => gate.hiddenFiles(workspace),
        gate,
      });
    });

    value(
      PromptLibrary,
      (get) =>
        new PromptLibrary({
          folders: get(PromptFolders),
          disk: get(LocalDiskPort),
          limits: get(SessionLimits),
          isReserved: (name) => get(CommandRegistry).isBuiltIn(name),
        }),
    );

    value(
      AgentKinds,
      (get) =>
        new AgentKinds({
          folders: get(PromptFolders),
          library: get(PromptLibrary),
          state: get(SessionState),
          models: get(Models),
          recorder: get(Journal),
          limits: get(SessionLimits),
          toolNames: BUILT_IN_TOOL_NAMES,
        }),
    );

    value(Toolbox, (get) => {
      const [library, gate] = [get(PromptLibrary), get(PermissionGate)];
      const builtIn = builtInTools({
        commands: get(ShellCommands),
        library,
        clock: get(ClockPort),
        limits: get(SessionLimits),
      });

      const sources = [
        { prepare: learnTokens },
        builtIn,
        library,
        get(AgentKinds),
        get(ProjectTrust),
        get(ServerPool),
        { tools: () => extra },
      ];

      return new Toolbox(sources, (name) => gate.banOf(name) !== undefined);
    });

    value(LeadTools, (get) => {
      const parts = { modes: get(SessionSettings), subagents: get(Subagents) };

      return (caller) => leadTools(parts, caller);
    });
  });
}

import type { Container, ContainerModule } from 'inversify';
import type { Caller } from '../domain/agent/agent-run.js';
import { BUILT_IN_TOOL_NAMES, builtInTools, leadTools } from '../domain/agent/built-in-tools.js';
import { Goals } from '../domain/agent/goals.js';
import { Inboxes } from '../domain/agent/inboxes.js';
import { Journal } from '../domain/agent/journal.js';
import { LogWriter } from '../domain/agent/log-writer.js';
import { PendingInteractions } from '../domain/agent/pending-interactions.js';
import type { Continuation } from '../domain/agent/loose-ends.js';
import { ProjectTrust } from '../domain/agent/project-trust.js';
import { SessionState } from '../domain/agent/session-state.js';
import { AgentKinds } from '../domain/agent/subagents/agent-kinds.js';
import { Subagents } from '../domain/agent/subagents/subagents.js';
import { Subscriptions } from '../domain/agent/subscriptions.js';
import { ToolRunner } from '../domain/agent/tool-runner.js';
import { TurnLoop } from '../domain/agent/turn-loop.js';
import { messageOf } from '../domain/base/failure.js';
import type { Limits } from '../domain/base/limits.js';
import { Redactor } from '../domain/base/text/redactor.js';
import { Briefing } from '../domain/model/context/briefing.js';
import { ModelStep } from '../domain/model/model-step.js';
import { PermissionGate } from '../domain/permissions/permission-gate.js';
import { startedLines } from '../domain/permissions/started-lines.js';
import type { Opening } from '../domain/runtime/opening.js';
import type { SessionScope } from '../domain/runtime/runtime.js';
import type { LoadedSession } from '../domain/runtime/session-opener.js';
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
import { InboxResume } from '../domain/session/inbox-resume.js';
import { Intake } from '../domain/session/intake.js';
import { ModelTurns } from '../domain/session/model-turns.js';
import { SessionSettings } from '../domain/session/session-settings.js';
import { RunningWork } from '../domain/session/running-work.js';
import { Session } from '../domain/session/session.js';
import { Submissions } from '../domain/session/submissions.js';
import { Turns } from '../domain/session/turns.js';
import { UserCommands } from '../domain/session/user-commands.js';
import { ownSkillFolders } from '../domain/setup/places.js';
import { KeptOutputs } from '../domain/tools/kept-output.js';
import { ServerPool } from '../domain/tools/mcp/server-pool.js';
import { runCommandTool } from '../domain/tools/run-command.js';
import { PromptFolders } from '../domain/tools/skills/prompt-folders.js';
import { PromptLibrary } from '../domain/tools/skills/prompt-library.js';
import { ShellCommands } from '../domain/tools/terminal/shell-commands.js';
import type { Tool } from '../domain/tools/tool.js';
import { Toolbox } from '../domain/tools/toolbox.js';
import type { Workspace } from '../domain/workspace/workspace.js';
import { ClockPort } from '../ports/clock.js';
import type { Configuration, Hook } from '../ports/configuration.js';
import { GrantStorePort } from '../ports/grant-store.js';
import { IdPort } from '../ports/ids.js';
import { LocalDiskPort } from '../ports/local-disk.js';
import { LoggerPort } from '../ports/logger.js';
import type { ModelPort } from '../ports/model.js';
import type { Adapters } from './adapters.js';
import { Clients } from './client-container.js';
import { token, bindings, Disposer, createContainer, getterOf } from './container.js';

// Every part of a session is bound in this file, and names there what it needs.

const SessionId = token<string>('SessionId');
const Config = token<Configuration>('Config');
const SessionLimits = token<Limits>('SessionLimits');
/** The models of the configuration that the session opened with. */
const Models = token<ModelPort>('Models');
const Suspended = token<Continuation | undefined>('Suspended');
const Warnings = token<readonly string[]>('Warnings');
const ShellTool = token<Tool>('ShellTool');
const HooksInUse = token<() => readonly Hook[]>('HooksInUse');
const LeadTools = token<(caller: Caller) => readonly Tool[]>('LeadTools');
const OfferedTools = token<(caller: Caller) => readonly Tool[]>('OfferedTools');

/** What the session was opened with. */
function opened({ opening, state, log, continuation }: LoadedSession): ContainerModule {
  const { configuration } = opening;

  return bindings(({ value }) => {
    value(SessionId, () => opening.sessionId);
    value(SessionState, () => state);
    value(LogWriter, () => log);
    value(Suspended, () => continuation);
    value(Models, () => opening.model);
    value(Config, () => configuration);
    value(SessionLimits, () => configuration.limits);
    value(Warnings, () => configuration.warnings);
  });
}

/** What is stored, and who hears of it. */
function records({ redactor }: Adapters): ContainerModule {
  return bindings(({ part, value }) => {
    value(Redactor, () => redactor.fork());
    value(Subscriptions, (get) => new Subscriptions(get(SessionLimits)));
    part(Journal, {
      log: LogWriter,
      state: SessionState,
      subscriptions: Subscriptions,
      clock: ClockPort,
      redactor: Redactor,
      limits: SessionLimits,
    });
    part(Inboxes, { state: SessionState, journal: Journal, ids: IdPort, limits: SessionLimits });
    part(PendingInteractions, { subscriptions: Subscriptions, ids: IdPort, redactor: Redactor });
    part(SessionSettings, { state: SessionState, journal: Journal, model: Models });
  });
}

/** What the model can call, and the route that a call takes. */
function tools({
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
      commands: ShellCommands,
      ids: IdPort,
      hooksInUse: HooksInUse,
    });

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

    value(ShellTool, (get) => runCommandTool(get(ShellCommands), get(SessionLimits)));

    value(LeadTools, (get) => {
      const parts = { modes: get(SessionSettings), subagents: get(Subagents) };

      return (caller) => leadTools(parts, caller);
    });

    value(OfferedTools, (get) => {
      const [toolbox, ownTools] = [get(Toolbox), get(LeadTools)];

      return (caller) => toolbox.offered(caller.client.workspace, ownTools(caller));
    });
  });
}

/** The model's loop, and the agents that run it. */
const agent = bindings(({ part }) => {
  part(Briefing, {
    clock: ClockPort,
    disk: LocalDiskPort,
    homes: Config,
    gate: PermissionGate,
    limits: SessionLimits,
  });
  part(ModelStep, { clock: ClockPort, ids: IdPort, limits: SessionLimits, redactor: Redactor });
  part(TurnLoop, {
    sessionId: SessionId,
    state: SessionState,
    toolbox: Toolbox,
    briefing: Briefing,
    modelStep: ModelStep,
    toolRunner: ToolRunner,
    limits: SessionLimits,
  });
  part(Subagents, {
    state: SessionState,
    journal: Journal,
    inboxes: Inboxes,
    subscriptions: Subscriptions,
    loop: TurnLoop,
    kinds: AgentKinds,
    ids: IdPort,
    limits: SessionLimits,
  });
  part(Goals, {
    state: SessionState,
    journal: Journal,
    loop: TurnLoop,
    toolRunner: ToolRunner,
    subagents: Subagents,
    ids: IdPort,
    limits: SessionLimits,
  });
});

/** Slash commands, in the order that `/help` lists them, and `!commands`. */
function commands({ commands: extra = [], doctorFor, hasRemoteFiles }: Adapters): ContainerModule {
  return bindings(({ part, value }) => {
    value(CommandRegistry, (get) => {
      const registry = new CommandRegistry([get(PromptLibrary)], serverPrompts(get(ServerPool)));
      const [state, limits, clients] = [get(SessionState), get(SessionLimits), get(Clients)];
      const [clock, ids, redactor] = [get(ClockPort), get(IdPort), get(Redactor)];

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
          clock: get(ClockPort),
          limits,
        }),
        tasksCommand(get(Subagents), get(ShellCommands)),
        goalCommand(get(Goals), state, limits),
        btwCommand({ clock, limits, redactor }),
      ]);

      if (doctorFor) {
        const openingOf = (workspace: Workspace): Opening => clients.openingOf(workspace);

        registry.add([
          doctorCommand({
            openingOf,
            servicesFor: doctorFor,
            sources: [
              get(Briefing).instructions,
              get(PromptLibrary),
              get(AgentKinds),
              get(ProjectTrust),
            ],
          }),
        ]);
      }

      registry.add(extra);

      get(ServerPool).onPromptsChanged = () =>
        get(Journal).emit({ type: 'commands_changed', commands: registry.list() });

      return registry;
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

/** The life of an input and of a turn. */
const session = bindings(({ part, value }) => {
  value(Submissions, (get) => new Submissions(get(SessionState), get(Journal)));
  part(Turns, {
    state: SessionState,
    journal: Journal,
    submissions: Submissions,
    goals: Goals,
    suspended: Suspended,
    clock: ClockPort,
    ids: IdPort,
    limits: SessionLimits,
  });
  part(ModelTurns, {
    state: SessionState,
    journal: Journal,
    subscriptions: Subscriptions,
    submissions: Submissions,
    turns: Turns,
    loop: TurnLoop,
    goals: Goals,
    limits: SessionLimits,
    leadTools: LeadTools,
    warnings: Warnings,
  });

  value(InboxResume, (get) => {
    const journal = get(Journal);

    return new InboxResume({
      sessionId: get(SessionId),
      clock: get(ClockPort),
      limits: get(SessionLimits),
      turns: get(ModelTurns),
      publish: (state) => journal.emit({ type: 'resume_changed', state }),
    });
  });

  part(Intake, {
    state: SessionState,
    journal: Journal,
    submissions: Submissions,
    inboxes: Inboxes,
    turns: Turns,
    goals: Goals,
    registry: CommandRegistry,
    commands: UserCommands,
    gate: PermissionGate,
    limits: SessionLimits,
    redactor: Redactor,
  });
  part(RunningWork, {
    state: SessionState,
    journal: Journal,
    toolRunner: ToolRunner,
    commands: ShellCommands,
    subagents: Subagents,
  });

  part(Session, {
    work: RunningWork,
    log: LogWriter,
    shells: ShellCommands,
    sessionId: SessionId,
    state: SessionState,
    journal: Journal,
    subscriptions: Subscriptions,
    submissions: Submissions,
    turns: Turns,
    resume: InboxResume,
    intake: Intake,
    inboxes: Inboxes,
    commands: UserCommands,
    registry: CommandRegistry,
    interactions: PendingInteractions,
    settings: SessionSettings,
    subagents: Subagents,
    goals: Goals,
    mcp: ServerPool,
    clock: ClockPort,
    limits: SessionLimits,
  });
});

/** Builds one session in a container of its own. If that fails, what was made is undone. */
export async function createSessionScope(
  root: Container,
  adapters: Adapters,
  loaded: LoadedSession,
  overrides: readonly ContainerModule[],
): Promise<SessionScope> {
  const { target } = loaded.opening.request;
  const disposer = new Disposer();
  const terminals = new Disposer();
  const checkpoints = adapters.checkpointsFor?.(loaded.opening);
  const sandbox = adapters.sandboxFor?.(loaded.opening);

  const scope = bindings(({ value }) => {
    value(Disposer, () => disposer);
    value(
      Clients,
      () => new Clients(container, adapters, loaded, terminals, { checkpoints, sandbox }),
    );
  });

  const container: Container = createContainer(
    [
      scope,
      opened(loaded),
      records(adapters),
      tools(adapters),
      agent,
      commands(adapters),
      session,
      ...overrides,
    ],
    root,
  );
  const get = getterOf(container);

  // Undone from the bottom up: the session stops, then its processes, and only then is it unlocked.
  disposer.add(() => container.unbindAllAsync());
  disposer.add(() => loaded.log.close());
  disposer.add(() => checkpoints?.dispose());
  disposer.add(() => sandbox?.dispose());
  disposer.own(terminals);

  try {
    const made = get(Session);

    disposer.add(() => made.destroy());
    await adapters.mendFiles?.();
    if (target.kind !== 'new') await get(KeptOutputs).adopt(target.sessionId);
    if (target.kind === 'fork') await checkpoints?.inherit(target.sessionId);
    await get(ProjectTrust).update(get(Clients).opener.workspace);
    await Promise.all([get(CommandRegistry).refresh(), get(AgentKinds).refresh()]);

    return {
      session: made,
      destroy: () => disposer.dispose(),

      clientFor(opening) {
        if (opening === loaded.opening) return get(Clients).opener;

        get(PermissionGate).adopt(opening.configuration.permissions);

        return get(Clients).create(opening);
      },
    };
  } catch (error) {
    await disposer.dispose().catch(() => undefined);
    throw error;
  }
}

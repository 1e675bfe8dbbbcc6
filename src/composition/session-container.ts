// Each part of a session is a binding that names what it needs. Tools and commands have a file each.
import type { Container, ContainerModule } from 'inversify';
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
import { Redactor } from '../domain/base/text/redactor.js';
import { Briefing } from '../domain/model/context/briefing.js';
import { ModelStep } from '../domain/model/model-step.js';
import { PermissionGate } from '../domain/permissions/permission-gate.js';
import type { SessionScope } from '../domain/runtime/runtime.js';
import type { LoadedSession } from '../domain/runtime/session-opener.js';
import { CommandRegistry } from '../domain/session/commands/command-registry.js';
import { InboxResume } from '../domain/session/inbox-resume.js';
import { Intake } from '../domain/session/intake.js';
import { ModelTurns } from '../domain/session/model-turns.js';
import { SessionSettings } from '../domain/session/session-settings.js';
import { RunningWork } from '../domain/session/running-work.js';
import { Session } from '../domain/session/session.js';
import { Submissions } from '../domain/session/submissions.js';
import { Turns } from '../domain/session/turns.js';
import { UserCommands } from '../domain/session/user-commands.js';
import { KeptOutputs } from '../domain/tools/kept-output.js';
import { ServerPool } from '../domain/tools/mcp/server-pool.js';
import { ShellCommands } from '../domain/tools/terminal/shell-commands.js';
import { Toolbox } from '../domain/tools/toolbox.js';
import { ClockPort } from '../ports/clock.js';
import { IdPort } from '../ports/ids.js';
import { LocalDiskPort } from '../ports/local-disk.js';
import type { Adapters } from './adapters.js';
import { Clients } from './client-container.js';
import { token, bindings, Disposer, createContainer, getterOf } from './container.js';
import { commandBindings } from './session-commands.js';
import { Config, LeadTools, Models, SessionId, SessionLimits } from './session-tokens.js';
import { toolBindings } from './session-tools.js';

const Suspended = token<Continuation | undefined>('Suspended');
const Warnings = token<readonly string[]>('Warnings');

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
    value(Redactor, (get) => redactor.fork(get(SessionState).cwd));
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
      toolBindings(adapters),
      agent,
      commandBindings(adapters),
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

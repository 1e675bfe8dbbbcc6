import { builtInTools, leadTools } from '../domain/agent/built-in-tools.js';
import { Goals } from '../domain/agent/goals/goals.js';
import { Subagents } from '../domain/agent/subagents/subagents.js';
import { ToolRunner } from '../domain/agent/tool-runner.js';
import { TurnLoop } from '../domain/agent/turn-loop.js';
import { Briefing } from '../domain/model/context/briefing.js';
import { ModelStep } from '../domain/model/model-step.js';
import { PermissionGate } from '../domain/permissions/permission-gate.js';
import type { SessionSeed } from '../domain/runtime/session-opener.js';
import { Intake } from '../domain/session/intake.js';
import { ModelTurns } from '../domain/session/model-turns.js';
import type { SessionDependencies } from '../domain/session/session.js';
import { UserCommands } from '../domain/session/user-commands.js';
import type { ModeSwitch } from '../domain/tools/exit-plan-mode.js';
import { runCommandTool } from '../domain/tools/run-command.js';
import { Toolbox } from '../domain/tools/toolbox.js';
import type { Adapters } from './adapters.js';
import type { Disposer } from './disposer.js';
import type { SessionClients } from './session-clients.js';
import { builtInCommands } from './session-commands.js';
import { createExtensions } from './session-extensions.js';
import { createFoundation } from './session-foundation.js';

export type SessionParts = Omit<SessionDependencies, 'resume'> & { readonly gate: PermissionGate };

/** Makes a session's parts, each from those before it. A part takes only what its type names. */
export function assembleParts(
  adapters: Adapters,
  seed: SessionSeed,
  clients: SessionClients,
  disposer: Disposer,
): SessionParts {
  const { configuration } = seed.arrival;
  const { home, userHome, permissions } = configuration;
  const base = createFoundation(adapters, seed, disposer);

  const gate = new PermissionGate({
    rules: permissions,
    grants: adapters.grants,
    home,
    userHome,
    environment: configuration.childEnvironment,
    policy: adapters.policy,
  });

  const { mcp, library, registry } = createExtensions(
    { ...base, gate, clients },
    adapters,
    seed.arrival,
    disposer,
  );
  const toolbox = new Toolbox([
    builtInTools({ ...base, library }),
    library,
    mcp,
    { tools: () => adapters.tools ?? [] },
  ]);

  const toolRunner = new ToolRunner({ ...base, gate });
  const briefing = new Briefing({ ...base, gate, disk: adapters.disk, home });
  const loop = new TurnLoop({
    ...base,
    toolbox,
    briefing,
    toolRunner,
    modelStep: new ModelStep(base),
  });

  const subagents = new Subagents({ ...base, loop });
  const goals = new Goals({ ...base, loop, toolRunner, subagents });

  const modes: ModeSwitch = {
    mode: () => base.state.settings.mode,
    setMode: (mode) => base.settings.setMode(mode),
  };

  const modelTurns = new ModelTurns({
    ...base,
    loop,
    goals,
    leadTools: (caller) => leadTools({ modes, subagents }, caller),
    continuation: seed.continuation,
    warnings: configuration.warnings.map((title) => ({ severity: 'warning', title })),
  });

  const commands = new UserCommands({
    ...base,
    toolRunner,
    shellTool: runCommandTool(base.background, base.limits),
    toolsFor: (caller) =>
      toolbox.offered(caller.client.workspace, leadTools({ modes, subagents }, caller)),
  });
  const intake = new Intake({ ...base, gate, registry, commands });

  registry.add(
    builtInCommands({ ...base, registry, subagents, goals, mcp, clients }, adapters, seed.arrival),
  );
  registry.add(adapters.commands ?? []);

  return { ...base, gate, registry, subagents, goals, mcp, modelTurns, commands, intake };
}

import type { Goals } from '../domain/agent/goals/goals.js';
import type { Subagents } from '../domain/agent/subagents/subagents.js';
import type { Arrival } from '../domain/runtime/reception.js';
import { btwCommand } from '../domain/session/commands/btw.js';
import { clearCommand } from '../domain/session/commands/clear.js';
import type { CommandRegistry } from '../domain/session/commands/command-registry.js';
import type { Command } from '../domain/session/commands/command.js';
import { compactCommand } from '../domain/session/commands/compact.js';
import { contextCommand } from '../domain/session/commands/context.js';
import { costCommand } from '../domain/session/commands/cost.js';
import { doctorCommand } from '../domain/session/commands/doctor.js';
import { exportCommand } from '../domain/session/commands/export.js';
import { goalCommand } from '../domain/session/commands/goal.js';
import { grantsCommand } from '../domain/session/commands/grants.js';
import { helpCommand } from '../domain/session/commands/help.js';
import { initCommand } from '../domain/session/commands/init.js';
import { mcpCommand } from '../domain/session/commands/mcp.js';
import { redoCommand } from '../domain/session/commands/redo.js';
import { reviewCommand } from '../domain/session/commands/review.js';
import { statusCommand } from '../domain/session/commands/status.js';
import { tasksCommand } from '../domain/session/commands/tasks.js';
import { undoCommand } from '../domain/session/commands/undo.js';
import type { ServerPool } from '../domain/tools/mcp/server-pool.js';
import type { Adapters } from './adapters.js';
import type { SessionClients } from './session-clients.js';
import type { Foundation } from './session-foundation.js';

interface Parts extends Foundation {
  readonly registry: CommandRegistry;
  readonly subagents: Subagents;
  readonly goals: Goals;
  readonly mcp: ServerPool;
  readonly clients: SessionClients;
}

/** Berth's own slash commands, in the order that `/help` lists them. */
export function builtInCommands(parts: Parts, adapters: Adapters, arrival: Arrival): Command[] {
  const { state, limits, clients } = parts;
  const { doctorFor, hasRemoteFiles } = adapters;
  const { configuration } = arrival;

  const doctor =
    doctorFor &&
    doctorCommand({
      arrivalOf: (workspace) => clients.arrivalOf(workspace),
      servicesFor: doctorFor,
    });

  return [
    helpCommand(parts.registry),
    statusCommand(state),
    contextCommand(parts),
    costCommand,
    compactCommand(parts),
    clearCommand,
    initCommand,
    reviewCommand,
    undoCommand,
    redoCommand,
    exportCommand({ userHome: configuration.userHome, hasRemoteFiles }),
    grantsCommand(adapters.grants),
    mcpCommand(parts.mcp),
    tasksCommand(parts.subagents, parts.background),
    goalCommand(parts.goals, state, limits),
    btwCommand(parts),
    ...(doctor ? [doctor] : []),
  ];
}

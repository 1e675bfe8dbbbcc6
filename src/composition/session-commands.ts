import { btwCommand } from '../domain/commands/btw.js';
import { clearCommand } from '../domain/commands/clear.js';
import type { CommandRegistry } from '../domain/commands/command-registry.js';
import type { Command } from '../domain/commands/command.js';
import { compactCommand } from '../domain/commands/compact.js';
import { contextCommand } from '../domain/commands/context.js';
import { costCommand } from '../domain/commands/cost.js';
import { doctorCommand } from '../domain/commands/doctor.js';
import { exportCommand } from '../domain/commands/export.js';
import { goalCommand } from '../domain/commands/goal.js';
import { grantsCommand } from '../domain/commands/grants.js';
import { helpCommand } from '../domain/commands/help.js';
import { initCommand } from '../domain/commands/init.js';
import { mcpCommand } from '../domain/commands/mcp.js';
import { redoCommand } from '../domain/commands/redo.js';
import { reviewCommand } from '../domain/commands/review.js';
import { statusCommand } from '../domain/commands/status.js';
import { tasksCommand } from '../domain/commands/tasks.js';
import { undoCommand } from '../domain/commands/undo.js';
import type { Goals } from '../domain/goals/goals.js';
import type { ServerPool } from '../domain/mcp/server-pool.js';
import type { Arrival } from '../domain/runtime/reception.js';
import type { Subagents } from '../domain/subagents/subagents.js';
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

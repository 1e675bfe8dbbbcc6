import type { Journal } from '../agent/journal.js';
import type { PendingInteractions } from '../agent/pending-interactions.js';
import type { Subagents } from '../agent/subagents/subagents.js';
import type { Sequencer } from '../base/async.js';
import type { TurnSlot } from './turn-slot.js';
import type { UserCommands } from './user-commands.js';

export interface ShutdownDependencies {
  readonly journal: Journal;
  readonly slot: TurnSlot;
  readonly commands: UserCommands;
  readonly interactions: PendingInteractions;
  readonly subagents: Subagents;
}

/** Ends a session's work, but leaves open questions in the log for the next load to ask again. */
export class Shutdown {
  constructor(private readonly dependencies: ShutdownDependencies) {}

  /** Stops all that does not wait for the user. */
  stopWork(): void {
    const { slot, commands, subagents, interactions } = this.dependencies;

    if (!this.turnWaitsForUser) slot.occupant?.abort();
    commands.stopAll();
    subagents.stopAll(interactions.resumableAgents);
  }

  /** If a question is open, seals the log once the stopped work has stored its end. */
  async keepQuestions(entrance: Sequencer): Promise<void> {
    const { journal, slot, commands, subagents, interactions } = this.dependencies;
    if (interactions.resumableAgents.size === 0) return;

    await entrance.run(() => this.stopWork());
    await commands.work.ended();
    await subagents.stopped();
    if (slot.occupant?.isOpen === false) await slot.occupant.ended.promise;

    if (interactions.resumableAgents.size > 0) void journal.seal();
  }

  /** Stops what `stopWork` spared. */
  stopWaiting(): void {
    const { slot, subagents } = this.dependencies;

    slot.occupant?.abort();
    subagents.stopAll();
  }

  /** Itself, or through a subagent in the foreground. */
  private get turnWaitsForUser(): boolean {
    const { interactions, subagents } = this.dependencies;
    const waiting = interactions.resumableAgents;

    return (
      waiting.has(undefined) ||
      subagents.running.some(({ agentId, background }) => !background && waiting.has(agentId))
    );
  }
}

import type { Journal } from '../agent/journal.js';
import type { SessionState } from '../agent/session-state.js';
import type { Subagents } from '../agent/subagents/subagents.js';
import type { ToolRunner } from '../agent/tool-runner.js';
import type { BackgroundItem, CommandEnd } from '../base/events/cards.js';
import { Failure } from '../base/failure.js';
import { oneLine } from '../base/text/cut.js';
import type { ShellCommands } from '../tools/terminal/shell-commands.js';

interface RunningWorkDependencies {
  readonly state: SessionState;
  readonly journal: Journal;
  readonly toolRunner: ToolRunner;
  readonly commands: ShellCommands;
  readonly subagents: Subagents;
}

const TITLE_CHARACTERS = 200;

/** Tells clients what runs in the background, and stops one piece of work while the rest goes on. */
export class RunningWork {
  constructor(private readonly dependencies: RunningWorkDependencies) {
    const { journal, commands } = dependencies;
    let listed = this.background.length;

    const announce = (ended?: CommandEnd): void => {
      const work = this.background;

      listed = work.length;
      journal.emit({ type: 'background_changed', work, ended });
    };

    commands.listen(announce);

    journal.listen(({ type }) => {
      const isSubagents = type === 'subagent_started' || type === 'subagent_ended';

      if (isSubagents && this.background.length !== listed) announce();
    });
  }

  get background(): BackgroundItem[] {
    const { state, commands } = this.dependencies;

    return [
      ...commands.running.map(({ command, starter: { callId, agentId } }): BackgroundItem => {
        return { kind: 'command', callId, agentId, title: oneLine(command, TITLE_CHARACTERS) };
      }),
      ...[...state.looseEnds.subagents]
        .filter(([, { background }]) => background)
        .map(([agentId, { callId, name }]): BackgroundItem => {
          return { kind: 'subagent', callId, agentId, title: name };
        }),
    ];
  }

  get callIds(): string[] {
    return this.dependencies.toolRunner.begunCallIds;
  }

  /** Resolves once the stop is under way. The work's own end confirms it. */
  async cancel(callId: string): Promise<void> {
    const { state, journal, toolRunner, commands, subagents } = this.dependencies;
    const command = commands.running.find(({ starter }) => starter.callId === callId);
    const subagent = subagents.running.find((plan) => plan.background && plan.callId === callId);

    if (subagent) {
      subagents.stop(subagent.agentId);
    } else if (command) {
      if (command.isStopping) return;

      const { id, isRunning } = state.agent(command.starter.agentId);
      const text = `The user stopped background command ${command.id} before it finished.`;

      void command.stop();

      await journal
        .storingIfPossible()
        .record([{ type: 'context_note', agentId: isRunning ? id : undefined, text }]);
    } else if (!toolRunner.cancel(callId)) {
      throw new Failure(
        'invalid_input',
        `${JSON.stringify(oneLine(callId, 100))} names no call or command that is running, so there is nothing to cancel.`,
      );
    }
  }
}

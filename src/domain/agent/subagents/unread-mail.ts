import type { StoredEvent } from '../../base/events/session-event.js';
import { endedWell } from '../../base/failure.js';
import type { AgentState, SessionState } from '../session-state.js';
import type { LaunchPlan } from './launch.js';

export type Recipient = Pick<LaunchPlan, 'agentId' | 'name' | 'task'>;

/** Its latest message, unless it was stopped or failed with that message waiting. */
function reasonToStart({ id }: AgentState, events: readonly StoredEvent[]): string | undefined {
  const last = events.findLast(
    (event) =>
      event.agentId === id &&
      (event.type === 'input_queued' ||
        (event.type === 'subagent_ended' && !endedWell(event.outcome))),
  );
  const [part] = last?.type === 'input_queued' ? last.entry.parts : [];

  return part?.type === 'text' ? part.text : undefined;
}

/** The subagents that a message had yet to start again when their session was last open. */
export function unwokenRecipients({ subagents, events }: SessionState): Recipient[] {
  return [...subagents].flatMap(([agentId, agent]) => {
    const task = agent.isRunning || agent.inbox.isEmpty ? undefined : reasonToStart(agent, events);

    return task === undefined ? [] : [{ agentId, name: agent.name, task }];
  });
}

import type { SessionState } from '../../agent/session-state.js';
import { code } from '../../base/text/format.js';
import type { ActionCommand } from './command.js';

export function statusCommand(state: SessionState): ActionCommand {
  return {
    name: 'status',
    description: 'Show the session, its model, mode and folders',

    run(_args, { sessionId, settings, workspace }) {
      const waiting = state.main.inbox.entryIds.length;

      const facts = [
        `Session: ${code(sessionId)}`,
        `Model: ${code(settings.model)}`,
        `Mode: ${code(settings.mode)}`,
        `Folders: ${workspace.roots.map(code).join(', ')}`,
        ...(waiting > 0 ? [`Waiting in the inbox: ${waiting}`] : []),
        ...(state.goal ? [`Goal: ${state.goal.status}`] : []),
      ];

      return facts.map((fact) => `- ${fact}`).join('\n');
    },
  };
}

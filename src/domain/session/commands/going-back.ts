// The code behind these commands is loaded at their first use.
import type { DiffDependencies } from '../going-back/diff.js';
import type { RewindDependencies } from '../going-back/rewind.js';
import type { ActionCommand } from './command.js';

export function goingBackCommands(
  dependencies: RewindDependencies & DiffDependencies,
): ActionCommand[] {
  return [
    {
      name: 'undo',
      description: 'Take back what the last turn changed in files',
      exclusive: true,
      masks: true,

      async run(args, context) {
        const { undo } = await import('../going-back/undo.js');

        return undo(args, context, dependencies);
      },
    },
    {
      name: 'redo',
      description: 'Take back the last /undo or /rewind',
      exclusive: true,
      masks: true,

      async run(args, context) {
        const { redo } = await import('../going-back/undo.js');

        return redo(args, context, dependencies);
      },
    },
    {
      name: 'rewind',
      description: 'Go back to before an earlier prompt, in files and conversation',
      hint: 'N [files | chat]',
      exclusive: true,
      masks: true,

      async run(args, context) {
        const { rewind } = await import('../going-back/rewind.js');

        return rewind(args, context, dependencies);
      },
    },
    {
      name: 'diff',
      description: 'Show what the last turns changed in files',
      hint: '[N | all]',
      masks: true,

      async run(args, context) {
        const { diff } = await import('../going-back/diff.js');

        return diff(args, context, dependencies);
      },
    },
  ];
}

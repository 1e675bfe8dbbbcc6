import type { ExportSetup } from '../export/save-export.js';
import type { ActionCommand } from './command.js';

export const undoCommand: ActionCommand = {
  name: 'undo',
  description: 'Take back the file edits of the last turn',
  exclusive: true,

  async run(_args, context) {
    const { revertTurn } = await import('../../workspace/undo.js');

    return revertTurn('undo', context);
  },
};

export const redoCommand: ActionCommand = {
  name: 'redo',
  description: 'Apply again the edits that /undo took back',
  exclusive: true,

  async run(_args, context) {
    const { revertTurn } = await import('../../workspace/undo.js');

    return revertTurn('redo', context);
  },
};

export function exportCommand(setup: ExportSetup): ActionCommand {
  return {
    name: 'export',
    description: 'Save the conversation as a Markdown file',
    hint: 'path',
    rescues: true,

    async run(args, context) {
      const { saveExport } = await import('../export/save-export.js');

      return saveExport(args, context, setup);
    },
  };
}

import type { ActionCommand } from './command.js';

export const redoCommand: ActionCommand = {
  name: 'redo',
  description: 'Apply again the edits that /undo took back',
  exclusive: true,

  async run(_args, context) {
    const { revertTurn } = await import('../../workspace/undo.js');

    return revertTurn('redo', context);
  },
};

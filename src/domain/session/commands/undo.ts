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

import type { ExportSetup } from '../export/save-export.js';
import type { ActionCommand } from './command.js';

export function exportCommand(setup: ExportSetup): ActionCommand {
  return {
    name: 'export',
    description: 'Save the conversation as a Markdown file',
    hint: 'path',
    rescues: true,
    masks: true,

    async run(args, context) {
      const { saveExport } = await import('../export/save-export.js');

      return saveExport(args, context, setup);
    },
  };
}

import type { ActionCommand } from './command.js';

export function exportCommand(userHome: string | undefined): ActionCommand {
  return {
    name: 'export',
    description: 'Save the conversation as a Markdown file',
    hint: 'path',

    async run(args, context) {
      const { saveExport } = await import('../export/save-export.js');

      return saveExport(args, context, userHome);
    },
  };
}

import { realpathSync } from 'node:fs';
import { Argument, type Command } from 'commander';
import { movedHome } from '../composition/own-places.js';
import { EDITORS, type EditorName } from './editor-setup-texts.js';

const HELP = `
The settings go to stdout, and where to put them to stderr. No file is changed.

Examples:
  berth setup zed
  berth setup emacs >> ~/.emacs.d/init.el`;

const RUN_BY_NPX = /[\\/]_npx[\\/]/;

function printSettings(editor: EditorName, { shared }: { readonly shared?: boolean }): void {
  const { place, settings, start } = EDITORS[editor];
  const program = realpathSync(process.argv[1] ?? '');
  const home = movedHome(process.env);

  // An editor started from a desktop has neither the shell's PATH nor its variables.
  const launch = {
    command: process.execPath,
    args: [program, 'acp', ...(shared ? ['--shared'] : [])],
    env: { ...(home !== undefined && { BERTH_HOME: home }) },
  };

  const advice = [
    start,
    'Editors may not see the keys in your shell: "berth login" stores one. Run this again if Node or Berth moves.',
    ...(RUN_BY_NPX.test(program)
      ? ["This Berth is in npx's cache, which may be emptied. Install it first."]
      : []),
  ];

  process.stderr.write(`${place}\n\n`);
  process.stdout.write(`${settings(launch)}\n`);
  process.stderr.write(`\n${advice.join('\n')}\n`);
}

export function addEditorSetupCommand(program: Command): void {
  program
    .command('setup')
    .description('Print the settings that make an editor start Berth')
    .addArgument(new Argument('<editor>', 'the editor').choices(Object.keys(EDITORS)))
    .option('--shared', 'keep its sessions in the shared host')
    .showHelpAfterError(`Usage: berth setup ${Object.keys(EDITORS).join('|')}`)
    .addHelpText('after', HELP)
    .action(printSettings);
}

import { realpathSync } from 'node:fs';
import { Argument, type Command } from 'commander';
import { movedHome } from '../composition/own-places.js';
import { jsonText } from './output.js';

/** How an editor is to start Berth. */
interface Launch {
  readonly command: string;
  readonly args: readonly string[];
  readonly env: Readonly<Record<string, string>>;
}

interface EditorSetup {
  /** Where the settings go. */
  readonly place: string;
  readonly settings: (launch: Launch) => string;
  /** How to start a session once they are there. */
  readonly start: string;
}

/** Lua and Emacs Lisp differ only in how they spell a control character. */
function quoted(text: string, spell: (code: string) => string): string {
  const escaped = text
    .replace(/["\\]/g, '\\$&')
    .replace(/\p{Cc}/gu, (control) => spell(control.charCodeAt(0).toString(16).padStart(4, '0')));

  return `"${escaped}"`;
}

const lua = (text: string): string => quoted(text, (code) => `\\u{${code}}`);
const lisp = (text: string): string => quoted(text, (code) => `\\u${code}`);

function codeCompanion({ command, args, env }: Launch): string {
  const variables = Object.entries(env).map(([name, value]) => ` ${name} = ${lua(value)} `);

  return `require("codecompanion").setup({
  adapters = {
    acp = {
      berth = function()
        -- The goose preset is plain ACP, with no sign-in of its own.
        return require("codecompanion.adapters").extend("goose", {
          name = "berth",
          formatted_name = "Berth",
          commands = { default = { ${[command, ...args].map(lua).join(', ')} } },
          env = {${variables.join(',')}},
          -- CodeCompanion reads from disk but writes into the buffer, which loses unsaved text.
          parameters = {
            clientCapabilities = { fs = { readTextFile = false, writeTextFile = false } },
          },
        })
      end,
    },
  },
  interactions = { chat = { adapter = "berth" } },
})`;
}

function agentShell({ command, args, env }: Launch): string {
  const variables = Object.entries(env).map(([name, value]) => lisp(`${name}=${value}`));

  return `(defun berth ()
  "Start Berth in an agent shell."
  (interactive)
  (require 'agent-shell)
  (agent-shell-start
   :config (agent-shell-make-agent-config
            :identifier 'berth
            :mode-line-name "Berth"
            :buffer-name "Berth"
            :shell-prompt "Berth> "
            :shell-prompt-regexp "Berth> "
            :client-maker
            (lambda (buffer)
              (acp-make-client
               :command ${lisp(command)}
               :command-params '(${args.map(lisp).join(' ')})
               :environment-variables '(${variables.join(' ')})
               :context-buffer buffer)))))`;
}

const EDITORS = {
  zed: {
    place:
      'Merge this into Zed\'s settings.json ("zed: open settings file" in the command palette):',
    settings: (launch) => jsonText({ agent_servers: { Berth: { type: 'custom', ...launch } } }),
    start: 'Then open the agent panel, press + and choose Berth.',
  },
  jetbrains: {
    place: 'Merge this into ~/.jetbrains/acp.json ("Add Custom Agent" in the menu of AI Chat):',
    settings: (launch) => jsonText({ agent_servers: { Berth: launch } }),
    start: 'Then choose Berth as the agent in AI Chat.',
  },
  neovim: {
    place: 'Install olimorris/codecompanion.nvim, and merge this into its setup:',
    settings: codeCompanion,
    start: 'Then run :CodeCompanionChat.',
  },
  emacs: {
    place: 'Install agent-shell from MELPA, and add this to your init file:',
    settings: agentShell,
    start: 'Then run M-x berth.',
  },
} satisfies Record<string, EditorSetup>;

type EditorName = keyof typeof EDITORS;

const HELP = `
The settings go to stdout, and where to put them to stderr. No file is changed.

Examples:
  berth setup zed
  berth setup neovim --shared`;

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

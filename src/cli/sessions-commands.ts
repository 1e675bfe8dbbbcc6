import { resolve } from 'node:path';
import type { Command } from 'commander';
import { parseCount, refuseStrayWord } from './flags.js';
import type { CopyOptions } from './sessions/copy.js';
import type { ExportOptions } from './sessions/export.js';
import type { ListOptions } from './sessions/list.js';

const HELP = `
Examples:
  berth sessions --cwd .                    The sessions of this folder
  berth sessions export ID --output chat.md
  berth sessions copy --all --to postgres   Into the database of BERTH_STORE
  berth sessions list --all --json | jq -r '.[].sessionId'

"berth chat --session ID" goes on with one.`;

export function addSessionsCommands(program: Command): void {
  const sessions = program
    .command('sessions')
    .description('List, show, export, copy or delete stored sessions')
    .option('--json', 'print JSON')
    .configureHelp({ showGlobalOptions: true })
    .showHelpAfterError('Run "berth help sessions" to see its commands.')
    .addHelpText('after', HELP);

  const json = (): boolean => sessions.opts<{ json?: boolean }>().json === true;

  sessions
    .command('list', { isDefault: true })
    .description('List them, newest first')
    .option('--cwd <folder>', 'only those of this folder', (path) => resolve(path))
    .option('--limit <count>', 'list at most so many', parseCount, 50)
    .option('--all', 'list every one')
    .allowExcessArguments()
    .action(async (options: ListOptions, command: Command) => {
      refuseStrayWord(sessions, command.args[0]);
      await (await import('./sessions/list.js')).list({ ...options, json: json() });
    });

  sessions
    .command('show')
    .description("Print a session's folder, model, dates and conversation")
    .argument('<id>')
    .action(async (id: string) => (await import('./sessions/export.js')).show(id, json()));

  sessions
    .command('export')
    .description('Print the conversation as Markdown, or with --json as its stored records')
    .argument('<id>')
    .option('-o, --output <file>', 'write to a new file instead')
    .action(async (id: string, options: ExportOptions) =>
      (await import('./sessions/export.js')).exportSession(id, { ...options, json: json() }),
    );

  sessions
    .command('copy')
    .description('Copy sessions between the files and the database of BERTH_STORE or "store"')
    .argument('[id...]')
    .requiredOption('--to <postgres|files>', 'where they go')
    .option('--all', 'copy every one')
    .action(async (ids: string[], options: CopyOptions) =>
      (await import('./sessions/copy.js')).copy(ids, { ...options, json: json() }),
    );

  sessions
    .command('delete')
    .description('Remove sessions for good')
    .argument('<id...>')
    .action(async (ids: string[]) => (await import('./sessions/delete.js')).remove(ids, json()));
}

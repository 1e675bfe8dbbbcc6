import type { Command } from 'commander';
import type { HostControl, RunningHost } from '../composition/host-access.js';
import { exit, stopOnSignals } from './exit.js';
import { refuseStrayWord } from './flags.js';
import { print } from './output.js';

const HELP = `
The first client with --shared starts the host, and it exits once it has been idle for a while,
so these commands are rarely needed.`;

/** Adds `host`. Its code is loaded only when it is used. */
export function addHostCommands(program: Command, version: string): void {
  const host = program
    .command('host')
    .description('Start, look at or stop the shared host')
    .addHelpText('after', HELP);

  host
    .command('start')
    .description('Start the host, unless it is running')
    .option('--foreground', 'be the host, instead of starting it in the background')
    .action(async ({ foreground }: { readonly foreground?: boolean }) => {
      if (foreground) return serve(version);

      const control = await loadControl(version);

      print(describe(await control.start()));
    });

  host
    .command('status', { isDefault: true })
    .description('Say whether the host is running')
    .option('--json', 'print one JSON object')
    .allowExcessArguments()
    .action(async ({ json }: { readonly json?: boolean }, command: Command) => {
      refuseStrayWord(host, command.args[0]);

      const control = await loadControl(version);
      const status = await control.status();

      print(json ? JSON.stringify({ running: status !== undefined, ...status }) : describe(status));
    });

  host
    .command('stop')
    .description('Stop the host and the turns that run in it')
    .action(async () => {
      const control = await loadControl(version);
      const pid = await control.stop();

      print(pid === undefined ? describe(undefined) : `Stopped the shared host (pid ${pid}).`);
    });
}

async function loadControl(version: string): Promise<HostControl> {
  const { hostControl } = await import('../composition/host-access.js');
  const self = { command: process.execPath, args: process.argv.slice(1, 2) };

  return hostControl({ environment: process.env, version, self });
}

async function serve(version: string): Promise<void> {
  const { becomeHost } = await import('../composition/host-process.js');
  const host = await becomeHost(process.env, version);

  if (!host) {
    print('Another process is already the shared host.');
    return;
  }

  stopOnSignals(host.stop);

  // A stray rejection in one session must not take the others down with it.
  process.on('unhandledRejection', host.report);
  print(`The shared host is running (pid ${process.pid}).`);

  await host.ended;
  await exit();
}

function describe(status: RunningHost | undefined): string {
  if (!status) return 'The shared host is not running.';

  const { pid, version, clients, sessions } = status;

  return `The shared host is running (pid ${pid}, Berth ${version}). Clients: ${clients}. Open sessions: ${sessions}.`;
}

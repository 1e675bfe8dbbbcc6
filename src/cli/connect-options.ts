import { type Command, Option } from 'commander';

/** Adds `--connect`, which rules out the options of these names. */
export function withConnectOptions(command: Command, others: string[]): Command {
  return command
    .addOption(
      new Option('--connect <url>', 'use "berth serve" at this ws:// or wss:// address').conflicts(
        others,
      ),
    )
    .option('--cleartext', 'let --connect use ws:// beyond this machine, as within a VPN');
}

// What several commands take alike, and the readers of flags' values.
import { type Command, InvalidArgumentError, Option } from 'commander';
import { badUsage } from '../client/options.js';
import type { ProtocolVersion } from '../composition/editor-server.js';
import type { Budget } from '../domain/base/events/values.js';
import { budgetIn } from '../domain/base/text/budget.js';
import { nearestName } from '../domain/base/text/nearest-name.js';
import { protocolNamed } from './editor-arguments.js';

const BUDGET_FORMS =
  'Give tokens, as in 200000 or 200k, or dollars, as in 0.50usd. A shell takes a "$" for a variable unless it is in single quotes.';

export function filled(value: string): string {
  if (value.trim() === '') throw new InvalidArgumentError('It is empty.');

  return value;
}

export function added(value: string, earlier: readonly string[] = []): string[] {
  return [...earlier, value];
}

export function parseCount(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError('It must be a number from 1.');

  return Number(text);
}

export function parseProtocol(text: string): ProtocolVersion {
  const version = protocolNamed(text);
  if (!version) throw new InvalidArgumentError('It must be 1 or 2.');

  return version;
}

/** Reads one `--budget`. A second may add the other unit. */
export function parseBudget(text: string, earlier: Budget = {}): Budget {
  const budget = budgetIn(text);
  if (!budget) throw new InvalidArgumentError(BUDGET_FORMS);

  const amount = budget.tokens ?? budget.usd ?? 0;

  if (amount <= 0) throw new InvalidArgumentError(`It must be above 0. ${BUDGET_FORMS}`);
  if (amount > Number.MAX_SAFE_INTEGER) throw new InvalidArgumentError('It is too large.');

  if (Object.keys(budget).some((unit) => unit in earlier)) {
    throw new InvalidArgumentError('Give at most one budget in tokens and one in dollars.');
  }

  return { ...earlier, ...budget };
}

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

/** A group's default command also gets any word that names none of its commands. */
export function refuseStrayWord(group: Command, word: string | undefined): void {
  if (word === undefined) return;

  const names = group.commands.map((command) => command.name());
  const nearest = `berth ${group.name()} ${nearestName(word, names)}`;

  throw badUsage(`"${word}" is none of ${names.join(', ')}. Did you mean "${nearest}"?`);
}

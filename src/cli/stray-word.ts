import type { Command } from 'commander';
import { badUsage } from '../client/options.js';
import { nearestName } from '../domain/base/text/nearest-name.js';

/** A group's default command also gets any word that names none of its commands. */
export function refuseStrayWord(group: Command, word: string | undefined): void {
  if (word === undefined) return;

  const names = group.commands.map((command) => command.name());
  const nearest = `berth ${group.name()} ${nearestName(word, names)}`;

  throw badUsage(`"${word}" is none of ${names.join(', ')}. Did you mean "${nearest}"?`);
}

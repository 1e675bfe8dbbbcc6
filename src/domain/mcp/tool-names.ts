import { digest } from '../text/digest.js';

/** The strictest provider's rule for the names of tools and of their arguments. */
const LONGEST_NAME = 64;

/**
 * Gives each item a name that every provider takes, and that no other has. Permissions are
 * remembered by name, so a name that must change gets a mark of the item's own identity.
 */
export function validNames<Item>(
  items: readonly Item[],
  wanted: (item: Item) => string,
  identity: (item: Item) => string = wanted,
): Map<string, Item> {
  const plainOf = (item: Item): string => wanted(item).replace(/[^\w-]/g, '_') || '_';
  const claims = new Map<string, number>();
  const named = new Map<string, Item>();

  for (const plain of items.map(plainOf)) claims.set(plain, (claims.get(plain) ?? 0) + 1);

  for (const item of items) {
    const plain = plainOf(item);
    const isEntitled = claims.get(plain) === 1 || plain === wanted(item);
    let name = plain;

    for (
      let salt = '';
      name.length > LONGEST_NAME || named.has(name) || (name === plain && !isEntitled);
      salt += '+'
    ) {
      const mark = `_${digest(identity(item) + salt)
        .slice(-6)
        .replace('-', '_')}`;

      name = plain.slice(0, LONGEST_NAME - mark.length) + mark;
    }

    named.set(name, item);
  }

  return named;
}

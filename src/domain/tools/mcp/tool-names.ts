import { digest } from '../../base/text/digest.js';

/** The strictest provider's rule for the names of tools and of their arguments. */
const LONGEST_NAME = 64;

/** The name, cut as far as it must be to end in a digest of `identity`. */
function marked(name: string, identity: string): string {
  const mark = `_${digest(identity).slice(-6).replace('-', '_')}`;

  return name.slice(0, LONGEST_NAME - mark.length) + mark;
}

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
    const isUsable = (name: string): boolean =>
      name.length <= LONGEST_NAME && !named.has(name) && (name !== plain || isEntitled);

    let name = plain;

    for (let salt = ''; !isUsable(name); salt += '+') name = marked(plain, identity(item) + salt);

    named.set(name, item);
  }

  return named;
}

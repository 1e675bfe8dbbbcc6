function isWellFormed(value: unknown): boolean {
  if (typeof value === 'string') return value.isWellFormed();
  if (typeof value !== 'object' || value === null) return true;

  return Object.entries(value).every(([key, item]) => key.isWellFormed() && isWellFormed(item));
}

function mendInPlace(holder: object): void {
  for (const [key, item] of Object.entries<unknown>({ ...holder })) {
    if (typeof item === 'object' && item !== null) mendInPlace(item);
    if (!key.isWellFormed()) Reflect.deleteProperty(holder, key);

    Reflect.set(holder, key.toWellFormed(), typeof item === 'string' ? item.toWellFormed() : item);
  }
}

/** The same data without half surrogate pairs, which strict parsers refuse. Copied only if need be. */
export function wellFormed<T extends object>(value: T): T {
  if (isWellFormed(value)) return value;

  const copy = structuredClone(value);
  mendInPlace(copy);

  return copy;
}

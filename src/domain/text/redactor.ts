export const BLANK = '[redacted]';

/** Anything shorter is a placeholder such as `test`, which also occurs in ordinary text. */
const SHORTEST_SECRET = 12;

/** Servers also echo a key inside a URL or a JSON string. */
function spellingsOf(secret: string): string[] {
  const inJson = JSON.stringify(secret).slice(1, -1);

  return [secret, encodeURIComponent(secret.toWellFormed()), inJson, inJson.replaceAll('/', '\\/')];
}

/** Blanks provider keys out of whatever is shown, logged or stored. */
export class Redactor {
  private secrets: readonly string[] = [];

  constructor(
    secrets: readonly string[] = [],
    private readonly shortest: number = SHORTEST_SECRET,
  ) {
    this.add(secrets);
  }

  add(secrets: readonly string[]): void {
    const real = secrets.filter((secret) => secret.length >= this.shortest).flatMap(spellingsOf);

    this.secrets = [...new Set([...this.secrets, ...real])].sort((a, b) => b.length - a.length);
  }

  text(text: string): string {
    return this.secrets.reduce((result, secret) => result.replaceAll(secret, BLANK), text);
  }

  /** The length of the text without an end that more text could turn into a secret. */
  safeLength(text: string): number {
    let length = text.length;

    for (const secret of this.secrets) {
      const first = secret.charAt(0);
      let start = text.indexOf(first, text.length - secret.length + 1);

      while (start >= 0 && !secret.startsWith(text.slice(start))) {
        start = text.indexOf(first, start + 1);
      }

      if (start >= 0) length = Math.min(length, start);
    }

    return length;
  }

  /** The same plain data with every string blanked. It is copied only if it holds a secret. */
  data<T extends object>(value: T): T {
    if (this.secrets.length === 0 || !this.holdsSecret(value)) return value;

    const copy = structuredClone(value);
    this.blankInPlace(copy);

    return copy;
  }

  private holdsSecret(value: unknown): boolean {
    if (typeof value === 'string') return this.secrets.some((secret) => value.includes(secret));
    if (typeof value !== 'object' || value === null) return false;

    return Object.values(value).some((item) => this.holdsSecret(item));
  }

  private blankInPlace(holder: object): void {
    for (const [key, item] of Object.entries<unknown>({ ...holder })) {
      if (typeof item === 'string') Reflect.set(holder, key, this.text(item));
      else if (typeof item === 'object' && item !== null) this.blankInPlace(item);
    }
  }
}

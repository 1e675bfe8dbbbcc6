/** The one source of choices in a run, so that its seed fixes all of them. */
export class Random {
  private state: number;

  constructor(seed: number) {
    this.state = seed;
  }

  /** From 0 up to, but not including, 1. A counter put through an integer mixer. */
  next() {
    this.state = (this.state + 0x9e3779b9) | 0;

    let bits = Math.imul(this.state ^ (this.state >>> 16), 0x85ebca6b);
    bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);

    return ((bits ^ (bits >>> 16)) >>> 0) / 2 ** 32;
  }

  chance(probability: number) {
    return this.next() < probability;
  }

  below(bound: number) {
    return Math.floor(this.next() * bound);
  }

  pick<T>(items: readonly T[]): T {
    return items[this.below(items.length)]!;
  }

  /** One of the keys, each as likely as its weight. */
  weighted<Key extends string>(weights: Readonly<Record<Key, number>>): Key {
    const entries = Object.entries<number>(weights);
    let left = this.next() * entries.reduce((sum, [, weight]) => sum + weight, 0);

    return (entries.find(([, weight]) => (left -= weight) < 0) ?? entries[0]!)[0] as Key;
  }

  /** Turns some weights off and others up, since rare races need a run that dwells on them. */
  skew<Key extends string>(weights: Readonly<Record<Key, number>>): Record<Key, number> {
    const entries = Object.entries<number>(weights).map(([key, weight], index) => [
      key,
      weight * this.pick(index === 0 ? [1, 1, 3] : [0, 0, 1, 1, 4]),
    ]);

    return Object.fromEntries(entries) as Record<Key, number>;
  }
}

import { tail } from '../../base/text/cut.js';

/**
 * The latest characters of a stream. Chunks are joined only when read: copying each one of a flood
 * would make more garbage than the flood itself.
 */
export class TextTail {
  private older: string[] = [];
  private newer: string[] = [];
  private newerLength = 0;
  private added = 0;

  constructor(private readonly capacity: number) {}

  /** The characters added since it was last cleared, whether or not they are still held. */
  get total(): number {
    return this.added;
  }

  add(text: string): void {
    if (text === '') return;

    this.added += text.length;
    this.newer.push(text);
    this.newerLength += text.length;

    if (this.newerLength > this.capacity) {
      this.older = this.newer;
      this.newer = [];
      this.newerLength = 0;
    }
  }

  /** At most `length` characters, which must be within the capacity. */
  last(length: number): string {
    return tail([...this.older, ...this.newer].join(''), length);
  }

  clear(): void {
    this.older = [];
    this.newer = [];
    this.newerLength = 0;
    this.added = 0;
  }
}

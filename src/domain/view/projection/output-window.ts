import { head, tail } from '../../base/text/cut.js';

/** The start and the end of a growing text, in constant memory, however it arrives. */
export class OutputWindow {
  private start = '';
  private rest: string[] = [];
  private restLength = 0;
  private total = 0;

  constructor(
    private readonly budget: number,
    private readonly maxChunks: number,
  ) {}

  /** The characters held. */
  get size(): number {
    return this.start.length + this.restLength;
  }

  append(text: string): void {
    const room = this.budget - this.start.length;
    this.total += text.length;
    this.start += text.slice(0, room);
    if (text.length <= room) return;

    this.rest.push(text.slice(room));
    this.restLength += text.length - room;

    if (this.restLength > this.budget || this.rest.length >= this.maxChunks) {
      const kept = this.rest.join('').slice(-this.budget);

      this.rest = [kept];
      this.restLength = kept.length;
    }
  }

  /** All of the text, or a third of the budget from its start and the rest from its end. */
  text(): string {
    if (this.total <= this.budget) return this.start;

    const marker = (count: number): string => `\n[… ${count} characters cut …]\n`;
    const room = Math.max(0, this.budget - marker(this.total).length);
    const first = head(this.start, Math.floor(room / 3));
    const last = tail(this.start + this.rest.join(''), room - first.length);

    return first + marker(this.total - first.length - last.length) + last;
  }
}

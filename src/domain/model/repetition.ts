/** The latest text that is looked at. A passage is found if it fits in twice. */
const WINDOW = 12_288;
const LOOK_EVERY = 4096;
const LEAST_REPEATS = 8;

/** Code and numbers repeat for good reasons, so they may go on so many times longer than prose. */
const CODE_ALLOWANCE = 4;
const NUMBERS_ALLOWANCE = 16;

/** The length of the shortest passage of which the text is a run, by the prefix function. */
function periodOf(text: string): number {
  const borders = new Uint16Array(text.length);
  let border = 0;

  for (let index = 1; index < text.length; index += 1) {
    const unit = text.charCodeAt(index);

    while (border > 0 && unit !== text.charCodeAt(border)) border = borders[border - 1] ?? 0;
    if (unit === text.charCodeAt(border)) border += 1;
    borders[index] = border;
  }

  return text.length - border;
}

/**
 * Watches one stream of text for a passage that comes again and again, with nothing between.
 * A long piece counts as one look: what a server sends all at once has come to an end.
 */
export class Repetition {
  private recent = '';
  private fresh = '';
  private isFenced = false;
  private period = 0;
  /** The characters for which `period` has held. */
  private run = 0;

  constructor(
    /** How long prose may repeat. */
    private readonly characters: number,
    private readonly isCode = false,
  ) {}

  /** Takes the next piece, and says whether the repeating has now gone on for too long. */
  isEndlessWith(piece: string): boolean {
    this.fresh += piece;
    if (this.fresh.length < LOOK_EVERY) return false;

    if (this.fresh.split('```').length % 2 === 0) this.isFenced = !this.isFenced;
    this.recent = (this.recent + this.fresh).slice(-WINDOW);
    this.fresh = '';
    if (this.recent.length < WINDOW) return false;

    const period = periodOf(this.recent);

    this.run = period === this.period ? this.run + LOOK_EVERY : WINDOW;
    this.period = period;

    return (
      period <= WINDOW / 2 &&
      this.run >= period * LEAST_REPEATS &&
      this.run > this.characters * this.allowance()
    );
  }

  private allowance(): number {
    // Twice, since it may begin in the middle of a word. In arguments, `\n` is no letter.
    const passage = this.recent.slice(-2 * this.period).replace(/\\[nrt]/g, ' ');
    if (/\d/.test(passage) && !/\p{L}{3}/u.test(passage)) return NUMBERS_ALLOWANCE;

    return this.isCode || this.isFenced || /[|;={}<>[\]]/.test(passage) ? CODE_ALLOWANCE : 1;
  }
}

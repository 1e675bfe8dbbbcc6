/** Notices a goal that goes round in circles, which a large budget would let run for hours. */
export class Headway {
  private idleTurns = 0;
  private lastClaim: string | undefined;

  /** Returns how many turns running have called no tool, or ended with the same words as before. */
  note(claim: string, calledTools: boolean): number {
    this.idleTurns = calledTools && claim !== this.lastClaim ? 0 : this.idleTurns + 1;
    this.lastClaim = claim;

    return this.idleTurns;
  }
}

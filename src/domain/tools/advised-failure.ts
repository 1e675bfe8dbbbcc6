import { Failure, type FailureCode } from '../failure.js';

/** A call's failure with advice that only the model can use. Its card shows just the fact. */
export class AdvisedFailure extends Failure {
  constructor(
    code: FailureCode,
    readonly fact: string,
    advice?: string,
  ) {
    super(code, advice ? `${fact} ${advice}` : fact);
  }
}

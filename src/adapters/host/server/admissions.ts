import { Failure } from '../../../domain/base/failure.js';
import type { Admission } from '../../../ports/runtime.js';

/** What became of the latest submissions, for a client that never heard the answer. */
export class Admissions {
  private readonly known = new Map<string, Promise<Admission> | 'not_found'>();

  constructor(private readonly capacity: number) {}

  /** No input is submitted twice, nor after its client was told that it never came. */
  admit(inputId: string, submit: () => Promise<Admission>): Promise<Admission> {
    if (this.known.has(inputId)) {
      throw new Failure('invalid_input', `The input id ${inputId} has been used. Choose another.`);
    }

    return this.remember(inputId, submit());
  }

  /** Waits for a submission that is still being stored, and rejects as that did. */
  query(inputId: string): Promise<Admission> | 'not_found' {
    return this.known.get(inputId) ?? this.remember(inputId, 'not_found');
  }

  private remember<T extends Promise<Admission> | 'not_found'>(inputId: string, outcome: T): T {
    const [oldest] = this.known.keys();

    if (oldest !== undefined && this.known.size >= this.capacity) this.known.delete(oldest);
    this.known.set(inputId, outcome);

    return outcome;
  }
}

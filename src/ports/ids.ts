import type { Token } from './token.js';

export interface IdPort {
  /** `prefix`, an underscore, then lower-case letters and digits. Never the same twice. */
  next(prefix: string): string;
}

export const IdPort: Token<IdPort> = Symbol('IdPort');

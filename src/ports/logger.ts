import type { Token } from './token.js';

export type LogLevel = 'error' | 'warn' | 'info' | 'debug';

export interface LoggerPort {
  /** Never throws, never waits and never writes to stdout. */
  log(level: LogLevel, message: string, details?: Readonly<Record<string, unknown>>): void;
}

export const LoggerPort: Token<LoggerPort> = Symbol('LoggerPort');

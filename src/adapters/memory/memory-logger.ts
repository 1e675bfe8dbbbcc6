import type { LoggerPort, LogLevel } from '../../ports/logger.js';

const KEPT_LINES = 1000;

export interface LogLine {
  readonly level: LogLevel;
  readonly message: string;
  readonly details?: Readonly<Record<string, unknown>>;
}

/** Keeps the latest lines for a test to look at. */
export class MemoryLogger implements LoggerPort {
  readonly lines: LogLine[] = [];

  log(level: LogLevel, message: string, details?: LogLine['details']): void {
    this.lines.push({ level, message, details });
    if (this.lines.length > KEPT_LINES) this.lines.shift();
  }
}

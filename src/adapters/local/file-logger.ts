import { appendFile, rename, stat } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { Sequencer } from '../../domain/base/async.js';
import { KIB, MIB } from '../../domain/base/limits.js';
import { cutMiddle } from '../../domain/base/text/cut.js';
import type { Redactor } from '../../domain/base/text/redactor.js';
import type { LoggerPort, LogLevel } from '../../ports/logger.js';
import { makePrivateFolder, PRIVATE_FILE } from './store/private-files.js';

const LEVELS: readonly string[] = ['off', 'error', 'warn', 'info', 'debug'];
const DEFAULT_LEVEL = 'warn';
const FILE_BYTES = 5 * MIB;
const UNWRITTEN_CHARACTERS = MIB;
const TEXT_CHARACTERS = 8 * KIB;
const LINE_CHARACTERS = 64 * KIB;

export function logFileOf(home: string): string {
  return join(home, 'logs', 'berth.log');
}

/**
 * JSON lines in one file that all of Berth's processes share, with one older file beside it. It
 * holds nothing open, so another process may rotate the file at any time.
 */
export class FileLogger implements LoggerPort {
  private readonly file: string;
  private readonly threshold: number;
  private readonly writes = new Sequencer();
  private unwritten = '';

  /** `level` is the value of `BERTH_LOG`. */
  constructor(
    home: string,
    level: string | undefined,
    private readonly redactor: Redactor,
  ) {
    const wanted = level?.trim().toLowerCase() ?? DEFAULT_LEVEL;

    this.file = logFileOf(home);
    this.threshold = LEVELS.indexOf(LEVELS.includes(wanted) ? wanted : DEFAULT_LEVEL);
  }

  log(level: LogLevel, message: string, details?: Readonly<Record<string, unknown>>): void {
    if (LEVELS.indexOf(level) > this.threshold) return;
    if (this.unwritten.length > UNWRITTEN_CHARACTERS) return;

    // There is nowhere left to report a log that cannot be written.
    if (this.unwritten === '') this.writes.run(() => this.write()).catch(() => undefined);
    this.unwritten += `${this.format(level, message, details)}\n`;
  }

  private async write(): Promise<void> {
    const lines = this.unwritten;
    this.unwritten = '';

    const stats = await stat(this.file).catch(() => undefined);

    if (!stats) await makePrivateFolder(dirname(this.file));
    else if (stats.size >= FILE_BYTES) await rename(this.file, `${this.file}.1`);

    await appendFile(this.file, lines, { mode: PRIVATE_FILE });
  }

  private format(level: LogLevel, message: string, details: unknown): string {
    const entry = { time: new Date().toISOString(), level, pid: process.pid, message };
    const replacer = (_key: string, value: unknown): unknown => this.printable(value);

    try {
      const line = JSON.stringify({ ...entry, details }, replacer);
      if (line.length <= LINE_CHARACTERS) return line;
    } catch {
      // Circular details still leave a message worth keeping.
    }

    return JSON.stringify({ ...entry, details: '[left out]' }, replacer);
  }

  private printable(value: unknown): unknown {
    if (value instanceof Error) return this.printable(value.stack ?? value.message);
    if (typeof value === 'bigint') return String(value);

    // Blank first: a cut could leave half a key, which would no longer be recognised.
    return typeof value === 'string'
      ? cutMiddle(this.redactor.text(value), TEXT_CHARACTERS)
      : value;
  }
}

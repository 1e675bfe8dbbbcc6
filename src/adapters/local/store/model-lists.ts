import { readFile, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { MIB } from '../../../domain/base/limits.js';
import { writePrivateFile } from './private-files.js';

const LARGEST_LIST = 8 * MIB;

/** The lists of models that vendors gave, kept in Berth's home. Losing one costs a request. */
export class ModelListFiles {
  constructor(private readonly home: string) {}

  async read(name: string): Promise<string> {
    const path = this.pathOf(name);
    const stats = await stat(path);

    return stats.isFile() && stats.size <= LARGEST_LIST ? readFile(path, 'utf8') : '';
  }

  write(name: string, text: string): Promise<void> {
    return writePrivateFile(this.pathOf(name), text, false);
  }

  private pathOf(name: string): string {
    return join(this.home, 'cache', `models-${name}.txt`);
  }
}

import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { writePrivateFile } from './private-files.js';

/** The lists of models that vendors gave, kept in Berth's home. Losing one costs a request. */
export class ModelListFiles {
  constructor(private readonly home: string) {}

  read(name: string): Promise<string> {
    return readFile(this.pathOf(name), 'utf8');
  }

  write(name: string, text: string): Promise<void> {
    return writePrivateFile(this.pathOf(name), text, false);
  }

  private pathOf(name: string): string {
    return join(this.home, 'cache', `models-${name}.txt`);
  }
}

import { readFile, stat } from 'node:fs/promises';
import { Failure, messageOf } from '../../../domain/base/failure.js';
import { MIB } from '../../../domain/base/limits.js';
import { notUtf8 } from '../../../domain/workspace/file-failures.js';
import { isAbsence, lacksDescriptor, NO_DESCRIPTOR } from '../files/disk-errors.js';
import { decode } from '../files/encoding.js';
import { threadPool } from '../thread-pool.js';

/** Not among the limits that can be configured, since it guards the reading of them. */
const LARGEST_FILE_BYTES = 4 * MIB;

/** The text of one of Berth's settings files. Undefined if there is none. */
export async function readSettingsText(path: string): Promise<string | undefined> {
  try {
    const stats = await threadPool.run(path, () => stat(path));

    // Opening a pipe would wait for ever.
    if (!stats.isFile()) throw new Error('it is not a regular file');
    if (stats.size > LARGEST_FILE_BYTES) {
      throw new Error(`it is larger than ${LARGEST_FILE_BYTES / MIB} MiB`);
    }

    const bytes = await threadPool.run(path, () => readFile(path));
    const text = decode(bytes).text.replace(/^\uFEFF+/, '');
    if (text.includes('\0')) throw new Failure('configuration', notUtf8(path));

    return text;
  } catch (error) {
    if (error instanceof Failure) throw error;
    if (isAbsence(error)) return undefined;

    const cause = lacksDescriptor(error) ? NO_DESCRIPTOR : `${messageOf(error)}. Mend or remove it`;
    throw new Failure('configuration', `Could not read ${path}: ${cause}.`, { cause: error });
  }
}

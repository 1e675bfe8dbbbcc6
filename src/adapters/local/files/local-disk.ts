import { mkdir, readdir, unlink, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { isFailure } from '../../../domain/base/failure.js';
import { fileTooLarge } from '../../../domain/workspace/file-failures.js';
import { imageTypeOf, SIGNATURE_BYTES } from '../../../domain/workspace/file-type.js';
import { toLf } from '../../../domain/workspace/line-endings.js';
import type { Environment } from '../../../ports/configuration.js';
import type {
  EntryKind,
  Image,
  LocalDiskPort,
  SavedText,
  SearchMatch,
  SearchQuery,
} from '../../../ports/local-disk.js';
import { codeOf, ignoreMissing, lookAt, onPath } from './disk-errors.js';
import { decode, pieceDecoder } from './encoding.js';
import { realPathOf } from './real-path.js';
import { readSavedText, RegularFile } from './regular-file.js';

function ignoreIrregular(error: unknown): undefined {
  if (isFailure(error, 'not_a_file')) return undefined;

  throw error;
}

export class LocalDisk implements LocalDiskPort {
  async kindOf(path: string): Promise<EntryKind | undefined> {
    const stats = await lookAt(path);

    if (!stats) return undefined;
    if (stats.isFile()) return 'file';

    return stats.isDirectory() ? 'folder' : 'other';
  }

  realPath(path: string): Promise<string> {
    return onPath('follow', path, () => realPathOf(path));
  }

  async list(folder: string): Promise<readonly string[]> {
    const names = await onPath('list', folder, () => readdir(folder).catch(ignoreMissing));

    return names?.sort() ?? [];
  }

  readDocument(path: string, maxBytes: number): ReturnType<LocalDiskPort['readDocument']> {
    return RegularFile.use(path, async (file) => {
      const bytes = await file.start(maxBytes);
      const truncated = file.size > maxBytes;
      const { text, isLossy } = truncated ? { text: pieceDecoder(bytes)(bytes) } : decode(bytes);

      return { text: toLf(text), truncated, ...(isLossy && { isLossy }) };
    }).catch(ignoreIrregular);
  }

  readSaved(path: string, maxBytes: number, encoding?: string): Promise<SavedText | undefined> {
    return readSavedText(path, maxBytes, encoding);
  }

  async modifiedAt(path: string): Promise<number | undefined> {
    return (await lookAt(path))?.mtimeMs;
  }

  readImage(path: string, maxBytes: number): Promise<Image | undefined> {
    return RegularFile.use(path, async (file) => {
      const mimeType = imageTypeOf(await file.start(SIGNATURE_BYTES));

      if (!mimeType) return undefined;
      if (file.size > maxBytes) throw fileTooLarge(path, maxBytes);

      return { mimeType, data: (await file.start()).toString('base64') };
    }).catch(ignoreIrregular);
  }

  readBytes(path: string, maxBytes: number): Promise<Uint8Array | undefined> {
    return RegularFile.use(path, (file) => {
      if (file.size > maxBytes) throw fileTooLarge(path, maxBytes);

      return file.start();
    });
  }

  createPrivate(path: string): Promise<boolean> {
    return onPath('create', path, async () => {
      await mkdir(dirname(path), { recursive: true });

      try {
        await writeFile(path, '', { flag: 'wx', mode: 0o600 });

        return true;
      } catch (error) {
        if (codeOf(error) === 'EEXIST') return false;
        throw error;
      }
    });
  }

  remove(path: string): Promise<void> {
    return onPath('delete', path, () => unlink(path).catch(ignoreMissing));
  }

  async *walk(
    folder: string,
    signal: AbortSignal,
    { includeIgnored = false } = {},
  ): AsyncIterable<readonly string[]> {
    const { walkFiles } = await import('./ripgrep.js');

    yield* walkFiles(folder, includeIgnored, signal);
  }

  async *search(query: SearchQuery, signal: AbortSignal): AsyncIterable<readonly SearchMatch[]> {
    const { searchFiles } = await import('./ripgrep.js');

    yield* searchFiles(query, signal);
  }

  async askGit(
    folder: string,
    args: readonly string[],
    environment: Environment,
    signal: AbortSignal,
  ): Promise<string | undefined> {
    return (await import('./ask-git.js')).askGit(folder, args, environment, signal);
  }
}

import { reasonOf } from '../../../domain/base/async.js';
import { KIB, type Limits, MIB } from '../../../domain/base/limits.js';
import { binaryFile, changedMeanwhile } from '../../../domain/workspace/file-failures.js';
import { looksBinary } from '../../../domain/workspace/file-type.js';
import { PageCutter, pageOf } from '../../../domain/workspace/page-cutter.js';
import type { FileSystemPort, Page, PageRange, Replacement } from '../../../ports/file-system.js';
import { onDisk } from './disk-errors.js';
import { encodeOver, pieceDecoder } from './encoding.js';
import type { FileWriter, Revise } from './file-writer.js';
import { decodeText, readSavedText, RegularFile } from './regular-file.js';

/** Up to this size a page is cut from the whole text, which takes one read. */
const SMALL_FILE_BYTES = MIB;

/** Small pieces of text are cheap to collect, while each read waits for another thread. */
const PIECE_BYTES = 64 * KIB;
const READ_BYTES = MIB;

async function streamPage(
  path: string,
  file: RegularFile,
  range: PageRange,
  counts: boolean,
  signal: AbortSignal,
  encoding: string | undefined,
): Promise<Page> {
  const cutter = new PageCutter(range);
  const buffer = Buffer.allocUnsafe(READ_BYTES);
  const first = await file.fill(buffer.subarray(0, PIECE_BYTES), 0);
  const decodePiece = pieceDecoder(first, encoding);

  const start = decodePiece(first);
  if (looksBinary(start)) throw binaryFile(path);

  cutter.push(start);

  for (let position = first.length; counts || !cutter.isFull; position += READ_BYTES) {
    if (signal.aborted) throw reasonOf(signal);

    const bytes = await file.fill(buffer, position);
    if (bytes.length === 0) return cutter.countedPage();

    for (let at = 0; at < bytes.length; at += PIECE_BYTES) {
      cutter.push(decodePiece(bytes.subarray(at, at + PIECE_BYTES)));
    }
  }

  return cutter.page();
}

/** Workspace files on this machine's disk, each kept in the encoding that it was saved in. */
export class LocalFileSystem implements FileSystemPort {
  constructor(
    private readonly limits: Pick<Limits, 'editBytes' | 'countedFileBytes'>,
    private readonly writer: FileWriter,
  ) {}

  async read(path: string, signal: AbortSignal, encoding?: string): Promise<string | undefined> {
    if (signal.aborted) throw reasonOf(signal);

    return (await readSavedText(path, this.limits.editBytes, encoding))?.text;
  }

  async readPage(
    path: string,
    range: PageRange,
    signal: AbortSignal,
    encoding?: string,
  ): Promise<Page | undefined> {
    if (signal.aborted) throw reasonOf(signal);

    return RegularFile.use(path, async (file) =>
      file.size > SMALL_FILE_BYTES
        ? streamPage(path, file, range, file.size <= this.limits.countedFileBytes, signal, encoding)
        : pageOf(decodeText(path, await file.start(), encoding).text, range),
    );
  }

  write(path: string, text: string, signal: AbortSignal, encoding?: string): Promise<void> {
    return this.save(path, signal, (old) => {
      if (old) decodeText(path, old, encoding);

      return encodeOver(path, old ?? Buffer.of(), text, encoding);
    });
  }

  replace(
    path: string,
    { before, text, encoding }: Replacement,
    signal: AbortSignal,
  ): Promise<void> {
    return this.save(path, signal, (old) => {
      if ((old && decodeText(path, old, encoding).text) !== before) throw changedMeanwhile(path);

      return encodeOver(path, old ?? Buffer.of(), text, encoding);
    });
  }

  private async save(path: string, signal: AbortSignal, revise: Revise): Promise<void> {
    if (signal.aborted) throw reasonOf(signal);

    await onDisk(`write ${path}`, () =>
      this.writer.write(path, this.limits.editBytes, signal, revise),
    );
  }
}

import { abortable, Sequencer } from '../../../domain/base/async.js';
import { type Limits, MIB } from '../../../domain/base/limits.js';
import type { ClockPort } from '../../../ports/clock.js';
import type {
  DecoderPort,
  FittedImage,
  ImageBounds,
  PdfRange,
  PdfText,
} from '../../../ports/decoder.js';
import type { Page, PageRange } from '../../../ports/file-system.js';
import type { Image } from '../../../ports/local-disk.js';
import type { Job } from './jobs.js';

/** A notebook up to this size takes less time to parse than a process takes to start. */
const SMALL_NOTEBOOK = MIB;

/**
 * Gives each job a process of its own, since only that can be held to a size and ended at any
 * moment. One session's jobs run in turn, which leaves room for the others'.
 */
export class ProcessDecoder implements DecoderPort {
  private readonly queue = new Sequencer();

  constructor(
    private readonly limits: Limits,
    private readonly clock: ClockPort,
    /** By default, the one that the build puts beside this code. */
    private readonly script?: string,
  ) {}

  async fitImage(image: Image, bounds: ImageBounds, signal: AbortSignal): Promise<FittedImage> {
    const { asItIs } = await import('./image-header.js');
    const fitting = asItIs(image, bounds);

    return fitting ? { image: fitting } : this.run({ type: 'image', image, bounds }, signal);
  }

  pdfText(pdf: Uint8Array | string, range: PdfRange, signal: AbortSignal): Promise<PdfText> {
    return this.run({ type: 'pdf', pdf, range }, signal);
  }

  async notebookPage(
    json: string | Uint8Array,
    range: PageRange,
    signal: AbortSignal,
  ): Promise<Page> {
    if (json.length > SMALL_NOTEBOOK) return this.run({ type: 'notebook', json, range }, signal);

    const { notebookPage } = await import('../../../domain/workspace/notebook.js');

    return notebookPage(json, range, this.limits);
  }

  private async run<Result>(job: Job, signal: AbortSignal): Promise<Result> {
    const { runJob } = await import('./jobs.js');
    const { limits, clock, script } = this;

    return abortable(
      this.queue.run(() => runJob<Result>({ job, limits }, { clock, signal, script })),
      signal,
    );
  }
}

import type { ClockPort } from '../../ports/clock.js';
import type { ModelInfo, ModelPort } from '../../ports/model.js';
import { abortable, waitAtMost } from '../base/async.js';
import type { Settings } from '../base/events/values.js';

/** How long the first reply's usage waits for a local server to name its window. */
const WAIT_AFTER_REPLY_MS = 250;

/** Up to this size, a request is sent at once: it fits any window that is worth working in. */
const SMALL_REQUEST_TOKENS = 8000;

interface Asker {
  readonly model: ModelPort;
  readonly settings: Settings;
  readonly signal: AbortSignal;
}

/** What their servers say of a session's models, asked for when it delays the user least. */
export class ServedModels {
  private readonly known = new Map<string, ModelInfo>();
  /** The models that were asked about after a reply. */
  private readonly settled = new Set<string>();

  constructor(private readonly clock: ClockPort) {}

  infoOf({ model, settings }: Asker): ModelInfo {
    return this.known.get(settings.model) ?? model.describe(settings.model);
  }

  /** Whether the request might overflow a window that is not known yet. Some servers cut it silently. */
  mustAskBefore({ settings }: Asker, requestTokens: number): boolean {
    const { model: id } = settings;

    return requestTokens > SMALL_REQUEST_TOKENS && !this.known.has(id) && !this.settled.has(id);
  }

  async ask({ model, settings: { model: id }, signal }: Asker): Promise<void> {
    this.known.set(id, await model.inspect(id, signal));
  }

  /** Asks after the first reply: that delays no output, and by then the model is loaded. */
  async afterReply(asker: Asker): Promise<void> {
    const { settings, signal } = asker;
    if (this.settled.has(settings.model)) return;

    this.settled.add(settings.model);
    const asking = this.ask(asker).catch(() => signal.aborted && this.doubt(asker));

    await waitAtMost(this.clock, WAIT_AFTER_REPLY_MS, abortable(asking, signal));
  }

  /** Has the server asked again after its next reply, as it may be restarted with another window. */
  doubt({ settings }: Asker): void {
    this.settled.delete(settings.model);
  }
}

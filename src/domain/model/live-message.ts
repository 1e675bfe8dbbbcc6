import type { ClockPort } from '../../ports/clock.js';
import type { AssistantBlock, Channel } from '../base/events/messages.js';
import type { Recorder } from '../base/events/recorder.js';
import type { SessionEvent } from '../base/events/session-event.js';
import { type Redactor, StreamedText } from '../base/text/redactor.js';

interface ChannelText {
  readonly incoming: StreamedText;
  text: string;
  unstored: string;
}

export interface LiveMessageOptions {
  readonly messageId: string;
  readonly clock: ClockPort;
  readonly recorder: Recorder;
  readonly redactor: Redactor;
  readonly storeAfterMs: number;
  readonly onStoreFailure: (error: unknown) => void;
}

/** The text and thinking of a reply that is streaming: shown at once, and stored in batches. */
export class LiveMessage {
  private readonly channels = new Map<Channel, ChannelText>();
  private latest?: Channel;
  private unschedule?: () => void;
  private stored: Promise<void> = Promise.resolve();
  private readonly unlisten: () => void;

  constructor(private readonly options: LiveMessageOptions) {
    this.unlisten = options.recorder.onJoin(() => this.repeat());
  }

  /** What the user has been shown. */
  get blocks(): AssistantBlock[] {
    return [...this.channels]
      .map(([type, { text }]) => ({ type, text }))
      .filter(({ text }) => text !== '');
  }

  /** Whether a secret has been masked in it. */
  get wasMasked(): boolean {
    return [...this.channels.values()].some(({ incoming }) => incoming.wasMasked);
  }

  append(channel: Channel, piece: string): void {
    if (channel !== this.latest) this.release();

    this.latest = channel;
    this.show(channel, this.stateOf(channel).incoming.push(piece));
  }

  /** Shows what was held back, for when the reply has moved on. */
  release(): void {
    if (this.latest) this.show(this.latest, this.stateOf(this.latest).incoming.release());
  }

  /** Stores no more batches. Rejects if the last one could not be stored. */
  close(): Promise<void> {
    this.release();
    this.unschedule?.();
    this.unlisten();

    return this.stored;
  }

  private show(channel: Channel, text: string): void {
    if (text === '') return;

    const { messageId, clock, recorder, storeAfterMs } = this.options;
    const state = this.stateOf(channel);

    recorder.emit({ type: 'message_delta', messageId, channel, offset: state.text.length, text });
    state.text += text;
    state.unstored += text;
    this.unschedule ??= clock.schedule(storeAfterMs, () => this.store());
  }

  /** From the start, since the latest batch may still be on its way to the log. */
  private repeat(): void {
    const { messageId, recorder } = this.options;

    for (const [channel, { text }] of this.channels) {
      recorder.emit({ type: 'message_delta', messageId, channel, offset: 0, text });
    }
  }

  private stateOf(channel: Channel): ChannelText {
    let state = this.channels.get(channel);

    if (!state) {
      state = { incoming: new StreamedText(this.options.redactor), text: '', unstored: '' };
      this.channels.set(channel, state);
    }

    return state;
  }

  private store(): void {
    const { messageId, recorder, onStoreFailure } = this.options;
    const batch: SessionEvent[] = [];

    for (const [channel, state] of this.channels) {
      const { unstored: text } = state;
      const offset = state.text.length - text.length;

      if (text !== '') batch.push({ type: 'message_delta', messageId, channel, offset, text });
      state.unstored = '';
    }

    this.unschedule = undefined;
    this.stored = recorder.record(batch);
    this.stored.catch(onStoreFailure);
  }
}

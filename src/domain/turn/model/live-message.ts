import type { ClockPort } from '../../../ports/clock.js';
import type { AssistantBlock, Channel } from '../../events/messages.js';
import type { Recorder } from '../../events/recorder.js';
import type { SessionEvent } from '../../events/session-event.js';
import { WholeCharacters } from './whole-characters.js';

interface ChannelText {
  readonly characters: WholeCharacters;
  text: string;
  unstored: string;
}

export interface LiveMessageOptions {
  readonly messageId: string;
  readonly clock: ClockPort;
  readonly recorder: Recorder;
  readonly storeAfterMs: number;
  readonly onStoreFailure: (error: unknown) => void;
}

/** The text and thinking of a reply that is streaming: shown at once, and stored in batches. */
export class LiveMessage {
  private readonly channels = new Map<Channel, ChannelText>();
  private unschedule?: () => void;
  private stored: Promise<void> = Promise.resolve();

  constructor(private readonly options: LiveMessageOptions) {}

  /** What the user has been shown. */
  get blocks(): AssistantBlock[] {
    return [...this.channels]
      .map(([type, { text }]) => ({ type, text }))
      .filter(({ text }) => text !== '');
  }

  append(channel: Channel, piece: string): void {
    const { messageId, clock, recorder, storeAfterMs } = this.options;
    const state = this.stateOf(channel);
    const text = state.characters.push(piece);
    if (text === '') return;

    recorder.emit({ type: 'message_delta', messageId, channel, offset: state.text.length, text });
    state.text += text;
    state.unstored += text;
    this.unschedule ??= clock.schedule(storeAfterMs, () => this.store());
  }

  /** Stores no more batches. Rejects if the last one could not be stored. */
  close(): Promise<void> {
    this.unschedule?.();

    return this.stored;
  }

  private stateOf(channel: Channel): ChannelText {
    let state = this.channels.get(channel);

    if (!state) {
      state = { characters: new WholeCharacters(), text: '', unstored: '' };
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

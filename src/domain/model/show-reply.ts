import type { ClockPort } from '../../ports/clock.js';
import type { IdPort } from '../../ports/ids.js';
import type { ModelBlock, ModelReply, ModelRequest } from '../../ports/model.js';
import { withChildAbort } from '../base/async.js';
import type { Card } from '../base/events/cards.js';
import type { AssistantBlock, Channel } from '../base/events/messages.js';
import type { Recorder } from '../base/events/recorder.js';
import type { SessionEvent } from '../base/events/session-event.js';
import { Failure, isFailure } from '../base/failure.js';
import { type Redactor, StreamedText } from '../base/text/redactor.js';
import type { Tool } from '../tools/tool.js';
import {
  type ModelDelta,
  type ModelDependencies,
  type ModelWork,
  readReply,
} from './model-call.js';

/** Shorter arguments arrive too fast for a preview to be worth its updates. */
const PREVIEW_FROM_CHARACTERS = 256;

const NOT_RUN = "Not run: the model's reply broke off.";

interface StreamingCall {
  readonly incoming: StreamedText;
  unshown: string;
  card?: Card;
}

/** Shows the long arguments of one reply's calls while they stream. */
export class CallPreviews {
  private readonly calls = new Map<number, StreamingCall>();

  constructor(
    private readonly ids: IdPort,
    private readonly tools: readonly Tool[],
    private readonly recorder: Recorder,
    private readonly redactor: Redactor,
  ) {}

  append(index: number, name: string, piece: string): void {
    const call = this.calls.get(index) ?? {
      incoming: new StreamedText(this.redactor),
      unshown: '',
    };
    this.calls.set(index, call);

    call.unshown += call.incoming.push(piece);
    if (call.unshown.length > PREVIEW_FROM_CHARACTERS) call.card ??= this.cardFor(name);
    if (!call.card || call.unshown === '') return;

    const { callId, kind } = call.card;
    this.recorder.emit({ type: 'tool_preview', callId, name, kind, text: call.unshown });
    call.unshown = '';
  }

  /** The id for a call of the finished reply: that of its preview, if it has one. */
  claim(index: number): string {
    const callId = this.calls.get(index)?.card?.callId;
    this.calls.delete(index);

    return callId ?? this.ids.next('call');
  }

  /** Events that end the cards of the previews that no call has claimed. */
  lost(): SessionEvent[] {
    return [...this.calls.values()].flatMap(({ card }): SessionEvent[] => {
      if (!card) return [];

      return [
        { type: 'tool_called', card },
        {
          type: 'tool_finished',
          callId: card.callId,
          status: 'failed',
          content: [],
          display: [{ type: 'markdown', text: NOT_RUN }],
        },
      ];
    });
  }

  /** A command gets no preview, since its card has to be a terminal from the start. */
  private cardFor(name: string): Card | undefined {
    const tool = this.tools.find((candidate) => candidate.name === name);
    if (!tool || tool.kind === 'execute') return undefined;

    return { callId: this.ids.next('call'), name, kind: tool.kind, title: name, locations: [] };
  }
}

interface ChannelText {
  readonly incoming: StreamedText;
  text: string;
  unstored: string;
}

interface LiveMessageOptions {
  readonly messageId: string;
  readonly clock: ClockPort;
  readonly recorder: Recorder;
  readonly redactor: Redactor;
  readonly storeAfterMs: number;
  readonly onStoreFailure: (error: unknown) => void;
}

/** The text and thinking of a reply that is streaming: shown at once, and stored in batches. */
class LiveMessage {
  private readonly channels = new Map<Channel, ChannelText>();
  private latest?: Channel;
  private unschedule?: () => void;
  private stored: Promise<void> = Promise.resolve();
  private readonly unlisten: readonly (() => void)[];

  constructor(private readonly options: LiveMessageOptions) {
    this.unlisten = [
      options.recorder.onJoin(() => this.repeat()),
      options.recorder.onInput(() => this.store()),
    ];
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
    for (const unlisten of this.unlisten) unlisten();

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
    if (!this.unschedule) return;

    const { messageId, recorder, onStoreFailure } = this.options;
    const batch: SessionEvent[] = [];

    for (const [channel, state] of this.channels) {
      const { unstored: text } = state;
      const offset = state.text.length - text.length;

      if (text !== '') batch.push({ type: 'message_delta', messageId, channel, offset, text });
      state.unstored = '';
    }

    this.unschedule();
    this.unschedule = undefined;
    this.stored = recorder.record(batch);
    this.stored.catch(onStoreFailure);
  }
}

export interface StreamWork extends ModelWork {
  readonly tools: readonly Tool[];
  /** Called at the first text, thought or call. */
  readonly onOutput: () => void;
}

export interface StreamedReply {
  readonly reply: ModelReply;
  readonly blocks: readonly AssistantBlock[];
  /** What is still to be stored of it. */
  readonly events: readonly SessionEvent[];
}

function storedBlocks(reply: ModelReply, previews: CallPreviews): AssistantBlock[] {
  let calls = 0;

  return reply.blocks.flatMap((block: ModelBlock): AssistantBlock[] => {
    if (block.type !== 'tool_call') return [{ ...block, text: block.text.toWellFormed() }];
    if (reply.stop === 'refusal') return [];

    const { id, ...call } = block;

    return [{ ...call, callId: previews.claim(calls++), ...(id && { providerId: id }) }];
  });
}

/** A secret may have spanned blocks, and masking it voids their signatures anyway. */
function asShown(blocks: AssistantBlock[], message: LiveMessage): AssistantBlock[] {
  if (!message.wasMasked) return blocks;

  return [...message.blocks, ...blocks.filter((block) => block.type === 'tool_call')];
}

/** Makes one request and shows its reply. If that breaks off, what was shown is stored first. */
export function showReply(
  { clock, ids, limits, redactor }: ModelDependencies,
  work: StreamWork,
  request: ModelRequest,
): Promise<StreamedReply> {
  return withChildAbort(work.signal, async (attempt) => {
    const { model, recorder, tools } = work;
    const { signal } = attempt;
    const messageId = ids.next('msg');
    const envelope = { type: 'assistant_message', messageId, model: request.model } as const;
    const previews = new CallPreviews(ids, tools, recorder, redactor);
    const message = new LiveMessage({
      messageId,
      clock,
      recorder,
      redactor,
      storeAfterMs: limits.streamStoreSeconds * 1000,
      onStoreFailure: (error) => attempt.abort(Failure.from(error)),
    });
    let hasOutput = false;

    function noteOutput(): void {
      if (!hasOutput) work.onOutput();
      hasOutput = true;
    }

    function onDelta(delta: ModelDelta): Promise<void> {
      if (delta.type === 'call' || delta.text !== '') noteOutput();

      if (delta.type === 'call') {
        message.release();
        previews.append(delta.index, delta.name, delta.text);
      } else {
        message.append(delta.type, delta.text);
      }

      return recorder.room(signal);
    }

    try {
      const reply = await readReply({ model, request, limits, redactor, signal, onDelta }).finally(
        () => message.close(),
      );
      const blocks = redactor.data(asShown(storedBlocks(reply, previews), message));
      if (blocks.some((block) => block.type === 'tool_call' || block.text !== '')) noteOutput();

      return { reply, blocks, events: [{ ...envelope, blocks }, ...previews.lost()] };
    } catch (error) {
      const { blocks } = message;
      const events = previews.lost();
      const fate = isFailure(error, 'reply_repeats') && { discarded: true };

      if (blocks.length > 0) events.unshift({ ...envelope, blocks, interrupted: true, ...fate });
      if (events.length > 0) await recorder.record(events);

      throw error;
    }
  });
}

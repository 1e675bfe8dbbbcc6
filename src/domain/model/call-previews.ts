import type { IdPort } from '../../ports/ids.js';
import type { Card } from '../base/events/cards.js';
import type { Recorder } from '../base/events/recorder.js';
import type { SessionEvent } from '../base/events/session-event.js';
import { type Redactor, StreamedText } from '../base/text/redactor.js';
import type { Tool } from '../tools/tool.js';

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

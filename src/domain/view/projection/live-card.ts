import type { CardContent, CardHeader, CardStatus, Update } from '../../../ports/update-sink.js';
import type { ExitStatus } from '../../base/events/cards.js';
import type { Limits } from '../../base/limits.js';
import { digest } from '../../base/text/digest.js';
import { CardBody } from './card-body.js';
import { prose } from './card-content.js';

/** Whose card it is. */
export interface CardOrigin {
  /** The subagent whose end also ends the card. */
  readonly owner?: string;
  /** The subagent on whose own transcript the card stands. */
  readonly agentId?: string;
}

export interface CardEnding {
  readonly status: 'completed' | 'failed';
  readonly note?: string;
  readonly exit?: ExitStatus;
}

export function digestOf(content: readonly CardContent[]): string {
  return digest(JSON.stringify(content));
}

/** A card that has not ended. It knows what the editor has, and so what is news. */
export class LiveCard {
  readonly body: CardBody;
  status: CardStatus = 'pending';
  /** Whether the call itself is known, rather than only its arguments or its output. */
  isIntroduced = false;
  private terminalCwd: string | undefined;
  private sent: { header: CardHeader; status: CardStatus; content: string } | undefined;

  constructor(
    readonly callId: string,
    public header: CardHeader,
    readonly origin: CardOrigin,
    private readonly limits: Limits,
  ) {
    this.body = new CardBody(limits);
  }

  get isAnnounced(): boolean {
    return this.sent !== undefined;
  }

  /** The digest of the content that the editor has. */
  get shown(): string {
    return this.sent?.content ?? '';
  }

  /** Possible only before the card is announced. */
  useDisplayTerminal(cwd: string): void {
    this.terminalCwd = cwd;
    this.body.feedTerminal(this.callId);
  }

  /** The editor shows something else by now, so the next snapshot repeats what it had. */
  markOverwritten({ header }: { readonly header: boolean }): void {
    if (this.sent) this.sent.content = '';
    if (header) this.header = { ...this.header };
  }

  /** The updates that bring the editor up to date. */
  snapshot(ending?: CardEnding): Update[] {
    const { callId, header, sent, terminalCwd } = this;
    const { agentId } = this.origin;
    const status = ending?.status ?? this.status;
    const content = [...this.body.content(), ...(ending?.note ? [prose(ending.note)] : [])];
    const keepsContent =
      content.length === 0 && (this.body.isDisplayDropped || ending !== undefined);
    const shown = keepsContent ? this.shown : digestOf(content);

    if (this.body.size > this.limits.cardCharacters) this.body.dropDisplay();
    this.sent = { header, status, content: shown };

    if (!sent) {
      const terminal = terminalCwd !== undefined && { displayTerminal: { cwd: terminalCwd } };

      return [{ type: 'card_opened', agentId, callId, header, status, content, ...terminal }];
    }

    const terminalOutput = this.body.takeTerminalOutput();
    const news = {
      ...(header !== sent.header && { header }),
      ...(status !== sent.status && { status }),
      ...(shown !== sent.content && { content }),
      ...(terminalOutput !== '' && { terminalOutput }),
      ...(ending &&
        this.body.isFed && { terminalExit: ending.exit ?? { code: null, signal: null } }),
    };

    return Object.keys(news).length > 0 ? [{ type: 'card_changed', agentId, callId, ...news }] : [];
  }
}

import { Recent } from '../../../domain/base/recent.js';
import { type JsonObject, listOf, objectOf, stringOf } from '../../../domain/base/text/json.js';
import { codeOf } from './messages.js';

/** The parameters of a `session/update`. */
export interface Notification {
  readonly sessionId: string;
  readonly update: JsonObject;
}

/** Counted without the blank lines before its text, which depend on what preceded it. */
interface Message {
  /** The characters that the editor has. */
  shown: number;
  /** Those that have come on this link. */
  seen: number;
}

/** A card or a terminal that has not ended. */
interface Running {
  readonly sessionId: string;
  /** It is from an earlier link, and the server has not spoken of it since. */
  isOrphan: boolean;
}

const ENDED = new Set(['completed', 'failed', 'cancelled']);
const DIED = 'The work ended with the server. What it did until then is kept.';

/** For work whose end no record has, such as a command that ran when the server died. */
const VANISHED = {
  stopReason: 'error',
  error: {
    code: -32603,
    message: DIED,
    data: { code: 'interrupted', retryable: false, details: DIED },
  },
};

const EXIT = {
  sessionUpdate: 'terminal_update',
  exitStatus: { exitCode: null, signal: null },
  capabilities: null,
};

const INTERRUPTED = {
  type: 'content',
  content: { type: 'text', text: 'Interrupted: the call has no result.' },
};

/**
 * What the editor shows of one session and its subagents. After a lost link the server goes on from
 * the last stored event, and sends anew what was under way. This takes the repeats out of that.
 */
export class Shown {
  /** The last stored event that is wholly shown. */
  seq: number | undefined;
  /** Where the session works, which is not always where the editor asked. */
  cwd: string | undefined;
  /** Only version 2 tells. */
  isWorking = false;
  readonly subagentIds = new Recent<true>();

  /** The latest work ended with the loss of the session. Its records will tell of that end again. */
  private wasLost = false;
  private readonly messages = new Recent<Message>();
  private readonly knownCards = new Recent<true>();
  private readonly cards = new Recent<Running>();
  private readonly terminals = new Recent<Running>();
  /** The terminals in the latest list of background work. */
  private listed: string[] = [];
  /** The card of a subagent in the background may be silent for long. */
  private hasSubagent = false;
  /** One worked when the link was lost, so its results may follow a missed end of a turn. */
  private awaitsSubagent = false;

  constructor(private readonly sessionId: string) {}

  startOver(): void {
    this.awaitsSubagent ||= this.hasSubagent;
    for (const message of this.messages.values()) message.seen = 0;
    for (const running of [...this.cards.values(), ...this.terminals.values()])
      running.isOrphan = true;
  }

  /** All that was missed has come. Returns what is left to end. */
  caughtUp(): Notification[] {
    const isDue = this.awaitsSubagent && !this.isWorking && !this.hasSubagent;

    this.awaitsSubagent = false;

    return isDue ? this.endOrphans() : [];
  }

  /** Returns what the editor is to get in its place. */
  take(notification: Notification): Notification[] {
    const { sessionId, update } = notification;
    const kind = stringOf(update.sessionUpdate);

    switch (kind) {
      case 'agent_message_chunk':
      case 'agent_thought_chunk':
      case 'user_message_chunk':
        return this.chunk(notification);
      case 'tool_call':
      case 'tool_call_update':
        return [{ sessionId, update: this.card(notification) }];
      case 'session_info_update':
        return this.notePlace(objectOf(objectOf(update._meta)['berth/place']))
          ? []
          : [notification];
      case 'state_update':
        return sessionId === this.sessionId
          ? [...this.endUnlisted(update), ...this.state(update)]
          : [notification];
      case 'agent_message':
      case 'agent_thought':
      case 'user_message':
        this.messages.delete(`${sessionId} ${kind}_chunk ${stringOf(update.messageId)}`);
        break;
      case 'terminal_update':
        if (update.exitStatus) this.terminals.delete(stringOf(update.terminalId));
        else this.terminals.set(stringOf(update.terminalId), { sessionId, isOrphan: false });
        break;
      case 'subagent_update':
        this.subagentIds.set(stringOf(update.sessionId), true);
        break;
    }

    return [notification];
  }

  /** Ends what no record knows of, such as a call whose arguments were streaming when the server died. */
  endOrphans(): Notification[] {
    const card = { sessionUpdate: 'tool_call_update', status: 'failed', content: [INTERRUPTED] };

    return [
      ...takeOrphans(this.terminals, (terminalId) => ({ ...EXIT, terminalId })),
      ...takeOrphans(this.cards, (toolCallId) => ({ ...card, toolCallId })),
    ];
  }

  private notePlace({ seq, cwd }: JsonObject): boolean {
    if (typeof seq !== 'number') return false;

    this.seq = seq;
    if (typeof cwd === 'string') this.cwd = cwd;

    return true;
  }

  /** A new link knows nothing of a background command that has ended meanwhile. */
  private endUnlisted({ background }: JsonObject): Notification[] {
    const before = this.listed;

    this.listed = listOf(background).map((work) => stringOf(objectOf(work).terminalId));

    return before.flatMap((terminalId) => {
      const terminal = this.terminals.get(terminalId);
      if (!terminal?.isOrphan || this.listed.includes(terminalId)) return [];

      this.terminals.delete(terminalId);

      return { sessionId: terminal.sessionId, update: { ...EXIT, terminalId } };
    });
  }

  private state(given: JsonObject): Notification[] {
    const { state, stopReason, background } = given;
    const hasVanished = this.isWorking && state === 'idle' && !stopReason;
    const notification = {
      sessionId: this.sessionId,
      update: { ...given, ...(hasVanished && VANISHED) },
    };

    const isToldAlready = this.wasLost && codeOf(given.error) === 'interrupted';

    this.wasLost = codeOf(given.error) === 'session_lost';
    this.isWorking = state !== 'idle';
    this.hasSubagent = listOf(background).some((work) => objectOf(work).type === 'subagent');
    if (isToldAlready) return this.endOrphans();

    const goesOn = this.isWorking || this.hasSubagent || this.awaitsSubagent;

    return goesOn ? [notification] : [...this.endOrphans(), notification];
  }

  private chunk(notification: Notification): Notification[] {
    const { sessionId, update } = notification;
    const content = objectOf(update.content);
    const { text } = content;
    if (typeof text !== 'string') return [notification];

    const key = `${sessionId} ${stringOf(update.sessionUpdate)} ${stringOf(update.messageId)}`;
    const message = this.messages.get(key) ?? { shown: 0, seen: 0 };
    const counted = message.seen === 0 ? text.replace(/^\n+/, '') : text;
    const repeated = message.shown - message.seen;

    if (!this.messages.has(key)) this.messages.set(key, message);
    message.seen += counted.length;
    message.shown = Math.max(message.shown, message.seen);
    if (repeated === 0) return [notification];

    const rest = counted.slice(repeated);

    return rest ? [{ sessionId, update: { ...update, content: { ...content, text: rest } } }] : [];
  }

  private card({ sessionId, update }: Notification): JsonObject {
    const id = stringOf(update.toolCallId);
    const { status, ...rest } = update;
    const isRepeat = update.sessionUpdate === 'tool_call' && this.knownCards.has(id);

    if (ENDED.has(stringOf(status))) this.cards.delete(id);
    else if (status || this.cards.has(id)) this.cards.set(id, { sessionId, isOrphan: false });

    this.knownCards.set(id, true);
    if (!isRepeat) return update;

    return { ...(status === 'pending' ? rest : update), sessionUpdate: 'tool_call_update' };
  }
}

function takeOrphans(all: Map<string, Running>, end: (id: string) => JsonObject): Notification[] {
  const orphans = [...all].filter(([, { isOrphan }]) => isOrphan);

  for (const [id] of orphans) all.delete(id);

  return orphans.map(([id, { sessionId }]) => ({ sessionId, update: end(id) }));
}

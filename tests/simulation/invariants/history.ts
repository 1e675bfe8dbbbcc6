import type { EventOf, StoredEvent } from '../../../src/domain/base/events/session-event.js';
import type { World } from '../world.js';
import { LogIndex, markIn, markOf } from './log-index.js';
import { Questions } from './questions.js';
import { AutomaticWork } from './automatic-work.js';

/** A message that was sent with an idempotency key. */
export interface Keyed {
  readonly text: string;
  readonly mark: string;
  readonly key: string;
  wasRetried?: boolean;
  messageId?: string;
}

/** What is known of one session from outside it, across processes. */
export class History {
  readonly events: StoredEvent[] = [];
  readonly index = new LogIndex();
  readonly questions = new Questions();
  readonly keyed: Keyed[] = [];
  /** The main agent's inbox. */
  readonly waiting = new Map<string, string | undefined>();
  /** The marks that were taken since the context was last rewritten, and those last sent. */
  takenMarks: string[] = [];
  sentMarks: string[] = [];

  /** An editor has been told its id. */
  isKnown = false;
  isOwned = false;
  isDeleted = false;
  hasLostWrites = false;
  readonly withdrawnMarks = new Set<string | undefined>();
  closesUnderWay = 0;

  private readonly automaticWork = new AutomaticWork();
  private readonly happened = new Set<string>();
  private readonly cancelledMarks: string[] = [];
  /** The prompts that an editor was told will never run. */
  private readonly promisedMarks = new Set<string | undefined>();
  /** The steering whose sender was told that it is stored. */
  private readonly acceptedMarks = new Set<string | undefined>();
  private openedAtSeq = 0;
  private syncedSeq = 0;

  private openTurnId: string | undefined;
  private utterances = 0;
  private isPressingStop = false;
  private isStopped = false;
  private hasSeenStop = false;

  constructor(
    private readonly world: World,
    readonly sessionId: string,
    first: readonly StoredEvent[],
  ) {
    // A fork's first events are another session's, and were checked there.
    this.events.push(...first);
    this.attempted(first);
    this.check(this.unread().length === 0, 'a fork inherits no input');
  }

  get subagentIds() {
    return this.all('subagent_started').map(({ agentId }) => agentId!);
  }

  all<Type extends StoredEvent['type']>(type: Type) {
    return this.events.filter((event) => event.type === type) as (EventOf<Type> & StoredEvent)[];
  }

  /** The entries in the inboxes of all agents. */
  unread() {
    const gone = this.events.flatMap((event) => ('entryIds' in event ? event.entryIds : []));

    return this.all('input_queued').filter(({ entry }) => !gone.includes(entry.id));
  }

  opened() {
    this.isOwned = true;
    // A turn whose start was never stored is not the one that may go on.
    this.all('turn_started')
      .slice(-1)
      .forEach((start) => this.index.add(start));
    this.automaticWork.opened();
    this.questions.opened();
    if (this.closesUnderWay > 0) this.questions.userDismissed();
    this.openedAtSeq = this.events.at(-1)!.seq;
  }

  closed() {
    this.isOwned = false;
  }

  crashed() {
    this.isOwned = false;
    this.closesUnderWay = 0;
  }

  userSpoke() {
    this.utterances += 1;
    this.isStopped = false;
  }

  pressStop(cancel: () => void) {
    this.isPressingStop = true;
    cancel();
    this.isPressingStop = false;
  }

  stopSent(stopping: Promise<void>) {
    const { utterances, isPressingStop } = this;

    this.hasSeenStop = true;
    this.questions.userDismissed();
    stopping.then(
      () => (this.isStopped ||= isPressingStop && utterances === this.utterances),
      () => undefined,
    );
  }

  attempted(events: readonly StoredEvent[]) {
    // Taking an entry that was discarded just before takes nothing.
    const gone = events.flatMap((event) =>
      event.type === 'input_discarded' ? event.entryIds : [],
    );

    for (const event of events) {
      const taken = event.type === 'input_taken' ? event.entryIds : [];

      this.index.add(event);
      for (const id of taken) if (!gone.includes(id)) this.checkMayBeTaken(id);
    }
  }

  stored(events: readonly StoredEvent[], sync: boolean) {
    for (const [at, event] of events.entries()) {
      this.world.trace(`    ${this.sessionId} stores ${JSON.stringify(event).slice(0, 150)}`);
      this.check(event.seq > this.events.at(-1)!.seq, 'events are numbered in order');
      this.events.push(event);
      this.checkEvent(event);
      this.checkReport(event, events[at + 1]);
      this.check(
        !this.questions.isLostBy(event) || this.hasLostWrites,
        'a pending question is kept',
      );

      const excess = this.automaticWork.brokenBy(event);
      if (excess) this.check(this.hasLostWrites, excess);
    }

    if (sync) this.syncedSeq = this.events.at(-1)!.seq;
  }

  modelAsked(marks: string[]) {
    this.check(this.isOwned, 'nothing runs for a destroyed session');
    this.check(!this.isStopped, 'nothing starts after Stop until the user speaks');
    this.checkNotCancelled(this.openTurnId);
    this.sentMarks = marks;
  }

  checkCommand(command: string) {
    const call = this.all('tool_called').find(({ card }) => markIn(card.title) === command);
    const asked = this.all('interaction_requested').findLast(
      ({ interaction }) => interaction.card.callId === call?.card.callId,
    );
    const answer = this.all('interaction_settled').find(
      ({ interactionId }) => interactionId === asked?.interaction.id,
    );

    this.check(this.isOwned, 'nothing runs for a destroyed session');
    this.check(this.isOnDisk(call), 'a call is on disk before it runs');
    this.check(!asked || this.isOnDisk(answer), 'an approval is on disk before its call runs');
    this.checkNotCancelled(this.index.workOf.get(call?.card.callId ?? ''));
  }

  checkAdmission(mark: string, outcome: string) {
    const isAccepted = outcome === 'started' || outcome === 'injected';

    if (isAccepted) this.acceptedMarks.add(mark);
    if (isAccepted) this.check(this.isOnDisk(this.queued(mark)), 'accepted input is on disk');
    if (outcome === 'not_running') this.check(!this.queued(mark), 'refused input is not stored');
  }

  /** A command that needs no disk is acknowledged without one, and then forgotten with its process. */
  checkReceipt(message: Keyed, messageId: string) {
    const record =
      this.all('input_queued').find(({ entry }) => entry.id === messageId) ??
      this.all('command_entered').find(({ inputId }) => inputId === messageId);
    if (!record && this.hasLostWrites && message.text.startsWith('/')) return;

    this.check(this.isOnDisk(record), "a receipt's message is on disk");
    this.check((message.messageId ??= messageId) === messageId, "a retry gets the original's id");
  }

  checkAnswer(mark: string, outcome: string, isHeard: boolean) {
    if (outcome === 'cancelled' && isHeard) this.promisedMarks.add(mark);
    if (outcome === 'cancelled') this.cancelledMarks.push(mark);

    const { id } = this.queued(mark)?.entry ?? {};
    if (outcome !== 'end_turn' || id === undefined) return;

    const turnId = this.index.answeredBy.get(mark);
    const end = this.all('turn_ended').find((event) => event.turnId === turnId);

    this.check(this.isOnDisk(end), 'a prompt is answered after the turn that took it is on disk');
  }

  private checkMayBeTaken(entryId: string) {
    const mark = this.waiting.get(entryId);
    const isCancelled = this.promisedMarks.has(mark);

    // A stop that hangs on its way to the disk is answered all the same, and a crash loses it.
    this.check(
      !isCancelled || this.world.faults.stalled.has('store'),
      'a prompt that was answered cancelled is never taken',
    );
  }

  private checkNotCancelled(work: string | undefined) {
    // A load answers a taken prompt as cancelled, though its turn may go on from a question.
    const isCancelled = this.cancelledMarks.some(
      (mark) =>
        this.index.answeredBy.get(mark) === work &&
        (this.queued(mark)?.seq ?? Infinity) > this.openedAtSeq,
    );

    this.check(!work || !isCancelled, 'cancelled work starts nothing');
  }

  private discard(entryId: string) {
    const mark = this.waiting.get(entryId);
    const { source, isSteering } = (mark && this.queued(mark)?.entry) || {};
    const isStopped =
      source === 'user' && this.hasSeenStop && !(isSteering && this.acceptedMarks.has(mark));

    this.check(
      this.closesUnderWay > 0 ||
        this.withdrawnMarks.has(mark) ||
        isStopped ||
        !this.waiting.has(entryId) ||
        (source === 'user' && this.hasLostWrites),
      'only a close, or a stop of a prompt, discards input',
    );
    this.waiting.delete(entryId);

    // Its taking was being written, and no longer counts.
    const { parts = [] } =
      this.all('input_queued').find(({ entry }) => entry.id === entryId)?.entry ?? {};
    this.takenMarks = this.takenMarks.filter((taken) => taken !== markOf(parts));
  }

  private queued(mark: string) {
    return this.all('input_queued').find(({ entry }) => markOf(entry.parts) === mark);
  }

  private isOnDisk(event: StoredEvent | undefined) {
    return event !== undefined && event.seq <= this.syncedSeq;
  }

  private checkEvent(event: StoredEvent) {
    const isMain = event.agentId === undefined;

    switch (event.type) {
      case 'turn_started':
        this.check(!this.openTurnId || this.hasLostWrites, 'a session never has two turns');
        this.openTurnId = event.turnId;
        break;
      case 'turn_ended':
        this.once(event.turnId, 'a turn ends once');
        if (event.turnId === this.openTurnId) this.openTurnId = undefined;
        if ('stopReason' in event.outcome && event.outcome.stopReason === 'refusal') {
          this.takenMarks = [];
        }
        break;
      case 'command_entered':
        if (event.key) this.once(event.key.id, 'a retry never runs twice');
        break;
      case 'input_queued':
        if (event.entry.key) this.once(event.entry.key.id, 'a retry never runs twice');
        this.once(markOf(event.entry.parts) ?? event.entry.id, 'an entry is queued once');
        if (isMain) this.waiting.set(event.entry.id, markOf(event.entry.parts));
        break;
      case 'input_discarded':
        for (const id of event.entryIds) this.discard(id);
        break;
      case 'input_taken':
        for (const id of event.entryIds) this.take(id);
        break;
      case 'input_settled':
        this.once(event.inputId, 'every prompt is answered once');
        break;
      case 'tool_called':
        this.once(event.card.callId, 'a call is made once');
        break;
      case 'tool_finished':
        this.once(event.callId, 'a call has one result');
        break;
      case 'compaction_finished':
      case 'context_cleared':
        if (isMain) this.takenMarks = [];
        break;
      default:
    }
  }

  /** A background subagent's end and its report are one write. */
  private checkReport(event: StoredEvent, next: StoredEvent | undefined) {
    if (event.type !== 'subagent_ended') return;

    const start = this.all('subagent_started').findLast(({ agentId }) => agentId === event.agentId);
    const isReported = next?.type === 'input_queued' || next?.type === 'context_note';

    this.check(!start?.background || isReported, 'background work reports back');
  }

  private take(entryId: string) {
    const mark = this.waiting.get(entryId);

    this.once(entryId, 'an entry is taken once');
    this.waiting.delete(entryId);
    if (mark) this.takenMarks.push(mark);
  }

  private once(id: string, invariant: string) {
    this.world.check(!this.happened.has(invariant + id), invariant, id);
    this.happened.add(invariant + id);
  }

  private check(holds: unknown, invariant: string) {
    this.world.check(holds, invariant, this.sessionId);
  }
}

import { isDeepStrictEqual } from 'node:util';
import type { StoredEvent } from '../../../src/domain/base/events/session-event.js';
import type { SessionStorePort } from '../../../src/ports/session-store.js';
import type { TestClient } from '../../adapters/host/memory-host.js';
import type { Frame } from '../../adapters/host/network.js';

const CANCELLED = { stopReason: 'cancelled' };

const entriesOf = (events: readonly StoredEvent[], mark: string) =>
  events.flatMap((event) =>
    event.type === 'input_queued' && JSON.stringify(event.entry.parts).includes(mark)
      ? [event.entry.id]
      : [],
  );

/** Holds what editors are told against the session's log. */
export class Observer {
  readonly violations: string[] = [];
  readonly unanswered = new Set<{ label: string }>();
  sessionId = '';

  private readonly outcomes = new Map<string, string>();

  constructor(private readonly store: SessionStorePort) {}

  check(holds: unknown, invariant: string, details = '') {
    if (!holds) this.violations.push(`${invariant}: ${details}`);
  }

  /** By `end_turn`, the editor has been shown every reply and result before the settlement. */
  async answered(client: TestClient, mark: string, outcome: string) {
    const { cards } = client;
    const text = client.screen.text();

    this.outcomes.set(mark, outcome);
    this.check(outcome !== 'internal', 'every failure is typed', mark);
    if (outcome !== 'end_turn') return;

    const { events } = await this.store.read(this.sessionId);
    const [id] = entriesOf(events, mark);
    const end = events.findIndex((event) => event.type === 'input_settled' && event.inputId === id);
    const start = events.findLastIndex(({ type }, index) => type === 'turn_started' && index < end);

    this.check(end >= 0, 'end_turn is stored', mark);

    for (const event of events.slice(start, end)) {
      if (event.type === 'tool_finished' && event.status === 'completed') {
        this.check(cards.get(event.callId) === 'completed', 'no result is missing', mark);
      }

      for (const block of event.type === 'assistant_message' ? event.blocks : []) {
        if (block.type === 'text')
          this.check(text.includes(block.text), 'no text is missing', mark);
      }
    }
  }

  async checkEnd(clients: readonly TestClient[], newcomer: TestClient, frames: readonly Frame[]) {
    const { events } = await this.store.read(this.sessionId);

    for (const { label } of this.unanswered) this.check(false, 'every request is answered', label);

    for (const [mark, outcome] of this.outcomes) {
      const most = outcome === 'not_admitted' ? 0 : 1;

      this.check(entriesOf(events, mark).length <= most, 'no turn starts twice', mark);
    }

    for (const client of clients) {
      const [shown, replayed] = [client, newcomer].map(({ screen }) => screen.text());

      // Once a cancel has been answered without the host, what was left over is not shown.
      if (JSON.stringify(client.logger).includes('before its session did')) {
        const words = shown!.split(' ');
        const known = replayed!.split(' ').filter((word) => words.includes(word));

        this.check(isDeepStrictEqual(words, known), 'all that is shown is stored', shown);
        continue;
      }

      this.check(shown === replayed, 'all end with the same text', `${shown} / ${replayed}`);
      this.check(isDeepStrictEqual(client.cards, newcomer.cards), 'all end with the same cards');
    }

    this.checkStops(events, frames);
  }

  /** A turn is cancelled only if a client named it or an input of it, or closed with one open. */
  private checkStops(events: readonly StoredEvent[], frames: readonly Frame[]) {
    const sent = (method: string) =>
      frames
        .filter((frame) => frame.method === method && !frame.isResponse)
        .map(({ text }) => JSON.parse(text).params);

    const clientOf = new Map(
      sent('session/open').map(({ subscriptionId, clientId }) => [subscriptionId, clientId]),
    );
    const closers = new Set(
      sent('session/close').map(({ subscriptionId }) => clientOf.get(subscriptionId)),
    );

    const named = new Set([
      ...sent('session/stop').flatMap(({ request }) => [request.turnId, ...request.inputIds]),
      ...sent('session/close').map(({ turnId }) => turnId),
      ...sent('session/submit')
        .filter(({ subscriptionId }) => closers.has(clientOf.get(subscriptionId)))
        .map(({ submission }) => submission.inputId),
    ]);

    for (const [index, event] of events.entries()) {
      if (event.type !== 'turn_ended' || !isDeepStrictEqual(event.outcome, CANCELLED)) continue;

      const previous = events.findLastIndex(({ type }, at) => type === 'turn_ended' && at < index);
      const next = events.findIndex(({ type }, at) => type === 'turn_started' && at > index);

      const inputIds = events
        .slice(previous + 1, next < 0 ? undefined : next)
        .flatMap((each) => (each.type === 'input_settled' ? [each.inputId] : []));

      const wasNamed = [event.turnId, ...inputIds].some((id) => named.has(id));

      this.check(wasNamed, 'a stop never hits a later turn', event.turnId);
    }
  }
}

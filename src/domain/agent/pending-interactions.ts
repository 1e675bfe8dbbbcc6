import type { IdPort } from '../../ports/ids.js';
import { abortable, Deferred } from '../base/async.js';
import type { Answer, Interaction } from '../base/events/interactions.js';
import type { Recorder } from '../base/events/recorder.js';
import type { Redactor } from '../base/text/redactor.js';
import type { Subscriptions, Subscription } from './subscriptions.js';

export interface Question extends Omit<Interaction, 'id'> {
  readonly agentId?: string;
  /** The client whose work this is. */
  readonly clientId: string;
  /** That of the work which asks. */
  readonly recorder: Recorder;
}

interface Pending {
  readonly question: Question;
  readonly interaction: Interaction;
  readonly answer: Deferred<Answer>;
  readonly signal: AbortSignal;
  askedOf: readonly Subscription[];
}

interface PendingInteractionsDependencies {
  readonly subscriptions: Subscriptions;
  readonly ids: IdPort;
  readonly redactor: Redactor;
}

/** The permission requests and questions that wait for a user, and who is being asked. */
export class PendingInteractions {
  private readonly pending = new Map<string, Pending>();
  private readonly links = new Map<string, () => void>();

  constructor(private readonly dependencies: PendingInteractionsDependencies) {}

  /** The agents at a question that a later load can ask again. The session's own has no id. */
  get resumableAgents(): ReadonlySet<string | undefined> {
    const resumable = [...this.pending.values()].filter(
      ({ question, signal }) => question.stage === undefined && !signal.aborted,
    );

    return new Set(resumable.map(({ question }) => question.agentId));
  }

  async ask(question: Question, signal: AbortSignal): Promise<Answer> {
    const { ids, redactor } = this.dependencies;
    const { card, request, stage, recorder } = question;
    const interaction = redactor.data({
      id: ids.next('ask'),
      card,
      request,
      ...(stage && { stage }),
    });
    // Nothing of the call has run yet, so it can be asked again after a crash.
    const resumable = stage === undefined;
    const entry: Pending = { question, interaction, answer: new Deferred(), signal, askedOf: [] };

    signal.throwIfAborted();
    await recorder.record([{ type: 'interaction_requested', interaction, resumable }]);

    this.pending.set(interaction.id, entry);
    if (!signal.aborted) this.route();

    const answer = await abortable(entry.answer.promise, signal).catch((): Answer => ({
      type: 'cancelled',
    }));

    this.pending.delete(interaction.id);

    const settled = {
      type: 'interaction_settled',
      interactionId: interaction.id,
      answer: redactor.data(answer),
    } as const;

    // Synced, or a crash could leave it looking unanswered when the call has already run.
    await recorder.record([settled], { sync: true });
    signal.throwIfAborted();

    return answer;
  }

  /** Offers a page to the sender of a command, whose recorder this is. Returns how to end that. */
  offerLink(
    link: { message: string; url: string },
    recorder: Recorder,
    onDeclined: () => void,
  ): () => void {
    const linkId = this.dependencies.ids.next('link');

    this.links.set(linkId, onDeclined);
    recorder.emit({ type: 'link_offered', linkId, ...link });

    return () => {
      this.links.delete(linkId);
      recorder.emit({ type: 'link_ended', linkId });
    };
  }

  /** Only a client that was asked can answer. */
  answer(subscription: Subscription, interactionId: string, answer: Answer): void {
    this.links.get(interactionId)?.();

    const entry = this.pending.get(interactionId);
    if (!entry?.askedOf.includes(subscription)) return;

    // At once: a shutdown spares work that waits for the user, and this work no longer does.
    this.pending.delete(interactionId);
    entry.answer.resolve(answer);
  }

  /** Puts each interaction that nobody within reach is being asked to its own client, or else to another. */
  route(): void {
    for (const entry of this.pending.values()) {
      const asked = entry.askedOf.filter(({ hasEnded }) => !hasEnded);
      if (asked.some(({ isAway }) => !isAway)) continue;

      const { interaction, question } = entry;
      const { clientId, agentId } = question;
      const fresh = this.dependencies.subscriptions
        .toAsk(clientId)
        .filter((it) => !asked.includes(it));

      entry.askedOf = [...asked, ...fresh];
      for (const each of fresh) each.push({ type: 'interaction_asked', interaction, agentId });
    }
  }
}

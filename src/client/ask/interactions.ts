import {
  CreateElicitationRequest,
  type CreateElicitationResponse,
  type ElicitationSchema,
  type PermissionOption,
  type RequestPermissionResponse,
} from '@agentclientprotocol/sdk/unstable';
import { abortable, Sequencer } from '../../domain/base/async.js';
import { Allowance } from '../../domain/base/events/interactions.js';
import type { PermissionRequest, Questions } from '../agent/agent-link.js';
import type { AgentSession } from '../session/agent-session.js';
import type { Setting } from '../session/settings.js';
import { quoteWord } from '../../domain/base/text/format.js';
import type { Card } from '../view/card.js';
import { label } from '../view/layout.js';
import { reveal } from '../view/sanitizer.js';
import type { Transcript } from '../view/transcript.js';
import { pickFrom, type Asker } from './asker.js';
import { canFill, Form, startsWithQuestion } from './form.js';

const NOT_ANSWERED: RequestPermissionResponse = { outcome: { outcome: 'cancelled' } };

/** Puts the agent's requests to the user, one at a time. Without an asker, all are refused. */
export class Interactions implements Questions {
  /** Whether something was refused because there was nobody to ask. */
  hasRefusedUnasked = false;
  private readonly queue = new Sequencer();
  private readonly awaitedPages = new Set<string>();

  constructor(
    private readonly transcript: Transcript,
    private readonly asker: Asker | undefined,
    private readonly session: () => AgentSession,
  ) {}

  permit(request: PermissionRequest, signal: AbortSignal): Promise<RequestPermissionResponse> {
    return this.inTurn(signal, NOT_ANSWERED, (live) => this.askPermission(request, live));
  }

  answer(
    request: CreateElicitationRequest,
    signal: AbortSignal,
  ): Promise<CreateElicitationResponse> {
    return this.inTurn(signal, { action: 'cancel' }, (live) => this.elicit(request, live));
  }

  complete(elicitationId: string): void {
    if (this.awaitedPages.delete(elicitationId)) {
      this.transcript.note('The step in the browser is complete.');
    }
  }

  /** Cancelling the turn answers its open and waiting questions at once. */
  private inTurn<T>(
    request: AbortSignal,
    whenCancelled: T,
    ask: (signal: AbortSignal) => Promise<T>,
  ): Promise<T> {
    const signal = AbortSignal.any([request, this.session().turnSignal]);
    const answer = this.queue.run(() => (signal.aborted ? whenCancelled : ask(signal)));

    return abortable(answer, signal).catch(() => whenCancelled);
  }

  private async askPermission(
    request: PermissionRequest,
    signal: AbortSignal,
  ): Promise<RequestPermissionResponse> {
    this.transcript.endMessage();

    const { asker, transcript } = this;
    const { toolCall, options } = request;
    const card = asker
      ? transcript.cards.present(toolCall)
      : transcript.cards.takeRequest(toolCall);

    card.isAsked = true;
    const option = asker ? await this.choose(asker, options, signal) : this.refuse(card, request);

    card.isAsked = false;
    card.wasRejected = option?.kind.startsWith('reject') ?? false;

    return option ? { outcome: { outcome: 'selected', optionId: option.optionId } } : NOT_ANSWERED;
  }

  private async choose(
    asker: Asker,
    options: readonly PermissionOption[],
    signal: AbortSignal,
  ): Promise<PermissionOption | undefined> {
    const question = { message: 'Allow this?', items: options };
    const option = await pickFrom(asker, question, (o) => ({ label: label(o.name) }), signal);
    if (!option && !signal.aborted) this.session().cancel();

    return option;
  }

  private refuse(card: Card, request: PermissionRequest): PermissionOption | undefined {
    // A command that has begun goes on, and only what it asked for is refused.
    const hasBegun = card.kind === 'execute' && (card.status === 'in_progress' || card.isBorrowed);
    const wanted = hasBegun ? card.text.replace(/^`{3,}\w*$/gm, '').trim() : '';
    const subject = wanted ? `${wanted} (for ${card.title})` : card.title;

    this.noteUnasked(subject, adviceFor(card, request, this.session().settings.find('mode')));

    // Never "always": a refusal that nobody chose must not be remembered.
    return request.options.find((option) => option.kind === 'reject_once');
  }

  private noteUnasked(subject: string, advice: string): void {
    this.hasRefusedUnasked = true;
    this.transcript.note(
      `Refused, as there is no terminal to ask in: ${label(subject)}`,
      'warning',
    );

    // A note is wrapped, and a wrapped flag cannot be pasted.
    this.transcript.block([reveal(advice)]);
  }

  private async elicit(
    request: CreateElicitationRequest,
    signal: AbortSignal,
  ): Promise<CreateElicitationResponse> {
    const { asker, transcript } = this;

    if (!asker) {
      this.noteUnasked(request.message, ASK_IN_A_TERMINAL);

      return { action: 'decline' };
    }

    if (CreateElicitationRequest.isUrl(request)) {
      transcript.document(request.message);
      transcript.block([reveal(request.url)]);

      const response = await confirm(asker, 'Will you open this page in your browser?', signal);
      if (response.action === 'accept') this.awaitedPages.add(request.elicitationId);

      return response;
    }

    if (CreateElicitationRequest.isForm(request) && canFill(request.requestedSchema)) {
      if (startsWithQuestion(request.requestedSchema, request.message)) transcript.endMessage();
      else transcript.document(request.message);

      return fill(asker, request.requestedSchema, signal);
    }

    const question = label(request.message);
    transcript.note(`Declined a question that cannot be asked here: ${question}`, 'warning');

    return { action: 'decline' };
  }
}

async function fill(
  asker: Asker,
  schema: ElicitationSchema,
  signal: AbortSignal,
): Promise<CreateElicitationResponse> {
  if (Object.keys(schema.properties ?? {}).length === 0) return confirm(asker, 'Go on?', signal);

  const content = await new Form(asker, signal).fill(schema);

  return content ? { action: 'accept', content } : { action: 'cancel' };
}

async function confirm(
  asker: Asker,
  message: string,
  signal: AbortSignal,
): Promise<CreateElicitationResponse> {
  const answer = await pickFrom(
    asker,
    { message, items: ['Yes', 'No'] },
    (word) => ({ label: word }),
    signal,
  );
  if (answer === undefined) return { action: 'cancel' };

  return { action: answer === 'Yes' ? 'accept' : 'decline' };
}

const ASK_IN_A_TERMINAL = 'To answer it, run again in a terminal.';

function flagsFor(allowance: Allowance): string {
  if ('mode' in allowance) return `--mode ${allowance.mode}`;

  return allowance.rules.map((rule) => `--allow ${quoteWord(rule)}`).join(' ');
}

/** Says how a call that nobody could be asked about can be allowed. */
function adviceFor(
  { kind }: Card,
  { options, _meta }: PermissionRequest,
  modes: Setting | undefined,
): string {
  // Berth says what would allow it, or null if nothing would.
  const told = Allowance.nullable().safeParse(_meta?.['berth/allowance']);
  if (told.data) {
    const flags = flagsFor(told.data);
    const what = flags === '--allow run_command' ? 'it, and every other command' : 'it';

    return `To allow ${what}, run again with ${flags}`;
  }

  // An agent that cannot send a form offers each answer to a question as a way to allow the call.
  const answers = options.filter((option) => option.kind === 'allow_once');
  const isQuestion = kind !== 'switch_mode' && answers.length > 1;
  const others = modes?.values.map(({ value }) => value).filter((v) => v !== modes.current) ?? [];

  if (told.success || isQuestion || others.length === 0) return ASK_IN_A_TERMINAL;

  return `To allow it, run again in a terminal or with another --mode: ${others.join(', ')}.`;
}

import {
  CreateElicitationRequest,
  type CreateElicitationResponse,
  type PermissionOption,
  type RequestPermissionResponse,
} from '@agentclientprotocol/sdk/unstable';
import { abortable, Sequencer } from '../../domain/base/async.js';
import { Allowance } from '../../domain/base/events/interactions.js';
import { quoteWord } from '../../domain/base/text/format.js';
import type { PermissionRequest, Questions } from '../agent/agent-link.js';
import type { AgentSession } from '../session/agent-session.js';
import type { Setting } from '../session/settings.js';
import type { Card } from '../view/card.js';
import { label } from '../view/layout.js';
import { reveal } from '../view/sanitizer.js';
import type { Transcript } from '../view/transcript.js';
import { type Asker, askWords, type Choice, pickFrom, type Question } from './asker.js';
import { canFill, Form, startsWithQuestion } from './form.js';

const NOT_ANSWERED: RequestPermissionResponse = { outcome: { outcome: 'cancelled' } };

const KEYS: Partial<Record<PermissionOption['kind'], string>> = {
  allow_once: 'y',
  reject_once: 'n',
};

interface Decision {
  readonly option: PermissionOption;
  readonly reason?: string;
}

/** Puts the agent's requests to the user, one at a time. Without an asker, all are refused. */
export class Interactions implements Questions {
  /** Whether something was refused because there was nobody to ask. */
  hasRefusedUnasked = false;
  /** Sends a message to an agent that takes no reason with a rejection. */
  followUp?: (text: string) => void;
  private readonly queue = new Sequencer();
  /** With the signal of each one's turn. */
  private readonly awaitedPages = new Map<string, AbortSignal>();

  constructor(
    private readonly transcript: Transcript,
    private readonly asker: Asker | undefined,
    private readonly session: () => AgentSession,
    private readonly takesReasons: () => boolean,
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
    const turn = this.awaitedPages.get(elicitationId);

    this.awaitedPages.delete(elicitationId);
    if (turn?.aborted === false) this.transcript.note('The step in the browser is complete.');
  }

  /** Cancelling the turn answers its open and waiting questions at once. */
  private inTurn<T>(
    request: AbortSignal,
    whenCancelled: T,
    ask: (signal: AbortSignal) => Promise<T>,
  ): Promise<T> {
    const signal = AbortSignal.any([request, this.session().turnSignal]);
    const answer = this.queue.run(async () => {
      await this.asker?.interrupt?.(signal);

      return signal.aborted ? whenCancelled : ask(signal);
    });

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
    const { option, reason } = asker
      ? ((await this.choose(asker, card, options, signal)) ?? {})
      : { option: this.refuse(card, request) };

    card.isAsked = false;
    card.wasRejected = option?.kind.startsWith('reject') ?? false;

    if (!option) return NOT_ANSWERED;

    const outcome = { outcome: 'selected', optionId: option.optionId } as const;
    if (reason === undefined) return { outcome };
    if (this.takesReasons()) return { outcome, _meta: { 'berth/reason': reason } };

    // The rejection must be on its way first.
    setImmediate(() => this.followUp?.(`I rejected that: ${reason}`));

    return { outcome };
  }

  private async choose(
    asker: Asker,
    { presentedRows: subject }: Card,
    options: readonly PermissionOption[],
    signal: AbortSignal,
  ): Promise<Decision | undefined> {
    const items = choicesFor(options, this.takesReasons() || this.followUp !== undefined);

    for (;;) {
      const question = { message: 'Allow this?', subject, items };
      const picked = await pickFrom(asker, question, (item) => item, signal);

      if (!picked && !signal.aborted) this.session().cancel();
      if (!picked?.needsWords) return picked;

      const reason = await askWords(asker, { message: 'Why, or what instead?' }, signal);
      if (reason !== undefined) return { option: picked.option, reason };
    }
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
      const link = reveal(request.url);
      const { turnSignal } = this.session();
      const subject = [...transcript.document(request.message), '', link];

      // Not wrapped, so that it can be clicked or copied.
      transcript.block([link]);

      const response = await confirm(asker, { message: 'Will you open it?', subject }, signal);
      if (response.action === 'accept') this.awaitedPages.set(request.elicitationId, turnSignal);

      return response;
    }

    if (CreateElicitationRequest.isForm(request) && canFill(request.requestedSchema)) {
      const { requestedSchema: schema, message, _meta } = request;
      const subject = startsWithQuestion(schema, message) ? [] : transcript.document(message);

      transcript.endMessage();
      if (Object.keys(schema.properties ?? {}).length === 0) {
        return confirm(asker, { message: 'Go on?', subject }, signal);
      }

      const form = new Form(asker, signal, _meta?.['berth/other'] === true);
      const content = await form.fill(schema, subject);

      return content ? { action: 'accept', content } : { action: 'cancel' };
    }

    const question = label(request.message);
    transcript.note(`Declined a question that cannot be asked here: ${question}`, 'warning');

    return { action: 'decline' };
  }
}

/** What is remembered has only its number, so that no word which is typed by mistake picks it. */
function choicesFor(
  options: readonly PermissionOption[],
  takesReason: boolean,
): (Choice & { option: PermissionOption })[] {
  const onlyOne = (kind: PermissionOption['kind']): PermissionOption | undefined => {
    const [first, second] = options.filter((option) => option.kind === kind);

    return second ? undefined : first;
  };

  const choices = options.map((option) => ({
    option,
    label: label(reveal(option.name), 2000),
    key: onlyOne(option.kind) && KEYS[option.kind],
  }));

  // Anything else is a question, or comes from a command of the user's own.
  const option = takesReason && onlyOne('allow_once') && onlyOne('reject_once');
  if (!option) return choices;

  const why = { option, label: `${label(option.name)}, and say why`, key: 'r', needsWords: true };

  return [...choices, why];
}

async function confirm(
  asker: Asker,
  question: Question,
  signal: AbortSignal,
): Promise<CreateElicitationResponse> {
  const answer = await pickFrom(
    asker,
    { ...question, items: ['Yes', 'No'] },
    (word) => ({ label: word, key: word.charAt(0).toLowerCase() }),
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

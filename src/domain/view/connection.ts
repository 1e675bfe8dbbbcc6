import type {
  OpenedSession,
  OpenRequest,
  OptionsRequest,
  RuntimeClient,
  RuntimePort,
  SessionHandle,
  Terms,
} from '../../ports/runtime.js';
import {
  abortable,
  cancelled,
  Deferred,
  KeyedSequencer,
  onAbort,
  reasonOf,
  runAll,
  withChildAbort,
} from '../base/async.js';
import type { PromptPart } from '../base/events/messages.js';
import type { SettingOption } from '../base/events/values.js';
import { Failure, isFailure, sessionNotOpen } from '../base/failure.js';
import { Recent } from '../base/recent.js';
import { digest } from '../base/text/digest.js';
import type { Attachment, PromptEnd, PromptTerms, SessionView, Steering } from './attachment.js';
import type { Place } from './catch-up.js';

export type AttachmentFactory = (
  handle: SessionHandle,
  view: SessionView,
  client: RuntimeClient,
) => Attachment;

interface ConnectionDependencies {
  readonly runtime: RuntimePort;
  readonly client: RuntimeClient;
  readonly view: (sessionId: string, options: readonly SettingOption[]) => SessionView;
  readonly createAttachment: AttachmentFactory;
}

export interface OpenOptions {
  /** Whether the history is shown before the session counts as open. */
  readonly replay: boolean;
  /** Whether the editor takes the session's present state before it counts as open. */
  readonly isKnown?: boolean;
  /** Given by a client that comes back. It is shown only what it has missed. */
  readonly place?: Place;
  /** Resolves once the editor has been told of the session. Nothing live is sent before. */
  readonly announced: Promise<void>;
  readonly signal: AbortSignal;
}

interface SubmitOptions {
  /** Names this submission across its retries. */
  readonly key?: string;
  readonly terms?: Terms;
  /** Cancels it until it is stored. */
  readonly signal: AbortSignal;
}

interface Acknowledgement {
  /** The id under which the message is echoed and replayed. */
  readonly messageId: string;
}

interface WaitingInput {
  readonly sessionId: string;
  readonly giveUp: () => void;
}

/** The attachments of one editor. Requests for one session take effect in the order received. */
export class Connection {
  private readonly attachments = new Map<string, Attachment>();
  /** Why sessions were lost, for the requests that come before they are loaded again. */
  private readonly losses = new Recent<Failure>();
  private readonly requests = new KeyedSequencer();
  private readonly waiting = new Set<WaitingInput>();
  /** The submissions with a key that are not stored yet. */
  private readonly pending = new Map<string, Promise<Acknowledgement>>();
  private readonly openings = new Map<AbortController, Promise<void>>();
  private disconnected: Promise<void> | undefined;

  constructor(private readonly dependencies: ConnectionDependencies) {}

  open(request: OpenRequest, options: OpenOptions): Promise<OpenedSession> {
    const { target } = request;
    const opened = new Deferred<OpenedSession>();

    const task = (): Promise<void> =>
      withChildAbort(options.signal, (controller) => {
        const opening = this.attachAndBegin(request, options, controller.signal, opened);
        this.openings.set(controller, opening);

        return opening.finally(() => this.openings.delete(controller));
      });

    (target.kind === 'new' ? task() : this.requests.run(target.sessionId, task)).catch(
      opened.reject,
    );

    return opened.promise;
  }

  /** `signal` cancels this prompt alone. */
  async prompt(
    sessionId: string,
    parts: readonly PromptPart[],
    signal: AbortSignal,
    terms?: PromptTerms,
  ): Promise<PromptEnd> {
    try {
      return await this.startInOrder(sessionId, signal, (attachment) =>
        attachment.prompt(parts, signal, terms),
      );
    } catch (error) {
      if (isFailure(error, 'cancelled')) return { stopReason: 'cancelled' };

      throw error;
    }
  }

  /** Ends as the prompt does that was sent on an earlier connection, and named in the client's place. */
  follow(sessionId: string, inputId: string, signal: AbortSignal): Promise<PromptEnd> {
    return this.inOrder(sessionId, () => Promise.resolve(this.attachmentOf(sessionId))).then(
      (attachment) => attachment.follow(inputId, signal),
    );
  }

  /**
   * Resolves once the message is stored, and rejects only if it was not: as `cancelled`, if a cancel
   * came first. How its work goes is told by updates alone. A retry with a key runs nothing.
   */
  submit(
    sessionId: string,
    parts: readonly PromptPart[],
    { key, terms, signal }: SubmitOptions,
  ): Promise<Acknowledgement> {
    const message = terms ? { parts, terms } : parts;
    const inputKey =
      key === undefined ? undefined : { id: digest(key), content: digest(JSON.stringify(message)) };

    const start = (): Promise<Acknowledgement> =>
      this.startInOrder(sessionId, signal, async (attachment) => ({
        messageId: await attachment.submit(parts, inputKey, signal, terms),
      }));

    if (!inputKey) return start();

    const name = `${sessionId} ${inputKey.id} ${inputKey.content}`;
    const outcome = this.pending.get(name) ?? start().finally(() => this.pending.delete(name));

    this.pending.set(name, outcome);

    return outcome;
  }

  steer(
    sessionId: string,
    parts: readonly PromptPart[],
    { onlyIfRunning, signal }: { readonly onlyIfRunning: boolean; readonly signal: AbortSignal },
  ): Promise<Steering> {
    return this.startInOrder(sessionId, signal, (attachment) =>
      attachment.steer(parts, onlyIfRunning),
    );
  }

  /** Waits behind nothing. The id may be that of a subagent's session. */
  cancel(sessionId: string): void {
    for (const input of this.waiting) {
      if (input.sessionId === sessionId) input.giveUp();
    }

    this.attachments.get(sessionId)?.cancel();
    this.parentOf(sessionId)?.cancelSubagent(sessionId);
  }

  /**
   * Stops one call, or the background command or subagent that it started, and nothing else.
   * Rejects as `invalid_input` if none runs. The id of the session may be a subagent's.
   */
  async cancelCall(sessionId: string, callId: string): Promise<void> {
    await (this.parentOf(sessionId) ?? this.attachmentOf(sessionId)).cancelCall(callId);
  }

  /** Throws unless the id is that of an open session, or of one of its subagents. */
  assertShown(sessionId: string): void {
    if (!this.parentOf(sessionId)) this.attachmentOf(sessionId);
  }

  /** The options that a session would open with. */
  options(request: OptionsRequest): Promise<readonly SettingOption[]> {
    const { runtime, client } = this.dependencies;
    const ask = (): Promise<readonly SettingOption[]> => runtime.options(request, client);

    return request.sessionId === undefined ? ask() : this.inOrder(request.sessionId, ask);
  }

  /** Sends their commands again for replayed sessions that have had no input since. */
  repeatCommands(): void {
    for (const attachment of this.attachments.values()) attachment.repeatCommands();
  }

  configure(sessionId: string, optionId: string, value: string): Promise<readonly SettingOption[]> {
    return this.inOrder(sessionId, () => this.attachmentOf(sessionId).configure(optionId, value));
  }

  setTitle(sessionId: string, title: string): Promise<string> {
    return this.inOrder(sessionId, () => this.dependencies.runtime.setTitle(sessionId, title));
  }

  /** Succeeds if the session is not open here. */
  close(sessionId: string): Promise<void> {
    return this.inOrder(sessionId, async () => this.attachments.get(sessionId)?.session.close());
  }

  /** Lets go of one session as a lost connection would. */
  detach(sessionId: string): Promise<void> {
    return this.inOrder(sessionId, async () => this.attachments.get(sessionId)?.session.detach());
  }

  delete(sessionId: string): Promise<void> {
    return this.inOrder(sessionId, () =>
      runAll([
        () => this.attachments.get(sessionId)?.session.close(),
        () => this.dependencies.runtime.delete(sessionId),
      ]),
    );
  }

  /** The editor is gone: lets go of every session, keeping what waits in its inbox. */
  disconnect(): Promise<void> {
    this.disconnected ??= this.detachAll();

    return this.disconnected;
  }

  private async detachAll(): Promise<void> {
    const detaching = [...this.attachments.values()].map(({ session }) => session.detach());

    for (const controller of this.openings.keys()) controller.abort();
    for (const input of this.waiting) input.giveUp();

    await Promise.allSettled([...detaching, ...this.openings.values()]);
  }

  private async attachAndBegin(
    request: OpenRequest,
    { announced, place, ...history }: OpenOptions,
    signal: AbortSignal,
    opened: Deferred<OpenedSession>,
  ): Promise<void> {
    const handle = await this.openHandle(request, signal);
    const attachment = this.attach(handle);

    try {
      if (signal.aborted) throw reasonOf(signal);
      if (place) await abortable(attachment.catchUp(place), signal);
      else if (request.target.kind !== 'new')
        await abortable(attachment.readHistory(history.replay, history.isKnown), signal);
    } catch (error) {
      await attachment.session.detach();
      throw error;
    }

    opened.resolve(handle.opened);

    // From here the editor is told that it has the session, so only its end calls this off.
    await Promise.race([announced, attachment.session.ended]);
    attachment.begin();
  }

  private async openHandle(request: OpenRequest, signal: AbortSignal): Promise<SessionHandle> {
    const { runtime, client } = this.dependencies;
    const { target } = request;

    if (this.disconnected || signal.aborted) throw cancelled();
    if (target.kind !== 'new') this.refuseSubagent(target.sessionId);

    const open = (): Promise<SessionHandle> => runtime.open(request, client, signal);
    const old = target.kind === 'existing' ? this.attachments.get(target.sessionId) : undefined;

    return old ? old.session.replaceWith(open) : open();
  }

  private attach(handle: SessionHandle): Attachment {
    const { client, view, createAttachment } = this.dependencies;
    const { sessionId, options } = handle.opened;
    const attachment = createAttachment(handle, view(sessionId, options), client);

    this.attachments.set(sessionId, attachment);
    this.losses.delete(sessionId);
    void attachment.session.ended.then(() => {
      if (this.attachments.get(sessionId) !== attachment) return;

      this.attachments.delete(sessionId);
      if (attachment.session.loss) this.losses.set(sessionId, attachment.session.loss);
    });

    return attachment;
  }

  /** Starts an input after the session's earlier requests, without holding up its later ones. */
  private startInOrder<T>(
    sessionId: string,
    signal: AbortSignal,
    start: (attachment: Attachment) => Promise<T>,
  ): Promise<T> {
    const result = new Deferred<T>();

    const input: WaitingInput = {
      sessionId,
      giveUp: () => {
        if (this.waiting.delete(input)) result.reject(cancelled());
      },
    };

    this.waiting.add(input);
    const unlisten = onAbort(signal, input.giveUp);

    void this.requests.run(sessionId, () => {
      unlisten();
      if (!this.waiting.delete(input)) return;

      try {
        start(this.attachmentOf(sessionId)).then(result.resolve, result.reject);
      } catch (error) {
        result.reject(error);
      }
    });

    return result.promise;
  }

  private inOrder<T>(sessionId: string, task: () => Promise<T>): Promise<T> {
    return this.requests.run(sessionId, () => {
      this.refuseSubagent(sessionId);

      return task();
    });
  }

  private attachmentOf(sessionId: string): Attachment {
    const attachment = this.attachments.get(sessionId);
    if (attachment?.session.isLive) return attachment;

    this.refuseSubagent(sessionId);
    throw attachment?.session.loss ?? this.losses.get(sessionId) ?? sessionNotOpen(sessionId);
  }

  private parentOf(sessionId: string): Attachment | undefined {
    return [...this.attachments.values()].find((attachment) => attachment.hasSubagent(sessionId));
  }

  private refuseSubagent(sessionId: string): void {
    const parent = this.parentOf(sessionId);
    if (!parent) return;

    throw new Failure(
      'invalid_input',
      `${sessionId} is a subagent, which can only be watched or cancelled. Send the request to its session, ${parent.sessionId}.`,
    );
  }
}

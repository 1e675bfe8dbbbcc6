// A RuntimePort that does nothing by itself: a test plays the session, event by event.
import { Deferred } from '../../src/domain/base/async.js';
import type { Answer } from '../../src/domain/base/events/interactions.js';
import type { ContentPart } from '../../src/domain/base/events/messages.js';
import type { SessionEvent, StoredEvent } from '../../src/domain/base/events/session-event.js';
import type { Outcome, SettingOption } from '../../src/domain/base/events/values.js';
import { DEFAULT_LIMITS, type Limits } from '../../src/domain/base/limits.js';
import { NOTHING_SPENT, spendingAfter } from '../../src/domain/model/spending.js';
import type * as port from '../../src/ports/runtime.js';
import type { SessionPage } from '../../src/ports/session-store.js';

const modeOption = (value: string): SettingOption => ({
  id: 'mode',
  name: 'Mode',
  category: 'mode',
  value,
  choices: ['default', 'plan'].map((mode) => ({ value: mode, name: mode })),
});

export class ScriptedHandle implements port.SessionHandle {
  readonly submissions: port.Submission[] = [];
  readonly stops: port.StopRequest[] = [];
  readonly uploads: ContentPart[] = [];
  readonly answers: [string, Answer][] = [];
  turnId: string | undefined;

  private readonly events: SessionEvent[] = [];
  private change = new Deferred();
  private isOver = false;

  constructor(
    readonly opened: port.OpenedSession,
    private readonly runtime: ScriptedRuntime,
  ) {}

  emit(...events: SessionEvent[]) {
    this.events.push(...events);
    this.change.resolve();
  }

  /** Starts a turn for the latest submission. */
  startTurn(turnId = 'turn_1') {
    const { inputId, parts } = this.submissions.at(-1)!;

    this.turnId = turnId;
    this.emit(
      { type: 'input_queued', entry: { id: inputId, source: 'user', parts: [...parts] } },
      { type: 'turn_started', turnId },
      { type: 'input_taken', entryIds: [inputId] },
    );
  }

  say(text: string, messageId = 'message_1', offset = 0) {
    this.emit({ type: 'message_delta', messageId, channel: 'text', offset, text });
  }

  /** Ends the running turn, if any, and settles one submission. */
  settle(outcome: Outcome = { stopReason: 'end_turn' }, index = -1) {
    if (this.turnId) this.emit({ type: 'turn_ended', turnId: this.turnId, outcome });

    this.turnId = undefined;
    this.emit({ type: 'input_settled', inputId: this.submissions.at(index)!.inputId, outcome });
  }

  end() {
    this.isOver = true;
    this.change.resolve();
  }

  lose(error: Error) {
    this.change.reject(error);
  }

  runningTurnId() {
    return this.turnId;
  }

  async next() {
    while (this.events.length === 0 && !this.isOver) {
      this.change = new Deferred();
      await this.change.promise;
    }

    return this.isOver ? undefined : this.events.splice(0);
  }

  async *transcript(after: number, upTo: number) {
    yield this.runtime.history.filter(({ seq }) => seq > after && seq <= upTo);
  }

  ready() {
    this.note('ready');
  }

  setAway() {}

  async upload(content: ContentPart) {
    return `artifact_${this.uploads.push(content)}`;
  }

  async submit(submission: port.Submission): Promise<port.Admission> {
    this.note('submit');
    this.submissions.push(submission);
    if (this.turnId) return 'injected';

    return submission.onlyIfRunning ? 'not_running' : 'started';
  }

  async stop(request: port.StopRequest) {
    this.note('stop');
    this.stops.push(request);
  }

  async stopSubagent(agentId: string) {
    this.note(`stopSubagent ${agentId}`);
  }

  async cancelCall(callId: string) {
    this.note(`cancelCall ${callId}`);
  }

  async answer(interactionId: string, answer: Answer) {
    this.answers.push([interactionId, answer]);
  }

  async configure(optionId: string, value: string) {
    this.note(`configure ${optionId}`);

    return [modeOption(value)];
  }

  async close() {
    this.note('close');
    this.end();
  }

  async detach() {
    this.note('detach');
    this.end();
  }

  private note(call: string) {
    this.runtime.calls.push(call);
  }
}

export class ScriptedRuntime implements port.RuntimePort {
  /** The calls to it and to its handles, in order. */
  readonly calls: string[] = [];
  readonly handles: ScriptedHandle[] = [];
  readonly requests: port.OpenRequest[] = [];
  history: StoredEvent[] = [];
  /** Lets a test delay or fail an opening. */
  beforeOpen?: (signal: AbortSignal) => Promise<void>;

  constructor(private readonly limits: Limits = DEFAULT_LIMITS) {}

  get handle() {
    return this.handles.at(-1)!;
  }

  store(...events: SessionEvent[]) {
    for (const event of events)
      this.history.push({ ...event, seq: this.history.length + 1, at: 0 });
  }

  async open(request: port.OpenRequest, _client: port.RuntimeClient, signal: AbortSignal) {
    const { target, cwd } = request;

    this.calls.push('open');
    this.requests.push(request);
    await this.beforeOpen?.(signal);

    const sessionId =
      target.kind === 'existing' ? target.sessionId : `session_${this.handles.length + 1}`;
    for (const old of this.handles) if (old.opened.sessionId === sessionId) old.end();

    const opened = {
      sessionId,
      cwd,
      options: [modeOption('default')],
      commands: [{ name: 'help', description: 'Lists the commands' }],
      limits: this.limits,
      watermark: this.history.length,
      recentAfter: 0,
      skipped: [],
      spending: this.history.reduce(spendingAfter, NOTHING_SPENT),
    };
    this.handles.push(new ScriptedHandle(opened, this));

    return this.handle;
  }

  async options() {
    return [modeOption('default')];
  }

  async list(): Promise<SessionPage> {
    return { sessions: [{ sessionId: 'session_1', cwd: '/project', title: 'Hi', updatedAt: 0 }] };
  }

  async setTitle(_sessionId: string, title: string) {
    return title.trim();
  }

  async delete() {
    this.calls.push('delete');
  }
}

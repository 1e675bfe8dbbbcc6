import { attachmentFactory } from '../../src/composition/attachment-container.js';
import { linkSourceOf } from '../../src/composition/client-container.js';
import { Deferred } from '../../src/domain/base/async.js';
import { Failure } from '../../src/domain/base/failure.js';
import { Connection } from '../../src/domain/view/connection.js';
import type { OpenTarget } from '../../src/ports/runtime.js';
import type { Host } from './host.js';
import type { Keyed } from './invariants/history.js';
import { watchStops } from './invariants/stops.js';
import { View } from './view.js';
import { PROJECT, type World } from './world.js';

// A fresh one each time, as every request has its own.
const never = () => new AbortController().signal;

/** One editor on the real `Connection`. Each request resolves to its answer or failure code. */
export class Editor {
  state: 'connected' | 'gone' | 'killed' = 'connected';
  /** The latest view of each session. */
  readonly views = new Map<string, View>();
  readonly unanswered = new Set<{ readonly label: string }>();
  /** One for each open prompt, to cancel it alone. */
  readonly withdrawals = new Set<AbortController>();

  readonly version;

  private readonly connection;
  private readonly capabilities;

  constructor(
    private readonly world: World,
    readonly host: Host,
  ) {
    const { random } = world;

    this.version = random.chance(0.4) ? 2 : 1;
    this.capabilities = {
      states: this.version === 2,
      terminal: random.chance(0.5),
      displayTerminal: random.chance(0.5),
      notices: random.chance(0.5),
      compaction: random.chance(0.5),
      subagents: world.editors[0]?.showsSubagents ?? random.chance(0.5),
    };

    const attach = attachmentFactory(host.adapters, linkSourceOf(host.adapters));
    const attached = new Map<string, View | undefined>();

    this.connection = new Connection({
      runtime: watchStops(host.runtime, world),
      client: { id: world.mark('editor'), environment: {}, services: () => ({}) },
      view: (sessionId) => this.makeView(sessionId),
      createAttachment: (handle, view, client) => {
        const { sessionId, runningTurnId } = handle.opened;
        const old = attached.get(sessionId);

        if (old && this.version === 2) old.isTakenOver = runningTurnId !== undefined;
        attached.set(sessionId, this.views.get(sessionId));

        return attach(handle, view, client);
      },
    });
  }

  /** The same for all editors of a run, so that their transcripts can be compared. */
  get showsSubagents(): boolean {
    return this.capabilities.subagents;
  }

  open(target: OpenTarget, replay: boolean) {
    const { world } = this;
    const announced = new Deferred();
    const request = { target, cwd: PROJECT, additionalDirectories: [], mcpServers: [] };
    const options = { replay, announced: announced.promise, signal: never() };

    return this.request(`open ${Object.values(target).join(' ')}, replay ${replay}`, async () => {
      const { sessionId } = await this.connection.open(request, options);
      const view = this.views.get(sessionId)!;

      view.hasWholeHistory = replay || target.kind === 'new';
      await world.scheduler.gate(`the response that opens ${sessionId} is written`);
      view.isAnnounced = true;
      world.ledger.of(sessionId).isKnown = true;
      announced.resolve();

      return 'opened';
    });
  }

  /** As its version does it. `mark` is the word by which the input can be found in the log. */
  send(sessionId: string, text: string, mark: string) {
    if (this.version === 1) return this.prompt(sessionId, text, mark);

    const message = { text, mark, key: this.world.mark('key') };

    this.world.ledger.of(sessionId).keyed.push(message);

    return this.submit(sessionId, message, true);
  }

  async submit(sessionId: string, message: Keyed, isFirst: boolean) {
    const { text, mark, key } = message;
    const history = this.world.ledger.of(sessionId);
    const controller = new AbortController();
    const view = this.views.get(sessionId);

    this.withdrawals.add(controller);
    controller.signal.onabort = () => history.withdrawnMarks.add(mark);

    await this.request(`submit ${sessionId} "${text}" as ${key}`, async () => {
      const options = { key, signal: controller.signal };
      const { messageId } = await this.connection.submit(
        sessionId,
        [{ type: 'text', text }],
        options,
      );

      history.checkReceipt(message, messageId);
      if (isFirst && !message.wasRetried) view?.receipts.push(messageId);

      return messageId;
    });

    this.withdrawals.delete(controller);
  }

  cancelCall(sessionId: string, callId: string) {
    this.world.ledger.of(sessionId).questions.userDismissed();

    return this.request(`cancel ${callId} of ${sessionId}`, async () => {
      await this.connection.cancelCall(sessionId, callId);

      return 'accepted';
    });
  }

  async prompt(sessionId: string, text: string, mark: string) {
    const controller = new AbortController();

    this.withdrawals.add(controller);
    controller.signal.onabort = () => this.world.ledger.of(sessionId).withdrawnMarks.add(mark);

    const outcome = await this.request(`prompt ${sessionId} "${text}"`, () =>
      this.connection
        .prompt(sessionId, [{ type: 'text', text }], controller.signal)
        .then(({ stopReason }) => stopReason),
    );

    this.withdrawals.delete(controller);
    this.world.ledger.of(sessionId).checkAnswer(mark, outcome, this.state === 'connected');

    // A view that is still being replayed to is the successor of the one that was answered.
    const view = this.views.get(sessionId);
    if (view?.state === 'open' && view.isAnnounced) {
      view.answers.push({ mark, outcome, updates: view.screen.updates.length });
    }

    return outcome;
  }

  async steer(sessionId: string, mark: string, onlyIfRunning: boolean) {
    const parts = [{ type: 'text', text: mark } as const];

    const outcome = await this.request(`steer ${sessionId} "${mark}"`, () =>
      this.connection.steer(sessionId, parts, { onlyIfRunning, signal: never() }),
    );

    this.world.ledger.of(sessionId).checkAdmission(mark, outcome);
  }

  cancel(sessionId: string) {
    this.world.trace(`cancel ${sessionId}`);
    this.connection.cancel(sessionId);
  }

  configure(sessionId: string, optionId: string, value: string) {
    return this.request(`set ${optionId} of ${sessionId} to ${value}`, async () => {
      await this.connection.configure(sessionId, optionId, value);

      return 'set';
    });
  }

  retitle(sessionId: string) {
    return this.request(`retitle ${sessionId}`, () => this.connection.setTitle(sessionId, 'Title'));
  }

  end(sessionId: string, how: 'close' | 'delete') {
    const history = this.world.ledger.of(sessionId);
    const view = this.views.get(sessionId);
    const isOpening = [...this.unanswered].some(({ label }) => label.startsWith('open'));
    const isAttached = view?.state === 'open' && view.isAnnounced && history.isOwned && !isOpening;
    const pending = isAttached && how === 'close' ? [...history.waiting.keys()] : [];

    return this.request(`${how} ${sessionId}`, async () => {
      history.closesUnderWay += 1;
      history.questions.userDismissed();

      try {
        await this.connection[how](sessionId);
      } finally {
        history.closesUnderWay -= 1;
        this.views.get(sessionId)?.end('closed');
      }

      // If the editor was lost on the way, the inbox is kept.
      if (this.state === 'connected' && !view?.isCutOff && !history.hasLostWrites) {
        this.world.check(!pending.some((id) => history.waiting.has(id)), 'a close discards input');
      }

      return 'ended';
    });
  }

  async disconnect() {
    if (this.state === 'killed') return;

    const disconnecting = this.request('disconnect', async () => {
      await this.connection.disconnect();

      return 'gone';
    });

    this.state = 'gone';
    for (const view of this.views.values()) view.end('lost');

    await disconnecting;
  }

  kill() {
    if (this.state === 'killed') return;

    for (const view of this.views.values()) {
      view.crashedAt = this.world.scheduler.now;
      view.end('lost');
    }

    this.state = 'killed';
    this.unanswered.clear();
  }

  private makeView(sessionId: string) {
    const isNew = !this.world.ledger.of(sessionId).isKnown;
    const view = new View(this.world, sessionId, this.capabilities, isNew);

    if (this.state !== 'connected') view.end('lost');

    this.views.get(sessionId)?.end('closed');
    this.views.set(sessionId, view);
    this.world.views.push(view);

    return view;
  }

  private async request(label: string, send: () => Promise<string>) {
    const { world } = this;
    const entry = { label };

    world.trace(label);
    this.unanswered.add(entry);

    const outcome = await send().catch((error: unknown) => {
      const { code, message } = Failure.from(error);

      world.check(code !== 'internal', 'every failure is typed', `${label}: ${message}`);

      return code;
    });

    this.unanswered.delete(entry);
    world.trace(`${label} -> ${outcome}`);

    return outcome;
  }
}

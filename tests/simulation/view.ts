import type { Deferred } from '../../src/domain/base/async.js';
import type { SessionView } from '../../src/domain/view/attachment.js';
import type { DialogPlace } from '../../src/ports/dialog.js';
import type { Update } from '../../src/ports/update-sink.js';
import { MemoryDialog } from '../support/memory-dialog.js';
import { MemoryUpdateSink } from '../support/memory-update-sink.js';
import type { World } from './world.js';

/** An input that was answered while this many updates had arrived. */
export interface Answer {
  readonly mark: string;
  readonly outcome: string;
  readonly updates: number;
}

/** What an editor sees of one session from one opening of it, and the user who answers there. */
export class View implements SessionView {
  readonly screen = new MemoryUpdateSink();
  readonly arrivalTimes: number[] = [];
  readonly answers: Answer[] = [];
  /** The ids of the messages that were first sent through it, in v2. */
  readonly receipts: string[] = [];
  readonly dialog;

  /** It was shown the session from its first event. */
  hasWholeHistory = false;
  isAnnounced = false;
  /** `closed` if the editor was still listening as it ended. */
  state: 'open' | 'closed' | 'lost' = 'open';
  /** Its sink failed or timed out, so nothing more can be asked of what it shows. */
  isCutOff = false;
  /** In v2, a resume left its running work for the next view to end. */
  isTakenOver = false;
  crashedAt: number | undefined;

  constructor(
    private readonly world: World,
    readonly sessionId: string,
    readonly capabilities: SessionView['capabilities'],
    /** The editor learns its id only from the response. */
    private readonly isNew: boolean,
  ) {
    this.dialog = new MemoryDialog(world.random.chance(0.5));

    this.dialog.onChoice = ({ dialog: { place, options }, reply }) => {
      const kind = world.random.pick(['allow_once', 'allow_once', 'allow_once', 'reject_once', '']);

      this.checkOpen('a dialog');
      world.check(
        this.screen.ofType('card_opened').some(({ callId }) => callId === place.callId),
        'a permission request follows its card',
        place.callId,
      );
      void this.think(place, reply, options.find((option) => option.kind === kind)?.id);
    };

    this.dialog.onForm = ({ dialog: { place }, reply }) => {
      this.checkOpen('a form');
      void this.think(place, reply, { type: 'answered', values: { question_1: 'a' } } as const);
    };
  }

  readonly sink = {
    send: async (updates: readonly Update[]) => {
      const { world, screen } = this;
      const types = updates.map(({ type }) => type).join(', ');

      this.checkOpen(types);
      world.check(this.isAnnounced || !this.isNew, 'nothing names a session before its response');

      const writeMs = world.machine.limits.updateWriteSeconds * 1000;
      const unwatch = world.scheduler.after(writeMs - 1, 'a write is overdue', () => {
        this.isCutOff = true;
      });

      await world.faults.pause('sink', `${types} for ${this.sessionId}`);
      unwatch();

      if (world.faults.fails('sink')) {
        this.isCutOff = true;
        screen.lose();
      }

      await screen.send(updates);

      for (const update of updates) {
        this.arrivalTimes.push(world.scheduler.now);
        world.trace(`    ${this.sessionId} shows ${JSON.stringify(update).slice(0, 150)}`);
      }
    },
  };

  /** The first ending counts. */
  end(state: 'closed' | 'lost') {
    if (this.state === 'open') this.state = state;
  }

  private checkOpen(what: string) {
    this.world.check(this.state === 'open', 'nothing is sent for a destroyed session', what);
  }

  private async think<T>(place: DialogPlace, reply: Deferred<T>, value: T) {
    const { faults, scheduler, random, ledger } = this.world;
    const { questions } = ledger.of(this.sessionId);

    questions.dialogShown(place.callId);
    await faults.pause('dialog', 'is read');
    await scheduler.gate(`the user answers ${JSON.stringify(value)}`, random.pick([0, 30, 2000]));

    const fails = faults.fails('dialog');

    if (fails || value === undefined) questions.userDismissed();
    if (fails) reply.reject(new Error('The dialog could not be shown.'));
    else reply.resolve(value);
  }
}

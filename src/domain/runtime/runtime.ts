import type { ClockPort } from '../../ports/clock.js';
import type { IdPort } from '../../ports/ids.js';
import type { LoggerPort } from '../../ports/logger.js';
import type {
  OpenRequest,
  OptionsRequest,
  RuntimeClient,
  RuntimePort,
  SessionHandle,
} from '../../ports/runtime.js';
import type { SessionPage, SessionQuery, SessionStorePort } from '../../ports/session-store.js';
import type { Client } from '../agent/agent-run.js';
import { sessionEnded } from '../agent/journal.js';
import type { Subscription } from '../agent/subscriptions.js';
import { chosenTitle } from '../agent/title.js';
import { abortable, onAbort, reasonOf, runAll } from '../base/async.js';
import type { Notice, SettingOption } from '../base/events/values.js';
import { isFailure, messageOf } from '../base/failure.js';
import type { Limits } from '../base/limits.js';
import type { Redactor } from '../base/text/redactor.js';
import type { Session } from '../session/session.js';
import { GuardedStore } from './guarded-store.js';
import type { Opening, RequestChecker } from './opening.js';
import { requireSession } from './ownership.js';
import { type PlaceCount, type Resident, Residency } from './residency.js';
import { ResidentHandle } from './resident-handle.js';
import { SessionOpener, type LoadedSession } from './session-opener.js';
import { usedSessions } from './used-sessions.js';

/** A session with everything that was made for it. Destroying it also closes its log. */
export interface SessionScope extends Resident {
  readonly session: Session;

  clientFor(opening: Opening): Client;
}

export interface RuntimeDependencies {
  readonly checker: RequestChecker;
  readonly store: SessionStorePort;
  /** If it rejects, it has disposed of all that it made, except the log. */
  readonly createScope: (loaded: LoadedSession) => Promise<SessionScope>;
  readonly clock: ClockPort;
  readonly ids: IdPort;
  readonly logger: LoggerPort;
  readonly limits: Limits;
  readonly redactor: Redactor;
  /** What becomes of running work when a session's last client leaves. */
  readonly unattendedWork: 'abort' | 'finish';
  readonly places?: PlaceCount;
}

type Findings = Pick<LoadedSession, 'notices' | 'missingRecords'>;

/** A session that is in use cannot move to the folder of a client that joins it. */
async function folderNotices(
  { state }: Session,
  opening: Opening,
  checker: RequestChecker,
): Promise<Notice[]> {
  if (await checker.isSameFolder(opening, state.cwd)) return [];

  return [
    {
      severity: 'warning',
      title: `This session is in use in ${state.cwd}, and goes on working there.`,
      description: `Start a new session to work in ${opening.cwd}.`,
    },
  ];
}

/** Opens, shares and releases the sessions of one process. */
export class Runtime implements RuntimePort {
  private readonly residency: Residency<SessionScope>;
  private readonly store: GuardedStore;
  private readonly opener: SessionOpener;
  /** For requests that open no session: those of the configuration that was read last. */
  private limits: Limits;
  private isDraining = false;
  private isDisposed = false;

  constructor(private readonly dependencies: RuntimeDependencies) {
    this.residency = new Residency((error) => this.logDisposal(error), dependencies.places);
    this.limits = dependencies.limits;
    this.store = new GuardedStore(dependencies.store, dependencies.clock, () => this.limits);
    this.opener = new SessionOpener(this.store, dependencies.clock, dependencies.checker);
  }

  get residentCount(): number {
    return this.residency.sessionIds.length;
  }

  open(request: OpenRequest, client: RuntimeClient, signal: AbortSignal): Promise<SessionHandle> {
    const { checker, ids } = this.dependencies;
    const { target } = request;
    const sessionId = target.kind === 'existing' ? target.sessionId : ids.next('session');

    return this.residency.inOrder(sessionId, async () => {
      const opening = await abortable(checker.check(sessionId, request, client), signal);
      const resident = this.residency.get(sessionId);
      this.limits = opening.configuration.limits;

      // Its memory may be the only copy, and replacing it would be the end of that.
      if (resident) await abortable(resident.session.restoreLog(), signal);

      if (signal.aborted) throw reasonOf(signal);
      if (this.isDisposed) throw sessionEnded();

      if (!resident || !this.mustStay(resident, opening)) {
        return this.admit(opening, signal).catch((error: unknown) => this.abandon(opening, error));
      }

      const notices = await folderNotices(resident.session, opening, checker);

      if (request.options) await resident.session.adopt(request.options);

      return this.join(resident, opening, { notices });
    });
  }

  async options(
    { sessionId, ...folders }: OptionsRequest,
    client: RuntimeClient,
  ): Promise<readonly SettingOption[]> {
    const target: OpenRequest['target'] =
      sessionId === undefined ? { kind: 'new' } : { kind: 'existing', sessionId };
    const request = { ...folders, target, mcpServers: [] };
    const opening = await this.dependencies.checker.check(sessionId ?? '', request, client);
    const resident = this.residency.get(opening.sessionId);

    if (resident && this.mustStay(resident, opening)) return resident.session.options;

    return this.opener.options(opening, resident?.session.state);
  }

  list(query: SessionQuery): Promise<SessionPage> {
    const { checker } = this.dependencies;
    const cwd = query.cwd && checker.storedNameOf(query.cwd);

    return usedSessions(this.store, { ...query, cwd }, this.limits.sessionsPerPage);
  }

  setTitle(sessionId: string, wanted: string): Promise<string> {
    return this.residency.inOrder(sessionId, async () => {
      const title = chosenTitle(this.dependencies.redactor.text(wanted), this.limits);
      const session = this.residency.get(sessionId)?.session;

      if (session) await session.setTitle(title);
      else await this.opener.retitle(sessionId, title, this.limits);

      return title;
    });
  }

  delete(sessionId: string): Promise<void> {
    return this.residency.inOrder(sessionId, async () => {
      await this.residency.release(sessionId).catch((error: unknown) => this.logDisposal(error));
      await this.store.delete(sessionId, this.limits.lockWaitSeconds * 1000);
    });
  }

  /** Ends the session here, whoever is attached. It stays stored. */
  release(sessionId: string): Promise<void> {
    return this.residency.inOrder(sessionId, () => this.residency.release(sessionId));
  }

  /** Refuses input from now on. Resolves once the work that is running has ended. */
  async drain(): Promise<void> {
    const { residency } = this;

    this.isDraining = true;
    await Promise.all(residency.sessionIds.map(async (id) => residency.get(id)?.session.idle()));
  }

  /** Destroys every session, as a lost connection would, and opens no more. */
  async dispose(): Promise<void> {
    const { residency } = this;

    this.isDisposed = true;
    for (const id of residency.sessionIds) residency.get(id)?.session.hurry();

    await Promise.all(
      residency.sessionIds.map((id) =>
        this.release(id).catch((error: unknown) => this.logDisposal(error)),
      ),
    );
  }

  /** Whether a load must join the resident session rather than replace it. */
  private mustStay({ session }: SessionScope, { clientId, cwd }: Opening): boolean {
    if (session.lost.aborted) return false;
    if (session.subscriptions.hasOtherThan(clientId)) return true;

    return (
      this.dependencies.unattendedWork === 'finish' && (session.isBusy || session.state.cwd === cwd)
    );
  }

  private async admit(opening: Opening, signal: AbortSignal): Promise<SessionHandle> {
    const { sessionId, configuration } = opening;
    let found: Findings = { notices: [] };

    const scope = await this.residency.admit(
      sessionId,
      configuration.limits.residentSessions,
      async () => {
        const loaded = await this.load(opening, signal);
        found = { notices: loaded.notices, missingRecords: loaded.missingRecords };

        try {
          return await this.dependencies.createScope(loaded);
        } catch (error) {
          await loaded.log.close().catch((failure: unknown) => this.logDisposal(failure));
          throw error;
        }
      },
    );

    try {
      if (signal.aborted) throw reasonOf(signal);

      onAbort(scope.session.lost, () => this.releaseLost(sessionId, scope));

      return this.join(scope, opening, found);
    } catch (error) {
      await this.residency
        .release(sessionId)
        .catch((failure: unknown) => this.logDisposal(failure));
      throw error;
    }
  }

  /** Nobody was told the id of a new or forked session that failed, so it must not be listed. */
  private async abandon({ sessionId, request }: Opening, cause: unknown): Promise<never> {
    const { store } = this;
    const { target } = request;

    // Making room would not help with an id that names nothing, so that is the error to give.
    if (target.kind !== 'new' && isFailure(cause, 'capacity')) {
      await requireSession(store, target.sessionId);
    }

    if (target.kind !== 'existing') {
      await store.delete(sessionId, 0).catch((error: unknown) => this.logDisposal(error));
    }

    throw cause;
  }

  private async load(opening: Opening, signal: AbortSignal): Promise<LoadedSession> {
    const { target } = opening.request;

    switch (target.kind) {
      case 'new':
        return this.opener.create(opening);
      case 'existing':
        return this.opener.load(opening, signal);
      case 'fork':
        return this.residency.inOrder(target.sessionId, () => {
          const resident = this.residency.get(target.sessionId)?.session.state.history;

          return this.opener.fork(opening, { ...target, resident }, signal);
        });
    }
  }

  private join(
    scope: SessionScope,
    opening: Opening,
    { notices, missingRecords }: Findings,
  ): SessionHandle {
    const { session } = scope;
    const { subscription, opened } = session.join(scope.clientFor(opening));

    for (const notice of notices) subscription.push({ type: 'notice', notice });

    return new ResidentHandle({
      session,
      subscription,
      opened,
      missingRecords,
      ids: this.dependencies.ids,
      isDraining: () => this.isDraining,
      leave: (first) =>
        this.residency.inOrder(opened.sessionId, async () => {
          if (!subscription.hasEnded) {
            await runAll([
              () => first?.(),
              () => this.leave(opened.sessionId, scope, subscription),
            ]);
          }
        }),
    });
  }

  private async leave(
    sessionId: string,
    scope: SessionScope,
    subscription: Subscription,
  ): Promise<void> {
    scope.session.leave(subscription);
    await this.releaseIfUnwanted(sessionId, scope);
  }

  private async releaseIfUnwanted(sessionId: string, scope: SessionScope): Promise<void> {
    const { session } = scope;
    if (this.residency.get(sessionId) !== scope || !session.subscriptions.isEmpty) return;

    if (this.dependencies.unattendedWork === 'abort' || !session.isBusy) {
      await this.residency.release(sessionId);

      return;
    }

    session
      .idle()
      .then(() => this.residency.inOrder(sessionId, () => this.releaseIfUnwanted(sessionId, scope)))
      .catch((error: unknown) => this.logDisposal(error));
  }

  private releaseLost(sessionId: string, scope: SessionScope): void {
    const { residency } = this;
    const cause = reasonOf(scope.session.lost).message;

    this.dependencies.logger.log('warn', 'A session was lost.', { sessionId, cause });

    residency
      .inOrder(sessionId, async () => {
        if (residency.get(sessionId) === scope) await residency.release(sessionId);
      })
      .catch((error: unknown) => this.logDisposal(error));
  }

  private logDisposal(error: unknown): void {
    this.dependencies.logger.log('error', 'A session was not disposed of cleanly.', {
      cause: messageOf(error),
    });
  }
}

import { isDeepStrictEqual } from 'node:util';
import { sessionEnded } from '../../../domain/agent/journal.js';
import { reasonOf, WorkInProgress } from '../../../domain/base/async.js';
import { messageOf } from '../../../domain/base/failure.js';
import type { Environment } from '../../../ports/configuration.js';
import type { IdPort } from '../../../ports/ids.js';
import type { OpenedSession, RuntimePort, SessionHandle } from '../../../ports/runtime.js';
import type { Peer, PeerDependencies } from '../peer.js';
import * as protocol from '../protocol.js';
import type { Admissions } from './admissions.js';
import { Feed } from './feed.js';
import { RemoteEditor } from './remote-editor.js';

interface GuestDependencies extends PeerDependencies {
  readonly runtime: RuntimePort;
  readonly admissions: Admissions;
  readonly ids: IdPort;
}

interface Seat {
  readonly clientId: string;
  readonly feed: Feed;
}

/** All that the host does for one link whose client has said hello. */
export class Guest {
  private readonly seats = new Map<string, Seat>();
  private readonly editor: RemoteEditor;
  /** Opens and submissions. A client that comes back must find them done. */
  private readonly work = new WorkInProgress();
  private environment: Environment = {};
  private departure: Promise<void> | undefined;

  constructor(
    private readonly peer: Peer,
    private readonly dependencies: GuestDependencies,
  ) {
    this.editor = new RemoteEditor(peer, dependencies.ids, (owner) => this.shown(owner));
    this.serveSessions();
    this.serveSeats();
  }

  /** Closes the link and lets go of its sessions, whose admitted work goes on. */
  leave(): Promise<void> {
    this.peer.close();

    return (this.departure ??= this.detachAll());
  }

  private serveSessions(): void {
    const { peer } = this;
    const { runtime, admissions } = this.dependencies;

    peer.serve(protocol.OPEN, (params, signal) => this.track(this.open(params, signal)));
    peer.serve(protocol.LIST, (query) => runtime.list(query));
    peer.serve(protocol.SET_TITLE, ({ sessionId, title }) => runtime.setTitle(sessionId, title));
    peer.serve(protocol.DELETE, ({ sessionId }) => runtime.delete(sessionId));
    peer.serve(protocol.QUERY, ({ inputId }) => admissions.query(inputId));
  }

  private serveSeats(): void {
    const { peer } = this;
    const { admissions } = this.dependencies;
    const handleOf = (seat: string): SessionHandle => this.feedOf(seat).handle;

    peer.serve(
      protocol.NEXT,
      ({ seat, after, waitSeconds }) =>
        this.seats.get(seat)?.feed.next(after, waitSeconds * 1000) ?? null,
    );

    peer.serve(protocol.SUBMIT, async ({ seat, submission }) => {
      const feed = this.feedOf(seat);

      const admission = await this.track(
        admissions.admit(submission.inputId, () => feed.handle.submit(submission)),
      );
      feed.noteTurn();

      return admission;
    });

    peer.serve(protocol.CONFIGURE, async ({ seat, optionId, value }) => {
      const feed = this.feedOf(seat);
      const options = await feed.handle.configure(optionId, value);

      // The updates about the change go out before its answer, as they do in one process.
      await feed.shown();

      return options;
    });

    peer.serve(protocol.READ, ({ seat, after, upTo }) => this.feedOf(seat).read(after, upTo));
    peer.serve(protocol.READY, ({ seat }) => handleOf(seat).ready());
    peer.serve(protocol.UPLOAD, ({ seat, content }, signal) =>
      handleOf(seat).upload(content, signal),
    );
    peer.serve(protocol.STOP, ({ seat, request }) => handleOf(seat).stop(request));
    peer.serve(protocol.STOP_SUBAGENT, ({ seat, agentId }) => handleOf(seat).stopSubagent(agentId));
    peer.serve(protocol.ANSWER, ({ seat, interactionId, answer }) =>
      handleOf(seat).answer(interactionId, answer),
    );
    peer.serve(protocol.CLOSE, ({ seat, turnId }) => this.unseat(seat)?.close({ turnId }));
    peer.serve(protocol.DETACH, ({ seat }) => this.unseat(seat)?.detach());
  }

  private async open(params: protocol.OpenParams, signal: AbortSignal): Promise<OpenedSession> {
    const { seat, clientId, request, offer } = params;

    // What is learned about an environment, such as its login path, is kept by its identity.
    if (!isDeepStrictEqual(params.environment, this.environment)) {
      this.environment = params.environment;
    }

    const handle = await this.dependencies.runtime.open(
      request,
      {
        id: clientId,
        environment: this.environment,
        services: (sessionId) => this.editor.services({ clientId, sessionId }, offer),
      },
      signal,
    );

    if (signal.aborted) {
      await handle.detach();
      throw reasonOf(signal);
    }

    this.seat(seat, clientId, handle);

    return handle.opened;
  }

  private seat(seat: string, clientId: string, handle: SessionHandle): void {
    const feed = new Feed({
      ...this.dependencies,
      handle,
      personalise: (event) => this.editor.personalise(event),
      onTurnChange: (turnId) => this.peer.notify(protocol.TURN, { seat, turnId }),
    });

    this.seats.set(seat, { clientId, feed });

    feed
      .run()
      .finally(() => this.seats.delete(seat))
      .catch((error: unknown) => this.log('A subscription was lost', error));
  }

  private async shown({ clientId, sessionId }: protocol.Owner): Promise<void> {
    const seat = [...this.seats.values()].find(
      (each) => each.clientId === clientId && each.feed.handle.opened.sessionId === sessionId,
    );

    await seat?.feed.shown();
  }

  private feedOf(seat: string): Feed {
    const found = this.seats.get(seat);
    if (!found) throw sessionEnded();

    return found.feed;
  }

  private unseat(seat: string): SessionHandle | undefined {
    const found = this.seats.get(seat);
    if (!found) return undefined;

    const { handle } = found.feed;

    this.seats.delete(seat);
    this.editor.withdraw({ clientId: found.clientId, sessionId: handle.opened.sessionId });

    return handle;
  }

  private async detachAll(): Promise<void> {
    await this.work.ended();

    await Promise.all(
      [...this.seats.values()].map(({ feed }) =>
        feed.handle.detach().catch((error: unknown) => this.log('Could not detach', error)),
      ),
    );
  }

  private track<T>(work: Promise<T>): Promise<T> {
    this.work.add(work);

    return work;
  }

  private log(message: string, error: unknown): void {
    this.dependencies.logger.log('warn', message, { cause: messageOf(error) });
  }
}

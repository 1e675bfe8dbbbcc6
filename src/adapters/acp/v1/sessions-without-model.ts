import { Failure, isFailure } from '../../../domain/base/failure.js';
import type { Connection } from '../../../domain/view/connection.js';
import type { AccountPort } from '../../../ports/account.js';
import type { OpenedSession, OpenRequest } from '../../../ports/runtime.js';

const MODEL_OPTION = 'model';

/**
 * For an editor that cannot sign in. Its session opens although there is no model, and refuses each
 * prompt with the steps to take until they have been taken.
 */
export class SessionsWithoutModel {
  private readonly requests = new Map<string, OpenRequest>();

  constructor(
    private readonly connection: Connection,
    private readonly account: AccountPort,
  ) {}

  has(sessionId: string): boolean {
    return this.requests.has(sessionId);
  }

  async create(request: OpenRequest, open: () => Promise<OpenedSession>): Promise<OpenedSession> {
    // Once the offline model stands in, opening no longer tells that there is no other.
    if (this.requests.size === 0) {
      try {
        return await open();
      } catch (error) {
        if (!isFailure(error, 'auth_required')) throw error;
      }
    }

    await this.account.useOffline({ isStored: false });

    const opened = await open();
    this.requests.set(opened.sessionId, request);

    return opened;
  }

  /** Opens the session again with the model that has been set up, or rejects with the steps. */
  async giveModel(sessionId: string, signal: AbortSignal): Promise<void> {
    const request = this.requests.get(sessionId);
    if (!request) return;

    await this.account.refresh().catch((error: unknown) => {
      const { message } = Failure.from(error);

      // CodeCompanion prints `data.error` with its lines, and any sign-in error as a Lua table too.
      throw new Failure('configuration', message, { data: { error: message } });
    });

    const options = (await this.connection.options(request))
      .filter(({ id }) => id === MODEL_OPTION)
      .map(({ id, value }) => ({ optionId: id, value }));

    await this.connection.open(
      { ...request, target: { kind: 'existing', sessionId }, options },
      { replay: false, announced: Promise.resolve(), signal },
    );
    this.requests.delete(sessionId);
  }
}

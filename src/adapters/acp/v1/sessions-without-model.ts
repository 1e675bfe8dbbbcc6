import { Failure, isFailure } from '../../../domain/base/failure.js';
import { OFFLINE_MODEL } from '../../../domain/setup/model-name.js';
import type { Connection } from '../../../domain/view/connection.js';
import type { AccountPort } from '../../../ports/account.js';
import type { OpenedSession, OpenRequest } from '../../../ports/runtime.js';
import type { Request } from '../link.js';
import { type SessionRequests, type SetupParams, toOpenRequest } from '../session-requests.js';

const MODEL_OPTION = 'model';
const NEW = { kind: 'new' } as const;

/**
 * For an editor that cannot sign in. Its session opens although there is no model, and refuses each
 * prompt with the steps to take until they have been taken.
 */
export class SessionsWithoutModel {
  private readonly requests = new Map<string, OpenRequest>();

  constructor(
    private readonly connection: Connection,
    private readonly sessions: SessionRequests,
    private readonly account: AccountPort,
  ) {}

  has(sessionId: string): boolean {
    return this.requests.has(sessionId);
  }

  /** Only this session gets a stand-in. A stored one that is loaded later must keep its model. */
  async create(request: Request<SetupParams>): Promise<OpenedSession> {
    try {
      return await this.sessions.open(NEW, request);
    } catch (error) {
      if (!isFailure(error, 'auth_required')) throw error;
    }

    const { params } = request;
    const configOptions = [
      ...(params.configOptions ?? []).filter(({ configId }) => configId !== MODEL_OPTION),
      { configId: MODEL_OPTION, value: OFFLINE_MODEL },
    ];

    const opened = await this.sessions.open(NEW, {
      ...request,
      params: { ...params, configOptions },
    });

    this.requests.set(opened.sessionId, toOpenRequest(NEW, params));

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

import {
  client,
  type ClientConnection,
  type ContentBlock,
  type InitializeRequest,
  type Stream,
} from '@agentclientprotocol/sdk/unstable';
import * as z from 'zod';
import type {
  AgentDescription,
  AgentLink,
  ClientSide,
  Method,
  Params,
  Replies,
} from './agent-link.js';

const Steerable = z.object({ steering: z.object({ supported: z.literal(true) }) });
const Steered = z.object({ outcome: z.enum(['injected', 'startedNewTurn']) });

export class V1Link implements AgentLink {
  readonly connection: ClientConnection;
  readonly canWithdraw = false;
  description: AgentDescription = {};

  constructor(stream: Stream, side: ClientSide) {
    const { questions } = side;
    const app = client({ name: 'berth' })
      .onNotification('session/update', ({ params: { sessionId, update } }) =>
        side.receive(sessionId, [update], update),
      )
      .onNotification('auth/status_update', ({ params }) => side.noteAuth(params))
      .onRequest('session/request_permission', ({ params, signal }) =>
        questions.permit(params, signal),
      )
      .onRequest('elicitation/create', ({ params, signal }) => questions.answer(params, signal))
      .onNotification('elicitation/complete', ({ params }) =>
        questions.complete(params.elicitationId),
      );

    side.serve(app);
    this.connection = app.connect(stream);
  }

  get canSteer(): boolean {
    return Steerable.safeParse(this.description._meta).success;
  }

  /** The SDK checks neither the request nor the reply, so this also greets an agent of v2. */
  async initialize(request: InitializeRequest): Promise<unknown> {
    const reply = await this.connection.agent.request('initialize', request);

    this.description = { ...reply };

    return reply;
  }

  request<M extends Method>(method: M, params: Params<M>): Promise<Replies[M]> {
    return this.connection.agent.request<M>(method, params);
  }

  extension(method: string, params: object): Promise<unknown> {
    return this.connection.agent.request(method, params);
  }

  async steer(sessionId: string, prompt: ContentBlock[]): Promise<boolean> {
    const _meta = { steering: { idleBehavior: 'promptRequired' } };
    const answer = await this.extension('_session/steering', { sessionId, prompt, _meta });

    return Steered.safeParse(answer).success;
  }

  cancel(sessionId: string): Promise<void> {
    return this.connection.agent.notify('session/cancel', { sessionId });
  }
}

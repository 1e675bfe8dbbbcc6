import {
  type AgentCapabilities,
  type AgentRequestMethod,
  type AgentRequestParamsByMethod,
  type AgentRequestResponsesByMethod,
  type AuthMethod,
  type ClientApp,
  type ClientCapabilities,
  type ClientConnection,
  type InitializeResponse,
  ndJsonStream,
  PROTOCOL_VERSION,
  RequestError,
} from '@agentclientprotocol/sdk/unstable';
import * as z from 'zod';
import { Deferred } from '../../domain/base/async.js';
import { Failure, isFailure } from '../../domain/base/failure.js';
import type { ClockPort } from '../../ports/clock.js';
import { CLIENT_LIMITS } from '../limits.js';
import { failureOf } from './agent-errors.js';
import { AgentProcess, type Launch } from './agent-process.js';

const Versioned = z.object({ protocolVersion: z.literal(PROTOCOL_VERSION) });
const Steerable = z.object({ steering: z.object({ supported: z.literal(true) }) });

const Named = z.object({ sessionId: z.string().min(1) });

/** What the client cannot do without in each reply. The SDK checks only an agent's own requests. */
const ESSENTIALS: Partial<Record<AgentRequestMethod, z.ZodType>> = {
  initialize: z.object({
    authMethods: z.array(z.object({ id: z.string(), name: z.string() })).nullish(),
  }),
  'session/new': Named,
  'session/list': z.object({ sessions: z.array(Named.extend({ title: z.string().nullish() })) }),
  'session/prompt': z.object({ stopReason: z.string() }),
};

/** The connection to one agent. Every request fails as a `Failure` that a person can act on. */
export class AgentConnection {
  /** Resolves, with the cause, when the agent can no longer be reached. */
  readonly lost: Promise<Failure>;
  private readonly process: AgentProcess;
  private readonly connection: ClientConnection;
  private initialized?: InitializeResponse;

  constructor(
    readonly launch: Launch,
    app: ClientApp,
    private readonly clock: ClockPort,
  ) {
    this.process = new AgentProcess(launch, clock);
    this.connection = app.connect(ndJsonStream(this.process.input, this.process.output));
    this.lost = this.watchForLoss();
  }

  get capabilities(): AgentCapabilities {
    return this.initialized?.agentCapabilities ?? {};
  }

  get authMethods(): readonly AuthMethod[] {
    return this.initialized?.authMethods ?? [];
  }

  get name(): string {
    const info = this.initialized?.agentInfo;

    return [info?.title ?? info?.name, info?.version].join(' ').trim() || this.launch.label;
  }

  get canSteer(): boolean {
    return Steerable.safeParse(this.initialized?._meta).success;
  }

  /** Whether it takes allow rules, and a stored session's mode, with the request that opens it. */
  get takesPermissions(): boolean {
    return this.initialized?._meta?.['berth/permissions'] === true;
  }

  async initialize(clientCapabilities: ClientCapabilities, version: string): Promise<void> {
    const initialized = await this.inTime(
      this.request('initialize', {
        protocolVersion: PROTOCOL_VERSION,
        clientCapabilities,
        clientInfo: { name: 'berth', title: 'Berth', version },
      }),
    );

    if (!Versioned.safeParse(initialized).success) {
      throw new Failure(
        'protocol_version',
        `${this.launch.label} does not speak protocol version ${PROTOCOL_VERSION} of ACP. Update it, or use another agent.`,
      );
    }

    this.initialized = initialized;
  }

  async request<Method extends AgentRequestMethod>(
    method: Method,
    params: AgentRequestParamsByMethod[Method],
  ): Promise<AgentRequestResponsesByMethod[Method]> {
    const reply = await this.explained(() => this.connection.agent.request<Method>(method, params));
    const invalid = invalidPartOf(method, reply);
    if (invalid === undefined) return reply;

    throw this.notAnAgent(`answered ${method} without a valid "${invalid}"`);
  }

  /** A request that is no part of the protocol. */
  extension(method: string, params: object): Promise<unknown> {
    return this.explained(() => this.connection.agent.request(method, params));
  }

  cancel(sessionId: string): void {
    // An agent that has gone has no turn left to stop.
    this.explained(() => this.connection.agent.notify('session/cancel', { sessionId })).catch(
      () => undefined,
    );
  }

  /** Disconnects at once, so that nothing more is answered, and ends the agent. */
  close(): Promise<void> {
    this.connection.close();

    return this.process.stop(this.initialized ? CLIENT_LIMITS.agentStopSeconds * 1000 : 0);
  }

  private async explained<T>(send: () => Promise<T>): Promise<T> {
    try {
      return await send();
    } catch (error) {
      if (error instanceof RequestError) throw failureOf(error);

      throw this.connection.signal.aborted ? await this.lost : Failure.from(error);
    }
  }

  private async watchForLoss(): Promise<Failure> {
    await Promise.race([this.connection.closed, this.process.ended()]);

    const cause = await this.process.explainLoss();
    this.connection.close();

    return cause;
  }

  private async inTime<T>(reply: Promise<T>): Promise<T> {
    const late = new Deferred<never>();
    const timers: (() => void)[] = [];
    let isWaiting = true;

    const failAfter = (seconds: number, problem: string): void => {
      if (!isWaiting) return;

      timers.push(this.clock.schedule(seconds * 1000, () => late.reject(this.notAnAgent(problem))));
    };

    failAfter(CLIENT_LIMITS.agentStartSeconds, 'did not answer');
    void this.process.noise.then((noise) =>
      failAfter(CLIENT_LIMITS.noisyAgentStartSeconds, `printed "${noise}" instead of answering`),
    );

    try {
      return await Promise.race([reply, late.promise]);
    } catch (error) {
      if (!isFailure(error, 'agent_error')) throw error;

      throw this.notAnAgent(`refused to start (${error.message})`);
    } finally {
      isWaiting = false;
      for (const unschedule of timers) unschedule();
    }
  }

  private notAnAgent(problem: string): Failure {
    return new Failure(
      'not_an_agent',
      `${this.launch.label} ${problem}. Check that the command serves ACP on its standard streams.`,
    );
  }
}

/** The part of a reply that is missing or malformed, if any is. */
function invalidPartOf(method: AgentRequestMethod, reply: unknown): string | undefined {
  const issue = ESSENTIALS[method]?.safeParse(reply).error?.issues[0];

  return issue && (issue.path.join('.') || 'result');
}

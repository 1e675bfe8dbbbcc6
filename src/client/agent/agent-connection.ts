import {
  type AgentCapabilities,
  type AuthMethod,
  type ClientCapabilities,
  type ContentBlock,
  ndJsonStream,
  RequestError,
} from '@agentclientprotocol/sdk/unstable';
import * as z from 'zod';
import { Deferred, waitAtMost } from '../../domain/base/async.js';
import { Failure, isFailure } from '../../domain/base/failure.js';
import type { ClockPort } from '../../ports/clock.js';
import { CLIENT_LIMITS } from '../limits.js';
import type { ProtocolVersion } from '../options.js';
import { failureOf } from './agent-errors.js';
import type { AgentLink, ClientSide, Method, Params, Replies } from './agent-link.js';
import { AgentProcess, type Launch } from './agent-process.js';
import { greeting, Handover, stepsDown, versionOf } from './handshake.js';
import { V1Link } from './v1-link.js';

const LAST_MESSAGES_MS = 1000;
const BACKLOG_MS = 30_000;

type Extension = `berth/${'permissions' | 'detach' | 'reason' | 'budget' | 'outputSchema'}`;

const Named = z.object({ sessionId: z.string().min(1) });

const V1Description = z.object({
  authMethods: z.array(z.object({ id: z.string(), name: z.string() })).nullish(),
});

/** What the client cannot do without in each reply. In v1 the SDK checks none of them. */
const ESSENTIALS: Partial<Record<Method, z.ZodType>> = {
  'session/new': Named,
  'session/list': z.object({ sessions: z.array(Named.extend({ title: z.string().nullish() })) }),
  'session/prompt': z.object({ stopReason: z.string() }),
};

/**
 * The connection to one agent, in the version that both speak. Every request fails as a `Failure`
 * that a person can act on.
 */
export class AgentConnection {
  /** Resolves, with the cause, when the agent can no longer be reached. */
  readonly lost: Promise<Failure>;
  private readonly process: AgentProcess;
  private readonly handover?: Handover;
  /** It greets the agent, and stays unless that chooses v2. */
  private readonly first: V1Link;
  private readonly disconnected = new Deferred();
  private link: AgentLink;
  private isInitialized = false;

  constructor(
    readonly launch: Launch,
    private readonly side: ClientSide,
    private readonly clock: ClockPort,
    private readonly versions: readonly ProtocolVersion[] = [1],
  ) {
    this.process = new AgentProcess(launch, clock);

    const stream = ndJsonStream(this.process.input, this.process.output);

    this.handover = versions.includes(2) ? new Handover(stream) : undefined;
    this.first = new V1Link(this.handover?.first() ?? stream, side);
    this.link = this.watched(this.first);
    this.lost = this.watchForLoss();
  }

  get capabilities(): AgentCapabilities {
    return this.link.description.agentCapabilities ?? {};
  }

  get authMethods(): readonly AuthMethod[] {
    return this.link.description.authMethods ?? [];
  }

  get name(): string {
    const info = this.link.description.agentInfo;

    return [info?.title ?? info?.name, info?.version].join(' ').trim() || this.launch.label;
  }

  get canSteer(): boolean {
    return this.link.canSteer;
  }

  get canWithdraw(): boolean {
    return this.link.canWithdraw;
  }

  /** Whether it advertises this extension of Berth's. Other agents would pass over its key. */
  takes(key: Extension): boolean {
    return this.link.description._meta?.[key] === true;
  }

  async initialize(capabilities: ClientCapabilities, ownVersion: string): Promise<void> {
    const reply = await this.inTime(this.greet(capabilities, ownVersion, this.versions));
    const version = versionOf(reply);

    if (version === undefined || !this.versions.includes(version)) throw this.wrongVersion();

    await this.explained('initialize', async () => {
      if (this.handover && version === 2) await this.switchToV2(this.handover, reply);
      else V1Description.parse(reply);
    });

    this.isInitialized = true;
  }

  request<M extends Method>(method: M, params: Params<M>): Promise<Replies[M]> {
    return this.explained(method, async () => {
      const reply = await this.link.request(method, params);

      ESSENTIALS[method]?.parse(reply);

      return reply;
    });
  }

  /** A request that is no part of the protocol. */
  extension(method: string, params: object): Promise<unknown> {
    return this.explained(method, () => this.link.extension(method, params));
  }

  /** Adds to the running turn. False if that takes a prompt. */
  steer(sessionId: string, prompt: ContentBlock[]): Promise<boolean> {
    return this.explained('steering', () => this.link.steer(sessionId, prompt));
  }

  cancel(sessionId: string): void {
    // An agent that has gone has no turn left to stop.
    this.explained('session/cancel', () => this.link.cancel(sessionId)).catch(() => undefined);
  }

  /** Disconnects at once, so that nothing more is answered, and ends the agent. */
  close(): Promise<void> {
    this.disconnect();

    return this.process.stop(this.isInitialized ? CLIENT_LIMITS.agentStopSeconds * 1000 : 0);
  }

  /** Asks for each version in turn, until one is not refused. */
  private async greet(
    capabilities: ClientCapabilities,
    ownVersion: string,
    [version = 1, ...others]: readonly ProtocolVersion[],
  ): Promise<unknown> {
    const request = greeting(version, capabilities, ownVersion);
    let reply: unknown;

    try {
      reply = await this.explained('initialize', () => this.first.initialize(request));
    } catch (error) {
      if (others.length > 0 && !isFailure(error, 'agent_lost')) {
        return this.greet(capabilities, ownVersion, others);
      }

      throw isFailure(error, 'protocol_version') ? this.wrongVersion() : error;
    }

    if (!others.includes(1) || !stepsDown(reply)) return reply;

    // The SDK's router makes a request for v1 out of v2's fields alone, which have no files or
    // terminals. An agent that refuses to be greeted twice has read v1's fields the first time.
    return this.greet(capabilities, ownVersion, [1]).catch((error: unknown) => {
      if (isFailure(error, 'agent_lost')) throw error;

      return reply;
    });
  }

  private async switchToV2(handover: Handover, reply: unknown): Promise<void> {
    const { V2Link } = await import('./v2/v2-link.js');

    // The agent may have gone meanwhile.
    this.first.connection.signal.throwIfAborted();

    const link = new V2Link(handover.second(reply), this.side, this.clock);

    this.link = this.watched(link);
    this.first.connection.close();
    await link.initialize();
  }

  private async explained<T>(method: string, send: () => Promise<T>): Promise<T> {
    try {
      return await send();
    } catch (error) {
      if (error instanceof RequestError) throw failureOf(error);

      if (error instanceof z.ZodError) {
        const invalid = error.issues[0]?.path.join('.') || 'result';

        throw this.notAnAgent(`answered ${method} without a valid "${invalid}"`);
      }

      throw this.link.connection.signal.aborted ? await this.lost : Failure.from(error);
    }
  }

  private watched(link: AgentLink): AgentLink {
    void link.connection.closed.then(() => link === this.link && this.disconnected.resolve());

    return link;
  }

  private async watchForLoss(): Promise<Failure> {
    await Promise.race([this.disconnected.promise, this.process.ended()]);

    // The SDK reads one message in each task, so it may still be behind an agent that has gone.
    // It comes to an end by itself, unless a child of the agent's keeps the output open.
    const patience = this.process.hasOutputEnded ? BACKLOG_MS : LAST_MESSAGES_MS;

    await waitAtMost(this.clock, patience, this.disconnected.promise);

    const cause = await this.process.explainLoss();
    this.disconnect();

    return cause;
  }

  private disconnect(): void {
    this.link.connection.close();
    this.handover?.close();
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

  private wrongVersion(): Failure {
    const versions = this.versions.toSorted().join(' or ');
    const advice = this.versions.length > 1 ? 'use another agent' : 'try another --protocol';

    return new Failure(
      'protocol_version',
      `${this.launch.label} does not speak protocol version ${versions} of ACP. Update it, or ${advice}.`,
    );
  }

  private notAnAgent(problem: string): Failure {
    return new Failure(
      'not_an_agent',
      `${this.launch.label} ${problem}. Check that the command serves ACP on its standard streams.`,
    );
  }
}

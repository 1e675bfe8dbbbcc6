import type { ContainerModule } from 'inversify';
import type { ScriptedReply } from '../../src/adapters/memory/scripted-model.js';
import { memoryAdapters } from './memory-adapters.js';
import { createRuntime } from '../../src/composition/root-container.js';
import type { EventOf, SessionEvent } from '../../src/domain/base/events/session-event.js';
import type { Limits } from '../../src/domain/base/limits.js';
import type { ModelRequest } from '../../src/ports/model.js';
import type {
  OpenRequest,
  RuntimePort,
  SessionHandle,
  Submission,
} from '../../src/ports/runtime.js';

export const PROJECT = '/project';

export const calls = (name: string, args: object): ScriptedReply => [{ tool: { name, args } }];

/** How often a model request says this, outside its system prompt. */
export const count = (request: ModelRequest | undefined, needle: string) =>
  JSON.stringify(request?.messages ?? []).split(needle).length - 1;

/** A client of the runtime that pulls every event and keeps it. */
export class Watcher {
  readonly events: SessionEvent[] = [];
  hasEnded = false;
  private readonly inputIds: string[] = [];

  constructor(
    readonly handle: SessionHandle,
    private readonly core: Core,
  ) {
    void this.pull();
  }

  get sessionId() {
    return this.handle.opened.sessionId;
  }

  all<Type extends SessionEvent['type']>(type: Type) {
    return this.events.filter((event): event is EventOf<Type> => event.type === type);
  }

  /** Submits, and lets the session run until it waits for something. Returns the input's id. */
  async send(text: string, manner: Partial<Submission> = {}) {
    const inputId = this.core.ids.next('input');

    this.inputIds.push(inputId);
    await this.handle.submit({ inputId, parts: [{ type: 'text', text }], ...manner });
    await this.core.clock.settle();

    return inputId;
  }

  /** The stop reason or failure code that answered an input, if it has been answered. */
  outcomeOf(inputId: string) {
    const outcome = this.all('input_settled').find((event) => event.inputId === inputId)?.outcome;

    return outcome && ('failure' in outcome ? outcome.failure.code : outcome.stopReason);
  }

  async prompt(text: string) {
    return this.outcomeOf(await this.send(text));
  }

  async cancel() {
    await this.handle.stop({ turnId: this.handle.runningTurnId(), inputIds: this.inputIds });
    await this.core.clock.settle();
  }

  /** Answers the latest permission request with its option of this kind. */
  async choose(kind: string) {
    const { id, request } = this.all('interaction_asked').at(-1)!.interaction;
    const option =
      request.kind === 'permission'
        ? request.options.find((each) => each.kind === kind)
        : undefined;

    await this.handle.answer(id, { type: 'selected', optionId: option!.id });
    await this.core.clock.settle();
  }

  private async pull() {
    for (let events; (events = await this.handle.next());) this.events.push(...events);

    this.hasEnded = true;
  }
}

export type Core = ReturnType<typeof createCore>;

/** The real core over the in-memory adapters, with an empty folder at `PROJECT`. */
export function createCore(
  limits: Partial<Limits> = {},
  unattendedWork: 'abort' | 'finish' = 'abort',
  ...overrides: ContainerModule[]
) {
  const adapters = memoryAdapters(limits);

  adapters.tree.addFolder(PROJECT);

  const core = {
    ...adapters,
    adapters,
    runtime: createRuntime(adapters, unattendedWork, ...overrides),

    /** Opens a session for a client, and declares the client ready. */
    async open(request: Partial<OpenRequest> = {}, clientId = 'editor'): Promise<Watcher> {
      const handle = await openOn(core.runtime, request, clientId);
      const watcher = new Watcher(handle, core);

      handle.ready();
      await adapters.clock.settle();

      return watcher;
    },

    load(
      { sessionId }: { sessionId: string },
      request: Partial<OpenRequest> = {},
      clientId?: string,
    ) {
      return core.open({ target: { kind: 'existing', sessionId }, ...request }, clientId);
    },

    /** The process dies: its logs take no more, and a new runtime stands in its place. */
    crash() {
      adapters.store.crash();
      core.runtime = createRuntime(adapters, unattendedWork, ...overrides);
    },
  };

  return core;
}

export function openOn(
  runtime: RuntimePort,
  request: Partial<OpenRequest> = {},
  clientId = 'editor',
) {
  return runtime.open(
    {
      target: { kind: 'new' },
      cwd: PROJECT,
      additionalDirectories: [],
      mcpServers: [],
      ...request,
    },
    { id: clientId, environment: {}, services: () => ({}) },
    new AbortController().signal,
  );
}

import type { StoredEvent } from '../../../src/domain/base/events/session-event.js';
import type { ModelRequest } from '../../../src/ports/model.js';
import type { World } from '../world.js';
import { History } from './history.js';
import { flawIn, marksIn } from './requests.js';

/** Hears of all that the core asks of its ports, and checks it as it happens. */
export class Ledger {
  private readonly histories = new Map<string, History>();
  private readonly commands = new Set<string>();
  /** The request that each agent has under way. */
  private readonly streams = new Map<string, AbortSignal>();

  constructor(private readonly world: World) {}

  get sessions() {
    return [...this.histories.values()].filter((history) => !history.isDeleted);
  }

  of(sessionId: string) {
    return this.histories.get(sessionId)!;
  }

  created(sessionId: string, events: readonly StoredEvent[]) {
    this.histories.set(sessionId, new History(this.world, sessionId, events));
  }

  deleted(sessionId: string) {
    this.of(sessionId).isDeleted = true;
  }

  crashed() {
    this.streams.clear();
    for (const history of this.histories.values()) history.crashed();
  }

  /** Returns how to say that the request has ended. */
  modelAsked(request: ModelRequest, signal: AbortSignal) {
    const { world, streams } = this;
    const { cacheKey: agent, tools } = request;
    const flaw = flawIn(request);
    const marks = marksIn(request);

    world.trace(`    the model is asked by ${agent}, knowing ${marks.join(' ')}`);
    world.check(!flaw, 'every model request is valid', flaw);
    world.check(new Set(marks).size === marks.length, 'no entry reaches the model twice');

    // Side questions and summaries may run beside a turn, and subagents have no session's id.
    const history = this.histories.get(agent);
    if (tools.length === 0 || !history) return undefined;

    world.check(streams.get(agent)?.aborted ?? true, 'a session never has two turns', agent);
    history.modelAsked(marks);
    streams.set(agent, signal);

    return () => streams.get(agent) === signal && streams.delete(agent);
  }

  commandStarted(sessionId: string, command: string) {
    this.world.check(!this.commands.has(command), 'no call runs twice', command);
    this.commands.add(command);
    this.of(sessionId).checkCommand(command);
  }
}

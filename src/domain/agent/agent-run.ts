import type { ModelPort } from '../../ports/model.js';
import type { WorkInProgress } from '../base/async.js';
import type { Recorder } from '../base/events/recorder.js';
import type { Tool } from '../tools/tool.js';
import type { Workspace } from '../workspace/workspace.js';
import type { AgentState } from './session-state.js';

/** What one client brings to a session. Work that it starts uses this, also after it has left. */
export interface Client {
  readonly clientId: string;
  readonly workspace: Workspace;
  readonly model: ModelPort;
}

/** Whose calls these are, and what ends them. */
export interface Caller {
  readonly agent: AgentState;
  readonly client: Client;
  readonly recorder: Recorder;
  readonly signal: AbortSignal;
  /** Receives calls that are still cleaning up after their cards were ended. */
  readonly leftovers: WorkInProgress;
  /** Awaited before each request and call, by work that outlives a stop. It never rejects. */
  readonly whileHeld?: () => Promise<void>;
}

/** One run of the turn loop, by the session's own agent or by a subagent. */
export interface AgentRun extends Caller {
  /** Offered in addition to the session's tools. */
  readonly ownTools: readonly Tool[];
  /** A subagent's brief, for its system prompt. */
  readonly role?: string;

  /** These inbox entries are about to enter the history. */
  taking?(entryIds: readonly string[]): void;
  /** The inbox was found empty, and nothing more will be taken. */
  sealed?(): void;
  producedOutput?(): void;
  /** False while retries are someone else's business. */
  mayRetry?(): boolean;
  /** Asked before each model request. */
  shouldStop?(): boolean;
}

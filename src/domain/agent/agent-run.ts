import type { ModelPort } from '../../ports/model.js';
import type { WorkInProgress } from '../base/async.js';
import type { Recorder } from '../base/events/recorder.js';
import type { Settings } from '../base/events/values.js';
import type { Limits } from '../base/limits.js';
import { infoIfUsable } from '../setup/options.js';
import type { Tool } from '../tools/tool.js';
import type { Fitting } from '../workspace/fit-images.js';
import type { Workspace } from '../workspace/workspace.js';
import type { AgentState } from './agent-state.js';
import type { OutputDemand } from './output.js';

/** What one client brings to a session. Work that it starts uses this, also after it has left. */
export interface Client {
  readonly clientId: string;
  readonly workspace: Workspace;
  readonly model: ModelPort;
}

/** How images are scaled for a client's model. */
export function fittingFor(
  { workspace, model }: Client,
  settings: Settings,
  limits: Limits,
  signal: AbortSignal,
): Fitting {
  // The turn itself says what is wrong with a model that cannot be used.
  const maxImageBytes = infoIfUsable(model, settings.model)?.maxImageBytes;

  return { workspace, limits, signal, maxImageBytes };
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
  /** In place of the session's. */
  readonly model?: string;

  /** A tool that fails this is neither offered nor run. */
  mayUse?(toolName: string): boolean;

  /** These inbox entries are about to enter the history. */
  taking?(entryIds: readonly string[]): void;
  /** The inbox was found empty, and nothing more will be taken. */
  sealed?(): void;
  producedOutput?(): void;
  /** False while retries are someone else's business. */
  mayRetry?(): boolean;
  /** What the last reply must be, if an input that was taken has an output schema. */
  demand?(): OutputDemand | undefined;
  /** Asked before each model request. */
  shouldStop?(): boolean;
}

import type {
  CommandChange,
  FileVersion,
  UncoveredChange,
} from '../domain/base/events/file-change.js';

export interface CheckpointScope {
  readonly roots: readonly string[];

  /** Whether the file at this absolute path must not be copied. */
  isPrivate(path: string): boolean;
  holdsSecret(text: string): boolean;
}

/** A root that cannot be covered. The reason completes "No checkpoint was taken, because …". */
export type Gap = Required<UncoveredChange>;

/** `changed` is a tracked file that differs from the index. */
export type GitState = 'changed' | 'untracked' | 'ignored';

/** The files at and below a real path that a command would destroy. No symlink is followed. */
export interface Doomed {
  readonly path: string;
  /** Narrows them by their paths. */
  readonly only?: (path: string) => boolean;
  /** Narrows them by what they are to Git. */
  readonly states?: readonly GitState[];
}

export interface FoundChanges {
  /** Both contents of each have been kept. */
  readonly changes: readonly CommandChange[];
  readonly uncovered: readonly UncoveredChange[];
  readonly gaps: readonly Gap[];
}

/** The files in some roots at one moment. */
export interface Checkpoint {
  /**
   * Moves on to the present, and says what has changed on the way, except at these real paths
   * and what another session records. It takes a bounded time and never rejects.
   */
  advance(except: readonly string[]): Promise<FoundChanges>;

  /** No more is asked of it. */
  close(): Promise<void>;
}

/** Finds what one session's commands change, and keeps the contents that they replace or make. */
export interface CheckpointPort {
  /** Takes the place of any earlier checkpoint. Rejects only when aborted. */
  take(scope: CheckpointScope, signal: AbortSignal): Promise<Checkpoint>;

  /**
   * One of these files that a checkpoint taken now could not bring back, and why. Undefined if all
   * are covered or absent. It is bounded, disturbs no open checkpoint, and rejects only when aborted.
   */
  firstUncovered(
    scope: CheckpointScope,
    doomed: readonly Doomed[],
    signal: AbortSignal,
  ): Promise<Gap | undefined>;

  /** Keeps an edit of these files out of what other sessions' checkpoints find. Never rejects. */
  noteEdit(realPaths: readonly string[]): Promise<void>;

  /** The exact bytes, or a link's target. Undefined if they were pruned or are damaged. */
  contentOf(version: FileVersion, signal: AbortSignal): Promise<Uint8Array | undefined>;

  /** Shares what another session has kept so far, also beyond its deletion. Never rejects. */
  inherit(sessionId: string): Promise<void>;

  /** Ends its work, and frees all but the kept contents. */
  dispose(): Promise<void>;
}

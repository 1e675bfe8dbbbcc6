import type {
  SessionUpdate,
  TerminalExitStatus,
  ToolCallContent,
  ToolCallStatus,
  ToolCallUpdate,
} from '@agentclientprotocol/sdk/unstable';
import type { StructuredPatchHunk } from 'diff';

/** What happens in a session, from an agent of either version: v1's updates, and what v1 cannot say. */
export type Update =
  | SessionUpdate
  | ({ sessionUpdate: 'tool_call' | 'tool_call_update' } & CallPatch)
  | { sessionUpdate: 'plan'; entries: readonly PlanStep[] }
  | { sessionUpdate: 'options'; configOptions: readonly unknown[] }
  | { sessionUpdate: 'activity'; isWorking: boolean }
  /** All that was said under this id is void. Chunks may follow. */
  | { sessionUpdate: 'message_withdrawn'; messageId: string }
  | TerminalChange;

export interface PlanStep {
  readonly content: string;
  readonly status: string;
}

export interface TerminalChange {
  readonly sessionUpdate: 'terminal';
  readonly terminalId: string;
  /** Whether the earlier output is void. */
  readonly restarts?: boolean;
  readonly text: string;
  readonly exitStatus?: TerminalExitStatus | null;
}

export type CallStatus = ToolCallStatus | 'paused' | 'cancelled';

export type CallContent = ToolCallContent | FileChange;

/** A change to a file, already compared. */
export interface FileChange {
  readonly type: 'file_change';
  readonly path: string;
  /** Such as `delete` or `move`. */
  readonly operation: string;
  readonly oldPath?: string;
  readonly hunks: readonly StructuredPatchHunk[];
}

/** A change to a tool call. A field that is absent or null stays as it is. */
export interface CallPatch extends Omit<ToolCallUpdate, 'status' | 'content'> {
  readonly status?: CallStatus | null;
  readonly content?: readonly CallContent[] | null;
  readonly addedContent?: readonly CallContent[];
  readonly cleared?: readonly ('name' | 'title' | 'rawInput' | 'rawOutput')[];
  readonly question?: Question;
}

/** A permission request's own words, which are no part of the call that it is about. */
export interface Question {
  readonly title: string;
  readonly description?: string | null;
  readonly command?: string;
  readonly cwd?: string;
  /** Whether it is about no call, so that its card exists only to ask. */
  readonly standsAlone: boolean;
}

import type { Display, ExitStatus, ToolKind } from '../../domain/base/events/cards.js';
import type { PermissionOption, QuestionField } from '../../domain/base/events/interactions.js';
import type { Notice, PlanEntry, StopReason, TokenUsage } from '../../domain/base/events/values.js';

export interface ToolCall {
  readonly id: string;
  readonly name: string;
  readonly kind: ToolKind;
  readonly title: string;
  /** The model's arguments, if they parsed and take at most 64 Ki characters. */
  readonly input?: unknown;
}

export interface TurnResult {
  readonly stopReason: StopReason;
  /** The agent's last message in this turn, or a command's answer. */
  readonly text: string;
  /** Of its model requests, subagents' and summaries' too. Absent unless all are known. */
  readonly usage?: TokenUsage;
  /** What those requests cost. Absent unless all are priced. */
  readonly costUsd?: number;
  /** The value that the prompt's `output` schema asked for. */
  readonly output?: unknown;
}

/** The result of a prompt with an `output` schema. */
export interface OutputResult<Output> extends TurnResult {
  readonly output: Output;
}

/** More types may be added, so pass over those that you do not know. */
export type BerthEvent =
  /** More of a message. Subagents' own messages are left out. */
  | { readonly type: 'text' | 'thought'; readonly messageId: string; readonly text: string }
  /** `agentId` names the subagent that makes the call, if any. */
  | { readonly type: 'tool_call'; readonly call: ToolCall; readonly agentId?: string }
  /** Live output, which may have gaps. With `reset`, it replaces what came before. */
  | {
      readonly type: 'tool_output';
      readonly callId: string;
      readonly text: string;
      readonly reset: boolean;
    }
  | {
      readonly type: 'tool_result';
      readonly callId: string;
      /** `interrupted` means that the outcome is unknown. */
      readonly status: 'completed' | 'failed' | 'cancelled' | 'interrupted';
      /** What the model is told. */
      readonly text: string;
      /** What an editor would show, such as a diff. */
      readonly display: readonly Display[];
      readonly exit?: ExitStatus;
    }
  | { readonly type: 'plan'; readonly entries: readonly PlanEntry[] }
  /** What one model request took. */
  | {
      readonly type: 'usage';
      readonly model: string;
      readonly tokens?: TokenUsage;
      readonly costUsd?: number;
    }
  | ({ readonly type: 'notice' } & Notice)
  /** The last event of a turn that did not fail. */
  | ({ readonly type: 'done' } & TurnResult);

/** What a session has stored: each prompt or command as it was sent, then the events that it had. */
export type HistoryEvent =
  | BerthEvent
  /** `text` names the attachments, and `at` is in milliseconds since 1970. */
  | {
      readonly type: 'prompt';
      readonly messageId: string;
      readonly text: string;
      readonly at: number;
    };

export interface PermissionRequest {
  readonly call: ToolCall;
  /** The diff, the command or the plan, as Markdown unless it is a diff or an image. */
  readonly preview: readonly Display[];
  readonly options: readonly PermissionOption[];
}

export interface Question {
  readonly callId: string;
  readonly message: string;
  readonly fields: readonly QuestionField[];
}

import type { Card, Display, ExitStatus } from '../domain/base/events/cards.js';
import type { PromptPart } from '../domain/base/events/messages.js';
import type {
  CommandInfo,
  Notice,
  Outcome,
  PlanEntry,
  ResumeState,
  SettingOption,
} from '../domain/base/events/values.js';

export type CardStatus = 'pending' | 'in_progress' | 'completed' | 'failed';

/** Ready to show: raw text has been cut and fenced. */
export type CardContent =
  | Exclude<Display, { type: 'text' }>
  | { readonly type: 'terminal'; readonly terminalId: string }
  | { readonly type: 'subagent'; readonly agentId: string };

export type CardHeader = Omit<Card, 'callId' | 'command'>;

/** Each field replaces what the card had. */
export interface CardPatch {
  readonly header?: CardHeader;
  readonly status?: CardStatus;
  readonly content?: readonly CardContent[];
}

export interface CardOpened extends Required<CardPatch> {
  readonly type: 'card_opened';
  readonly callId: string;
  /** The card comes with a terminal that Berth feeds. The terminal's id is the call's. */
  readonly displayTerminal?: { readonly cwd: string };
}

export interface CardChanged extends CardPatch {
  readonly type: 'card_changed';
  readonly callId: string;
  /** Appended to the display terminal. */
  readonly terminalOutput?: string;
  readonly terminalExit?: ExitStatus;
}

export interface Chunk {
  readonly type: 'chunk';
  readonly role: 'user' | 'agent' | 'thought';
  readonly messageId: string;
  readonly text: string;
}

export type SubagentState = 'running' | 'waiting_for_user' | Outcome;

type Body =
  | Chunk
  | CardOpened
  | CardChanged
  | {
      readonly type: 'user_attachment';
      readonly messageId: string;
      readonly part: Exclude<PromptPart, { type: 'text' }>;
    }
  | { readonly type: 'plan'; readonly entries: readonly PlanEntry[]; readonly planId?: string }
  | {
      readonly type: 'usage';
      readonly used: number;
      readonly window: number;
      readonly costUsd?: number;
    }
  | { readonly type: 'title'; readonly title: string }
  | { readonly type: 'resume'; readonly state: ResumeState }
  | { readonly type: 'options'; readonly options: readonly SettingOption[] }
  | { readonly type: 'mode'; readonly mode: string }
  | { readonly type: 'commands'; readonly commands: readonly CommandInfo[] }
  | { readonly type: 'notice'; readonly notice: Notice }
  | {
      readonly type: 'compaction';
      readonly compactionId: string;
      readonly status: 'in_progress' | 'completed' | 'failed' | 'cancelled';
      readonly summary?: string;
      readonly error?: string;
    }
  | {
      readonly type: 'subagent';
      readonly childId: string;
      readonly state: SubagentState;
      readonly title?: string;
      readonly description?: string;
    }
  /** A task or message for the agent whose transcript this goes to. */
  | {
      readonly type: 'agent_message';
      /** Absent for the session's own agent. */
      readonly senderId?: string;
      readonly messageId: string;
      readonly text: string;
    };

/** One thing for an editor to show. With `agentId`, it goes to that subagent's own transcript. */
export type Update = Body & { readonly agentId?: string };

/** How a projector hands on what it makes. */
export type Emit = (update: Update) => void;

/** Where one session's updates go. The caller makes one call at a time and never changes what it sent. */
export interface UpdateSink {
  /** Resolves once they are on their way, so a slow editor slows the caller. Rejects if lost. */
  send(updates: readonly Update[]): Promise<void>;
}

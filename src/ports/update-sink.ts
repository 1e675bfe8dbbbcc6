import type {
  BackgroundItem,
  Card,
  CommandEnd,
  Display,
  ExitStatus,
} from '../domain/base/events/cards.js';
import type { PromptPart } from '../domain/base/events/messages.js';
import type {
  CommandInfo,
  FailureInfo,
  Notice,
  Outcome,
  PlanEntry,
  ResumeState,
  SettingOption,
  WorkUsage,
} from '../domain/base/events/values.js';
import type { Token } from './token.js';

/** What an editor has declared that it can show. */
export interface EditorCapabilities {
  /** It runs commands in terminals of its own, which a card can embed. */
  readonly terminal: boolean;
  /** It can show a terminal that Berth feeds. */
  readonly displayTerminal: boolean;
  readonly notices: boolean;
  readonly compaction: boolean;
  readonly subagents: boolean;
  readonly cursors: boolean;
  /** It follows where each agent stands, so it is also told where the history ends. */
  readonly states?: boolean;
  /** It can take back a message, and may still hold some from before it opened the session. */
  readonly replacement?: boolean;
  /** It comes back after a lost connection, and says how far it got. */
  readonly places?: boolean;
}

/** `interrupted` means that the call has no result, so its outcome is unknown. */
export type FinalStatus = 'completed' | 'failed' | 'cancelled' | 'interrupted';
export type CardStatus = 'pending' | 'in_progress' | FinalStatus;

/** Ready to show: raw text has been cut and fenced. */
export type CardContent =
  | Exclude<Display, { type: 'text' }>
  | { readonly type: 'terminal'; readonly terminalId: string }
  | { readonly type: 'subagent'; readonly agentId: string };

export type CardHeader = Omit<Card, 'callId' | 'command'>;

/** Each field replaces what the card had. */
interface CardPatch {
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

/** An outcome means that the agent is idle, and says why. */
export type AgentState = 'running' | 'waiting_for_user' | Outcome;

type Body =
  | Chunk
  /** Takes back all chunks of this role in the message. Those that follow replace them. */
  | { readonly type: 'message_reset'; readonly role: Chunk['role']; readonly messageId: string }
  /** An agent runs while any input of the user's is under way. `usage` is that of the work which hereby ends. */
  | { readonly type: 'state'; readonly state: AgentState; readonly usage?: WorkUsage }
  /** All that runs in the background, and how the commands ended that have left the list. */
  | {
      readonly type: 'background';
      readonly work: readonly BackgroundItem[];
      readonly ended: readonly CommandEnd[];
    }
  /** Appended to the terminal of the background command that this call started. */
  | { readonly type: 'background_output'; readonly callId: string; readonly text: string }
  /** The transcript's history is over, shown or not, and this is where its agent stands now. */
  | {
      readonly type: 'caught_up';
      readonly wasReplayed: boolean;
      readonly state: Exclude<AgentState, Outcome> | 'idle';
    }
  /** All is shown up to this stored event. The first also names the folder that the session works in. */
  | { readonly type: 'place'; readonly seq: number; readonly cwd?: string }
  /** A command failed while other work goes on, so no state will tell of it. */
  | { readonly type: 'side_failure'; readonly failure: FailureInfo }
  | CardOpened
  | CardChanged
  | {
      readonly type: 'user_attachment';
      readonly messageId: string;
      readonly part: Exclude<PromptPart, { type: 'text' }>;
    }
  /** The place before a prompt. It follows that prompt's message, if there is one. */
  | { readonly type: 'cursor'; readonly cursorId: string; readonly promptId: string }
  /** Its prompt has left the active history, or has come back. */
  | { readonly type: 'cursor_changed'; readonly cursorId: string; readonly isActive: boolean }
  | { readonly type: 'plan'; readonly entries: readonly PlanEntry[] }
  | {
      readonly type: 'usage';
      readonly used: number;
      readonly window: number;
      readonly costUsd?: number;
    }
  | { readonly type: 'title'; readonly title: string }
  | { readonly type: 'resume'; readonly state: ResumeState }
  | { readonly type: 'options'; readonly options: readonly SettingOption[] }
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
      readonly state: AgentState;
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

/**
 * One thing for an editor to show, whichever protocol it speaks. With `agentId`, it goes to that
 * subagent's own transcript.
 */
export type Update = Body & { readonly agentId?: string };

/** How a projector hands on what it makes. */
export type Emit = (update: Update) => void;

/** Where one session's updates go. The caller makes one call at a time and never changes what it sent. */
export interface UpdateSink {
  /**
   * Asked once of each update as it is made, for a protocol that cannot say them all. Throws a
   * `Failure` if leaving it out would mislead the user, which fails the turn that made it.
   */
  accepts?(update: Update): boolean;

  /** Resolves once they are on their way, so a slow editor slows the caller. Rejects if lost. */
  send(updates: readonly Update[]): Promise<void>;
}

export const UpdateSink: Token<UpdateSink> = Symbol('UpdateSink');

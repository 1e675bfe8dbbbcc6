import type {
  ToolCallContent,
  ToolCallStatus,
  ToolCallUpdate,
  ToolKind,
} from '@agentclientprotocol/sdk/unstable';
import { remarksOf, type CardMeta } from './card-meta.js';
import { textOf } from './content-text.js';

/** One tool call, with every update so far merged in. */
export class Card {
  title = '';
  kind: ToolKind = 'other';
  status: ToolCallStatus | 'interrupted' = 'pending';
  content: readonly ToolCallContent[] = [];
  rawInput: unknown;
  rawOutput: unknown;
  readonly remarks = new Set<string>();
  readonly terminalIds = new Set<string>();
  /** Its text when it was shown whole for a permission request. That need not be shown again. */
  presentedText?: string;
  wasRejected = false;
  /** Whether a log has said that it started. */
  wasAnnounced = false;

  get text(): string {
    return this.content
      .flatMap((item) => (item.type === 'content' ? textOf(item.content) : []))
      .join('\n');
  }

  get wasPresented(): boolean {
    return this.presentedText !== undefined;
  }

  get isFinished(): boolean {
    return this.status !== 'pending' && this.status !== 'in_progress';
  }

  merge(update: ToolCallUpdate, meta: CardMeta): void {
    this.title = update.title || this.title || (update.name ?? meta.tool_name ?? 'Tool call');
    this.kind = update.kind ?? this.kind;
    this.status = update.status ?? this.status;
    this.content = update.content ?? this.content;
    this.rawInput = update.rawInput ?? this.rawInput;
    this.rawOutput = update.rawOutput ?? this.rawOutput;

    for (const remark of remarksOf(meta)) this.remarks.add(remark);

    if (meta.terminal_info) this.terminalIds.add(meta.terminal_info.terminal_id);
    for (const item of this.content) {
      if (item.type === 'terminal') this.terminalIds.add(item.terminalId);
    }
  }
}

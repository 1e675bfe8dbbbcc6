import type { ToolKind } from '@agentclientprotocol/sdk/unstable';
import * as z from 'zod';
import { jsonToShow } from '../../domain/base/text/json.js';
import { textOf } from './layout.js';
import type { CallContent, CallPatch, CallStatus, Question } from './updates.js';

const KEPT_ITEMS = 1000;

/** One tool call, with every update so far merged in. */
export class Card {
  name?: string;
  title = '';
  kind: ToolKind = 'other';
  /** A call is `left` if this client stops watching while a shared session goes on. */
  status: CallStatus | 'interrupted' | 'left' = 'pending';
  content: readonly CallContent[] = [];
  rawInput: unknown;
  rawOutput: unknown;
  /** What the latest request about it said. */
  question?: Question;
  readonly remarks = new Set<string>();
  readonly terminalIds = new Set<string>();
  /** Its text when it was shown whole for a permission request. That need not be shown again. */
  presentedText?: string;
  presentedRows: readonly string[] = [];
  wasRejected = false;
  /** The user is being asked about it. */
  isAsked = false;
  /** It has been printed as finished, and is only open again for a request. */
  isBorrowed = false;
  /** Whether a log has said that it started. */
  wasAnnounced = false;
  /** The rows of the hooks that have run on this edit, which are printed after its own. */
  readonly hookRows: string[] = [];

  get text(): string {
    return this.texts.join('\n');
  }

  /** What it says beside raw output, which comes fenced. */
  get prose(): string {
    return this.texts.filter((text) => !text.startsWith('```')).join('\n');
  }

  get wasPresented(): boolean {
    return this.presentedText !== undefined;
  }

  get isFinished(): boolean {
    return this.status !== 'pending' && this.status !== 'in_progress' && this.status !== 'paused';
  }

  merge(update: CallPatch, meta: CardMeta): void {
    for (const field of update.cleared ?? []) {
      if (field === 'title') this.title = '';
      else this[field] = undefined;
    }

    this.question = update.question ?? this.question;
    this.name = update.name ?? this.name;

    const asked = this.question?.command ?? this.question?.title;

    this.title =
      update.title || this.title || (asked ?? this.name ?? meta.tool_name ?? 'Tool call');
    this.kind = update.kind ?? this.kind;
    this.status = update.status ?? this.status;
    if (update.status === 'in_progress') this.wasRejected = this.isBorrowed = false;
    this.content = update.content ?? this.content;
    if (update.addedContent)
      this.content = [...this.content, ...update.addedContent].slice(-KEPT_ITEMS);
    this.rawInput = update.rawInput ?? this.rawInput;
    this.rawOutput = update.rawOutput ?? this.rawOutput;

    for (const remark of remarksOf(meta)) this.remarks.add(remark);

    if (meta.terminal_info) this.terminalIds.add(meta.terminal_info.terminal_id);
    for (const item of this.content) {
      if (item.type === 'terminal') this.terminalIds.add(item.terminalId);
    }
  }

  /** A title may end in a comment, for editors that show nothing beside a terminal. Once is enough. */
  private get texts(): string[] {
    const [, comment] = this.title.split('  # ').slice(-2);
    const repeated = comment && `${comment.charAt(0).toUpperCase()}${comment.slice(1)}.`;

    return this.content
      .flatMap((item) => (item.type === 'content' ? textOf(item.content) : []))
      .filter((text) => text !== repeated);
  }
}

/** A key of the wrong shape is passed over, like one that is not known. */
const lenient = <T extends z.ZodType>(schema: T): z.ZodCatch<z.ZodOptional<T>> =>
  schema.optional().catch(undefined);

/** The `_meta` keys that editors understand on a tool call. */
const CardMeta = z.object({
  tool_name: lenient(z.string()),
  terminal_info: lenient(z.object({ terminal_id: z.string() })),
  terminal_output: lenient(z.object({ terminal_id: z.string(), data: z.string() })),
  terminal_exit: lenient(
    z.object({
      terminal_id: z.string(),
      exit_code: z.number().nullish(),
      signal: z.string().nullish(),
    }),
  ),
  subagent_session_info: lenient(z.object({ session_id: z.string() })),
  sandbox_authorization: lenient(
    z.object({
      command: z.string().nullish(),
      reason: z.string().nullish(),
      network_hosts: z.array(z.string()).nullish(),
      network_all_hosts: z.boolean().nullish(),
      allow_fs_write_all: z.boolean().nullish(),
      unsandboxed: z.boolean().nullish(),
      warn_windows_fs: z.boolean().nullish(),
      write_paths: z.array(z.unknown()).nullish(),
    }),
  ),
  sandbox_fallback_authorization: lenient(
    z.object({ command: z.string().nullish(), reason: z.string() }),
  ),
  sandbox_not_applied: lenient(z.union([z.string(), z.record(z.string(), z.unknown())])),
});
export type CardMeta = z.infer<typeof CardMeta>;

export function readCardMeta(meta: unknown): CardMeta {
  return CardMeta.safeParse(meta).data ?? {};
}

/** What the keys say about subagents and sandboxes, in words. */
function remarksOf(meta: CardMeta): string[] {
  const { subagent_session_info: subagent, sandbox_not_applied: notApplied } = meta;
  const { sandbox_authorization: wanted, sandbox_fallback_authorization: fallback } = meta;

  const remarks = [
    subagent && `Subagent session ${subagent.session_id}`,
    wanted?.command,
    wanted?.reason,
    wanted?.unsandboxed && 'Runs outside the sandbox.',
    wanted?.network_all_hosts && 'May reach any host.',
    wanted?.network_hosts?.length && `May reach ${wanted.network_hosts.join(', ')}.`,
    wanted?.allow_fs_write_all && 'May write anywhere.',
    wanted?.write_paths?.length && `May write to ${wanted.write_paths.map(asText).join(', ')}.`,
    wanted?.warn_windows_fs && 'The sandbox is weaker on Windows drives.',
    fallback?.command,
    fallback && `The sandbox could not be used: ${fallback.reason}`,
    notApplied && `No sandbox was applied: ${asText(notApplied)}`,
  ];

  return remarks.filter((remark) => typeof remark === 'string').filter((remark) => remark !== '');
}

function asText(value: unknown): string {
  return typeof value === 'string' ? value : jsonToShow(value);
}

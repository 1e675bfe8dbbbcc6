import { createHash } from 'node:crypto';
import { StringDecoder } from 'node:string_decoder';
import * as acp from '@agentclientprotocol/sdk/experimental/v2/unstable';
import type { AvailableCommand, UsageUpdate } from '@agentclientprotocol/sdk/unstable';
import { Recent } from '../../../domain/base/recent.js';
import { streamedText } from '../../view/layout.js';
import type { CallPatch, Update } from '../../view/updates.js';
import { blockOf, contentOf, patchOf } from './calls.js';

const { SessionUpdate: Is, StateUpdate, PlanUpdateContent } = acp;

type ChunkType = 'user_message_chunk' | 'agent_message_chunk' | 'agent_thought_chunk';

/** Says what one session's updates mean. What is not known here means nothing. */
export class UpdateReader {
  private readonly messages = new Recent<Streamed>();
  private readonly terminals = new Recent<{ streamed: Streamed; decoder: StringDecoder }>();
  private readonly calls = new Recent<true>(4096);
  private usage: UsageUpdate = { used: 0, size: 0 };

  read(update: acp.SessionUpdate): Update[] {
    if (Is.isAgentMessageChunk(update)) return this.append(update.sessionUpdate, update);
    if (Is.isAgentThoughtChunk(update)) return this.append(update.sessionUpdate, update);
    if (Is.isUserMessageChunk(update)) return this.append(update.sessionUpdate, update);
    if (Is.isAgentMessage(update)) return this.replace('agent_message_chunk', update);
    if (Is.isAgentThought(update)) return this.replace('agent_thought_chunk', update);
    if (Is.isUserMessage(update)) return this.replace('user_message_chunk', update);

    if (Is.isToolCallUpdate(update)) return [this.call(patchOf(update))];
    if (Is.isToolCallContentChunk(update)) {
      const { toolCallId, content } = update;

      return [this.call({ toolCallId, addedContent: contentOf(content) })];
    }

    if (Is.isTerminalOutputChunk(update)) return [this.print(update.terminalId, bytesOf(update))];
    if (Is.isTerminalUpdate(update)) return this.patchTerminal(update);
    if (Is.isUsageUpdate(update)) return [this.patchUsage(update)];

    return Is.isStateUpdate(update) ? readState(update) : readAlike(update);
  }

  private append(type: ChunkType, { messageId, content }: acp.ContentChunk): Update[] {
    return this.say(type, messageId, streamedText(blockOf(content)));
  }

  /** Most replacements only repeat or extend what was streamed, and so withdraw nothing. */
  private replace(type: ChunkType, { messageId, content }: acp.AgentMessage): Update[] {
    if (content === undefined) return [];

    const text = (content ?? []).map(blockOf).map(streamedText).join('');
    const rest = (this.messages.get(messageId) ?? new Streamed()).restOf(unitsOf(text));
    if (rest) return this.say(type, messageId, rest.toString('utf16le'));

    this.messages.delete(messageId);

    return [{ sessionUpdate: 'message_withdrawn', messageId }, ...this.say(type, messageId, text)];
  }

  private say(sessionUpdate: ChunkType, messageId: string, text: string): Update[] {
    if (text === '') return [];

    const streamed = this.messages.get(messageId) ?? new Streamed();

    streamed.add(unitsOf(text));
    this.messages.set(messageId, streamed);

    return [{ sessionUpdate, messageId, content: { type: 'text', text } }];
  }

  private call(patch: CallPatch): Update {
    const isKnown = this.calls.has(patch.toolCallId);

    this.calls.set(patch.toolCallId, true);

    return { sessionUpdate: isKnown ? 'tool_call_update' : 'tool_call', ...patch };
  }

  private print(terminalId: string, bytes: Buffer): Update {
    const terminal = this.terminals.get(terminalId) ?? {
      streamed: new Streamed(),
      decoder: new StringDecoder(),
    };

    terminal.streamed.add(bytes);
    this.terminals.set(terminalId, terminal);

    return { sessionUpdate: 'terminal', terminalId, text: terminal.decoder.write(bytes) };
  }

  private patchTerminal({ terminalId, output, exitStatus }: acp.TerminalUpdate): Update[] {
    const change = { sessionUpdate: 'terminal', terminalId, text: '' } as const;
    const exit = exitStatus ? [{ ...change, exitStatus }] : [];
    if (output === undefined) return exit;

    const bytes = bytesOf(output ?? { data: '' });
    const rest = (this.terminals.get(terminalId)?.streamed ?? new Streamed()).restOf(bytes);
    if (rest) return [this.print(terminalId, rest), ...exit];

    this.terminals.delete(terminalId);

    return [{ ...change, restarts: true }, this.print(terminalId, bytes), ...exit];
  }

  private patchUsage(patch: acp.UsageUpdate): Update {
    const { used = this.usage.used, size = this.usage.size, cost = this.usage.cost } = patch;

    this.usage = { used: used ?? 0, size: size ?? 0, cost };

    return { sessionUpdate: 'usage_update', ...this.usage };
  }
}

/** What has been streamed, kept as a digest. */
class Streamed {
  private readonly hash = createHash('sha256');
  private length = 0;

  add(bytes: Buffer): void {
    this.hash.update(bytes);
    this.length += bytes.length;
  }

  /** What `whole` adds to it. Undefined if that starts otherwise. */
  restOf(whole: Buffer): Buffer | undefined {
    const start = createHash('sha256').update(whole.subarray(0, this.length)).digest();

    return start.equals(this.hash.copy().digest()) ? whole.subarray(this.length) : undefined;
  }
}

/** Not UTF-8, since a chunk may end in half of a surrogate pair. */
function unitsOf(text: string): Buffer {
  return Buffer.from(text, 'utf16le');
}

function bytesOf({ data }: { data: string }): Buffer {
  return Buffer.from(data, 'base64');
}

function readState(state: acp.StateUpdate): Update[] {
  const isWorking = StateUpdate.isRunning(state) || StateUpdate.isRequiresAction(state);
  if (!isWorking && !StateUpdate.isIdle(state)) return [];

  return [{ sessionUpdate: 'activity', isWorking }];
}

/** The updates that v1 has too, in nearly the same shape. */
function readAlike(update: acp.SessionUpdate): Update[] {
  if (Is.isSessionInfoUpdate(update) || Is.isNotice(update)) return [update];

  if (Is.isConfigOptionUpdate(update)) {
    return [{ sessionUpdate: 'options', configOptions: optionsOf(update.configOptions) }];
  }

  if (Is.isAvailableCommandsUpdate(update)) {
    return [{ ...update, availableCommands: commandsOf(update.availableCommands) }];
  }

  if (Is.isCompactionUpdate(update) && update.status) {
    const { sessionUpdate, compactionId, status, error } = update;

    return [{ sessionUpdate, compactionId, status, error }];
  }

  if (!Is.isPlanUpdate(update)) return [];

  const { plan } = update;
  if (PlanUpdateContent.isItems(plan)) return [{ sessionUpdate: 'plan', entries: plan.entries }];

  return PlanUpdateContent.isMarkdown(plan) ? [{ sessionUpdate: 'plan_update', plan }] : [];
}

export function optionsOf(options: readonly acp.SessionConfigOption[]): unknown[] {
  return options.map((option) => ({ ...option, id: option.configId }));
}

/** A skill is called by a block of its own, which this client does not say that it sends. */
export function commandsOf(commands: readonly acp.AvailableCommand[]): AvailableCommand[] {
  return commands
    .filter(acp.AvailableCommand.isCommand)
    .map(({ name, description, _meta }) => ({ name, description, _meta }));
}

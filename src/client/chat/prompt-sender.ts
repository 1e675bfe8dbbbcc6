import { basename } from 'node:path';
import type { ContentBlock } from '@agentclientprotocol/sdk/unstable';
import { Sequencer } from '../../domain/base/async.js';
import { messageOf } from '../../domain/base/failure.js';
import { decodeOnce } from '../../domain/workspace/file-uri.js';
import { isAbort } from '../agent/agent-errors.js';
import type { ClientSetup, Conversation } from '../conversation.js';
import { describeStop } from '../view/status-text.js';
import type { Transcript } from '../view/transcript.js';
import { promptWithAttachments } from './attachments.js';

/** A dropped path starts with a slash too. */
const COMMAND = /^(?:!|\/[^\s/]*(?!\S))/;

/** Sends what the user types. During a turn it steers, or waits if the agent cannot be steered. */
export class PromptSender {
  private readonly queue = new Sequencer();
  private unanswered = 0;
  private startedAt = 0;
  /** A turn's failure answers each prompt that it took, and is worth telling once. */
  private readonly toldFailures = new Set<string>();

  constructor(
    private readonly setup: ClientSetup,
    private readonly conversation: Conversation,
    private readonly transcript: Transcript,
  ) {}

  get isRunning(): boolean {
    return this.unanswered > 0;
  }

  get seconds(): number {
    return Math.floor((this.setup.services.clock.now() - this.startedAt) / 1000);
  }

  /** Resolves once the text is on its way. `answered` follows when the agent is done with it. */
  async send(text: string): Promise<{ answered: Promise<void> }> {
    const { connection, session } = this.conversation;
    const { turnSignal } = session;
    const { promptCapabilities } = connection.capabilities;
    const { cwd, connect } = this.setup.options;
    const prompt = await promptWithAttachments(
      text,
      cwd,
      promptCapabilities,
      connect !== undefined,
    );

    for (const block of prompt) {
      if (block.type !== 'image') continue;

      this.transcript.note(`Attached the image ${decodeOnce(basename(block.uri ?? ''))}`);
    }

    if (!connection.canSteer) {
      if (this.isRunning) this.transcript.note('This will be sent when the turn ends.');

      return {
        answered: this.queue.run(() => (turnSignal.aborted ? undefined : this.run(prompt))),
      };
    }

    // A command has an answer of its own, so it is a prompt also during a turn.
    const steers = this.isRunning && !COMMAND.test(text) && (await this.steer(prompt, turnSignal));
    if (steers) return { answered: Promise.resolve() };
    if (!turnSignal.aborted) return { answered: this.run(prompt) };

    this.transcript.note('Your last message was stopped before the agent had it.', 'warning');

    return { answered: Promise.resolve() };
  }

  /** False if the turn has ended, or a stop has overtaken the message. */
  private async steer(prompt: ContentBlock[], turnSignal: AbortSignal): Promise<boolean> {
    try {
      return await this.conversation.session.steer(prompt);
    } catch (error) {
      if (turnSignal.aborted && isAbort(error)) return false;

      throw error;
    }
  }

  private async run(prompt: ContentBlock[]): Promise<void> {
    let stopReason: string | undefined;

    if (!this.isRunning) this.startedAt = this.setup.services.clock.now();
    this.unanswered += 1;
    this.toldFailures.clear();

    try {
      ({ stopReason } = await this.conversation.session.prompt(prompt));
    } catch (error) {
      if (this.toldFailures.has(messageOf(error))) return;

      this.toldFailures.add(messageOf(error));
      throw error;
    } finally {
      this.unanswered -= 1;
      if (!this.isRunning) this.finish(stopReason);
    }
  }

  private finish(stopReason: string | undefined): void {
    // Berth ends every card. One that is open belongs to a subagent, or to another's turn.
    const isBerth = this.setup.options.agent === undefined;

    this.transcript.endTurn({ keepsCards: isBerth && stopReason !== 'cancelled' });

    if (stopReason && stopReason !== 'end_turn') {
      this.transcript.note(describeStop(stopReason), 'warning');
    }
  }
}

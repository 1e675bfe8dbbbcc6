import { readFile, stat } from 'node:fs/promises';
import { extname, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { ContentBlock, PromptCapabilities } from '@agentclientprotocol/sdk/unstable';
import { Sequencer } from '../../domain/base/async.js';
import { MIB } from '../../domain/base/limits.js';
import type { ClientSetup, Conversation } from '../conversation.js';
import { describeStop } from '../view/status-text.js';
import type { Transcript } from '../view/transcript.js';

const MENTION = /(?<!\S)@(?:"([^"\n]{1,1000})"?|(\S{1,1000}))/g;
const CLOSING_PUNCTUATION = /[.,;:!?)]+$/;
const MOST_MENTIONS = 100;
const LARGEST_IMAGE_BYTES = 10 * MIB;

const IMAGE_TYPES: Readonly<Record<string, string>> = {
  '.png': 'image/png',
  '.jpg': 'image/jpeg',
  '.jpeg': 'image/jpeg',
  '.gif': 'image/gif',
  '.webp': 'image/webp',
};

/** Sends what the user types. During a turn it steers, or waits if the agent cannot be steered. */
export class PromptSender {
  private readonly queue = new Sequencer();
  private unanswered = 0;
  private startedAt = 0;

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
    const prompt = await promptWithMentions(text, this.setup.options.cwd, promptCapabilities);

    if (!connection.canSteer) {
      if (this.isRunning) this.transcript.note('This will be sent when the turn ends.');

      return {
        answered: this.queue.run(() => (turnSignal.aborted ? undefined : this.run(prompt))),
      };
    }

    // A command has an answer of its own, so it is a prompt also during a turn.
    const steers = this.isRunning && !/^[/!]/.test(text) && (await session.steer(prompt));

    return { answered: steers ? Promise.resolve() : this.run(prompt) };
  }

  private async run(prompt: ContentBlock[]): Promise<void> {
    let stopReason: string | undefined;

    if (!this.isRunning) this.startedAt = this.setup.services.clock.now();
    this.unanswered += 1;

    try {
      stopReason = await this.conversation.session.prompt(prompt);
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

/** The text as it was typed, then each file or folder that it mentions with `@`. */
export async function promptWithMentions(
  text: string,
  cwd: string,
  { image = false }: PromptCapabilities = {},
): Promise<ContentBlock[]> {
  const matches = text.startsWith('!') ? [] : [...text.matchAll(MENTION)];
  const names = new Set(matches.map(([, quoted, bare = '']) => quoted ?? bare));
  const blocks: ContentBlock[] = [{ type: 'text', text }];

  for (const name of [...names].slice(0, MOST_MENTIONS)) {
    const block =
      (await mentioned(name, cwd, image)) ??
      (await mentioned(name.replace(CLOSING_PUNCTUATION, ''), cwd, image));

    if (block) blocks.push(block);
  }

  return blocks;
}

async function mentioned(
  name: string,
  cwd: string,
  takesImages: boolean,
): Promise<ContentBlock | undefined> {
  const path = resolve(cwd, name);
  const entry = name === '' ? undefined : await stat(path).catch(() => undefined);
  if (!entry?.isFile() && !entry?.isDirectory()) return undefined;

  const uri = pathToFileURL(path).href;
  const mimeType = IMAGE_TYPES[extname(path).toLowerCase()];

  if (takesImages && mimeType && entry.isFile() && entry.size <= LARGEST_IMAGE_BYTES) {
    return { type: 'image', uri, mimeType, data: await readFile(path, 'base64') };
  }

  return { type: 'resource_link', uri, name };
}

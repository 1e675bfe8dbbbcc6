import type { ClockPort } from '../../ports/clock.js';
import type { ChoiceDialog, ChoiceReply, DialogPort } from '../../ports/dialog.js';
import { abortable, Deferred, onAbort } from '../base/async.js';
import type { SessionEvent } from '../base/events/session-event.js';
import type { StopReason } from '../base/events/values.js';

/**
 * For an editor that listens only while one of its prompts is open. A prompt stays open until the
 * subagents and the turns that follow it have ended, and a request waits for an open prompt.
 */
export class PromptWindow {
  private readonly prompts = new Set<AbortController>();
  /** The running turn's id, and the requests that are open. */
  private readonly running = new Set<string | ChoiceDialog>();
  private readonly subagents = new Set<string>();
  /** The reports that are about to start a turn. */
  private readonly entries = new Set<string>();
  /** After either, an entry starts no turn. A stop makes the subagents pause too. */
  private heldBy: 'stop' | 'failure' | undefined;
  private change = new Deferred();

  constructor(private readonly clock: ClockPort) {}

  follow(event: SessionEvent): void {
    const { type, agentId } = event;

    if (type === 'subagent_started' && agentId) this.subagents.add(agentId);
    else if (type === 'subagent_ended' && agentId) this.subagents.delete(agentId);
    else if (agentId === undefined) this.followSession(event);

    if (this.isIdle) this.announce();
  }

  /** Runs a prompt, and resolves once all that follows from it has been shown. */
  async around<End extends { readonly stopReason: StopReason }>(
    prompt: () => Promise<End>,
    flush: () => Promise<void>,
    signal: AbortSignal,
  ): Promise<End> {
    const open = new AbortController();
    const unlisten = onAbort(signal, () => open.abort());

    this.prompts.add(open);
    this.announce();

    try {
      const end = await prompt();
      if (end.stopReason === 'cancelled') return end;

      await this.untilIdle(flush, open.signal).catch((error: unknown) => {
        if (!open.signal.aborted) throw error;
      });

      return open.signal.aborted ? { ...end, stopReason: 'cancelled' } : end;
    } finally {
      unlisten();
      this.prompts.delete(open);
    }
  }

  /** Lets the open prompts be answered as cancelled. */
  cancel(): void {
    for (const open of this.prompts) open.abort();
    this.prompts.clear();
  }

  /** The editor's dialogs, each put only while it listens. */
  dialogs(editor: DialogPort): DialogPort {
    return {
      hasForms: false,
      choose: async (dialog, signal): Promise<ChoiceReply> => {
        this.running.add(dialog);

        try {
          while (this.prompts.size === 0) await abortable(this.change.promise, signal);

          return await editor.choose(dialog, signal);
        } finally {
          this.running.delete(dialog);
          this.announce();
        }
      },
      fill: (dialog, signal) => editor.fill(dialog, signal),
    };
  }

  private get isIdle(): boolean {
    if (this.running.size > 0) return false;
    if (this.heldBy === 'stop') return true;

    return this.subagents.size === 0 && (this.entries.size === 0 || this.heldBy === 'failure');
  }

  private followSession(event: SessionEvent): void {
    switch (event.type) {
      case 'input_queued':
        this.entries.add(event.entry.id);
        break;
      case 'input_taken':
      case 'input_discarded':
        for (const id of event.entryIds) this.entries.delete(id);
        break;
      case 'turn_started':
        this.running.add(event.turnId);
        this.heldBy = undefined;
        break;
      case 'turn_ended':
        this.running.delete(event.turnId);
        if ('failure' in event.outcome) this.heldBy ??= 'failure';
        break;
      case 'resume_changed':
        if (event.state.failure) this.heldBy ??= 'failure';
        break;
      case 'inbox_held':
        this.heldBy = 'stop';
    }
  }

  private async untilIdle(flush: () => Promise<void>, signal: AbortSignal): Promise<void> {
    for (;;) {
      // A subagent's report is the event after its end.
      await abortable(flush(), signal);
      await this.clock.yield();
      if (this.isIdle) return;

      await abortable(this.change.promise, signal);
    }
  }

  private announce(): void {
    this.change.resolve();
    this.change = new Deferred();
  }
}

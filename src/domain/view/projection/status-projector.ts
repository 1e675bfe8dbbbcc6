import type { IdPort } from '../../../ports/ids.js';
import type { EditorCapabilities, Emit } from '../../../ports/update-sink.js';
import type { EventOf } from '../../base/events/session-event.js';
import type { Notice, PlanEntry, ResumeState } from '../../base/events/values.js';
import type { Limits } from '../../base/limits.js';
import { cutMiddle } from '../../base/text/cut.js';
import type { MessageProjector } from './message-projector.js';
import { bytesOf, payloadBytes, textCharacters } from './update-queue.js';

interface StatusProjectorOptions {
  readonly emit: Emit;
  readonly messages: MessageProjector;
  readonly capabilities: EditorCapabilities;
  readonly limits: Limits;
  readonly ids: IdPort;
}

const LABELS = { info: '', warning: '**Warning:** ', error: '**Error:** ' };

function compactionInWords({ status, error }: EventOf<'compaction_finished'>): string {
  if (status === 'cancelled') return 'Compaction was cancelled. The context is as it was.';
  if (status === 'failed') return `Compaction failed, so the context is as it was. ${error ?? ''}`;

  return 'Compacted the context.';
}

/** Plans, notices and compactions, each in the best form that the editor has. */
export class StatusProjector {
  constructor(private readonly options: StatusProjectorOptions) {}

  plan(all: readonly PlanEntry[], agentId?: string): void {
    const { emit, limits } = this.options;
    let room = payloadBytes(limits);

    const entries = all
      .map((entry) => ({
        ...entry,
        content: cutMiddle(entry.content, limits.cardDisplayCharacters),
      }))
      .filter((entry) => (room -= bytesOf(entry)) >= 0);

    emit({ type: 'plan', agentId, entries });
  }

  notice({ severity, title, description }: Notice, agentId?: string): void {
    const { emit, messages, capabilities, ids } = this.options;
    const notice = {
      severity,
      title: this.bounded(title.trim()) || 'Notice',
      ...(description && { description: this.bounded(description) }),
    };

    if (capabilities.notices) {
      emit({ type: 'notice', agentId, notice });
      return;
    }

    const text = [LABELS[severity] + notice.title, notice.description].filter(Boolean).join('\n\n');
    messages.say(ids.next('notice'), this.paragraph(text), agentId);
  }

  /** Few editors read the state, so a failure that no prompt reports is also put into words. */
  resume(state: ResumeState, isReportedByPrompt: boolean): void {
    const { phase, failure } = state;

    if (failure && phase !== 'retry_scheduled' && !isReportedByPrompt) {
      const title = 'The work could not go on. Send a message to try again.';

      this.notice({ severity: 'error', title, description: failure.message });
    }

    this.options.emit({ type: 'resume', state });
  }

  compactionStarted({ compactionId, agentId }: EventOf<'compaction_started'>): void {
    const { emit, messages, capabilities } = this.options;

    if (capabilities.compaction) {
      emit({ type: 'compaction', agentId, compactionId, status: 'in_progress' });
    } else {
      messages.say(`${compactionId}_start`, this.paragraph('Compacting the context…'), agentId);
    }
  }

  compactionFinished(event: EventOf<'compaction_finished'>): void {
    const { emit, messages, capabilities } = this.options;
    const { compactionId, agentId, status, summary, error } = event;

    if (!capabilities.compaction) {
      messages.say(`${compactionId}_end`, this.paragraph(compactionInWords(event)), agentId);
      return;
    }

    emit({
      type: 'compaction',
      agentId,
      compactionId,
      status,
      ...(summary && { summary: this.bounded(summary) }),
      ...(error && { error: this.bounded(error) }),
    });
  }

  /** Some editors join neighbouring messages, so this one brings its own blank lines. */
  private paragraph(text: string): string {
    return `\n\n${text.trim()}\n\n`;
  }

  private bounded(text: string): string {
    return cutMiddle(text, Math.floor(textCharacters(this.options.limits) / 2));
  }
}

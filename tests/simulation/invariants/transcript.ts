import type { Update } from '../../../src/ports/update-sink.js';

/** Berth's own remarks, which an editor without notices gets as messages. They are not history. */
const NOTICE = /^(notice|compaction)_/;

/** The message or card that an update belongs to, if it is part of the transcript. */
export function subjectOf(update: Update): string | undefined {
  if (update.type === 'card_opened' || update.type === 'card_changed') return update.callId;

  const isSaid = update.type === 'chunk' && update.role !== 'user';

  return isSaid && !NOTICE.test(update.messageId) ? update.messageId : undefined;
}

/** What an editor shows after these updates. */
export class Transcript {
  /** By role and message id. */
  readonly texts = new Map<string, string>();
  readonly statuses = new Map<string, string>();
  readonly runningSubagents = new Set<string>();

  constructor(updates: readonly Update[]) {
    for (const update of updates) this.add(update);
  }

  get openCards() {
    return [...this.statuses]
      .filter(([, status]) => status === 'pending' || status === 'in_progress')
      .map(([callId]) => callId);
  }

  private add(update: Update) {
    if (update.type === 'chunk' && subjectOf(update)) {
      const key = `${update.role} ${update.messageId}`;

      this.texts.set(key, (this.texts.get(key) ?? '') + update.text);
    } else if (update.type === 'card_opened' || update.type === 'card_changed') {
      if (update.status) this.statuses.set(update.callId, update.status);
    } else if (update.type === 'subagent') {
      if (typeof update.state === 'string') this.runningSubagents.add(update.childId);
      else this.runningSubagents.delete(update.childId);
    }
  }
}

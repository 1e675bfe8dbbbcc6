import type { ClockPort } from '../../ports/clock.js';
import type { IdPort } from '../../ports/ids.js';
import type { ModelPort } from '../../ports/model.js';
import type { Recorder } from '../base/events/recorder.js';
import type { Limits } from '../base/limits.js';
import { oneLine } from '../base/text/cut.js';
import type { Redactor } from '../base/text/redactor.js';

export interface ModelDependencies {
  readonly clock: ClockPort;
  readonly ids: IdPort;
  readonly limits: Limits;
  readonly redactor: Redactor;
}

/** What any work with a model needs. */
export interface ModelWork {
  readonly model: ModelPort;
  readonly recorder: Recorder;
  readonly signal: AbortSignal;
  /** False while someone else is in charge of retries. */
  readonly mayRetry: () => boolean;
}

export function warn(recorder: Recorder, title: string, description: string): void {
  recorder.emit({
    type: 'notice',
    notice: { severity: 'warning', title, description: oneLine(description, 600).toWellFormed() },
  });
}
